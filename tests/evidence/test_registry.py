"""From names to sources, other people's included."""

import re
from pathlib import Path

import pytest

import medmagi
from medmagi.errors import InputError
from medmagi.evidence.registry import source_names
from medmagi.files.settings.config import load_settings

MANUAL = Path(__file__).parents[2] / "docs" / "sources.md"


def test_sections_have_a_fixed_order():
    settings = load_settings(sources=["Trials", "europepmc", "PubMed", "web"], library="papers")
    assert source_names(settings) == ["web", "pubmed", "europepmc", "trials", "library"]


def test_an_unknown_source_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"Use web, pubmed, .*trials"):
        medmagi.search("aspirin", sources="embase")


def test_the_manuals_own_source_is_found_by_its_entry_point(tmp_path, monkeypatch):
    [code] = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.S)
    (tmp_path / "my_package.py").write_text(code)
    (installed := tmp_path / "my_package-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: my_package\nVersion: 1\n")
    entry = "[medmagi.sources]\nformulary = my_package:Formulary\n"
    (installed / "entry_points.txt").write_text(entry)
    monkeypatch.syspath_prepend(tmp_path)
    [found] = medmagi.search("aspirin", sources="formulary").documents
    assert (found.title, found.found_in) == ("Aspirin", ["formulary"])
