"""Builds the panel's seats from the user's settings: seats, models and personas."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import count, cycle

from medmagi.core import limits
from medmagi.core.language import say
from medmagi.core.settings import Seat, Settings
from medmagi.errors import InputError
from medmagi.models import Caller
from medmagi.models.naming import split_spec

# Each name has its text in prompts/LANGUAGE/persona_NAME.txt.
MAGI = ("MELCHIOR", "BALTHASAR", "CASPER")
CLINICAL = ("Methodologist", "Pharmacist", "Advocate")

NO_MODEL = (
    "No model is set. Run `medmagi init` to find one, or install Ollama and add -m ollama:qwen3\n"
    "With a key: set OPENAI_API_KEY and add -m openai:gpt-6-luna, or HF_API_TOKEN and "
    "-m hf:ORG/NAME"
)


@dataclass(frozen=True)
class Member:
    """A seat with everything filled in."""

    name: str
    model: str
    persona: str = ""
    weight: float = 1.0
    debate_model: str | None = None

    def model_in(self, round_number: int) -> str:
        return self.debate_model if self.debate_model and round_number > 1 else self.model


def seat_panel(caller: Caller, default_personas: Sequence[str] = ()) -> list[Member]:
    """Seat the panel that the settings describe, and refuse a bad one before any call."""
    members = described_panel(caller, default_personas)
    for member in members:
        caller.models.model(member.model_in(1))
        caller.models.model(member.model_in(2))
    return members


def described_panel(caller: Caller, default_personas: Sequence[str] = ()) -> list[Member]:
    """The seats, whether or not their models can be called.

    Several models take a seat each. A lone model takes one for each of `default_personas`.
    """
    settings = caller.settings
    personas = [
        Seat(name=name, persona=caller.prompt(f"persona_{name.lower()}"))
        for name in default_personas
    ]
    seats = settings.seats or _seats_for_models(settings, personas)
    if len(seats) > limits.SEATS:
        raise InputError(
            say(
                "There are {n} seats and the limit is {most}. Use fewer.",
                n=len(seats),
                most=limits.SEATS,
            )
        )
    members = _filled_in(seats, settings)
    _check_names(members)
    if not any(member.weight for member in members):
        raise InputError(say("Every seat has weight 0, so no vote could count. Give one a weight."))
    return members


def _seats_for_models(settings: Settings, defaults: list[Seat]) -> list[Seat]:
    models = settings.models
    if not models:
        raise InputError(say(NO_MODEL))
    if settings.personas:
        if len(settings.personas) < len(models):
            raise InputError(
                say(
                    "There are {models} models but only {personas} personas. "
                    "Give each model a persona, or use fewer models.",
                    models=len(models),
                    personas=len(settings.personas),
                )
            )
        pairs = enumerate(zip(settings.personas, cycle(models)), 1)
        return [_persona_seat(text, model, number) for number, (text, model) in pairs]
    if len(models) == 1 and defaults:
        return defaults
    return [
        Seat(model=model, name=split_spec(model)[1][:200], persona=default.persona)
        for model, default in zip(models, cycle(defaults or [Seat()]))
    ]


def _persona_seat(text: str, model: str, number: int) -> Seat:
    """ "Nurse: works nights" names the seat Nurse."""
    text = limits.checked_text(text, say("persona"))
    named = re.match(r"([^:：.。,\n]{1,24})[:：]\s*\S", text)
    return Seat(model=model, persona=text, name=named[1].strip() if named else f"Seat {number}")


def _filled_in(seats: Sequence[Seat], settings: Settings) -> list[Member]:
    members = []
    taken = {seat.name.strip() for seat in seats}
    for seat in seats:
        if not (model := seat.model or next(iter(settings.models), None)):
            raise InputError(say(NO_MODEL))
        if not (name := seat.name.strip()):
            taken.add(name := free_name(split_spec(model)[1], taken))
        members.append(Member(name, model, seat.persona, seat.weight, seat.debate_model))
    return members


def free_name(name: str, taken: Container[str]) -> str:
    """The second of two things with one name becomes NAME-2."""
    numbered = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(free for free in numbered if free not in taken)


def is_named_after(name: str, model: str) -> bool:
    """Whether a seat's name says no more than its model's."""
    return re.fullmatch(rf"{re.escape(split_spec(model)[1])}(-\d+)?", name) is not None


def _check_names(members: Sequence[Member]) -> None:
    name, seats = Counter(member.name for member in members).most_common(1)[0]
    if seats > 1:
        raise InputError(
            say(
                "The seat name {name!r} is repeated. Name each model once, or give the seats "
                "different names under [[seats]] in medmagi.toml.",
                name=name,
            )
        )


def distinct_models(specs: Sequence[str]) -> int:
    return len(set(map(model_itself, specs)))


def model_itself(spec: str) -> str:
    """hf:Qwen/Qwen3-32B and ollama:qwen3:32b are one model, and so one opinion, wherever served."""
    name = re.sub(r"^[^:]*:|@https?://.*", "", spec).lower().removesuffix(":latest")
    return "".join(filter(str.isalnum, name.rpartition("/")[2]))
