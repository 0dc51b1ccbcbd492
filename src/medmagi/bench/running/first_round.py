"""Round 1 from answers that already exist, so that only the debate is paid for."""

from collections.abc import Sequence

from medmagi.bench.problems import Problem
from medmagi.bench.scoring.recorded_answers import AnswerSet, open_answer_sets
from medmagi.bench.suites import Suite
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import SETTLED, InputError
from medmagi.models.naming import split_spec
from medmagi.panel import Member
from medmagi.results import Ballot


class FirstRound:
    """Each source is SEAT=SOURCE, or a source whose models are matched to seats by name."""

    def __init__(
        self, settings: Settings, suite: Suite, members: Sequence[Member], sources: Sequence[str]
    ) -> None:
        self.answer_sets: dict[str, AnswerSet] = {}
        for text in sources:
            seat, _, source = text.rpartition("=")
            found = open_answer_sets(settings, suite, source)
            if seat and len(found) > 1:
                raise InputError(
                    say(
                        "Run {source} has several seats. Name one: {seat}={source}:SEAT",
                        source=source,
                        seat=seat,
                    )
                )
            pairs = [(name, s) for s in found if (name := _seat_for(seat or s.name, s, members))]
            if not pairs:
                names = [member.name for member in members]
                raise InputError(
                    say(
                        "--first-round {text} matches no seat. The seats are {names}. Say which "
                        "it is for, as in: --first-round {seat}={source}",
                        text=text,
                        names=", ".join(names),
                        seat=names[0],
                        source=source,
                    )
                )
            for name, answer_set in pairs:
                if self.answer_sets.setdefault(name, answer_set) is not answer_set:
                    raise InputError(
                        say("The seat {name!r} is given two first rounds. Keep one.", name=name)
                    )

    def ballots(self, problem: Problem) -> dict[str, Ballot]:
        """A seat whose answer is missing, or whose call had failed, is left to be asked."""
        found = (
            (seat, answer_set.ballot(problem)) for seat, answer_set in self.answer_sets.items()
        )
        return {
            seat: ballot.model_copy(update={"seat": seat})
            for seat, ballot in found
            if ballot and (ballot.answer is not None or ballot.failure in SETTLED)
        }


def _seat_for(name: str, answer_set: AnswerSet, members: Sequence[Member]) -> str | None:
    """By its model first: "AI-1" may have been another model in the earlier run."""
    own = split_spec(answer_set.model)[1] if answer_set.model and name == answer_set.name else None
    wanted = (own or name).lower()
    by_model = [member for member in members if split_spec(member.model)[1].lower() == wanted]
    by_name = [m for m in (by_model if own else members) if m.name.lower() == name.lower()]
    matches = by_name or by_model
    return matches[0].name if len(matches) == 1 else None
