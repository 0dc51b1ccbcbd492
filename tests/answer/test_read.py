"""Models decide what bears on a question, and code checks the figures in their notes."""

import threading

import pytest

import medmagi
from medmagi import report
from tests.support.roles import NOT_BEARING, PLAN, asked, judging, playing, reading, sources_in
from tests.support.servers import completion
from tests.support.sources import write_library

QUESTION = "would Zelvo stop my sick headaches"
RESULT = (
    "Zelvatrin cut migraine (RR 0.62, 95% CI 0.41-0.93) and pain by −1.5 points (−2.4 to −0.6)."
)
TRIAL = f"We randomised 250 adults. {RESULT}"
EFFECT = {"quote": RESULT, "outcome": "migraine", "measure": "RR"}
EFFECT |= {"estimate": "0.62", "low": "0.41", "high": "0.93"}
NOTES = {
    "quote": RESULT,
    "bears": "direct",
    "design": "randomised trial",
    "participants": "250 adults",
    "finding": "Attacks were fewer, with a risk ratio of 0.62.",
    "results": [EFFECT],
    "limits": "one centre",
}
OTHERS = [f"Zelvatrin for migraine is sold in shop {n}." for n in range(30)]


@pytest.fixture
def ask(serve_model, tmp_path):
    def run(read, texts=(TRIAL,), check=None, **options):
        check = check or judging("supported", RESULT)
        run.server = serve_model(playing(read=read, write=f"{RESULT} [1]", check=check))
        library = write_library(tmp_path / "l.jsonl", *texts)
        return medmagi.ask(QUESTION, library=library, models=run.server.model(), **options)

    return run


def test_the_chosen_abstracts_are_read_four_to_a_call_all_at_once(ask):
    together = threading.Barrier(4, timeout=60)

    def read(request):
        together.wait()
        return reading(lambda text: NOTES if RESULT in text else NOT_BEARING)(request)

    answer = ask(read, [*OTHERS[:15], TRIAL])
    assert [len(sources_in(request)) for request in asked(ask.server, "read")] == [4] * 4
    [study], [reference] = answer.studies, answer.references
    assert (study.reference, reference.text, len(answer.related)) == (1, TRIAL, 6)
    assert (study.design, study.participants, study.limits) == (
        "randomised trial",
        "250 adults",
        "one centre",
    )
    assert (study.finding.passage, study.finding.basis) == (RESULT, None)
    assert (study.effect.estimate, study.effect.low, study.effect.high) == (0.62, 0.41, 0.93)
    assert "shop" not in asked(ask.server, "write")[0].prompt


@pytest.mark.parametrize(
    ("effect", "kept"),
    [
        ({"estimate": "0.26"}, None),
        ({"estimate": "250"}, None),
        ({"high": "0.99"}, (0.62, None, None)),
        ({"low": "0.93", "high": "0.41"}, (0.62, None, None)),
        ({"estimate": -1.5, "low": "-2.4", "high": "−0.6"}, (-1.5, -2.4, -0.6)),
        ({"estimate": "1.5", "low": "0.6", "high": "2.4"}, None),
    ],
)
def test_a_figure_that_the_quotation_lacks_is_dropped(ask, effect, kept):
    found = ask(reading(lambda _: NOTES | {"results": [EFFECT | effect]})).studies[0].effect
    assert (found and (found.estimate, found.low, found.high)) == kept


def test_an_invented_figure_or_quotation_is_never_shown(ask):
    wrong = {"participants": "520 adults", "finding": "Attacks fell by 83%."}
    [study] = ask(reading(lambda _: NOTES | wrong)).studies
    assert (study.participants, study.finding.text) == (None, RESULT)
    invented = {"quote": "It cured all, RR 0.62."}
    notes = NOTES | invented | {"results": [EFFECT | invented]}
    [study] = ask(reading(lambda _: notes), cache=False).studies
    assert (study.finding, study.effect) == (None, None)


def test_a_note_with_another_sources_quotation_is_read_again_alone(ask):
    def read(request):
        alone = reading(lambda text: NOTES if RESULT in text else NOT_BEARING)
        return (alone if len(request.fields) == 1 else reading(lambda _: NOTES))(request)

    answer = ask(read, [OTHERS[0], TRIAL])
    assert [each.text for each in answer.references] == [TRIAL]
    assert [len(request.fields) for request in asked(ask.server, "read")] == [2, 1]


def test_hits_that_a_model_cannot_read_together_are_read_one_by_one(ask):
    answer = ask(
        lambda r: "Happy to help!" if len(r.fields) > 1 else {"source_1": NOTES},
        [TRIAL, f"{TRIAL} More."],
    )
    assert (len(answer.studies), answer.unread) == (2, [])


@pytest.mark.parametrize(
    ("named", "kind"), [("ratio", "ratio"), ("percent", "other"), (None, "other")]
)
def test_the_reader_names_an_effects_kind_from_a_fixed_list(ask, named, kind):
    answer = ask(reading(lambda _: NOTES | {"results": [EFFECT | {"kind": named}]}))
    assert answer.studies[0].effect.kind == kind


