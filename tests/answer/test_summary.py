"""The one answer, its certainty, and what a question costs."""

import pytest

import medmagi
from medmagi import report
from tests.support.roles import asked, judging, playing, reading, role_of
from tests.support.servers import refusal
from tests.support.sources import article, pubmed, searxng

QUESTION = "would Zelvo stop my sick headaches"
FINDING, NULL = (
    "Zelvatrin reduced migraine attacks in 40 adults.",
    "Zelvatrin did nothing for migraine.",
)
LIMIT = "No trial enrolled children."
DRAFT = f"It probably helps [2]. {LIMIT} [limit]\nAnswer: yes"
YES = {"vote": "yes", "reason": "It did.", "quote": FINDING, "citation": 2}
NO = {"vote": "no", "reason": "Null at 80 mg.", "quote": NULL, "citation": 1}


def seats(request):
    limit = {"verdict": "supported", "quote": "", "reason": "None did.", "kind": "limit"}
    claims = {key: request.prompt.split(f"{key}: ")[1] for key in request.fields}
    usual = judging("supported", FINDING)(request)
    return {key: limit if claims[key].startswith(LIMIT) else usual[key] for key in usual}


@pytest.fixture
def ask(serve_model, serve_source, monkeypatch):
    monkeypatch.setenv("NCBI_API_KEY", "for-the-faster-pace")
    serve_source("web", searxng(("https://a.example/", "Z", NULL)))
    serve_source("pubmed", pubmed({7: article(7, FINDING)}))

    def run(names="ab", down="", options=None, **replies):
        def write(request):
            return DRAFT if NULL in request.prompt and FINDING in request.prompt else "It may [1]."

        notes = reading(lambda text: {"bears": "direct", "quote": text})
        script = playing(**{"write": write, "vote": YES, "check": seats, "read": notes} | replies)
        run.server = serve_model(lambda r: refusal(503, "down") if r.model in down else script(r))
        run.events = []
        models = run.server.models(*names)
        return medmagi.ask(
            QUESTION, models=models, retries=0, on_event=run.events.append, **options or {}
        )

    return run


def test_the_answer_and_its_certainty_are_the_first_three_lines(ask, cli):
    answer = ask()
    assert cli("runs", "show", answer.run_id).out.splitlines()[:3] == [
        QUESTION,
        f"  It probably helps. [2]✓ {LIMIT} △",
        "  Certainty: low · Panel: Yes — unanimous, 2 of 2",
    ]
    assert [(s.kind, s.basis) for s in answer.summary] == [("finding", "panel"), ("limit", "panel")]
    assert [[s.citations for s in each.sentences] for each in answer.sections] == [[], [[2]]]
    assert [each.status for each in answer.sections] == ["ok", "ok"]


def test_the_estimate_comes_before_any_call_and_is_about_right(ask):
    answer = ask()
    # It expects two calls of reading. There are only two hits.
    assert ask.events[0].detail == f"This will take about {answer.usage.calls + 1} model calls."


def test_a_reason_with_a_source_or_a_figure_that_is_not_there_is_dropped(ask):
    reasons = ["One trial had 40 adults [2].", "It had 900 adults [2].", "It is blinded [9]."]
    certainty = ask(weigh={"reasons": reasons, "level": "Very low"}).certainty
    assert (certainty.level, certainty.reasons) == ("very low", reasons[:1])
    [said] = ask(weigh={"reasons": reasons[1:], "level": "low"}).certainty.reasons
    assert said.endswith("do not bear them out.")


def test_an_unread_certainty_costs_that_step_alone(ask):
    answer = ask(weigh="Fairly sure.")
    assert (answer.certainty, len(answer.summary)) == (None, 2)
    assert report.outline("ask", answer)[2].text.startswith("Certainty: not judged")


def test_when_the_first_model_is_down_the_next_one_plans_reads_and_writes(ask):
    answer = ask("abc", down="a")
    assert (answer.writer, answer.certainty.level) == (ask.server.model("b"), "low")
    assert {role_of(r) for r in ask.server.requests if r.model == "a"} == {"plan", "vote", "check"}
    assert any("stood in for a" in note for note in answer.notes)


def test_a_summary_that_goes_against_the_verdict_is_written_again(ask):
    def write(request):
        return f"{NULL} [1]\nAnswer: no" if 'verdict is "no"' in request.prompt else DRAFT

    answer = ask(vote=NO, write=write, options={"combined": True})
    assert (answer.summary[0].text, answer.disagrees) == (NULL, False)
    assert answer.sections[0].sentences == answer.summary


def test_a_dose_in_a_seats_reason_is_marked_in_the_minority_report(ask):
    answer = ask("abc", vote=lambda request: NO if request.model == "c" else YES)
    assert answer.decision.minority[0].doubts == ["The cited text does not say 80 mg."]
    warnings = [line.text for line in report.outline("ask", answer) if line.kind == "warning"]
    assert warnings == ["In the reason: The cited text does not say 80 mg."]


def test_quick_is_a_plan_and_one_cited_answer(ask):
    answer = ask(options={"quick": True})
    assert [role_of(request) for request in ask.server.requests] == ["plan", "write"]
    assert (answer.decision, answer.certainty, answer.studies) == (None, None, [])
    assert [(s.citations, s.support) for s in answer.summary] == [
        ([1], "unchecked"),
        ([], "unchecked"),
    ]
    assert ([r.id for r in answer.references], len(answer.related)) == (["7"], 1)
    assert answer.sections[1].sentences == answer.summary


def test_a_lone_writers_bare_yes_is_shown_with_the_certainty(ask):
    answer = ask("a", write=f"Yes. {FINDING} [2]")
    assert report.outline("ask", answer)[2].text == "Certainty: low · One model's answer: Yes"


def test_a_failed_writer_is_not_blamed_on_the_sources(ask):
    answer = ask(write=refusal(500, "oops"))
    assert report.outline("ask", answer)[3].text == "No answer was written, as the writer failed."


def test_a_users_own_prompt_writes_the_answer(ask, tmp_path, monkeypatch):
    (tmp_path / "en").mkdir()
    (tmp_path / "en/write_combined.txt").write_text("MINE $question $conclusion")
    monkeypatch.setenv("MEDMAGI_PROMPTS", str(tmp_path))
    answer = ask(options={"sources": "pubmed"})
    assert ["MINE" in request.prompt for request in asked(ask.server, "write")] == [True]
    assert answer.summary == answer.sections[0].sentences != []
