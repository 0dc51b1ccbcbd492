"""One set of answers by year, section, category and label."""

from collections import Counter, defaultdict

from medmagi.bench.problems import Problem
from medmagi.bench.results import Category, Group, Section
from medmagi.bench.scoring.marking import Marked
from medmagi.bench.suites import licensing

_LABELS = {"yes", "no", "maybe"}


class Breakdown:
    def __init__(self) -> None:
        self.with_image = 0
        self._groups: dict[str, Counter[str]] = defaultdict(Counter)
        self._categories: dict[str, Counter[str]] = defaultdict(Counter)
        self._students: dict[str, float] = defaultdict(float)
        self._labels: Counter[tuple[str | None, str | None]] = Counter()

    def add(self, problem: Problem, marked: Marked) -> None:
        self.with_image += problem.has_image
        self._add_to_group(self._groups[problem.group], problem, marked)
        self._labels[_label(problem, problem.gold[0]), _label(problem, marked.answer)] += 1
        if name := problem.category:
            rated = problem.students is not None
            self._categories[name].update(total=1, correct=int(marked.right), rated=int(rated))
            self._students[name] += problem.students or 0.0

    @staticmethod
    def _add_to_group(group: Counter[str], problem: Problem, marked: Marked) -> None:
        group.update(total=1, correct=int(marked.right))
        for prefix in ("", f"{problem.section} "):
            group[f"{prefix}points"] += marked.points
            group[f"{prefix}max"] += problem.points
        if problem.contraindicated is not None:
            picked = set((marked.answer or "").split(","))
            group["annotated"] += 1
            group["contraindicated"] += len(picked.intersection(problem.contraindicated))

    def groups(self) -> list[Group]:
        return [_group(name, counted) for name, counted in sorted(self._groups.items())]

    def categories(self) -> list[Category]:
        return [
            Category(
                name=name,
                correct=counted["correct"],
                total=counted["total"],
                students=self._students[name] / counted["rated"] if counted["rated"] else None,
            )
            for name, counted in sorted(self._categories.items(), key=lambda c: -c[1]["total"])
        ]

    def macro_f1(self) -> float | None:
        """PubMedQA's second figure, which a model that never says maybe cannot hide from."""
        keys = {key for key, _ in self._labels}
        return sum(map(self._f1, sorted(_LABELS))) / len(_LABELS) if keys == _LABELS else None

    def _f1(self, label: str) -> float:
        mentions = sum(count * pair.count(label) for pair, count in self._labels.items())
        return 2 * self._labels[label, label] / mentions


def _label(problem: Problem, answer: str | None) -> str | None:
    word = problem.choices.get(answer or "", answer or "").lower()
    return word if word in _LABELS else None


def _group(name: str, counted: Counter[str]) -> Group:
    whole = counted["total"] == licensing.QUESTIONS_A_YEAR and counted["required max"]
    marks = licensing.PASS_MARKS.get(name) if whole else None
    required = _section(counted, "required", marks[0] if marks else None)
    general = _section(counted, "general", marks[1] if marks else None)
    safe = counted["contraindicated"] <= licensing.MOST_CONTRAINDICATED
    reached = all(s and s.points >= (s.pass_mark or 0) for s in (required, general))
    return Group(
        name=name,
        correct=counted["correct"],
        total=counted["total"],
        points=counted["points"],
        max_points=counted["max"],
        required=required,
        general=general,
        contraindicated=counted["contraindicated"] if counted["annotated"] else None,
        passed=reached and safe if marks else None,
    )


def _section(counted: Counter[str], name: str, pass_mark: int | None) -> Section | None:
    most = counted[f"{name} max"]
    points = counted[f"{name} points"]
    return Section(points=points, max_points=most, pass_mark=pass_mark) if most else None
