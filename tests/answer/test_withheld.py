"""What failed its check, or was never read, is no part of an answer."""

import pytest

import medmagi
from medmagi import report
from medmagi.report.exports import exported
from medmagi.results import Answer, Sentence
from tests.support.answers import to_note
from tests.support.roles import NOT_BEARING, asked, playing, reading, sources_in
from tests.support.sources import article, hits, pubmed, write_library

QUESTION = "Does zelvatrin reduce migraine?"
RIGHT = "Zelvatrin 5 mg reduced migraine attacks."
WRONG = "Zelvatrin 50 mg reduced migraine attacks."


@pytest.fixture
def ask(serve_model, tmp_path):
    def run(replies, texts=(RIGHT,), seats=("a",), **options):
        run.server = serve_model(playing(**replies))
        run.library = write_library(tmp_path / "l.jsonl", *texts)
        models = run.server.models(*seats)
        return medmagi.ask(QUESTION, library=run.library, models=models, **options)

    return run


def opening(answer):
    return "\n".join(line.text for line in report.gist("ask", answer))


@pytest.mark.parametrize("options", [{}, {"quick": True}, {"combined": True}])
def test_a_sentence_that_fails_is_withheld_with_its_reason(ask, options):
    answer = ask({"write": f"{RIGHT} [1] {WRONG} [1]", "rewrite": f"1. {WRONG} [1]"}, **options)
    [withheld] = answer.withheld
    assert (withheld.text, withheld.citations, "50 mg" in withheld.reason) == (WRONG, [1], True)
    assert [s.text for s in answer.summary] == [RIGHT]
    assert [s.text for section in answer.sections for s in section.sentences] == [RIGHT]
    assert not answer.failed and "Sentences withheld" in opening(answer)
    assert "50 mg" not in to_note(answer) and "Sentences withheld" in to_note(answer)
    for format in ("md", "html"):
        body, _, apart = exported("ask", answer, format).partition("Withheld: not part")
        assert WRONG not in body and WRONG in apart


@pytest.mark.parametrize("seats", [("a",), ("a", "b", "c")])
def test_nothing_takes_the_place_of_a_withheld_bottom_line(ask, cli, seats):
    replies = {
        "write": f"{WRONG} [1] {RIGHT} [1]\nAnswer: yes",
        "vote": {"vote": "yes", "quote": RIGHT, "citation": 1},
    }
    answer = ask(replies, seats=seats)
    assert (answer.summary, answer.certainty, answer.conclusion) == ([], None, None)
    assert [(s.conclusion, len(s.sentences)) for s in answer.sections] == [(None, 1)]
    assert opening(answer).startswith("No checked answer could be had.")
    assert "Yes" not in opening(answer) and "they are not the answer" in to_note(answer)
    run = cli("ask", QUESTION, "--library", ask.library, "-m", ask.server.model())
    assert (run.code, "No checked answer could be had." in run.out) == (1, True)


def test_a_rewritten_bottom_line_does_not_keep_the_first_wordings_conclusion(ask):
    answer = ask({"write": f"{WRONG} [1]\nAnswer: no", "rewrite": f"1. {RIGHT} [1]"})
    assert ([s.text for s in answer.summary], answer.withheld) == ([RIGHT], [])
    assert answer.conclusion is None


def test_a_sources_own_section_withholds_too(ask, serve_source):
    serve_source("pubmed", pubmed({1: article(1, "Zelvatrin eased migraine in one clinic.")}))

    def write(request):
        shown = sources_in(request)
        [number] = [n for n, text in shown.items() if text == RIGHT] or [0]
        return f"{RIGHT} [{number}]" if number else f"{WRONG} [1]"

    answer = ask({"write": write}, sources=["pubmed", "library"], per_source=True)
    assert ([s.text for s in answer.summary], answer.withheld[0].text) == ([RIGHT], WRONG)
    papers = next(section for section in answer.sections if section.source == "pubmed")
    assert (papers.status, papers.sentences, papers.notes) == ("ok", [], [])


