"""`bench compare`: two or more sets of answers, paired by question."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from medmagi.bench import sheets
from medmagi.bench.marking import Marked, Marker, Misses, row_of
from medmagi.bench.paper import Paper
from medmagi.bench.rescoring import Recording
from medmagi.bench.results import Comparison, Turns
from medmagi.bench.sheets import SavedRun, Sheet
from medmagi.bench.statistics import Discord, paired_tests
from medmagi.errors import InputError
from medmagi.language import say
from medmagi.panel import Member, Rules
from medmagi.settings import Settings
from medmagi.store import Store


@dataclass
class _Side:
    name: str
    suite: str
    conditions: Sequence[str] = ()
    marks: dict[str, Marked] = field(default_factory=dict)
    fingerprints: dict[str, str] = field(default_factory=dict)
    blind: dict[str, bool] = field(default_factory=dict)
    """For each question that went to debate, whether the blind majority was right."""


def compare(settings: Settings, sources: Sequence[str], paper: Paper | None = None) -> Comparison:
    """Each source is RUN or RUN:SEAT, or with a `paper`, the name of a recorded model."""
    if len(sources) < 2 or len(set(sources)) < len(sources):
        raise InputError(
            "Name two or more different things to compare. A run's own report already sets "
            "the panel against each of its seats: medmagi bench score RUN"
        )
    sides = [_side(settings, source, paper) for source in sources]
    ids = _shared_questions(sides, paper)
    misses = Misses([side.name for side in sides])
    for problem_id in ids:
        misses.add({side.name: side.marks[problem_id] for side in sides})
    return Comparison(
        suite=sides[0].suite,
        total=len(ids),
        rows=[row_of(side.name, "decision", (side.marks[i] for i in ids)) for side in sides],
        pairs=paired_tests([_discord(a, b, ids) for a, b in combinations(sides, 2)]),
        turns=[_turns(side, ids) for side in sides if side.blind],
        overlap=misses.overlap(),
        conditions=_conditions(sides, len(ids)),
        warnings=paper.warnings() if paper else [],
    )


def _side(settings: Settings, source: str, paper: Paper | None) -> _Side:
    reference = sheets.run_and_seat(source)
    if paper and (sheets.recording_named(paper.suite, source) or not reference):
        return _recorded_side(paper, sheets.open_sheets(settings, paper.suite, source)[0])
    if not reference:
        raise InputError(
            f"{source!r} is no run's id. For recorded models, name their suite with --suite."
        )
    return _run_side(sheets.saved_run(Store(settings.home), reference[0]), reference[1])


def _recorded_side(paper: Paper, sheet: Sheet) -> _Side:
    side = _Side(sheet.name, paper.suite.name, paper.conditions())
    marker = Marker([Member(sheet.name, sheet.name)], Rules())
    for sitting in Recording(paper, [sheet]).sittings():
        if sheet.has(sitting.problem):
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
        if len(sitting.rounds) > 1 and not seat:
            side.blind[problem.id] = marker.majority(sitting).right
    return side


def _shared_questions(sides: Sequence[_Side], paper: Paper | None) -> list[str]:
    chosen: Iterable[str] = (problem.id for _, problem in paper) if paper else sides[0].marks
    ids = [i for i in chosen if all(i in side.marks for side in sides)]
    same = [i for i in ids if len({side.fingerprints[i] for side in sides}) == 1]
    if not same:
        raise InputError("These have no question in common. Compare runs of the same suite.")
    return same


def _discord(a: _Side, b: _Side, ids: Sequence[str]) -> Discord:
    return Discord.of(a.name, b.name, Counter((a.marks[i].right, b.marks[i].right) for i in ids))


def _turns(side: _Side, ids: Sequence[str]) -> Turns:
    turns = [(side.blind[i], side.marks[i].right) for i in ids if i in side.blind]
    return Turns(
        name=side.name,
        debated=len(turns),
        wrong_to_right=turns.count((False, True)),
        right_to_wrong=turns.count((True, False)),
    )


def _conditions(sides: Sequence[_Side], shared: int) -> list[str]:
    said = []
    for side in sides:
        for condition in side.conditions:
            of_all = all(condition in other.conditions for other in sides)
            said.append(condition if of_all else f"{side.name}: {condition}")
        if unshared := len(side.marks) - shared:
            text = say("Left out, as not shared by every side: {n:,}.", n=unshared)
            said.append(f"{side.name}: {text}")
    return list(dict.fromkeys(said))
