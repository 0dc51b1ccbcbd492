"""A score, a table of points, a comparison or advice as an outline."""

from collections.abc import Iterator, Mapping
from typing import TypeGuard, get_args

from medmagi.bench.results import (
    Advice,
    Comparison,
    GroupScore,
    PairedTest,
    Points,
    PointsTable,
    Report,
    Score,
    ScoreRow,
    SectionScore,
)
from medmagi.bench.scorer import Mark
from medmagi.core.language import say
from medmagi.report import words
from medmagi.report.bench import debate
from medmagi.report.lines import Line
from medmagi.results import Level


def outline(report: Report) -> Iterator[Line]:
    yield from summary(report)
    if is_filtered(report):
        yield from debate.changes(report)
        yield from debate.transcripts(report)
    if not has_figures(report):
        return
    if len(report.rows) > 1 and not isinstance(report, PointsTable):
        yield Line("heading", say("Side by side"))
        yield from (Line("item", _row(row), label=f"{row.name}:") for row in report.rows)
    yield from findings(report)
    if isinstance(report, Score):
        yield from _groups(report)
        yield from _categories(report)
    yield from closing(report)


def has_figures(report: Report) -> bool:
    return not (isinstance(report, Score) and report.batch_files) and not is_filtered(report)


def is_filtered(report: Report) -> TypeGuard[Score]:
    """To the questions that debate changed. Chosen by how they came out, they measure nothing."""
    return isinstance(report, Score) and report.transcripts is not None


def _waiting(score: Score) -> Iterator[Line]:
    """No figures: the questions done first are those agreed at once, and so the easy ones."""
    yield _title(score)
    yield Line("finding", score.stopped or "")
    yield from (Line("item", file) for file in score.batch_files)
    yield from (Line("text", note) for note in score.notes if note != score.stopped)


def _title(score: Score) -> Line:
    return Line("title", f"{score.suite}: {' + '.join(seat.name for seat in score.seats)}")


def summary(report: Report) -> Iterator[Line]:
    if isinstance(report, Score):
        yield from _waiting(report) if report.batch_files else _score(report)
    elif isinstance(report, PointsTable):
        yield from _points_table(report)
    elif isinstance(report, Advice):
        yield from _advice(report)
    elif isinstance(report, Comparison):
        yield Line("title", report.suite)
        yield Line("finding", say("Compared on the same {n:,} questions", n=report.total))
    yield from (Line("warning", warning) for warning in report.warnings)


def findings(report: Report) -> Iterator[Line]:
    if isinstance(report, PointsTable):
        yield from _without_an_answer(report)
    if report.pairs:
        yield Line("heading", say("Is the difference real?"))
    yield from (Line("item", _pair(pair)) for pair in report.pairs)
    yield from debate.changes(report)
    if isinstance(report, Advice):
        yield from _reliability(report)
    if isinstance(report, Score) and report.verdicts:
        yield Line("heading", say("What the checker said, by label"))
        for label, counts in report.verdicts.items():
            said = (f"{words.support_name(support)} {n:,}" for support, n in counts.items())
            yield Line("item", " · ".join(said), label=f"{label}:")
    if isinstance(report, Score) and report.certainty:
        yield from _certainty(report.certainty)
    if isinstance(report, Score) and report.tokens:
        yield Line("text", say("Tokens a question, by estimate: {n:,}.", n=report.tokens))


def _without_an_answer(table: PointsTable) -> Iterator[Line]:
    """Points alone would not tell a model that is wrong from one that could not be read."""
    unanswered: tuple[Mark, ...] = ("tie", "unreadable", "truncated", "failed")
    counts = {
        r.name: {m: r.counts[m] for m in unanswered} for r in table.rows if r.kind != "oracle"
    }
    said = [(name, misses(own)) for name, own in counts.items() if any(own.values())]
    said += [(name, debate.unreadable(own)) for name, own in table.with_unreadable.items()]
    if said:
        yield Line("heading", say("Questions with no answer"))
    yield from (Line("item", text, label=f"{name}:") for name, text in said)


