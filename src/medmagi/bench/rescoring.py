"""`bench score`: recorded answers or a saved run, marked with no call."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from medmagi.bench import sheets
from medmagi.bench.marking import Marker
from medmagi.bench.paper import Paper
from medmagi.bench.problems import Problem
from medmagi.bench.results import Score, Sitting
from medmagi.bench.scoring import score_of
from medmagi.bench.sheets import SavedRun, Sheet
from medmagi.errors import InputError
from medmagi.language import say
from medmagi.panel import Member, Rules
from medmagi.results import Ballot


@dataclass(frozen=True)
class Recording:
    """The sheets of one or more models, as if they had voted on the paper together."""

    paper: Paper
    sheets: Sequence[Sheet]

    def sittings(self) -> Iterator[Sitting]:
        for _, problem in self.paper:
            ballots = [sheet.ballot(problem) or _missing(sheet) for sheet in self.sheets]
            yield Sitting(problem=problem, rounds=[ballots])

    def gaps(self) -> list[str]:
        """Warnings of missing answers. A sheet with no answer at all is for another suite."""
        warnings = []
        gaps = Counter(
            s.name for _, problem in self.paper for s in self.sheets if not s.has(problem)
        )
        for sheet in self.sheets:
            missing = gaps[sheet.name]
            if missing == len(self.paper):
                raise InputError(
                    f"No id in {sheet.origin} is that of a chosen question. Check the ids."
                )
            if missing:
                text = say("{name} has no answer to {n:,} questions.", name=sheet.name, n=missing)
                warnings.append(text)
        return warnings


def _missing(sheet: Sheet) -> Ballot:
    return Ballot(seat=sheet.name, model=sheet.name, error=say("No answer was recorded."))


@dataclass
class Rescoring:
    source: Recording | SavedRun
    strict: bool = False
    reparse: bool = False
    _changed: int = field(default=0, init=False)
    _unread: int = field(default=0, init=False)

    def sittings(self) -> Iterator[Sitting]:
        for sitting in self.source.sittings():
            rounds = [[self._read(b, sitting.problem) for b in each] for each in sitting.rounds]
            yield sitting.model_copy(update={"rounds": rounds})

    def score(self) -> Score:
        if self.strict and self.reparse:
            raise InputError("--strict and --reparse are two ways to read answers. Choose one.")
        self._changed = self._unread = 0
        source = self.source
        score = self._of_run(source) if isinstance(source, SavedRun) else self._of_recording(source)
        return score.model_copy(update={"conditions": [*score.conditions, *self._how_read()]})

    def _of_run(self, run: SavedRun) -> Score:
        saved = run.score
        marker = Marker(saved.seats, saved.rules, self.strict)
        kept = ("run_id", "conditions", "planned", "complete", "notes", "verdicts")
        score = score_of(self.sittings(), marker, saved.suite)
        return score.model_copy(update={name: getattr(saved, name) for name in kept})

    def _of_recording(self, recording: Recording) -> Score:
        sheets.distinctly_named(recording.sheets)
        paper = recording.paper
        warnings = [*paper.warnings(), *recording.gaps()]
        members = [Member(sheet.name, sheet.model or sheet.name) for sheet in recording.sheets]
        score = score_of(self.sittings(), Marker(members, Rules(), self.strict), paper.suite.name)
        conditions = [*paper.conditions(), *score.conditions]
        return score.model_copy(update={"conditions": conditions, "warnings": warnings})

    def _read(self, ballot: Ballot, problem: Problem) -> Ballot:
        if self.strict:
            return sheets.read_strictly(ballot, problem)
        if not self.reparse:
            return ballot
        again = sheets.reparsed(ballot, problem)
        self._changed += again.answer != ballot.answer
        self._unread += not sheets.can_reparse(ballot)
        return again

    def _how_read(self) -> Iterator[str]:
        if self.strict:
            yield say("Marked by upstream's exact-match rule (--strict).")
        if self.reparse:
            yield say(
                "Replies were read again (--reparse). Answers changed: {n:,}.", n=self._changed
            )
        if self._unread:
            yield say("Left as they were, for want of a whole reply: {n:,}.", n=self._unread)
