"""A review is one thing that lasts: votes and decisions only ever add up."""

import json
from contextlib import closing
from datetime import date
from pathlib import Path

import openpyxl
import pandas
import pytest

from medmagi.errors import InputError
from medmagi.files.citations.ris import ris_text
from medmagi.store import Store
from tests.support.screening import as_told, drawn, model_flags, numbered, save, shown, written
from tests.support.servers import refusal

FIRST = [
    ("One", "votes yes", "10.5555/1"),
    ("Two", "votes no", "10.5555/2"),
    ("Bare", "", "10.5555/3"),
]
LATER = [("Two.", "votes no", "10.5555/2"), ("Four", "votes yes", "10.5555/4")]
TODAY = date.today().isoformat()


@pytest.fixture
def store(home):
    with closing(Store(home)) as store:
        yield store


@pytest.fixture
def first(screen):
    save(LATER, name="later.csv")
    return screen(save(FIRST), decisions=[{"record_number": 2, "decision": "include"}])


@pytest.mark.parametrize(
    "files", [["in.csv", "later.csv"], ["later.csv", "in.csv"], ["later.csv"], ["grown.csv"]]
)
def test_an_added_export_is_voted_on_only_where_it_is_new(screen, panel, first, store, files):
    if files == ["grown.csv"]:
        files = save(FIRST + LATER)
    for _ in range(2):
        result = screen(files, cache=len(panel.requests) > 6)
        assert written("decision") == ["include", "include", "review", "duplicate", "include"]
        assert (result.run_id, len(panel.requests), len(store.runs())) == (first.run_id, 9, 1)
    numbers = drawn(result.to_svg())
    assert (numbers["In the first search"], numbers[f"In the update of {TODAY}"]) == (3, 2)
    assert (numbers["Reports sought for retrieval"], numbers[f"New on {TODAY}"]) == (3, 1)
    assert f"update on {TODAY} (n = 2), which brought duplicates (n = 1)" in result.methods
    assert ("also holds in.csv" in shown(result)) == (files == ["later.csv"])


def test_a_paper_is_not_new_because_an_update_brings_its_abstract(screen, first):
    result = screen(["in.csv", save([("Bare", "votes yes", "10.5555/3")], name="later.csv")])
    [update] = result.flow.updates
    assert (update.identified, update.duplicates, update.included, result.flow.included) == (
        1,
        1,
        0,
        3,
    )


def test_an_export_added_after_only_a_pilot_is_no_update(screen, store):
    screen(save(FIRST), sample=1, out=None)
    assert screen(["in.csv", save(LATER, name="later.csv")]).flow.updates == ()
    assert len(store.runs()) == 1


def test_records_that_leave_an_export_are_named_and_come_back_with_their_votes(screen, first):
    assert "left out: 1." in shown(screen(save(FIRST[1:])))
    result = screen(save(FIRST))
    assert (result.counts, result.usage.calls + result.usage.cached_calls) == (first.counts, 0)


def test_a_new_search_saved_over_the_first_costs_the_review_no_record(screen, first):
    with pytest.raises(InputError, match="give it another name"):
        screen(save(LATER[1:]))
    assert screen(Path("in.csv").rename("new.csv")).counts.read == 4


def test_other_rows_in_python_are_another_review(screen, store):
    for title in ("One", "Two"):
        assert screen([{"title": title, "abstract": "votes no"}]).counts.read == 1
    assert len(store.runs()) == 2


def test_restart_or_another_topic_leaves_the_earlier_review_alone(screen, first, store):
    assert screen("later.csv", restart=True).counts.read == 2
    assert screen(save(numbered(1), name="other.csv"), include="Gout").counts.read == 1
    assert len(store.runs()) == 3
    assert screen([], include=None, review=first.run_id, out=None).counts == first.counts


def test_a_review_goes_on_by_its_id_without_its_files(cli, panel, first):
    Path("in.csv").unlink()
    flags = [*model_flags(panel), "-m", panel.model("c"), "--out", "all.csv", "--json"]
    result = cli("screen", "later.csv", "--review", first.run_id[:6], *flags).json
    assert (result["include"], result["exclude"]) == (first.include, first.exclude)
    assert (len(written(name="all.csv")), len(panel.requests)) == (5, 9)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"review": "../x"}, "No run has"), ({"review": "a", "save": False}, "Drop")],
)
def test_a_review_that_is_not_there_is_refused(screen, options, cause):
    with pytest.raises(InputError, match=cause):
        screen([], **options)


def test_criteria_and_seats_changed_back_have_their_votes_again(screen, panel, first, store):
    screen(include="Children")
    screen(models=panel.models("a", "b"))
    store.execute("DELETE FROM replies")
    result = screen()
    assert (result.counts, result.methods, len(panel.requests)) == (first.counts, first.methods, 12)


def test_a_further_seat_is_the_only_one_that_is_asked(screen, panel):
    screen(save(FIRST), models=panel.models("a", "b"))
    result = screen(cache=False)
    assert [request.model for request in panel.requests[4:]] == ["c", "c"]
    assert written("votes")[0] == "a: yes; b: yes; c: yes" and result.progress.complete


