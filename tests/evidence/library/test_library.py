"""A library kept in step with its folder, and searched."""

import asyncio
import json
import os
import subprocess
import sys

import pytest
from filelock import FileLock

import medmagi
from medmagi.answer import jobs
from medmagi.errors import InputError
from medmagi.events import ProgressEvent
from medmagi.evidence.library import index
from medmagi.files.settings.config import load_settings
from medmagi.job import Job
from tests.support.documents import write_pdf, write_rows
from tests.support.sources import write_library

FINDING = "Zelvatrin eased migraine in most adults."
NOTE = "高齢者ではゼルバトリンを減量する。"
FILLER = "The ward was painted green last spring. " * 150


def test_own_documents_are_never_silently_missing(folder, cli):
    write_pdf(folder / "trial.pdf", "Methods are described.", FINDING)
    write_pdf(folder / "scan.pdf", None)
    (folder / "broken.pdf").write_bytes(b"%PDF-1.4 and then nothing")
    (folder / "note.txt").write_text(NOTE, "utf-8")
    for _ in range(2):
        run = cli("search", "ゼルバトリン 減量", "--library", folder, "--json", "--language", "en")
        summary, broken, scan = run.json["sources"][0]["notes"]
        assert "2 indexed, 2 skipped" in summary
        assert broken.startswith("broken.pdf is broken")
        assert scan.startswith("scan.pdf has no text") and "scans" in scan
        assert [found["text"] for found in run.json["documents"]] == [NOTE]
    answer = cli("ask", "Does zelvatrin ease migraine?", "--library", folder)
    assert FINDING in answer.out and "page 2" in answer.out


def test_a_skipped_file_is_tried_again_and_deleted_text_is_not_cited(folder, search, ids):
    (folder / "a.txt").write_text(FINDING)
    (folder / "b.pdf").write_text("not yet downloaded")
    assert ids("zelvatrin") == ["a.txt"]
    write_pdf(folder / "b.pdf", FINDING)
    (folder / "a.txt").unlink()
    assert (ids("zelvatrin"), search("zelvatrin").sources[0].notes) == (["b.pdf"], [])


def test_a_query_that_matches_nothing_returns_nothing(folder, search):
    (folder / "a.txt").write_text(FINDING)
    (folder / "b.txt").write_text("高齢者では減量する。", "utf-8")
    for query in ("gout", "痛風", "gout AND NOT ("):
        result = search(query)
        assert (result.documents, result.sources[0].status) == ([], "empty")


@pytest.mark.parametrize(
    ("query", "found"),
    [("癌", "d1"), ("胃癌", "d1"), ("ｾﾞﾙﾊﾞﾄﾘﾝ", "d2"), ("ＨｂＡ１ｃ", "d3"), ("心房細動とは", "d4")],
)
def test_japanese_is_found_however_it_is_typed_or_wrapped(folder, ids, query, found):
    texts = ["進行胃癌の治療。", NOTE, "目標はHbA1cで決める。", "心\n房細\n動の管理。"]
    write_library(folder / "l.jsonl", *texts)
    assert ids(query) == [found]