@pytest.mark.parametrize("draft", ["Give the one that is true.", "It works. It is safe. See [1]."])
def test_a_draft_that_seldom_cites_is_asked_for_in_a_form_that_must(serve_model, tmp_path, draft):
    cite = {"sentences": [{"source": 1, "text": RESULT}] * 2}
    server = serve_model(playing(write=draft, cite=cite))
    library = write_library(tmp_path / "l.jsonl", TRIAL)
    answer = medmagi.ask(QUESTION, library=library, models=server.model())
    assert [(each.text, each.citations) for each in answer.summary] == [(RESULT, [1])]


def test_hits_that_do_not_fit_a_small_context_get_a_call_of_their_own(ask):
    def read(request):
        notes = reading(lambda _: {"bears": "direct"})(request)
        return notes if len(request.prompt) < 9000 else completion("{}", prompt_tokens=1024)

    long = [f"{each} " + "Migraine was recorded. " * 200 for each in OTHERS[:4]]
    assert len(ask(read, long).studies) == 4


def test_direct_evidence_comes_first_and_the_limit_holds(ask):
    notes = reading(lambda text: NOTES if RESULT in text else {"bears": "indirect"})
    answer = ask(notes, [*OTHERS[:5], TRIAL], limit=2)
    assert [study.bears for study in answer.studies] == ["direct", "indirect"]
    assert "4 more bear on the question" in answer.sections[0].notes[0]
    assert "4 more sources bear on it" in asked(ask.server, "write")[0].prompt


@pytest.mark.parametrize("bears", ["direct", "indirect"])
def test_no_study_that_bears_is_left_out_unless_the_user_set_a_limit(ask, bears):
    notes = reading(lambda _: {"bears": bears})
    assert [len(ask(notes, OTHERS[:9], **o).studies) for o in ({}, {"limit": 6})] == [9, 6]


def test_hits_that_do_not_bear_are_not_called_no_evidence(ask):
    answer = ask(reading(lambda _: NOT_BEARING))
    assert (answer.summary, answer.certainty, answer.failed) == ([], None, False)
    assert asked(ask.server, "write") == []
    assert "Nothing that was found answers this question." in [
        each.text for each in report.outline("ask", answer)
    ]


def test_a_study_of_which_nothing_was_noted_gets_no_empty_row(ask):
    def tables(notes):
        answer = ask(reading(lambda _: notes))
        return [line.rows for line in report.outline("ask", answer) if line.rows]

    assert (len(tables(NOTES)), tables({"bears": "direct"})) == (1, [])


@pytest.mark.parametrize(
    ("control", "is_believed"), [("no", True), ("indirect", True), ("direct", False)]
)
def test_a_reader_that_takes_the_control_for_evidence_gives_no_notes_and_no_certainty(
    serve_model, tmp_path, control, is_believed
):
    def read(request):
        return reading(lambda _: NOTES)(request) | {"source_3": {"bears": control}}

    server = serve_model(playing(read=read, write=f"{RESULT} [1]\nAnswer: yes"))
    library = write_library(tmp_path / "l.jsonl", TRIAL, f"{TRIAL} It was run twice.")
    answer = medmagi.ask(QUESTION, library=library, models=server.model())
    assert [each.text for each in answer.summary] == [RESULT]
    claimed = answer.certainty, answer.studies[0].design, answer.conclusion
    assert list(map(bool, claimed)) == [is_believed] * 3
    assert any("misjudged a control" in note for note in answer.notes) != is_believed
    assert "strevane" not in answer.model_dump_json()


def test_a_reader_that_takes_anything_for_evidence_gets_no_answer_written_from_near_misses(
    serve_model, tmp_path
):
    everything = {f"source_{n}": {"bears": "direct"} for n in (1, 2, 3)}
    plan = PLAN | {"concepts": [["zelvatrin"], ["migraine", "headache disorder"]]}
    server = serve_model(playing(plan=plan, read=everything, write="Gout is a disorder [1]."))
    library = write_library(tmp_path / "l.jsonl", "Gout is a disorder.", "So is a sleep disorder.")
    answer = medmagi.ask(QUESTION, library=library, models=server.model())
    assert (answer.summary, answer.references, len(answer.unread)) == ([], [], 2)
    assert sum("misjudged a control" in note for note in answer.notes) == 1


@pytest.mark.parametrize(
    ("question", "has_a_control"),
    [("Does zelvatrin work?", True), ("Which zelvatrin trials were randomised?", False)],
)
def test_the_control_is_left_out_where_the_question_could_mean_it(
    serve_model, tmp_path, question, has_a_control
):
    server = serve_model(playing())
    library = write_library(tmp_path / "l.jsonl", TRIAL, f"{TRIAL} It was run twice.")
    medmagi.ask(question, library=library, models=server.model(), refine=False)
    [request] = [each for each in server.requests if each.fields == {"source_1", "source_2"}]
    assert ("Ostrevane" in request.prompt) == has_a_control
