"""Every reader takes a file in the encoding that it was saved in, unasked."""

import json
import os
import threading
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import medmagi
from medmagi.errors import InputError
from medmagi.files.citations.reading import NamedColumns, read_records
from medmagi.files.openai_batch import read_results
from medmagi.files.textfile import open_lines, read_text
from tests.support.documents import read_file
from tests.support.screening import written

WESTERN = "Give 50 µg in Sjögren’s syndrome—twice"
JAPANESE = "腎機能低下では減量する"
BOTH = f"{WESTERN} {JAPANESE}"
SAVED = [
    (WESTERN, "cp1252"),
    (JAPANESE, "cp932"),
    *((BOTH, encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le")),
]
EXPORTS = {
    "a.csv": "Title,Abstract\r\nA trial,{}\r\n",
    "a.ris": "TY  - JOUR\nTI  - A trial\nAB  - {}\nER  - \n",
    "a.nbib": "PMID- 1\nTI  - A trial\nAB  - {}\n",
    "a.bib": "@article{{a, title = {{A trial}}, abstract = {{{}}}}}\n",
    "a.jsonl": '{{"title": "A trial", "abstract": "{}"}}\n',
}
DOCUMENTS = {
    "a.txt": "{}",
    "a.md": "# Note\n\n{}",
    "a.html": "<html><p>{}</p></html>",
    "stale.html": '<html><meta charset="utf-8"><p>{}</p></html>',
    "a.jsonl": '{{"id": "a", "text": "{}"}}\n',
    "a.ris": EXPORTS["a.ris"],
}
ENGLISH = "Zelvatrin reduced migraine days in a trial of twelve clinics.\n"


def saved(text, encoding, name="a.txt"):
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


@pytest.mark.parametrize(("text", "encoding"), SAVED)
def test_every_export_and_document_is_read_unasked(text, encoding):
    for name, form in EXPORTS.items():
        [record] = read_records(saved(form.format(text), encoding, name), NamedColumns())
        assert record.abstract == text, name
    for name, form in DOCUMENTS.items():
        [document] = read_file(saved(form.format(text), encoding, name))
        assert text in document["text"], name


def test_files_of_three_encodings_side_by_side():
    kinds = SAVED[:3]
    files = [saved(f"Title\n{text}\n", kind, f"{kind}.csv") for text, kind in kinds]
    medmagi.dedupe(files, out="out.csv")
    assert written("Title") == [text for text, _ in kinds]


@pytest.mark.slow
@pytest.mark.parametrize("named", ["cp1252", "cp932", "latin-1", "euc-jp", "utf-16", "cp037"])
@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\0\x1b\ufeff")))
def test_a_named_encoding_never_garbles_utf8(named, text):
    assert read_text(saved(text, "utf-8"), named) == text


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Łódź, 5 mg", "cp1250"),
        ("Доза 5 мг", "cp1251"),
        (JAPANESE, "euc-jp"),
        (JAPANESE, "iso-2022-jp"),
        ("TNF-α", "shift_jis"),
        ("Dose", "utf-16-be"),
    ],
)
def test_any_other_encoding_is_read_when_named(text, named):
    assert read_text(saved(text, named), named) == text


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [("euc-jp", "euc-jp", JAPANESE), ("Shift_JIS", "cp932", "①髙"), ("latin1", "cp1252", WESTERN)],
)
def test_a_page_is_read_in_the_charset_that_it_names(label, encoding, text):
    page = f"<html><p>{text}</p></html>"
    declared = saved(f'<meta charset="{label}">{page}', encoding, "a.html")
    single = saved(f"Content-Type: text/html; charset={label}\n\n{page}", encoding, "a.mhtml")
    assert [read_file(path)[0]["text"] for path in (declared, single)] == [text, text]


@pytest.mark.parametrize(("text", "encoding"), SAVED)
def test_the_only_accent_may_come_last_and_memory_stays_flat(text, encoding):
    read_text(saved(text, encoding))  # the detector's own tables are loaded once
    path = saved(ENGLISH * 100_000 + text, encoding)
    tracemalloc.start()
    with open_lines(path) as lines:
        last = max(lines, key=lambda line: line != ENGLISH)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert last == text and peak < 2_000_000


@pytest.mark.parametrize("encoding", ["utf-8", "cp932", "utf-16"])
def test_a_character_may_lie_across_any_boundary(encoding):
    for start in range(4060, 4100):
        text = f"{'x' * start}{JAPANESE}表{' ' * 9000}{JAPANESE * 7000}"
        assert read_text(saved(text, encoding)) == text


@pytest.mark.parametrize("text", ["The dose is 50 μg every hour.", "β-blockers", "TNF-α rose."])
def test_greek_letters_in_english_saved_by_japanese_excel(text):
    assert read_text(saved(text, "cp932")) == text


def test_one_japanese_word_said_many_times():
    text = f"{ENGLISH}採用\n" * 50
    assert read_text(saved(text, "cp932")) == text


@pytest.mark.parametrize("encoding", ["cp1252", "cp932"])
def test_utf8_joined_to_another_encoding_is_refused_and_not_garbled(encoding):
    Path("a.txt").write_bytes(f"50 µg\n{ENGLISH * 2}".encode() + "a “b”\n".encode(encoding))
    with pytest.raises(InputError, match="damaged"):
        read_text(Path("a.txt"))


def test_a_pipe_is_read():
    os.mkfifo(pipe := Path("pipe"))
    threading.Thread(target=pipe.write_text, args=(WESTERN, "cp1252"), daemon=True).start()
    assert read_text(pipe) == WESTERN


def test_a_batch_result_that_breaks_off_inside_a_character_keeps_its_whole_lines():
    line = json.dumps({"custom_id": "a", "error": JAPANESE}, ensure_ascii=False).encode()
    Path("r.jsonl").write_bytes(line + b"\n" + line[:-4])
    assert [each and each.body for each in read_results(Path("r.jsonl"))] == [JAPANESE, None]