def _certainty(table: Mapping[Level, Mapping[str, int]]) -> Iterator[Line]:
    rank = {level: place for place, level in enumerate(get_args(Level))}
    pairs = [(rank[key], rank.get(said), n) for key in table for said, n in table[key].items()]
    yield Line("heading", say("Certainty, by the reviewers' rating"))
    text = say(
        "The same level on {same:,} of {all:,}; surer on {surer:,}, and less sure on {less:,}.",
        same=sum(n for key, said, n in pairs if said == key),
        all=sum(n for _, _, n in pairs),
        surer=sum(n for key, said, n in pairs if said is not None and said < key),
        less=sum(n for key, said, n in pairs if said is not None and said > key),
    )
    yield Line("text", text)
    for key, counts in table.items():
        said = (
            f"{say(level)} {counts[level]:,}" for level in [*rank, "not judged"] if level in counts
        )
        yield Line("item", " · ".join(said), label=f"{say(key)}:")


def closing(report: Report) -> Iterator[Line]:
    saved = [say("saved as {id}", id=report.run_id)] if report.run_id else []
    runs = report.runs if isinstance(report, PointsTable) else {}
    saved += [f"{name}: {say('saved as {id}', id=run)}" for name, run in runs.items() if run]
    if remarks := [*report.conditions, *report.notes, *saved]:
        yield Line("heading", say("About these figures"))
    yield from (Line("quiet", remark) for remark in remarks)


def _score(score: Score) -> Iterator[Line]:
    yield _title(score)
    if score.transcripts == []:
        yield Line("finding", say("Debate changed no answer."))
        return
    if score.transcripts:
        text = say("Only the {n:,} questions whose answer debate changed.", n=score.total)
        yield Line("finding", text)
        return
    main = next(row for row in score.rows if row.kind == "decision" or len(score.rows) == 1)
    yield Line("finding", _row(main) if main.total else say("No question was answered."))
    if score.macro_f1 is not None:
        yield Line("text", say("Macro-F1 over yes, no and maybe: {f1:.1%}", f1=score.macro_f1))
    yield from debate.endings(score)
    if score.total < score.planned:
        text = say(
            "Unfinished: {n:,} of {planned:,} questions.", n=score.total, planned=score.planned
        )
        yield Line("warning", text)


def _row(row: ScoreRow) -> str:
    share = f"{row.correct:,}/{row.total:,} = {row.accuracy:.1%} ({interval(row.interval)})"
    spent = [say("calls: {n:,}", n=row.calls), cost(row.cost)]
    return " · ".join(filter(None, [share, misses(row.counts), *spent]))


def interval(bounds: tuple[float, float]) -> str:
    return say("95% CI {low:.1f}-{high:.1f}", low=100 * bounds[0], high=100 * bounds[1])


def cost(dollars: float | None) -> str:
    if dollars is None:
        return say("cost unknown")
    return f"${dollars:,.2f}" if dollars >= 1 or not dollars else f"${dollars:.4f}"


def mark_names() -> dict[Mark, str]:
    return {
        "right": say("right"),
        "wrong": say("wrong"),
        "tie": say("undecided"),
        "unreadable": say("unreadable"),
        "truncated": say("truncated"),
        "failed": say("failed"),
    }


def misses(counts: Mapping[Mark, int]) -> str:
    names = mark_names()
    missed = [(mark, n) for mark, n in counts.items() if n and mark != "right"]
    return ", ".join(say("{n:,} {mark}", n=n, mark=names[mark]) for mark, n in missed)


def _pair(pair: PairedTest) -> str:
    verdict = (
        say("{name} is better", name=pair.better) if pair.better else say("no difference shown")
    )
    adjusted = say(", adjusted {p}", p=_p(pair.adjusted_p)) if pair.adjusted_p != pair.p else ""
    return say(
        "{a} against {b}: {verdict}. Questions that only the first got right: {only_a:,}; "
        "only the second: {only_b:,} (exact McNemar {p}).",
        **pair.model_dump(include={"a", "b", "only_a", "only_b"}),
        verdict=verdict,
        p=_p(pair.p) + adjusted,
    )


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def has_groups(score: Score) -> bool:
    return any(group.name != "all" or group.max_points != group.total for group in score.groups)


def _groups(score: Score) -> Iterator[Line]:
    if not has_groups(score):
        return
    yield Line("heading", say("By year"))
    for group in score.groups:
        points = say("{n:,}/{most:,} points", n=group.points, most=group.max_points)
        parts = [f"{group.correct:,}/{group.total:,}", points, passing(group)]
        yield Line("item", " · ".join(filter(None, parts)), label=f"{group.name}:")
        sections = {say("required"): group.required, say("general"): group.general}
        parts = [f"{name} {section_points(each)}" for name, each in sections.items() if each]
        if group.contraindicated is not None:
            parts.append(say("contraindicated picks: {n}", n=group.contraindicated))
        yield Line("detail", " · ".join(parts))


