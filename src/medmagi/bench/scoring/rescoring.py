"""`bench score`: recorded answers or a saved run, marked with no call."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from medmagi.bench.problems import Problem
from medmagi.bench.question_set import QuestionSet
from medmagi.bench.results import Score, Sitting
from medmagi.bench.scoring.ballots import ballot_rows
from medmagi.bench.scoring.marking import Marker
from medmagi.bench.scoring.recorded_answers import AnswerSet, SavedRun, answering, distinctly_named
from medmagi.bench.scoring.totals import score_of
from medmagi.bench.scoring.turns import was_changed
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.models.thinking import without_thinking
from medmagi.panel import Member, Rules
from medmagi.panel.answer_parser import read_answer
from medmagi.results import Ballot


@dataclass(frozen=True)
class Recording:
    """The answers of one or more models, as if they had voted on the questions together."""

    questions: QuestionSet
    answer_sets: Sequence[AnswerSet]

    def sittings(self) -> Iterator[Sitting]:
        for _, problem in self.questions:
            ballots = [each.ballot(problem) or _missing(each) for each in self.answer_sets]
            yield Sitting(problem=problem, rounds=[ballots])

    def warnings(self) -> list[str]:
        """Odd questions and missing answers. A model with no answer at all is for another suite."""
        warnings = self.questions.warnings()
        gaps = Counter(
            s.name for _, problem in self.questions for s in self.answer_sets if not s.has(problem)
        )
        for answer_set in self.answer_sets:
            missing = gaps[answer_set.name]
            if missing == len(self.questions):
                raise InputError(
                    say(
                        "No id in {origin} is that of a chosen question. Check the ids.",
                        origin=answer_set.origin,
                    )
                )
            if missing:
                text = say(
                    "{name} has no answer to {n:,} questions.", name=answer_set.name, n=missing
                )
                warnings.append(text)
        return warnings


def _missing(answer_set: AnswerSet) -> Ballot:
    return Ballot(seat=answer_set.name, model=answer_set.name, error=say("No answer was recorded."))


@dataclass
class Rescoring:
    source: Recording | SavedRun
    strict: bool = False
    reparse: bool = False
    only_changed: bool = False
    _changed: int = field(default=0, init=False)
    _unread: int = field(default=0, init=False)

    def sittings(self) -> Iterator[Sitting]:
        if not (self.only_changed and isinstance(self.source, SavedRun)):
            return self._read_again()
        marker = Marker(self.source.score.seats, self.source.score.rules, self.strict)
        return (sitting for sitting in self._read_again() if was_changed(sitting, marker))

    def _read_again(self) -> Iterator[Sitting]:
        for sitting in self.source.sittings():
            rounds = [[self._read(b, sitting.problem) for b in each] for each in sitting.rounds]
            yield sitting.model_copy(update={"rounds": rounds})

    def score(self) -> Score:
        if self.strict and self.reparse:
            raise InputError(
                say("--strict and --reparse are two ways to read answers. Choose one.")
            )
        self._changed = self._unread = 0
        source = self.source
        if self.only_changed and not (isinstance(source, SavedRun) and source.score.rounds > 1):
            raise InputError(say("Nothing was debated here. Name a run made with --rounds."))
        score = self._of_run(source) if isinstance(source, SavedRun) else self._of_recording(source)
        score = score.model_copy(update={"conditions": [*score.conditions, *self._how_read()]})
        if self.only_changed:
            # Questions chosen by how they came out can test nothing.
            chosen = {"transcripts": list(self.sittings()), "planned": score.total, "pairs": []}
            score = score.model_copy(update=chosen)
        return score.backed_by(self.sittings, ballot_rows)

    def _of_run(self, run: SavedRun) -> Score:
        saved = run.score
        marker = Marker(saved.seats, saved.rules, self.strict)
        kept: tuple[str, ...] = (
            "run_id",
            "conditions",
            "planned",
            "complete",
            "notes",
            "verdicts",
            "batch_files",
        )
        kept += ("stopped",) if saved.batch_files else ()
        score = score_of(self.sittings(), marker, saved.suite)
        return score.model_copy(update={name: getattr(saved, name) for name in kept})

    def _of_recording(self, recording: Recording) -> Score:
        distinctly_named(recording.answer_sets)
        questions = recording.questions
        warnings = recording.warnings()
        members = [
            Member(answer_set.name, answer_set.model or answer_set.name)
            for answer_set in recording.answer_sets
        ]
        score = score_of(
            self.sittings(), Marker(members, Rules(), self.strict), questions.suite.name
        )
        conditions = [*questions.conditions(), *score.conditions]
        return score.model_copy(update={"conditions": conditions, "warnings": warnings})

    def _read(self, ballot: Ballot, problem: Problem) -> Ballot:
        if self.strict and isinstance(written := ballot.details.get("written"), str):
            return answering(ballot, problem.read_strictly(written))
        if not self.reparse:
            return ballot
        whole = ballot.failure in (None, "unreadable") and not ballot.details.get("reply_is_cut")
        if not (whole and ballot.reply):
            self._unread += 1
            return ballot
        answer = read_answer(without_thinking(ballot.reply), problem.question)
        self._changed += answer != ballot.answer
        return answering(ballot, answer)

    def _how_read(self) -> Iterator[str]:
        if self.strict:
            yield say("Marked by upstream's exact-match rule (--strict).")
        if self.reparse:
            yield say(
                "Replies were read again (--reparse). Answers changed: {n:,}.", n=self._changed
            )
        if self._unread:
            yield say("Left as they were, for want of a whole reply: {n:,}.", n=self._unread)
