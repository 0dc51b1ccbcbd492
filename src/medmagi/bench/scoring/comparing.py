"""`bench compare`: two or more sets of answers, paired by question."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from medmagi.bench.question_set import QuestionSet
from medmagi.bench.results import Comparison, Turns
from medmagi.bench.scoring import recorded_answers
from medmagi.bench.scoring.marking import Marked, Marker, Misses, row_of
from medmagi.bench.scoring.points import by_side
from medmagi.bench.scoring.recorded_answers import AnswerSet, SavedRun
from medmagi.bench.scoring.rescoring import Recording
from medmagi.bench.scoring.statistics import Discord, paired_tests
from medmagi.bench.scoring.turns import TurnCount
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError


@dataclass
class _Side:
    name: str
    suite: str
    conditions: Sequence[str] = ()
    marks: dict[str, Marked] = field(default_factory=dict)
    fingerprints: dict[str, str] = field(default_factory=dict)
    run: SavedRun | None = None
    """Where the side is a whole panel, which may have debated."""


def compare(
    settings: Settings, sources: Sequence[str], questions: QuestionSet | None = None
) -> Comparison:
    """Each source is RUN or RUN:SEAT, or with `questions`, the name of a recorded model."""
    if len(sources) < 2 or len(set(sources)) < len(sources):
        raise InputError(
            say(
                "Name two or more different things to compare. A run's own report already sets "
                "the panel against each of its seats: medmagi bench score RUN"
            )
        )
    sides = [_side(settings, source, questions) for source in sources]
    ids = _shared_questions(sides, questions)
    misses = Misses([side.name for side in sides])
    for problem_id in ids:
        misses.add({side.name: side.marks[problem_id] for side in sides})
    return Comparison(
        suite=sides[0].suite,
        total=len(ids),
        rows=[row_of(side.name, "decision", (side.marks[i] for i in ids)) for side in sides],
        pairs=paired_tests([_discord(a, b, ids) for a, b in combinations(sides, 2)]),
        turns=[turns for side in sides for turns in _turns(side, ids)],
        overlap=misses.overlap(),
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
    marker = Marker.of_names(answer_set.name)
    for sitting in Recording(questions, [answer_set]).sittings():
        if answer_set.has(sitting.problem):
            side.marks[sitting.problem.id] = marker.decision(sitting)
            side.fingerprints[sitting.problem.id] = sitting.problem.fingerprint
    return side


def _run_side(run: SavedRun, seat: str | None) -> _Side:
    score, names = run.score, [member.name for member in run.members(seat)]
    name = f"{score.run_id}:{seat}" if seat else f"{score.run_id} ({' + '.join(names)})"
    side, marker = _Side(name, score.suite, score.conditions), Marker(score.seats, score.rules)
    for sitting in run.sittings():
        problem = sitting.problem
        if marked := marker.seats(sitting).get(seat) if seat else marker.decision(sitting):
            side.marks[problem.id], side.fingerprints[problem.id] = marked, problem.fingerprint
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


def _discord(a: _Side, b: _Side, ids: Sequence[str]) -> Discord:
    return Discord.of(a.name, b.name, Counter((a.marks[i].right, b.marks[i].right) for i in ids))


def _turns(side: _Side, ids: Sequence[str]) -> list[Turns]:
    count, shared = TurnCount(), set(ids)
    if run := side.run:
        marker = Marker(run.score.seats, run.score.rules)
        for sitting in run.sittings():
            if sitting.problem.id in shared:
                count.add(sitting, marker)
    return count.turns(side.name)


def _conditions(sides: Sequence[_Side], shared: int) -> list[str]:
    said = {side.name: list(side.conditions) for side in sides}
    unshared = (
        f"{side.name}: {say('Left out, as not shared by every side: {n:,}.', n=n)}"
        for side in sides
        if (n := len(side.marks) - shared)
    )
    return [*by_side(said), *unshared]
