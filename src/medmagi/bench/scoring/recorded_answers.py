"""Loads existing answers, which cost nothing: a suite's recordings, a file or a saved run."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from medmagi.batch import digest
from medmagi.bench.problems import Problem
from medmagi.bench.question_set import QuestionSet
from medmagi.bench.results import Score
from medmagi.bench.scorer import Transcript
from medmagi.bench.suites.base import RecordedAnswer, Suite, read_answers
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


def transcripts_in(items: Items) -> Iterator[Transcript]:
    return (Transcript.model_validate_json(saved) for _, saved in items.all())


def saved_run(settings: Settings, id_start: str) -> Score:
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
    items = Items(store, run.id)
    return Score.model_validate_json(saved).backed_by(lambda: transcripts_in(items))


def seats_of(run: Score, seat: str | None) -> list[Member]:
    """The seat of that name, or with no name, every seat."""
    if not (found := [member for member in run.seats if seat in (None, member.name)]):
        raise InputError(
            say(
                "Run {run_id} has no seat {seat!r}. Choose from: {names}.",
                run_id=run.run_id,
                seat=seat,
                names=", ".join(member.name for member in run.seats),
            )
        )
    return found


def run_and_seat(source: str) -> tuple[str, str | None] | None:
    """RUN names a whole run, and RUN:SEAT one seat's blind answers in it."""
    match = _RUN_AND_SEAT.fullmatch(source)
    return (match["run"], match["seat"]) if match else None


class _StoredAnswer(Frozen):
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
    _answers: Items = field(default_factory=lambda: Items(ScratchStore(), "answers"))

    def put(self, problem_id: str, answer: _StoredAnswer) -> None:
        self._answers.put(f"#{problem_id}", answer.model_dump_json())

    def digest(self) -> str:
        return digest(self._answers.all())

    def has(self, problem: Problem) -> bool:
        return self._answers.get(f"#{problem.id}") is not None

    def ballot(self, problem: Problem) -> Ballot | None:
        if (saved := self._answers.get(f"#{problem.id}")) is None:
            return None
        stored = _StoredAnswer.model_validate_json(saved)
        if stored.fingerprint not in (None, problem.fingerprint):
            raise InputError(
                say(
                    "Question {id} is another question in {origin}. Use a run of this same suite.",
                    id=problem.id,
                    origin=self.origin,
                )
            )
        ballot = stored.ballot
        written = ballot.details.get("written")
        if isinstance(written, str):
            return with_answer(ballot, problem.read_bare(written))
        return ballot


def with_answer(ballot: Ballot, answer: str | None) -> Ballot:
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
        return [_blind_set(run, member) for member in seats_of(run, reference[1])]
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


def recording_named(suite: Suite, wanted: str) -> str | None:
    if wanted in suite.recordings:
        return wanted
    spellings = (wanted.lower(), f"translate_{wanted.lower()}")
    return next((name for name in suite.recordings if name.lower() in spellings), None)


def _recorded_set(name: str, rows: Iterator[RecordedAnswer]) -> AnswerSet:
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
        answer_set.put(whole_characters(row.id), _StoredAnswer(ballot=ballot))
    return answer_set


def _blind_set(run: Score, member: Member) -> AnswerSet:
    answer_set = AnswerSet(member.name, say("run {id}", id=run.run_id), member.model)
    for transcript in run.read_transcripts():
        for ballot in transcript.rounds[0]:
            if ballot.seat == member.name:
                problem = transcript.problem
                answer_set.put(
                    problem.id, _StoredAnswer(ballot=ballot, fingerprint=problem.fingerprint)
                )
    return answer_set


@dataclass(frozen=True)
class RecordedPanel:
    """The answers of one or more models, as if they had voted on the questions together."""

    questions: QuestionSet
    answer_sets: Sequence[AnswerSet]

    def __post_init__(self) -> None:
        names = [answer_set.name for answer_set in self.answer_sets]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise InputError(
                say(
                    "The answers of {repeated!r} are given twice. Name each model once.",
                    repeated=repeated,
                )
            )

    def transcripts(self) -> Iterator[Transcript]:
        for _, problem in self.questions:
            ballots = [each.ballot(problem) or _missing(each.name) for each in self.answer_sets]
            yield Transcript(problem=problem, rounds=[ballots])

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


def _missing(name: str) -> Ballot:
    return Ballot(seat=name, model=name, error=say("No answer was recorded."))
