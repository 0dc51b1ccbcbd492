"""Answers that already exist, and so cost nothing: recorded with a suite, or in a saved run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from medmagi.batch import digest
from medmagi.bench.problems import Problem
from medmagi.bench.results import Score, Sitting
from medmagi.bench.suites import Recorded, Suite
from medmagi.bench.suites.answers import read_answers
from medmagi.core.language import say
from medmagi.core.paths import from_home
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.files.tables.rows import whole_characters
from medmagi.models.thinking import without_thinking
from medmagi.panel import Member
from medmagi.results import Ballot, Frozen
from medmagi.store import Store
from medmagi.store.items import Items, ScratchStore

KIND = "bench"
_RUN_AND_SEAT = re.compile(r"(?P<run>[0-9a-f]{3,})(?::(?P<seat>.+))?")


@dataclass(frozen=True)
class SavedRun:
    score: Score
    items: Items

    def sittings(self) -> Iterator[Sitting]:
        return sittings_in(self.items)

    def members(self, seat: str | None) -> list[Member]:
        """The seat of that name, or with no name, every seat."""
        if not (found := [member for member in self.score.seats if seat in (None, member.name)]):
            names = ", ".join(member.name for member in self.score.seats)
            raise InputError(
                say(
                    "Run {run_id} has no seat {seat!r}. Choose from: {names}.",
                    run_id=self.score.run_id,
                    seat=seat,
                    names=names,
                )
            )
        return found


def sittings_in(items: Items) -> Iterator[Sitting]:
    return (Sitting.model_validate_json(saved) for _, saved in items.all())


def saved_run(settings: Settings, id_start: str) -> SavedRun:
    store = Store(settings.home)
    run = store.find(id_start)
    if run.kind != KIND:
        raise InputError(
            say("Run {id} is a {kind} run. Name one made by `bench run`.", id=run.id, kind=run.kind)
        )
    if (saved := store.result_json(run.id)) is None:
        raise InputError(
            say("Run {id} has not finished. Run its command again to finish it.", id=run.id)
        )
    return SavedRun(Score.model_validate_json(saved), Items(store, run.id))


def run_and_seat(source: str) -> tuple[str, str | None] | None:
    """RUN names a whole run, and RUN:SEAT one seat's blind answers in it."""
    match = _RUN_AND_SEAT.fullmatch(source)
    return (match["run"], match["seat"]) if match else None


class _Line(Frozen):
    """One question's recorded answer."""

    ballot: Ballot
    fingerprint: str | None = None


@dataclass
class AnswerSet:
    """One model's blind answers, by question id."""

    name: str
    origin: str
    model: str | None = None
    """The model string, where a saved run gives it."""
    _lines: Items = field(default_factory=lambda: Items(ScratchStore(), "answers"))

    def put(self, problem_id: str, line: _Line) -> None:
        self._lines.put(f"#{problem_id}", line.model_dump_json())

    def digest(self) -> str:
        return digest(self._lines.all())

    def has(self, problem: Problem) -> bool:
        return self._lines.get(f"#{problem.id}") is not None

    def ballot(self, problem: Problem) -> Ballot | None:
        if (saved := self._lines.get(f"#{problem.id}")) is None:
            return None
        line = _Line.model_validate_json(saved)
        if line.fingerprint not in (None, problem.fingerprint):
            raise InputError(
                say(
                    "Question {id} is another question in {origin}. Use a run of this same suite.",
                    id=problem.id,
                    origin=self.origin,
                )
            )
        ballot = line.ballot
        written = ballot.details.get("written")
        return answering(ballot, problem.read_bare(written)) if isinstance(written, str) else ballot


def answering(ballot: Ballot, answer: str | None) -> Ballot:
    """The ballot with the answer that a reading of it gave."""
    if answer is not None:
        return ballot.model_copy(update={"answer": answer, "error": None, "failure": None})
    if ballot.details.get("written") == "ERROR":
        return ballot.model_copy(update={"answer": None, "error": say("The recorded call failed.")})
    unread = {"answer": None, "error": say("No answer could be read."), "failure": "unreadable"}
    return ballot.model_copy(update=unread)


def open_answer_sets(settings: Settings, suite: Suite, source: str) -> list[AnswerSet]:
    """`source` is a recorded model's name, a file of answers, RUN or RUN:SEAT."""
    if name := recording_named(suite, source):
        return [_recorded_set(name, suite.recordings[name]())]
    if (file := from_home(source)).is_file():
        return [_recorded_set(file.stem, read_answers(file, settings.encoding))]
    if reference := run_and_seat(source):
        run = saved_run(settings, reference[0])
        return [_blind_set(run, member) for member in run.members(reference[1])]
    names = ", ".join(suite.recordings)
    fix = (
        say("Choose from: {names}; or give a run's id or a file of answers.", names=names)
        if names
        else say("Give a run's id or a file of answers.")
    )
    raise InputError(
        say(
            "{name} has no recorded answers named {source!r}. {fix}",
            name=suite.name,
            source=source,
            fix=fix,
        )
    )


def names_a_whole_run(suite: Suite, source: str) -> bool:
    is_other = recording_named(suite, source) or from_home(source).exists()
    return not is_other and run_and_seat(source) == (source, None)


def recording_named(suite: Suite, wanted: str) -> str | None:
    if wanted in suite.recordings:
        return wanted
    spellings = (wanted.lower(), f"translate_{wanted.lower()}")
    return next((name for name in suite.recordings if name.lower() in spellings), None)


def _recorded_set(name: str, rows: Iterator[Recorded]) -> AnswerSet:
    answer_set = AnswerSet(name, say("the recorded answers of {name}", name=name))
    seen: dict[str, str] = {}
    for row in rows:
        if seen.setdefault(row.id, row.answer) != row.answer:
            raise InputError(
                say(
                    "{where}: a second, different answer to {id!r}. Keep one.",
                    where=row.where,
                    id=row.id,
                )
            )
        ballot = Ballot(
            seat=name,
            model=name,
            reason=whole_characters(f"{row.reasoning}\n\n{without_thinking(row.reply)}".strip()),
            reply=whole_characters(row.reply or row.reasoning),
            details={"written": whole_characters(row.answer), "reply_is_cut": row.reply_is_cut},
        )
        answer_set.put(whole_characters(row.id), _Line(ballot=ballot))
    return answer_set


def _blind_set(run: SavedRun, member: Member) -> AnswerSet:
    answer_set = AnswerSet(member.name, say("run {id}", id=run.score.run_id), member.model)
    for sitting in run.sittings():
        for ballot in sitting.rounds[0]:
            if ballot.seat == member.name:
                problem = sitting.problem
                answer_set.put(problem.id, _Line(ballot=ballot, fingerprint=problem.fingerprint))
    return answer_set


def distinctly_named(answer_sets: Sequence[AnswerSet]) -> None:
    names = [answer_set.name for answer_set in answer_sets]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise InputError(
            say(
                "The answers of {repeated!r} are given twice. Name each model once.",
                repeated=repeated,
            )
        )
