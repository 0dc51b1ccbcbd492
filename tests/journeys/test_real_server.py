"""Against a real llama-server. Its model is too small to be right: only the protocol is judged."""

import pytest

import medmagi
from medmagi import Seat
from medmagi.samples import QUESTIONS
from tests.support.sources import write_library

# The server is slow, and the other tests share its processors.
PATIENT = {"timeout": 900}
MODELS_OWN_FAULT = (None, "truncated", "unreadable")


def test_vote(llama):
    decision = medmagi.vote("The sky is blue.", yes="it is true", models=llama, **PATIENT)
    ballots = decision.rounds[0]
    assert len(ballots) == 3 and all(ballot.failure in MODELS_OWN_FAULT for ballot in ballots)
    # The server enforces the schema, so whatever was not cut off is a vote.
    assert all(
        ballot.answer in ("yes", "no") for ballot in ballots if ballot.failure != "truncated"
    )
    assert decision.usage.input_tokens > 100 and decision.notes == []


def test_debate(llama):
    seats = [Seat(model=llama), Seat(model=llama)]
    choices = ["Protamine", "Naloxone"]
    decision = medmagi.debate(
        "Which reverses heparin?", choices=choices, seats=seats, rounds=2, **PATIENT
    )
    ballots = [ballot for each in decision.rounds for ballot in each]
    assert all(ballot.failure in MODELS_OWN_FAULT and ballot.reply for ballot in ballots)
    assert all((ballot.answer is None) == (ballot.failure is not None) for ballot in ballots)


@pytest.mark.parametrize("seats", [0, 2])
def test_ask_never_passes_off_the_models_words_as_the_sources(llama, seats, tmp_path):
    # One short note, since every step is shown the evidence and the server reads slowly.
    library = write_library(tmp_path / "l.jsonl", "Vitamin C eased pain after a wrist fracture.")
    panel = {"seats": [Seat(model=llama)] * seats, "rounds": 1} if seats else {"models": llama}
    events = []
    answer = medmagi.ask(
        QUESTIONS[0],
        library=library,
        refine=not seats,
        on_event=events.append,
        **panel,
        **PATIENT,
    )
    stages = {getattr(event, "stage", None) for event in events}
    assert stages >= {"search", "read", *["refine"] * (not seats)}
    assert stages >= {"weigh", "write"} or not answer.references
    assert "check" in stages or not answer.summary
    assert not any("refused" in note or "HTTP 4" in note for note in answer.notes)
    [section], texts = answer.sections, [each.text for each in answer.references]
    assert [each.id for each in [*answer.references, *answer.related]]
    assert (
        section.status != "error" or "truncated" in section.error or "unreadable" in section.error
    )
    for sentence in section.sentences:
        assert set(sentence.citations) <= {1}
        assert sentence.citations or sentence.support != "supported"
        assert sentence.support != "supported" or sentence.text.rstrip(".") in texts[0]
    ballots = answer.decision.rounds[0] if answer.decision else []
    assert all(ballot.failure in MODELS_OWN_FAULT for ballot in ballots)
    assert all(b.quote in texts[0] for b in ballots if b.answer in ("yes", "no"))
    assert all(s.finding.passage in texts[0] for s in answer.studies if s.finding)
    assert answer.usage.calls > 1


def test_a_prompt_past_the_context_names_the_setting(llama):
    [ballot] = medmagi.vote("1 2 " * 2500, seats=[Seat(model=llama)], **PATIENT).rounds[0]
    assert (ballot.failure, "context_tokens" in ballot.error) == ("too_long", True)
