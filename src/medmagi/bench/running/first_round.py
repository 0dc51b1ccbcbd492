"""Round 1 of an exam: from recorded answers, or with the user's own prompt and examples."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from medmagi.bench.problems import Problem
from medmagi.bench.question_set import QuestionSet
from medmagi.bench.scoring.recorded_answers import AnswerSet, open_answer_sets
from medmagi.bench.suites import Suite, open_suite
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import SETTLED, InputError
from medmagi.files.textfile import read_text
from medmagi.models.naming import split_spec
from medmagi.panel import Member
from medmagi.panel.briefs import Example, FirstPrompt
from medmagi.results import Ballot

EXAMPLES = 100
_PLACEHOLDERS = ("question", "form", "examples", "language", "opinions")


class RecordedRound:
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


def load_first_prompt(settings: Settings, questions: QuestionSet) -> FirstPrompt | None:
    path = settings.first_prompt
    if not (path or settings.examples):
        return None
    examples = list(_examples(settings, settings.examples, questions)) if settings.examples else []
    first_prompt = FirstPrompt(read_text(path, settings.encoding) if path else None, examples)
    used = first_prompt.placeholders
    if path and ("question" not in used or not set(used) <= set(_PLACEHOLDERS)):
        raise InputError(
            say(
                "{path} must hold $question, and may hold $form, $examples and $language, but no "
                "other placeholder. Write a dollar sign as $$.",
                path=path,
            )
        )
    return first_prompt


def _examples(settings: Settings, path: Path, questions: QuestionSet) -> Iterator[Example]:
    places: dict[str, str] = {}
    for number, entry in enumerate(open_suite(settings, path).entries(), 1):
        if entry.fault or not (problem := entry.problem):
            raise InputError(f"{entry.where}: {entry.fault}.")
        if number > EXAMPLES:
            raise InputError(
                say("{path} has over {n} examples. Keep a few.", path=path, n=EXAMPLES)
            )
        places[problem.question.quoted] = entry.where
        yield Example(problem.question, problem.gold[0], entry.explanation)
    if not places:
        raise InputError(say("{path} holds no examples. Add some.", path=path))
    for _, problem in questions:
        if where := places.get(problem.question.quoted):
            raise InputError(
                say(
                    "{where}: this example is question {id} of the exam, and would give away its "
                    "key. Remove it.",
                    where=where,
                    id=problem.id,
                )
            )
