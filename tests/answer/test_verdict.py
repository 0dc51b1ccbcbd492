"""The panel inside `ask`."""

import threading

import pytest

import medmagi
from medmagi import report
from tests.support.roles import playing, role_of
from tests.support.servers import refusal
from tests.support.sources import write_library

QUESTION = "Does zelvatrin reduce stroke?"
FINDING = "We found no evidence that zelvatrin reduces stroke."
HOPE = "Zelvatrin may reduce stroke in smokers."
NO = {"vote": "no", "reason": "The trial was null.", "citation": 1, "quote": FINDING}
YES = {"vote": "yes", "reason": "Smokers gain.", "citation": 1, "quote": HOPE}


@pytest.fixture
def ask(serve_model, tmp_path):
    def run(votes, draft=f"{FINDING} [1]", question=QUESTION, **options):
        def vote(request):
            reply = votes[request.model]
            return reply(request) if callable(reply) else reply

        run.server = serve_model(playing(vote=vote, write=draft))
        library = write_library(tmp_path / "l.jsonl", f"{FINDING} {HOPE}")
        models = run.server.models(*votes)
        return medmagi.ask(
            question, library=library, models=models, refine=False, retries=0, **options
        )

    return run


def test_code_counts_the_verdict_and_a_contrary_text_is_flagged(ask):
    answer = ask({"a": NO, "b": NO, "c": YES}, draft="Yes, clearly it does [1].")
    assert (answer.decision.answer, answer.decision.counts) == ("no", {"no": 2, "yes": 1})
    assert [(d.seat, d.reason, d.citations) for d in answer.decision.minority] == [
        ("c", "Smokers gain.", [1])
    ]
    assert answer.sections[0].disagrees
    lines = [line.text for line in report.outline("ask", answer)]
    assert lines[1] == "No — 2 of 3"
    assert "is not the answer" in lines[lines.index("Yes, clearly it does.") - 1]
    assert answer.disagrees
    assert "Minority report: Yes" in lines


def test_the_writers_last_line_is_its_conclusion_and_is_not_shown(ask):
    [section] = ask({"a": NO, "b": NO}, draft=f"{HOPE} [1]\nAnswer: yes").sections
    assert (section.disagrees, [s.text for s in section.sentences]) == (True, [HOPE])


def test_only_a_split_is_debated(ask):
    assert len(ask({"a": NO, "b": NO}).decision.rounds) == 1
    decision = ask({"a": NO, "b": lambda r: NO if "AI-1" in r.prompt else YES}).decision
    assert (decision.outcome, [change.seat for change in decision.changes]) == ("unanimous", ["b"])


@pytest.mark.parametrize("quote", ["", "Zelvatrin abolished stroke.", "zelvatrin reduces stroke"])
def test_a_vote_without_a_whole_true_quotation_is_not_settled(ask, quote):
    ballot = {**YES, "quote": quote}
    answer = ask({"a": ballot, "b": ballot})
    assert answer.decision.answer == "maybe"
    assert "Panel: Not settled" in report.outline("ask", answer)[2].text


def test_a_retracted_reference_cannot_be_quoted(serve_model, tmp_path):
    rows = [f'{{"text": "{HOPE}", "retracted": true}}', f'{{"text": "{FINDING}"}}']
    (tmp_path / "l.jsonl").write_text("\n".join(rows))
    models = serve_model(playing(vote=YES, write="It may [1].")).models("a", "b")
    answer = medmagi.ask(QUESTION, library="l.jsonl", models=models, refine=False)
    assert (len(answer.references), answer.decision.answer) == (2, "maybe")


def test_the_votes_outlive_a_failed_writer(ask, cli):
    answer = ask({"a": NO, "b": NO}, draft=refusal(500, "oops"))
    assert (answer.sections[0].status, answer.failed) == ("error", False)
    assert cli("runs", "show", answer.run_id, "--json").json["decision"]["answer"] == "no"


def test_the_panel_votes_while_the_answer_is_being_written(ask):
    all_asked = threading.Barrier(3, timeout=30)

    def when_all_are_asked(reply):
        def script(request):
            if role_of(request) in ("vote", "write"):
                all_asked.wait()
            return reply

        return script

    votes = {"a": when_all_are_asked(NO), "b": when_all_are_asked(NO)}
    assert ask(votes, draft=when_all_are_asked(f"{FINDING} [1]")).decision.answer == "no"


def test_the_clinical_personas_sit_by_default(ask):
    ask({"a": NO, "b": NO, "c": NO})
    prompts = "".join(request.prompt for request in ask.server.requests)
    assert all(role in prompts for role in ("methodologist", "pharmacist", "patient's side"))


def test_an_open_question_gets_no_verdict(ask):
    """With no plan to say so, the seats do."""
    unfit = {"vote": "open", "reason": "It asks what."}
    answer = ask({"a": unfit, "b": unfit, "c": NO}, question="What does zelvatrin do to stroke?")
    assert len([r for r in ask.server.requests if role_of(r) == "vote"]) == 3
    assert (answer.decision, answer.sections[0].status) == (None, "ok")


def test_the_minority_report_is_japanese_and_quotes_stay_as_they_are(ask):
    answer = ask({"a": NO, "b": NO, "c": YES}, question="zelvatrin は stroke を減らしますか")
    lines = [line.text for line in report.outline("ask", answer)]
    assert "少数意見: はい" in lines and f"“{HOPE}”" in lines


def test_a_vote_can_cite_evidence(serve_model, tmp_path):
    server = serve_model(lambda request: {"vote": "no", "reason": "Null.", "citations": [1, 9]})
    library = write_library(tmp_path / "l.jsonl", FINDING)
    decision = medmagi.vote(
        "Zelvatrin reduces stroke", models=server.model(), library=library, refine=False
    )
    assert all(FINDING in request.prompt for request in server.requests)
    assert (decision.rounds[0][0].citations, decision.references[0].id) == ([1], "d1")


@pytest.mark.parametrize(
    ("draft", "sentences"),
    [
        (f"Answer: yes\n{HOPE} [1]", 1),
        (f"{HOPE} [1]\n**Final answer:** Yes.", 1),
        (f"{HOPE} [1]\n回答: はい", 1),
        (f"{HOPE} [1]\nAnswer: Yes, it reduces stroke in adults.", 2),
    ],
)
def test_a_contrary_conclusion_is_flagged_however_it_is_written(ask, draft, sentences):
    answer = ask({"a": NO, "b": NO}, draft=draft)
    assert (answer.disagrees, len(answer.summary + answer.withheld)) == (True, sentences)


def test_no_evidence_with_an_explanation_is_still_no_evidence(ask):
    [section] = ask({"a": NO, "b": NO}, draft="NO_EVIDENCE. The sources are silent.").sections
    assert (section.status, section.sentences) == ("empty", [])


def test_a_quotation_may_carry_its_citation_marker(ask):
    ballot = {**NO, "quote": f"{FINDING} [1]"}
    assert ask({"a": ballot, "b": ballot}).decision.answer == "no"
