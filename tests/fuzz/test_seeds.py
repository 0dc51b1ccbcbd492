import pytest

import medmagi
from tests.fuzz.targets import SEEDS
from tests.support.sources import article, pubmed


@pytest.mark.parametrize(
    ("target", "text"),
    [
        pytest.param(target, text, id=f"{target.__name__}-{number}")
        for target, texts in SEEDS.items()
        for number, text in enumerate(texts)
    ],
)
def test_a_parser_keeps_its_promises(target, text):
    target(text)


def test_markup_nested_without_end_is_refused_plainly(tmp_path, serve_source):
    record = article(1, "<i>" * 2000 + "Aspirin." + "</i>" * 2000)
    serve_source("pubmed", pubmed({1: record}))
    assert medmagi.search("aspirin", sources="pubmed").sources[0].status == "error"
    (tmp_path / "deep.xml").write_text(f"<PubmedArticleSet>{record}</PubmedArticleSet>")
    with pytest.raises(medmagi.InputError, match=r"deep\.xml"):
        medmagi.search("aspirin", library="deep.xml")