def test_only_what_changed_is_read(folder, ids, files_read):
    for name in "abc":
        (folder / f"{name}.txt").write_text(f"Dose {name}{name} is 5 mg.")
    ids("dose")
    ids("dose")
    assert files_read == ["a.txt", "b.txt", "c.txt"]
    before = (folder / "b.txt").stat()
    (folder / "b.txt").write_text("Dose zz is 7 mg.")
    os.utime(folder / "b.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (ids("zz"), ids("bb"), files_read[3:]) == (["b.txt"], [], ["b.txt"])


def test_another_process_reads_no_document_again(folder, cli, ids, files_read):
    (folder / "a.txt").write_text(FINDING)
    assert cli("search", "zelvatrin", "--library", "papers/../papers").code == 0
    assert (ids("zelvatrin"), files_read) == (["a.txt"], [])
    (folder / "b.txt").write_text("Gout hurts.")
    cli("search", "gout", "--library", folder)
    assert (ids("gout"), files_read) == (["b.txt"], [])


def test_a_named_encoding_rereads_only_text(folder, search, ids, files_read):
    write_pdf(folder / "a.pdf", FINDING)
    (folder / "note.txt").write_bytes(NOTE.encode("euc-jp"))
    search("zelvatrin")
    assert ids("減量", encoding="euc-jp") == ["note.txt"]
    assert files_read == ["a.pdf", "note.txt", "note.txt"]


def test_a_file_that_fails_part_way_leaves_nothing_behind(folder, search, ids):
    (folder / "a.txt").write_text("Gout hurts.")
    (folder / "l.jsonl").write_text(json.dumps({"id": 1, "text": FINDING}) + '\n{"id": 2, "te')
    assert ids("zelvatrin") == []
    assert "l.jsonl, line 2" in search("gout").sources[0].notes[1]


@pytest.mark.slow
def test_processes_that_start_together_index_each_document_once(folder):
    write_library(folder / "l.jsonl", *(f"Note {n}." for n in range(2000)), FINDING)
    command = [
        sys.executable,
        "-m",
        "medmagi",
        "search",
        "zelvatrin",
        "--library",
        folder,
        "--json",
    ]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    for process in processes:
        assert [d["id"] for d in json.loads(process.communicate()[0])["documents"]] == ["d2001"]


DIES_BEFORE_THE_MANIFEST = """
import os, medmagi
from medmagi.evidence.library import updating
def commit(self):
    self._writing().commit()
    os._exit(9)
updating.Update._commit = commit
medmagi.search("zelvatrin", library="papers")
"""


def test_a_crash_between_commit_and_manifest_leaves_no_ghost(folder, ids):
    (folder / "a.txt").write_text("Gout hurts.")
    ids("gout")
    for name in ("kept.txt", "removed.txt"):
        (folder / name).write_text(FINDING)
    assert subprocess.run([sys.executable, "-c", DIES_BEFORE_THE_MANIFEST]).returncode == 9
    (folder / "removed.txt").unlink()
    assert (ids("zelvatrin"), ids("gout")) == (["kept.txt"], ["a.txt"])


def test_an_interrupted_run_keeps_the_files_that_it_finished(folder, home, ids, files_read):
    for name in "ab":
        write_library(folder / f"{name}.jsonl", *[f"Filler {name}{name}."] * 600)

    def interrupt(progress):
        if progress.documents > 900:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.index_of(home, [folder]).refresh(0, None, interrupt)
    assert len(set(ids("bb", limit=100))) == 100
    assert files_read == ["a.jsonl", "b.jsonl", "b.jsonl"]


@pytest.mark.parametrize("damaged", ["files.json", "meta.json", "*.idx"])
@pytest.mark.parametrize("harm", [os.remove, lambda path: path.write_text("{")])
def test_a_damaged_index_is_rebuilt(folder, home, ids, damaged, harm):
    (folder / "a.txt").write_text(FINDING)
    ids("zelvatrin")
    index._shared.cache_clear()
    harm(next(home.glob(f"libraries/*/{damaged}")))
    assert ids("zelvatrin") == ["a.txt"]


@pytest.mark.parametrize("ending", ["store", "term"])
@pytest.mark.parametrize("filler", [b"\xff", b"\x00", b"x"])
def test_damage_that_shows_only_in_a_search_is_mended_too(folder, home, search, ending, filler):
    (folder / "a.txt").write_text(FINDING)
    search("zelvatrin")
    index._shared.cache_clear()
    with next(home.glob(f"libraries/*/*.{ending}")).open("r+b") as file:
        file.write(filler * 20)
    found = search("zelvatrin")
    assert [each.text for each in found.documents] == [FINDING]
    assert found.sources[0].notes == ["The library's index was damaged, and was rebuilt."]


def test_a_hundred_jobs_at_once_share_the_work(folder, monkeypatch, files_read):
    (folder / "a.txt").write_text(FINDING)
    (folder / "b.pdf").write_text("broken")
    looks, find = [], index.find_files
    monkeypatch.setattr(index, "find_files", lambda *given: looks.append(1) or find(*given))

    async def all_at_once():
        asked = (medmagi.search_async("zelvatrin", library=folder, save=False) for _ in range(100))
        return await asyncio.gather(*asked)

    assert [len(result.documents) for result in asyncio.run(all_at_once())] == [1] * 100
    assert files_read == ["a.txt", "b.pdf"]
    assert len(looks) < 100


def test_waiting_for_another_process_is_shown_and_can_be_stopped(folder, home, ids):
    (folder / "a.txt").write_text(FINDING)
    ids("zelvatrin")

    def stop_when_waiting(event):
        if isinstance(event, ProgressEvent) and "waiting" in event.detail:
            job.stop.press()

    job = Job(load_settings(library=folder), stop_when_waiting)
    with FileLock(next(home.glob("libraries/*.lock"))):
        [report] = asyncio.run(jobs.search(job, "zelvatrin")).sources
    assert (report.status, report.error) == ("error", "Stopped on request.")


def test_progress_runs_to_the_end(folder, search):
    write_library(folder / "l.jsonl", *[FINDING] * 1200)
    events = []
    search("zelvatrin", on_event=events.append)
    counts = [event for event in events if isinstance(event, ProgressEvent)]
    assert (counts[0].done, counts[-1].done, counts[-1].total) == (0, 1, 1)
    assert counts[-1].detail == "files (100%, 1,200 documents)"


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_the_index_is_for_its_owner_only(folder, home, ids):
    (folder / "a.txt").write_text(FINDING)
    ids("zelvatrin")
    assert [path for path in home.rglob("*") if path.stat().st_mode & 0o077] == []


def test_links_are_followed_once_and_litter_is_ignored(folder, tmp_path, search):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "a.TXT").write_text(FINDING)
    (folder / "linked").symlink_to(tmp_path / "elsewhere")
    (folder / "loop").symlink_to(folder)
    (folder / "dangling.txt").symlink_to(tmp_path / "nowhere")
    os.mkfifo(folder / "pipe.txt")
    (folder / "page.html").write_text("<p>Gout.</p>")
    (folder / "page_files").mkdir()
    for name in (".DS_Store", "~$draft.docx", "Thumbs.db", "page_files/logo.png", "x.xml.gz.md5"):
        (folder / name).write_text("zelvatrin")
    result = search("zelvatrin")
    assert [found.id for found in result.documents] == ["linked/a.TXT"]
    assert "2 indexed, 2 skipped" in result.sources[0].notes[0]


