"""What leaves a screening: the diagram, the methods, the ranking, and tables in Python."""

import random
from pathlib import Path

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medmagi.errors import InputError
from medmagi.files.citations.ris import ris_text
from medmagi.files.citations.searches import SearchStamp
from medmagi.review.prisma import Flow, drawing_of
from tests.support.batch_service import BatchService
from tests.support.screening import as_told, drawn, model_flags, numbered, save, shown, written

counts = st.integers(0, 10**6)


def test_the_diagram_and_the_methods_count_each_database(cli, panel):
    stamp = SearchStamp("PubMed", "zelvatrin[tiab]", "2026-01-02", count=9, saved=4)
    tags = [
        [("TI", f"Paper {n}"), ("AB", f"votes {votes}"), ("DO", f"10.5555/{n}")]
        for n, votes in enumerate(["yes", "no", "no", "yes no"])
    ]
    Path("a.ris").write_text("".join(ris_text([*t, ("N1", stamp.as_note())]) for t in tags))
    Path("b.ris").write_text(ris_text([*tags[0], ("DB", "Embase")]))
    save([("Found by hand", "votes no")])
    save([(2, "exclude")], ("record_number", "decision"), "mine.csv")
    flags = ["--prisma", "flow.svg", "--only", "include,review", "--decisions", "mine.csv"]
    files = ["a.ris", "b.ris", "in.csv", "--out", "out.csv"]
    run = cli("screen", *files, "--include", "Adults", *flags, *model_flags(panel), "--json")
    assert drawn(Path("flow.svg").read_text("utf-8")) == {
        "Records identified": 6,
        "PubMed": 4,
        "Embase": 1,
        "in.csv": 1,
        "Duplicate records removed": 1,
        "Records screened": 5,
        "Records excluded": 3,
        "By a person": 1,
        "By automation tools alone": 2,
        "Records not excluded": 2,
        "Awaiting a person's decision": 1,
        "Reports sought for retrieval": 1,
    }
    assert written("decision") == ["include", "review"]
    methods = run.json["methods"]
    assert methods.startswith("PubMed was searched on 2026-01-02 for “zelvatrin[tiab]” (9 hits).")
    assert "Only 4 of those" in methods and "(n = 3; 2 by the models alone)" in methods


def test_records_that_were_not_reached_are_not_drawn_as_screened(screen):
    save(numbered(30))
    numbers = drawn(screen(max_calls=30, concurrency=1).to_svg())
    assert 0 < numbers["Records screened"] == numbers["Records excluded"] < 30
    assert numbers["Records screened"] + numbers["Not screened yet"] == 30


@pytest.mark.slow
@given(st.lists(st.text(), min_size=1, max_size=50, unique=True), counts, counts, counts)
def test_any_names_give_a_diagram_that_parses_and_adds_up(names, duplicates, excluded, included):
    databases = dict.fromkeys(names, 0) | {names[-1]: duplicates + excluded + included}
    rest = {"not_screened": 0, "awaiting": 0, "excluded_by_person": 0, "included": included}
    flow = Flow(databases=databases, duplicates=duplicates, excluded_by_panel=excluded, **rest)
    assert drawn(drawing_of(flow))["Records screened"] == excluded + included


def test_records_are_ranked_by_their_votes_and_then_their_wording(screen):
    save(
        [
            ("Gout in rats", "votes no"),
            ("Asthma in adults", "votes no"),
            ("Gout in mice", "votes no no yes"),
            ("Trials in adults", "votes yes"),
            ("Gout in dogs", "votes yes maybe"),
        ]
    )
    screen()
    assert written("rank") == ["5", "4", "3", "1", "2"]
    screen(ranked=True)
    assert written("record_number") == ["4", "5", "3", "2", "1"]


def test_dicts_are_screened_with_no_file(screen):
    result = screen([{"title": "a", "abstract": "votes yes", "mine": 7}, {"title": "b"}], out=None)
    rows = result.to_dicts()
    assert [(row["title"], row["decision"]) for row in rows] == [("a", "include"), ("b", "review")]
    assert rows[0]["mine"] == 7 and result.files[0].path == "records"


def test_titles_alone_are_screened_as_titles(screen):
    result = screen([{"title": "votes no"}])
    assert written("decision") == ["exclude"]
    assert "titles alone" in shown(result) and "screened on title with" in result.methods


def test_a_table_with_no_text_is_refused_without_a_scratch_path(screen):
    with pytest.raises(InputError, match=r"^records has no .* column"):
        screen([{"colour": "red"}])


def test_a_dataframe_goes_in_comes_out_and_brings_decisions_back(screen):
    columns = {
        "Title": ["One", None, "Two", "Three"],
        "Abstract": ["votes yes", None, "votes no", None],
        "PMID": [11, None, 22, 33],
    }
    frame = pandas.DataFrame(columns, index=[10, 20, 30, 40])
    table = screen(frame, out=None).to_pandas()
    assert table.decision.to_dict() == {10: "include", 30: "exclude", 40: "review"}
    assert table.sort_values("rank").Title.tolist() == ["One", "Three", "Two"]
    table.loc[40, "human_decision"] = "include"
    result = screen(frame, out=None, decisions=table)
    assert (result.counts.included, result.human.decided) == (2, 1)


def test_a_notebook_shows_the_summary_as_text_and_the_flow_as_a_picture(screen):
    result = screen([{"title": "a", "abstract": "votes yes"}], include="<b>Adults", out=None)
    assert "1 included" in result._repr_html_() and "&lt;b&gt;Adults" in result._repr_html_()
    assert drawn(result.flow._repr_svg_())["Reports sought for retrieval"] == 1


def test_titles_alone_lose_no_duplicate_to_a_full_stop(screen):
    save([("votes no", "10.5555/1"), ("Votes no.", "10.5555/1")], ("Title", "DOI"))
    assert screen(text_column="Title").counts.duplicates == 1


def test_batch_files_give_what_a_live_run_gives(screen, panel):
    votes = ["yes", "no", "yes no", "maybe"]
    save([(f"Paper {number}", f"votes {votes[number % 4]}") for number in range(40)])
    service = BatchService(as_told, Path("work"), random.Random(16))
    for _ in range(10):
        if not (result := screen(batch="work")).failed:
            break
        assert "not final" in shown(result) and result.progress.batch_files
        service.run()
    assert result.progress.complete and service.errors and not panel.requests
    live = screen(out="live.csv", save=False)
    assert (result.methods, written()) == (live.methods, written(name="live.csv"))
