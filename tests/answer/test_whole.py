"""A chosen document is read whole, and the later steps see what was quoted from it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import medmagi
from medmagi.answer.whole import in_parts
from tests.support.answers import ABSTRACT, TRIAL, changed, printed
from tests.support.roles import PLAN, asked, judging, playing, reading, sources_in
from tests.support.servers import refusal

QUESTION = "Who funded it, and how was allocation concealed?"
FUNDER = "The Harbour Trust paid for the work and had no other role."
LOTS = "Lots were drawn by a remote pharmacy, which kept the list."
POINTS = ["funding", "allocation concealment"]
APPRAISAL = {"standalone": QUESTION, "closed": False, "concepts": [], "points": POINTS}
PARAGRAPHS = [f"Ward {n} kept a diary of headaches. " * 12 for n in range(60)]
PAPER = "\n\n".join(
    ["# Zelvatrin trial", "## Methods", LOTS, *PARAGRAPHS, "## Acknowledgements", FUNDER]
)


def notes(text):
    found = {1: FUNDER, 2: LOTS}
    quotes = [each for each in found.values() if each in text]
    missing = [point for point, each in found.items() if each not in text]
    return {"bears": "direct", "quotes": quotes, "missing": missing}


@pytest.fixture
def ask(serve_model, tmp_path, monkeypatch):
    def run(paper=PAPER, context=None, **replies):
        if context:
            monkeypatch.setenv("MEDMAGI_CONTEXT_TOKENS", str(context))
        usual = {"plan": APPRAISAL, "read": reading(notes), "write": f"{FUNDER} [1]"}
        run.server = serve_model(playing(**usual | replies))
        (tmp_path / "trial.md").write_text(paper)
        models = run.server.models("a", "b")
        return medmagi.ask(QUESTION, library=tmp_path / "trial.md", models=models, retries=0)

    return run


@pytest.mark.parametrize("context", [None, 4096])
def test_every_paragraph_reaches_the_reader_whatever_the_context(ask, context):
    answer = ask(context=context)
    calls = asked(ask.server, "read")
    read = " ".join(text for request in calls for text in sources_in(request).values())
    assert [read.count(f"Ward {n} kept") for n in range(60)] == [12] * 60
    assert (len(calls) > 1, answer.references[0].read) == (bool(context), "whole")
    [study] = answer.studies
    assert ({each.text for each in study.passages}, study.unreported) == ({FUNDER, LOTS}, [])


def test_later_steps_see_the_quotations_under_their_headings_and_not_the_rest(ask):
    answer = ask(write="A trust paid for it [1].", check=judging("supported", FUNDER))
    for request in [*asked(ask.server, "write"), *asked(ask.server, "check")]:
        assert f"## Acknowledgements\n\n{FUNDER}" in request.prompt and LOTS in request.prompt
        assert "Ward 30" not in request.prompt
    [said] = answer.summary
    assert (said.support, answer.references[0].text[said.start : said.end]) == ("supported", FUNDER)


def test_a_point_is_unreported_only_if_no_part_has_it(ask):
    answer = ask(PAPER.replace(LOTS, ""), context=4096)
    assert answer.studies[0].unreported == ["allocation concealment"]
    assert "not in what was read: allocation" in asked(ask.server, "write")[0].prompt


def test_a_paper_with_one_part_unread_is_unread(ask):
    def read(request):
        return refusal(500, "oops") if "Ward 30" in request.prompt else reading(notes)(request)

    answer = ask(context=4096, read=read)
    assert (answer.references, len(answer.unread), answer.failed) == ([], 1, True)


def test_a_part_that_the_server_finds_too_long_is_halved(ask):
    def read(request):
        too_long = refusal(400, "context_length_exceeded", code="context_length_exceeded")
        return too_long if len(request.prompt) > 12_000 else reading(notes)(request)

    assert {each.text for each in ask(read=read).studies[0].passages} == {FUNDER, LOTS}


def test_the_writer_cannot_call_unreported_what_the_reader_did_not_miss(ask):
    row = {"name": "Power", "shows": "not reported", "finding": "Power is not reported [limit]."}
    assert ask(weigh=[row]).outcomes == []
    lacking = ask(PAPER.replace(LOTS, ""), weigh=[row], plan=PLAN | APPRAISAL)
    assert [(each.shows, each.references) for each in lacking.outcomes] == [("not reported", [1])]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=20), st.integers(1500, 9000))
def test_the_parts_hold_every_sentence_and_fit(sizes, most):
    paragraphs = [[f"Ward {p} had {n} beds." for n in range(size)] for p, size in enumerate(sizes)]
    parts = in_parts("\n\n".join(map(" ".join, paragraphs)), lambda part: len(part) <= most)
    assert all(len(part) <= most for part in parts)
    assert all(any(s in part for part in parts) for each in paragraphs for s in each)


def test_a_seat_cannot_approve_by_a_passage_that_it_was_not_shown(ask):
    unseen = "Ward 30 kept a diary of headaches."
    [said] = ask(
        write="One ward noted its headaches [1].", check=judging("supported", unseen)
    ).summary
    assert (said.support, said.passage) == ("unchecked", None)


def test_a_copy_of_what_the_reader_did_not_quote_is_shown_to_the_seats_in_its_place(ask):
    myth = "Zelvatrin cures every migraine within the hour."
    ask(PAPER.replace(PARAGRAPHS[30], f"## Rumours\n\n{myth}"), write=f"{myth} [1]")
    assert all(f"## Rumours\n\n{myth}" in each.prompt for each in asked(ask.server, "check"))


def test_of_a_sentence_that_stands_twice_the_passage_is_the_one_that_the_seat_saw(ask):
    twice = "No adjustment of the dose is needed for them."
    paper = PAPER.replace(PARAGRAPHS[20], f"## Adults\n\n{twice}")
    paper = paper.replace(FUNDER, f"{FUNDER}\n\n## Children\n\n{twice}")
    [said] = ask(paper, write="The dose stays [1].", check=judging("supported", twice)).summary
    assert said.heading.endswith("Children")


def test_a_date_filter_does_not_keep_a_paper_from_being_read_whole(ask):
    answer = ask(plan=PLAN | APPRAISAL | {"period": "who funded", "since": 2020})
    assert (answer.references[0].read, answer.studies[0].unreported) == ("whole", [])


@pytest.mark.parametrize(
    ("end", "is_cut"),
    [
        ("Nausea was seen in 4.5% of those who were given", True),
        ("It was safe. (ABSTRACT TRUNCATED AT 250 WORDS)", True),
        ("It was safe, and…", True),
        ("悪心は少なかったが、", True),
        ("Nausea was seen in some of those who were given it.", False),
        ("It was safe. Funding: none", False),
        ("The trial is registered at ClinicalTrials.gov as NCT01234567", False),
    ],
)
def test_an_abstract_that_is_cut_off_is_not_called_the_abstract(end, is_cut):
    abstract = ABSTRACT.model_copy(update={"text": f"{ABSTRACT.text} {end}"})
    shown = " ".join(printed(changed(references=[TRIAL, abstract])).split())
    assert ("may be cut off" in shown, "Not in the abstract" in shown) == (is_cut, not is_cut)


@pytest.mark.slow
@pytest.mark.parametrize(
    "filler",
    [
        "Ward {} kept a diary of headaches, which a nurse read out to the doctor every morning.",
        "病棟{}では、患者が毎朝、頭痛の日記をつけ、看護師がそれを読んで記録に残した。",
    ],
)
def test_more_quotations_than_a_small_context_holds_still_give_a_checked_answer(ask, filler):
    wards, paid = list(map(filler.format, range(400))), "Funding came from the Harbour Trust alone."

    def quoting(text):
        return {"bears": "direct", "quotes": [each for each in [*wards[::6], paid] if each in text]}

    paper, check = "\n\n".join(["# Trial", *wards, paid]), judging("supported", paid)
    answer = ask(paper, 4096, read=reading(quoting), write="A trust paid [1].", check=check)
    assert [each.support for each in answer.summary] == ["supported"]
    assert len(answer.studies[0].passages) == 68
    assert any("saw only a part of what was read" in note for note in answer.notes)


def test_what_a_part_quotes_is_kept_though_that_part_alone_seemed_not_to_bear(ask):
    read = reading(lambda text: notes(text) | {"bears": "no" if FUNDER in text else "direct"})
    assert FUNDER in {each.text for each in ask(context=4096, read=read).studies[0].passages}


@pytest.mark.slow
def test_a_chosen_stretch_of_a_long_table_keeps_its_columns(ask):
    columns = "| Event | Zelvatrin | Placebo |\n| --- | --- | --- |"
    rows = "\n".join(f"| Event {n} of the many that were counted | 9 | 4 |" for n in range(2500))
    answer = ask(f"# Trial\n\nIt was long.\n\n{columns}\n{rows}", skim={"read": [9]})
    assert f"{columns}\n| Event " in answer.references[0].text.rpartition("[…]")[2]