def test_a_library_may_hold_the_state_folder(tmp_path):
    (tmp_path / "a.txt").write_text(FINDING)
    medmagi.search("zelvatrin", library=tmp_path)
    assert medmagi.search("zelvatrin", library=tmp_path).sources[0].notes == []


def test_a_long_list_of_skipped_files_is_counted(folder, search):
    (folder / "a.txt").write_text(FINDING)
    for number in range(25):
        (folder / f"{number}.png").touch()
    notes = search("zelvatrin").sources[0].notes
    assert (len(notes), notes[-1]) == (22, "And 5 more. Add -v to list them.")


def test_nothing_readable_is_bad_input(folder, search):
    with pytest.raises(InputError, match="holds no documents"):
        search("zelvatrin")
    (folder / "a.txt").touch()
    with pytest.raises(InputError, match=r"a\.txt is empty"):
        search("zelvatrin")
    with pytest.raises(InputError, match="no library at"):
        medmagi.search("zelvatrin", library="x" * 5000)


def test_a_long_document_gives_its_several_best_passages_as_one_reference(folder, search):
    harm = "Zelvatrin caused a rash in migraine patients."
    (folder / "book.md").write_text(f"{FINDING} {FILLER} {harm} {FILLER}")
    [found] = search("zelvatrin migraine").documents
    assert found.text.index(FINDING) < found.text.index("[…]") < found.text.index(harm)
    assert len(found.text) < 5000


def test_one_long_book_does_not_crowd_out_the_rest(folder, ids):
    (folder / "book.txt").write_text(f"{FINDING} " * 6000)
    write_pdf(folder / "manual.pdf", *[FINDING] * 8)
    (folder / "note.txt").write_text(f"{FILLER[:2000]} Zelvatrin is stocked.")
    assert sorted(ids("zelvatrin migraine")) == ["book.txt", "manual.pdf", "note.txt"]


@pytest.mark.parametrize("repeats", [60, 5000])
def test_text_with_no_sentence_breaks_is_quoted_as_a_clipped_piece(folder, repeats):
    words = "bed chart round " * repeats
    (folder / "dictation.txt").write_text(f"{words}zelvatrin eased migraine {words}")
    [sentence] = medmagi.ask("zelvatrin migraine", library=folder).sections[0].sentences[:1]
    assert "zelvatrin eased migraine" in sentence.text and len(sentence.text) < 600
    assert (sentence.text[0], sentence.support, sentence.basis) == ("…", "unchecked", "quoted")


def test_a_pdfs_heading_is_not_quoted_as_an_answer(folder):
    write_pdf(folder / "a.pdf", f"# Zelvatrin in migraine\n{FINDING}")
    [section] = medmagi.ask("zelvatrin migraine", library=folder).sections
    assert [sentence.text for sentence in section.sentences] == [FINDING]


def test_filters_reach_past_the_best_matches(folder, ids):
    old = [{"id": n, "text": FINDING, "year": 1999} for n in range(60)]
    weak = f"{FILLER[:400]} Zelvatrin."
    new = {"id": "new", "text": weak, "year": 2022, "design": "RCT"}
    write_rows(folder / "l.jsonl", *old, new, {"id": "undated", "text": weak})
    assert ids("zelvatrin migraine", since=2020) == ["new", "undated"]
    assert ids("zelvatrin migraine", types="rct") == ["new"]
    assert ids("gout", since=2020) == []


def test_the_order_is_by_relevance_alone_when_designs_are_unknown(folder, ids):
    rows = [{"id": n, "text": FINDING + " More." * n, "year": 1980 + 9 * n} for n in range(5)]
    write_rows(folder / "l.jsonl", *rows)
    assert ids("zelvatrin migraine") == list("01234")