def test_a_pilots_recall_stays_in_the_methods_of_the_full_run(screen, store):
    save([(*row, "1" * (n < 4)) for n, row in enumerate(numbered(9))], ("Title", "Abstract", "L"))
    screen(sample=3, labels="L", out=None)
    assert "pilot of 3 records. The models kept 0 of 3 records" in screen().methods
    again = screen(sample=2, out=None)
    assert json.loads(store.result_json(again.run_id))["counts"]["read"] == 9
    assert "pilot" not in screen(include="Children").methods


def test_calls_that_all_failed_screen_nothing(screen, panel):
    panel.script = lambda _: refusal(500, "down")
    result = screen(save(numbered(4)))
    numbers = drawn(result.to_svg())
    assert (result.voted, numbers["Records screened"], numbers["Not screened yet"]) == (0, 0, 4)
    assert "No model has voted yet." in result.methods and "each voted" not in result.methods


def test_a_model_that_is_down_is_not_said_to_have_voted(screen, panel):
    panel.script = lambda r: refusal(500, "down") if r.model == "c" else as_told(r)
    result = screen(save(numbered(4)))
    assert "(n = 2; a, b) each voted" in result.methods and result.failed_votes == {"c": 4}
    assert "not counted as votes: c (n = 4)" in result.methods
    assert "Records on which c gave no vote: 4." in shown(result)


def test_deleting_the_run_deletes_the_copies_of_its_exports(first, store, home):
    assert [path.name for path in home.glob("screenings/*/*/*")] == ["in.csv"]
    store.delete(first.run_id)
    assert not list(home.glob("screenings/*")) and not store.execute("SELECT * FROM votes")


def test_nothing_is_kept_without_saving(screen, home):
    screen(save(FIRST), save=False)
    assert not (home / "screenings").exists() and not (home / "medmagi.db").exists()


def test_a_workbook_from_ris_starts_with_the_decision_and_the_citation(screen):
    tags = [("SN", "1234-5678"), ("TI", "One"), ("AU", "Ono, K."), ("JO", "BMJ"), ("PY", "2020")]
    Path("in.ris").write_text(ris_text([*tags, ("AB", "votes yes")]))
    screen("in.ris", out="out.xlsx")
    header, row = openpyxl.load_workbook("out.xlsx").active.values
    assert header[:5] == ("decision", "title", "authors", "journal", "year")
    assert row[:5] == ("include", "One", "Ono, K.", "BMJ", "2020")
    assert header.index("human_decision") < header.index("SN")


def test_a_frame_that_joins_a_review_of_files_gives_every_record_back(screen, first):
    frame = pandas.DataFrame({"Title": ["Five"], "Abstract": ["votes no"]}, index=[7])
    assert screen(frame).to_pandas().decision.tolist()[2:] == ["review", "exclude"]


@pytest.fixture
def elsewhere(serve_model):
    """Another model that is also called c, and that excludes everything."""
    return serve_model(lambda _: {"vote": "no"})


def test_a_model_at_a_new_address_is_asked_about_before_any_call(screen, panel, first, elsewhere):
    models = [*panel.models("a", "b"), elsewhere.model("c")]
    with pytest.raises(InputError, match=f"c has voted .* from {panel.url}.*--moved same"):
        screen(models=models)
    with pytest.raises(InputError, match="same or other"):
        screen(models=models, moved="yes")
    for options in ({"moved": "same"}, {}):
        assert screen(models=models, **options).counts == first.counts
    assert (screen().counts, len(panel.requests), elsewhere.requests) == (first.counts, 6, [])


def test_another_model_of_the_same_name_gets_none_of_the_votes(screen, panel, first, elsewhere):
    models = [*panel.models("a", "b"), elsewhere.model("c")]
    for options in ({"moved": "other"}, {}):
        screen(models=models, **options)
        assert (written("votes")[0], len(elsewhere.requests)) == ("a: yes; b: yes; c: no", 2)
    screen()
    assert (written("votes")[0], len(panel.requests)) == ("a: yes; b: yes; c: yes", 6)


def test_two_seats_of_one_name_do_not_swap_their_votes(screen, panel, elsewhere):
    seats = [{"model": panel.model("c")}, {"model": elsewhere.model("c")}]
    screen(save(FIRST), models=None, seats=seats)
    assert written("votes")[0] == "c: yes; c-2: no"
    with pytest.raises(InputError, match="--moved"):
        screen(models=None, seats=seats[::-1])


def test_an_address_that_gave_no_vote_is_no_reason_to_ask(screen, panel, elsewhere):
    elsewhere.script = lambda _: refusal(500, "down")
    wrong = [*panel.models("a", "b"), elsewhere.model("c")]
    screen(save(FIRST), models=wrong)
    assert screen().progress.complete
    with pytest.raises(InputError, match="--moved"):
        screen(models=wrong)
