"""Adds scored questions up into a Score: accuracy by seat, round, year and category."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import get_args

from medmagi.bench.problems import Problem
from medmagi.bench.results import (
    CategoryScore,
    GroupScore,
    Overlap,
    PairedTest,
    RowKind,
    Score,
    ScoreRow,
    SectionScore,
    Turns,
)
from medmagi.bench.scorer import Mark, ScoredAnswer, Scorer, Transcript, Turn, total_cost
from medmagi.bench.suites import licensing
from medmagi.core.language import say
from medmagi.errors import SETTLED
from medmagi.panel import tally
from medmagi.results import Level, VoteOutcome
from medmagi.statistics.intervals import wilson
from medmagi.statistics.significance import holm, mcnemar

_ALPHA = 0.05
_LABELS = {"yes", "no", "maybe"}


def score_of(transcripts: Iterable[Transcript], scorer: Scorer, suite: str) -> Score:
    """In one pass, and without keeping the transcripts."""
    totals = _Totals(scorer)
    for transcript in transcripts:
        totals.add(transcript)
    return totals.score(suite)


class Series:
    """How one seat, or one way of combining seats, did on each question in turn."""

    def __init__(self, name: str, kind: RowKind, answers: Iterable[ScoredAnswer] = ()) -> None:
        self.name, self.kind = name, kind
        # A byte a question. Both are 0 where a cascade did not ask this seat.
        self.right, self.missed = bytearray(), bytearray()
        self._counts: Counter[Mark] = Counter()
        self._points = self._calls = 0
        self._cost: float | None = 0.0
        for scored in answers:
            self.add(scored)

    @property
    def total(self) -> int:
        return self._counts.total()

    def add(self, scored: ScoredAnswer | None) -> None:
        self.right.append(bool(scored and scored.right))
        self.missed.append(bool(scored and not scored.right))
        if scored:
            self._counts[scored.mark] += 1
            self._points += scored.points
            self._calls += scored.calls
            self._cost = total_cost([self._cost, scored.cost])

    def row(self) -> ScoreRow:
        correct, total = self._counts["right"], self.total
        return ScoreRow(
            name=self.name,
            kind=self.kind,
            correct=correct,
            total=total,
            accuracy=correct / total if total else 0.0,
            interval=wilson(correct, total),
            counts={mark: self._counts[mark] for mark in get_args(Mark)},
            points=self._points,
            calls=self._calls,
            cost=None if self._cost is None else round(self._cost, 6),
        )


def paired_tests(pairs: Sequence[tuple[Series, Series]]) -> list[PairedTest]:
    """McNemar's test of each pair, with Holm's correction over them all."""
    gaps = [(_in_both(a.right, b.missed), _in_both(b.right, a.missed)) for a, b in pairs]
    ps = [mcnemar(*gap) for gap in gaps]
    return [
        PairedTest(
            a=a.name,
            b=b.name,
            total=a.total,
            only_a=only_a,
            only_b=only_b,
            p=p,
            adjusted_p=adjusted,
            better=(a if only_a > only_b else b).name if adjusted < _ALPHA else None,
        )
        for (a, b), (only_a, only_b), p, adjusted in zip(pairs, gaps, ps, holm(ps), strict=True)
    ]


def overlap(seats: Sequence[Series]) -> Overlap | None:
    """Which seats fail together."""
    both = [[_in_both(a.missed, b.missed) for b in seats] for a in seats]
    return Overlap(names=[s.name for s in seats], both_missed=both) if len(seats) > 1 else None


def _in_both(a: bytearray, b: bytearray) -> int:
    return (int.from_bytes(a) & int.from_bytes(b)).bit_count()


class _Totals:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._seats = [Series(member.name, "seat") for member in scorer.members]
        self._is_a_panel = len(self._seats) > 1
        self._main = Series(say("The panel"), "decision") if self._is_a_panel else self._seats[0]
        self._majority = Series(say("Blind majority"), "majority")
        self._oracle = Series(say("Oracle (any seat right)"), "oracle")
        numbers = range(1, scorer.rules.rounds + 1)
        self._rounds = [Series(say("After round {n}", n=n), "round") for n in numbers]
        self._deepest = 1
        self._turns, self._breakdown = TurnCount(), _Breakdown()
        self._outcomes: Counter[VoteOutcome] = Counter()
        self._with_unreadable: Counter[VoteOutcome] = Counter()
        self._errors: dict[tuple[str, str | None], str] = {}
        self._levels: dict[Level, Counter[str]] = defaultdict(Counter)

    def add(self, transcript: Transcript) -> None:
        decision = self._scorer.decision(transcript)
        self._main.add(decision)
        self._note_errors(transcript)
        self._breakdown.add(transcript.problem, decision)
        if transcript.problem.certainty and transcript.evidence:
            self._levels[transcript.problem.certainty][transcript.certainty or "not judged"] += 1
        if self._is_a_panel:
            self._add_blind_round(transcript)
            self._add_debate(transcript, decision)
            self._add_outcome(transcript)

    def _note_errors(self, transcript: Transcript) -> None:
        """The first message of each kind of failed call, so that the report says what to mend."""
        for ballot in (ballot for ballots in transcript.rounds for ballot in ballots):
            if ballot.error and ballot.failure not in (None, "unreadable"):
                self._errors.setdefault((ballot.seat, ballot.failure), ballot.error)

    def _add_blind_round(self, transcript: Transcript) -> None:
        answers = self._scorer.seats(transcript)
        for seat in self._seats:
            seat.add(answers.get(seat.name))
        self._majority.add(self._scorer.majority(transcript))
        self._oracle.add(self._scorer.oracle(transcript))

    def _add_debate(self, transcript: Transcript, decision: ScoredAnswer) -> None:
        held = len(transcript.rounds)
        self._turns.add(transcript, self._scorer)
        self._deepest = max(self._deepest, held)
        for number, series in enumerate(self._rounds, 1):
            series.add(self._scorer.after(transcript, number) if number < held else decision)

    def _add_outcome(self, transcript: Transcript) -> None:
        outcome = self._scorer.outcome(transcript)
        self._outcomes[outcome] += 1
        if any(ballot.failure in SETTLED for ballots in transcript.rounds for ballot in ballots):
            self._with_unreadable[outcome] += 1

    def score(self, suite: str) -> Score:
        main, members, rules = self._main, self._scorer.members, self._scorer.rules
        # With a fallback seat, round 1 alone gives more than the majority does.
        rounds = self._rounds[0 if rules.fallback and self._deepest > 1 else 1 : self._deepest]
        panel = [self._majority, *rounds, main, self._oracle] if self._is_a_panel else []
        asked_all = [s for s in self._seats if s is not main and s.total == main.total > 0]
        images = self._breakdown.with_image
        about_images = say("Questions that refer to an image not included: {n:,}.", n=images)
        return Score(
            suite=suite,
            rows=[series.row() for series in self._seats + panel],
            **main.row().model_dump(include={"correct", "total", "accuracy", "counts"}),
            planned=main.total,
            pairs=paired_tests([(main, seat) for seat in asked_all]),
            turns=self._turns.turns(main.name),
            outcomes=dict(sorted(self._outcomes.items())),
            with_unreadable=dict(sorted(self._with_unreadable.items())),
            notes=rules.cascade_caveats(members) if self._outcomes["cascade"] else [],
            overlap=overlap(self._seats),
            conditions=[about_images] if images else [],
            warnings=list(dict.fromkeys(self._errors.values())),
            groups=self._breakdown.groups(),
            categories=self._breakdown.categories(),
            macro_f1=self._breakdown.macro_f1(),
            certainty={k: dict(self._levels[k]) for k in get_args(Level) if k in self._levels},
            seats=list(members),
            rounds=rules.rounds,
            fallback=rules.fallback,
            cascade=rules.cascade,
            strict=self._scorer.strict,
        )


class _Breakdown:
    """The decisions by year, section, category and label."""

    def __init__(self) -> None:
        self.with_image = 0
        self._groups: dict[str, Counter[str]] = defaultdict(Counter)
        self._categories: dict[str, Counter[str]] = defaultdict(Counter)
        self._students: dict[str, float] = defaultdict(float)
        self._labels: Counter[tuple[str | None, str | None]] = Counter()

    def add(self, problem: Problem, scored: ScoredAnswer) -> None:
        self.with_image += problem.has_image
        self._add_to_group(self._groups[problem.group], problem, scored)
        self._labels[_label(problem, problem.gold[0]), _label(problem, scored.answer)] += 1
        if name := problem.category:
            rated = problem.students is not None
            self._categories[name].update(total=1, correct=int(scored.right), rated=int(rated))
            self._students[name] += problem.students or 0.0

    @staticmethod
    def _add_to_group(group: Counter[str], problem: Problem, scored: ScoredAnswer) -> None:
        group.update(total=1, correct=int(scored.right))
        for prefix in ("", f"{problem.section} "):
            group[f"{prefix}points"] += scored.points
            group[f"{prefix}max"] += problem.points
        if problem.contraindicated is not None:
            picked = set((scored.answer or "").split(","))
            group["annotated"] += 1
            group["contraindicated"] += len(picked.intersection(problem.contraindicated))

    def groups(self) -> list[GroupScore]:
        return [_group(name, counted) for name, counted in sorted(self._groups.items())]

    def categories(self) -> list[CategoryScore]:
        return [
            CategoryScore(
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


def _group(name: str, counted: Counter[str]) -> GroupScore:
    whole = counted["total"] == licensing.QUESTIONS_A_YEAR and counted["required max"]
    marks = licensing.PASS_MARKS.get(name) if whole else None
    required = _section(counted, "required", marks[0] if marks else None)
    general = _section(counted, "general", marks[1] if marks else None)
    safe = counted["contraindicated"] <= licensing.MOST_CONTRAINDICATED
    reached = all(s and s.points >= (s.pass_mark or 0) for s in (required, general))
    return GroupScore(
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


def _section(counted: Counter[str], name: str, pass_mark: int | None) -> SectionScore | None:
    most = counted[f"{name} max"]
    points = counted[f"{name} points"]
    return SectionScore(points=points, max_points=most, pass_mark=pass_mark) if most else None


class TurnCount:
    """Counts how debate changed the panel's answer, and each seat's."""

    def __init__(self) -> None:
        self._panel: Counter[Turn] = Counter()
        self._seats: dict[str, Counter[Turn]] = defaultdict(Counter)

    def add(self, transcript: Transcript, scorer: Scorer) -> None:
        if turn := scorer.turn(transcript):
            self._panel[turn] += 1
            for ballot in transcript.rounds[0]:
                answers = ballot.answer, tally.last_answer(transcript.rounds, ballot.seat)
                was, now = (transcript.problem.is_right(a, strict=scorer.strict) for a in answers)
                counts = self._seats[ballot.seat]
                counts["wrong_to_right"] += ballot.answer is not None and now and not was
                counts["right_to_wrong"] += was and not now

    def turns(self, name: str) -> list[Turns]:
        """Empty where nothing was debated."""
        panel = self._panel
        turns = Turns(
            name=name,
            debated=panel.total(),
            wrong_to_right=panel["wrong_to_right"],
            right_to_wrong=panel["right_to_wrong"],
            counts={turn: panel[turn] for turn in get_args(Turn)},
            seats={seat: dict(counts) for seat, counts in self._seats.items()},
        )
        return [turns] if turns.debated else []


def remarks_by_side(remarks: dict[str, list[str]]) -> list[str]:
    """A remark that does not hold for every side is given its side's name."""
    said = (
        text if all(text in others for others in remarks.values()) else f"{name}: {text}"
        for name, texts in remarks.items()
        for text in texts
    )
    return list(dict.fromkeys(said))