def passing(group: GroupScore) -> str:
    if group.passed and group.contraindicated is None:
        return say("pass on points")
    return {True: say("pass"), False: say("fail"), None: ""}[group.passed]


def section_points(section: SectionScore) -> str:
    mark = say(" (pass mark {n})", n=section.pass_mark) if section.pass_mark else ""
    return f"{section.points}/{section.max_points}{mark}"


def _categories(score: Score) -> Iterator[Line]:
    if score.categories:
        yield Line("heading", say("By category"))
    for each in score.categories:
        text = f"{each.correct:,}/{each.total:,} = {each.correct / each.total:.1%}"
        if each.students is not None:
            text += " · " + say("students {share:.1%}", share=each.students)
        yield Line("item", text, label=f"{each.name}:")


def _advice(advice: Advice) -> Iterator[Line]:
    best, single = advice.recommended, advice.best_single
    yield Line(
        "title", say("{suite}: advice from {n:,} questions", suite=advice.suite, n=advice.total)
    )
    if len(best.seats) == 1:
        yield Line("finding", say("No panel beats one model here. Use {name}.", name=best.seats[0]))
    else:
        seats = ", ".join(f"{name} ({weight:g})" for name, weight in best.weights.items())
        yield Line("finding", say("Seat this panel, with these weights: {seats}", seats=seats))
    text = say(
        "Expect {accuracy:.1%} right ({interval}), at {calls:.2f} calls a question: "
        "{saved:.0%} fewer than asking every candidate.",
        accuracy=best.accuracy,
        interval=interval(best.interval),
        calls=best.calls_per_question,
        saved=advice.calls_saved,
    )
    yield Line("text", text)
    if len(best.seats) > 1:
        text = say(
            "One model chosen the same way gets {accuracy:.1%}. "
            "The best with hindsight is {name}, at {hindsight:.1%}.",
            name=single.seats[0],
            accuracy=single.accuracy,
            hindsight=advice.rows[0].accuracy,
        )
        yield Line("text", text)
    yield from (Line("text", remark) for remark in _advised_rules(advice))


def _advised_rules(advice: Advice) -> Iterator[str]:
    best = advice.recommended
    if best.cascade:
        yield say("Ask the first two seats, and the rest only when those differ.")
    if best.fallback:
        yield say("{name} decides a split; the others stand in when it fails.", name=best.fallback)
    if advice.best_panel is None:
        yield say("A vote needs three models to beat its best seat, so none was fitted.")
    yield say(
        "Models and weights were chosen without the question being scored ({n}-fold "
        "cross-validation). A model's own row is with hindsight, and can be higher.",
        n=advice.folds,
    )


def _reliability(advice: Advice) -> Iterator[Line]:
    if len(advice.recommended.seats) == 1:
        return
    yield Line("heading", say("How often agreement was right"))
    for level in advice.reliability:
        label = say("{n} of {asked}", n=level.agreeing, asked=level.asked)
        text = f"{level.right:,}/{level.total:,} = {level.right / level.total:.1%}"
        yield Line("item", text, label=f"{label}:")


def _points_table(result: PointsTable) -> Iterator[Line]:
    yield Line("title", result.suite)
    if result.stopped:
        yield Line("warning", result.stopped)
    yield from (Line("item", file) for file in result.batch_files)
    if not result.points:
        return
    yield Line("finding", say("Points on {n:,} questions, with 95% intervals", n=result.total))
    many = len(result.years) > 1
    names = [say("Points") if year == "all" else year for year in result.years]
    rows = [("", *names, *[say("Mean")] * many)]
    for row in result.points:
        cells = [*map(_cell, row.years.values()), *[_cell(row.mean)] * many]
        rows.append((row.name, *cells))
    first = result.points[0]
    most = [each.max_points for each in [*first.years.values(), *[first.mean] * many]]
    rows.append((say("Out of"), *map(_figure, most)))
    yield Line("table", "", rows=tuple(rows))
    if result.gains:
        heading = say("Points gained a year") if many else say("Points gained")
        yield Line("heading", heading)
    for gain in result.gains:
        text = say(
            "{setup} over {over}: {points:+.1f} (95% CI {low:+.1f} to {high:+.1f})",
            **gain.model_dump(),
            low=gain.interval[0],
            high=gain.interval[1],
        )
        yield Line("item", text)


def _cell(points: Points) -> str:
    low, high = points.interval
    return f"{_figure(points.points)} ({low:.0f}–{high:.0f})"


def _figure(points: float) -> str:
    return f"{points:.1f}".removesuffix(".0")
