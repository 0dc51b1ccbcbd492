"""Against a real Ollama. Its model is too small to be right: only the protocol is judged."""

import pytest

import medmagi
from medmagi import Seat
from medmagi.samples import QUESTIONS
from tests.support.sources import write_library

pytestmark = pytest.mark.slow
MODELS_OWN_FAULT = (None, "truncated", "unreadable")


@pytest.fixture
def smol(real_ollama, monkeypatch):
    monkeypatch.delenv("OLLAMA_BASE_URL")
    monkeypatch.setenv("OLLAMA_HOST", real_ollama.removeprefix("http://"))
    return "ollama:smol:test"


@pytest.mark.parametrize("route", ["smol", "llama"])
def test_vote(request, route):
    model = request.getfixturevalue(route)
    decision = medmagi.vote("The sky is blue.", yes="it is true", models=model)
    ballots = decision.rounds[0]
    assert len(ballots) == 3 and all(ballot.failure in MODELS_OWN_FAULT for ballot in ballots)
    # The server enforces the schema, so whatever was not cut off is a vote.
    assert all(
        ballot.answer in ("yes", "no") for ballot in ballots if ballot.failure != "truncated"
    )
    assert decision.usage.input_tokens > 100 and decision.notes == []


def test_debate(smol):
    seats = [Seat(model=smol), Seat(model=smol)]
    choices = ["Protamine", "Naloxone"]
    decision = medmagi.debate("Which reverses heparin?", choices=choices, seats=seats, rounds=2)
    ballots = [ballot for each in decision.rounds for ballot in each]
    assert all(ballot.failure in MODELS_OWN_FAULT and ballot.reply for ballot in ballots)
    assert all((ballot.answer is None) == (ballot.failure is not None) for ballot in ballots)


@pytest.mark.parametrize("seats", [0, 2])
def test_ask_never_passes_off_the_models_words_as_the_sources(smol, seats, tmp_path):
    # One short note, since every step is shown the evidence and the server reads slowly.
    library = write_library(tmp_path / "l.jsonl", "Vitamin C eased pain after a wrist fracture.")
    panel = {"seats": [Seat(model=smol)] * seats, "rounds": 1} if seats else {"models": smol}
    events = []
    answer = medmagi.ask(
        QUESTIONS[0],
        library=library,
        refine=not seats,
        on_event=events.append,
        **panel,
    )
    stages = {getattr(event, "stage", None) for event in events}
    assert stages >= {"search", "read", *["refine"] * (not seats)}
    assert "write" in stages or not answer.references
    assert "check" in stages or not answer.summary
    assert not any("refused" in note or "HTTP 4" in note for note in answer.notes)
    [section], texts = answer.sections, [each.text for each in answer.references]
    assert [each.id for each in [*answer.references, *answer.related]]
    assert (
        section.status != "error" or "truncated" in section.error or "unreadable" in section.error
    )
    for sentence in section.sentences:
        assert set(sentence.citations) <= {1}
        if sentence.support == "supported":
            assert sentence.citations == [1] and sentence.text.rstrip(".") in texts[0]
    ballots = answer.decision.rounds[0] if answer.decision else []
    assert all(ballot.failure in MODELS_OWN_FAULT for ballot in ballots)
    assert all(b.quote in texts[0] for b in ballots if b.answer in ("yes", "no"))
    assert all(s.finding.passage in texts[0] for s in answer.studies if s.finding)
    assert answer.usage.calls > 1


def test_a_prompt_past_the_context_is_refused_and_never_cut(smol):
    [ballot] = medmagi.vote("1 2 " * 4000, seats=[Seat(model=smol)]).rounds[0]
    assert ballot.failure == "too_long" and "HTTP 400" in ballot.error


def test_doctor_finds_the_context_and_that_so_small_a_model_cannot_check(smol, cli, tmp_path):
    library = write_library(tmp_path / "l.jsonl", "Aspirin.")
    found = {
        each["name"]: each
        for each in cli("doctor", "-m", smol, "--library", library, "--json").json
    }
    assert "8,192 tokens" in found[smol]["detail"] and not found[f"{smol}, check"]["ok"]
