import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import medmagi
from medmagi.evidence.library import index
from medmagi.store import Store
from tests.support.sources import article

NAME = "Qzxwvjkyp"


@pytest.fixture
def notes(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "case.txt").write_text(f"{NAME} has gout.")
    (folder / "gout.txt").write_text("Tavorin treats gout. " * 400)
    return folder


def found(library, query="gout", **options):
    return medmagi.search(query, library=library, **options).documents


def holds_the_name(folder):
    held = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return NAME[1:].encode() in held


@pytest.mark.parametrize("save", [True, False])
@pytest.mark.parametrize("change", ["removed", "edited"])
def test_a_files_text_leaves_the_disk_with_the_next_search(notes, home, change, save):
    before = [each.text for each in found(notes, "tavorin")]
    assert holds_the_name(home / "libraries")
    (notes / "case.txt").unlink()
    if change == "edited":
        (notes / "case.txt").write_text("Someone has gout.")
    assert [each.text for each in found(notes, "tavorin", save=save)] == before
    assert not holds_the_name(home / "libraries")


def test_the_files_that_stay_keep_their_revisions_and_are_not_read_again(notes, home, monkeypatch):
    link = '<CommentsCorrections RefType="RetractionOf"><PMID>1</PMID></CommentsCorrections>'
    records = article(1, "Zelvatrin cured gout.") + article(2, "Withdrawn.", links=link)
    (notes / "pubmed.xml").write_text(f"<PubmedArticleSet>{records}</PubmedArticleSet>")
    before = found(notes, "zelvatrin")
    (notes / "case.txt").unlink()
    monkeypatch.setattr(index.Update, "_add", None)
    assert found(notes, "zelvatrin") == before and before[0].retracted


def test_an_interrupted_erasure_is_finished_by_the_next_search(notes, home):
    found(notes)
    (notes / "case.txt").unlink()

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.index_of(home, [notes]).refresh(float("inf"), None, interrupt)
    assert found(notes) and not holds_the_name(home / "libraries")


def test_its_vectors_go_even_when_no_embedder_is_named(notes, home, serve):
    def embed(request):
        rows = enumerate(request.json["input"])
        return {"data": [{"index": n, "embedding": [1, len(text)]} for n, text in rows]}

    def vectors():
        [path] = home.glob("libraries/*/vectors-*.db")
        with closing(sqlite3.connect(path)) as database:
            return {row[0] for row in database.execute("SELECT vector FROM vectors")}, path

    found(notes, embedder=f"openai:e@{serve(embed).url}")
    before, _ = vectors()
    (notes / "case.txt").unlink()
    found(notes)
    after, path = vectors()
    [gone] = before - after
    assert after and gone not in path.read_bytes()


def test_it_leaves_every_other_index_that_held_it(notes, home, tmp_path):
    (other := tmp_path / "other.txt").write_text("Gout hurts.")
    for library in (notes, [notes, other], notes / "case.txt"):
        found(library)
    (old := home / "libraries/v1-0123456789abcdef").mkdir()
    (old / "0.store").write_text(NAME)
    (notes / "case.txt").unlink()
    found(notes)
    assert not holds_the_name(home / "libraries")
    assert len(found([notes, other])) == 2


def test_with_no_save_new_text_is_searched_but_never_written(notes, home):
    assert len(found(notes, save=False)) == 2 and not holds_the_name(home)
    shutil.move(notes / "case.txt", "case.txt")
    assert len(found(notes)) == len(found(notes, save=False)) == 1
    shutil.move("case.txt", notes)
    assert len(found(notes, save=False)) == 2 and not holds_the_name(home)


def test_delete_all_removes_indexes_and_uploads_and_names_what_is_left(notes, home, cli):
    found(notes)
    (upload := home / "screenings/0123456789/1").mkdir(parents=True)
    (upload / "records.ris").write_text(NAME)
    (home / "suites").mkdir()
    with closing(Store(home)) as store:
        # As a web screening of format 2 stored one: it belongs to no run.
        query = "INSERT INTO decisions VALUES ('0123456789', 'a', '0123456789', NULL, 1, ?)"
        store.execute(query, json.dumps(NAME))
        assert cli("runs", "delete", "--all", "--json").json["left"] == [str(home / "suites")]
        assert not store.execute("SELECT * FROM decisions") and not holds_the_name(home)
    assert len(found(notes)) == 2