def test_a_failed_sentence_in_a_stored_summary_stays_marked():
    failed = Sentence(text=WRONG, support="contradicted", reason="It says 5 mg.")
    stored = Answer(question=QUESTION, summary=[failed], writer="a", sections=[], references=[])
    assert f"✗ {WRONG}\n    contradicted" in to_note(stored)


def test_hits_that_nothing_could_read_are_not_evidence(ask, cli):
    answer = ask({"read": "Happy to help!", "write": f"{RIGHT} [1]"}, seats=("a", "b"))
    assert [each.text for each in answer.unread] == [RIGHT]
    assert (answer.references, answer.related, answer.certainty) == ([], [], None)
    assert not any(asked(ask.server, role) for role in ("weigh", "vote", "write"))
    run = cli("ask", QUESTION, "--library", ask.library, "-m", ask.server.model())
    assert run.code == 1 and "Hits were found, but could not be read." in run.out
    assert "No evidence" not in run.out and "bears" not in run.out


@pytest.mark.slow
def test_unread_hits_beside_an_empty_source_are_still_no_result(ask, serve_source):
    serve_source("pubmed", lambda _: hits())
    answer = ask({"read": "Happy to help!"}, sources=["pubmed", "library"])
    assert answer.failed and opening(answer).startswith("Hits were found, but could not be read.")


@pytest.mark.parametrize(("notes", "said"), [({"bears": "direct"}, [RIGHT]), (NOT_BEARING, [])])
def test_one_unread_hit_is_listed_and_reaches_no_later_step(ask, notes, said):
    read = reading(lambda text: notes if text == RIGHT else {})
    answer = ask({"read": read, "write": f"{RIGHT} [1]"}, [RIGHT, "Zelvatrin, migraine: UNREAD."])
    assert ([s.text for s in answer.summary], len(answer.unread)) == (said, 1)
    assert "could not be read: 1" in opening(answer) and "Nothing that" not in opening(answer)
    assert not any("UNREAD" in r.prompt for r in ask.server.requests if "source_1" not in r.fields)


def test_a_studys_finding_has_its_quotation_and_no_tick(ask):
    notes = {"bears": "direct", "quote": RIGHT, "finding": "Attacks were fewer."}
    answer = ask({"read": reading(lambda _: notes), "write": f"{RIGHT} [1]"})
    [table] = [line for line in report.outline("ask", answer) if line.rows]
    assert [each.text for each in table.rows[1][-1]] == ["Attacks were fewer.", f"“{RIGHT}”"]
    assert not any("fewer" in request.prompt for request in ask.server.requests)


def test_a_model_that_misjudges_a_control_gives_no_notes_certainty_or_conclusion(ask):
    notes = {"bears": "direct", "quote": RIGHT, "finding": "It did harm.", "design": "a cohort"}
    approval = {"verdict": "supported", "quote": RIGHT, "reason": "So it says."}
    replies = {
        "read": reading(lambda _: notes),
        "write": "It cures migraine for good. [1]\nAnswer: yes",
        "check": lambda request: {f"claim_{n}": approval for n in request.claims},
    }
    answer = ask(replies)
    [study] = answer.studies
    assert (study.finding.text, study.design) == (RIGHT, None)
    assert (answer.certainty, answer.conclusion, answer.sections[0].conclusion) == (None,) * 3
    assert opening(answer).startswith("No model could check this answer.")


def test_no_answer_rests_on_near_misses_that_only_a_failed_checker_read(ask):
    gout = "Gout flared in winter on most of the wards."
    approval = {"verdict": "supported", "quote": gout, "reason": "So it says."}
    replies = {
        "write": f"{gout} [1]",
        "check": lambda r: {f"claim_{n}": approval for n in r.claims},
    }
    answer = ask(replies, [gout])
    assert (answer.summary, answer.references, len(answer.unread)) == ([], [], 1)
    assert answer.failed and opening(answer).startswith("Hits were found, but could not be read.")
