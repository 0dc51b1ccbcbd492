"""`bench compare`: compares two or more sets of answers, paired by question."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from medmagi.bench.question_set import QuestionSet, Selection
from medmagi.bench.requests import CompareRequest, in_set_language
from medmagi.bench.results import Comparison, Score, Turns
from medmagi.bench.scorer import ScoredAnswer, Scorer
from medmagi.bench.scoring import metrics, recorded_answers
from medmagi.bench.scoring.recorded_answers import AnswerSet, RecordedPanel
from medmagi.bench.suites import suite_path
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError


@dataclass
class _Side:
    name: str
    suite: str
    conditions: Sequence[str] = ()
    marks: dict[str, ScoredAnswer] = field(default_factory=dict)
    fingerprints: dict[str, str] = field(default_factory=dict)
    run: Score | None = None
    """Where the side is a whole panel, which may have debated."""


@in_set_language
def compare(settings: Settings, request: CompareRequest) -> Comparison:
    sources = request.sides
    if request.suite is None and sources and suite_path(settings, sources[0]):
        request, sources = request.model_copy(update={"suite": sources[0]}), sources[1:]
    questions = None if request.suite is None else request.questions(settings, forgiving=True)
    if not questions and request.selection() != Selection():
        raise InputError(say("--years and --text-only choose from a suite. Name it with --suite."))
    if len(sources) < 2 or len(set(sources)) < len(sources):
        raise InputError(
            say(
                "Name two or more different things to compare. A run's own report already sets "
                "the panel against each of its seats: medmagi bench score RUN"
            )
        )
    sides = [_side(settings, source, questions) for source in sources]
    ids = _shared_questions(sides, questions)
    series = [metrics.Series(s.name, "decision", (s.marks[i] for i in ids)) for s in sides]
    return Comparison(
        suite=sides[0].suite,
        total=len(ids),
        rows=[each.row() for each in series],
        pairs=metrics.paired_tests(list(combinations(series, 2))),
        turns=[turns for side in sides for turns in _turns(side, ids)],
        overlap=metrics.overlap(series),
        conditions=_conditions(sides, len(ids)),
        warnings=questions.warnings() if questions else [],
    )


def _side(settings: Settings, source: str, questions: QuestionSet | None) -> _Side:
    reference = recorded_answers.run_and_seat(source)
    if questions and (recorded_answers.recording_named(questions.suite, source) or not reference):
        found = recorded_answers.open_answer_sets(settings, questions.suite, source)
        return _recorded_side(questions, found[0])
    if not reference:
        raise InputError(
            say(
                "{source!r} is no run's id. For recorded models, name their suite with --suite.",
                source=source,
            )
        )
    return _run_side(recorded_answers.saved_run(settings, reference[0]), reference[1])


def _recorded_side(questions: QuestionSet, answer_set: AnswerSet) -> _Side:
    side = _Side(answer_set.name, questions.suite.name, questions.conditions())
    scorer = Scorer.of_names(answer_set.name)
    for transcript in RecordedPanel(questions, [answer_set]).transcripts():
        if answer_set.has(transcript.problem):
            side.marks[transcript.problem.id] = scorer.decision(transcript)
            side.fingerprints[transcript.problem.id] = transcript.problem.fingerprint
    return side


def _run_side(run: Score, seat: str | None) -> _Side:
    names = [member.name for member in recorded_answers.seats_of(run, seat)]
    name = f"{run.run_id}:{seat}" if seat else f"{run.run_id} ({' + '.join(names)})"
    side, scorer = _Side(name, run.suite, run.conditions), run.scorer
    for transcript in run.read_transcripts():
        problem = transcript.problem
        if scored := scorer.seats(transcript).get(seat) if seat else scorer.decision(transcript):
            side.marks[problem.id], side.fingerprints[problem.id] = scored, problem.fingerprint
    side.run = None if seat else run
    return side


def _shared_questions(sides: Sequence[_Side], questions: QuestionSet | None) -> list[str]:
    chosen: Iterable[str] = (
        (problem.id for _, problem in questions) if questions else sides[0].marks
    )
    ids = [i for i in chosen if all(i in side.marks for side in sides)]
    same = [i for i in ids if len({side.fingerprints[i] for side in sides}) == 1]
    if not same:
        raise InputError(say("These have no question in common. Compare runs of the same suite."))
    return same


def _turns(side: _Side, ids: Sequence[str]) -> list[Turns]:
    count, shared = metrics.TurnCount(), set(ids)
    if run := side.run:
        scorer = run.scorer
        for transcript in run.read_transcripts():
            if transcript.problem.id in shared:
                count.add(transcript, scorer)
    return count.turns(side.name)


def _conditions(sides: Sequence[_Side], shared: int) -> list[str]:
    said = {side.name: list(side.conditions) for side in sides}
    unshared = (
        f"{side.name}: {say('Left out, as not shared by every side: {n:,}.', n=n)}"
        for side in sides
        if (n := len(side.marks) - shared)
    )
    return [*metrics.remarks_by_side(said), *unshared]
