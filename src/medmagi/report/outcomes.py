"""An answer's summary of findings: a row for each outcome or fact, and plots by outcome."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from math import copysign

from medmagi.answer import effects
from medmagi.answer.evidence import extent_read
from medmagi.answer.outcomes import GAPS
from medmagi.core.language import say
from medmagi.evidence.merging import one_per_trial
from medmagi.report import parts, plot, quotations
from medmagi.report.lines import Cited, Line, headed, table
from medmagi.results import Absolute, Answer, Arm, Certainty, Outcome, Reference, Study, StudyResult

Lines = Iterable[Line]
_DECIMAL = re.compile(r"[0-9]+[.·][0-9]+")


def tables(answer: Answer) -> Iterator[Line]:
    rows = answer.outcomes
    # Among facts alone, one that a paper leaves out is no outcome either.
    shown = {row.shows for row in rows}.difference(GAPS)
    facts = [row for row in rows if row.shows is None or shown == {None}]
    graded = [row for row in rows if row not in facts]
    both = [_outcomes(graded, answer), _facts(facts, answer)]
    yield from chain(*(reversed(both) if facts[:1] == rows[:1] else both))


def rated(answer: Answer) -> list[tuple[Outcome, Certainty]]:
    """The rows that have a certainty. A fact has none of its own."""
    return [(row, row.certainty) for row in answer.outcomes if row.certainty and row.shows]


def other_reasons(answer: Answer) -> Iterator[Line]:
    """Of the certainties that the table gives alone."""
    for row, certainty in rated(answer):
        if not _is_explained(row, answer):
            level = Line("text", say(certainty.level), label=name_of(row))
            yield from headed(level, _reasons(certainty, answer))


def extent(reference: Reference, answer: Answer) -> str:
    """How much of it a model saw. Empty if none did."""
    is_read = any(study.reference == reference.number for study in answer.studies)
    is_seen = reference.usable and (is_read or answer.writer)
    return (is_seen and extent_read(reference, by_a_reader=is_read)) or ""


def name_of(row: Outcome) -> str:
    return " · ".join(filter(None, [row.name, row.comparison]))


def plots(answer: Answer) -> list[Line]:
    by_outcome: dict[str, list[plot.Entry]] = {}
    for name, result in _results(answer):
        if result.effect:
            entry = plot.Entry(result.reference, result.effect, _effect(result), result.time or "")
            same = (each for each in by_outcome if each.casefold() == name.casefold())
            by_outcome.setdefault(next(same, name), []).append(entry)
    lines: list[Line] = []
    for name, entries in by_outcome.items():
        # A time span that all share is said once.
        shared = entries[0].note if len({each.note for each in entries}) == 1 else ""
        entries = [each._replace(note="") for each in entries] if shared else entries
        drawn = (Line("plot", "", plot=each) for each in plot.plots(entries))
        title = Line("text", shared and f"({shared})", label=name, name="plotted")
        lines += headed(title, drawn)
    return headed(Line("heading", say("Effects"), name="effects"), lines)


def provenance(answer: Answer) -> Line:
    """Who vouches for what, said once under the tables."""
    rows, said = answer.outcomes, []
    if any(row.effects for row in rows) or plots(answer):
        said.append(say("Effects are a model's reading of the quoted passages, and not pooled."))
    if any(row.absolute for row in rows):
        said.append(say("The arithmetic is medmagi's."))
    if answer.certainty or rated(answer):
        said.append(say("Certainty is a model's judgement in GRADE's words, not a GRADE rating."))
    return Line("quiet", " ".join(said))


def results_of(study: Study) -> list[StudyResult]:
    """A stored study may have one effect and no results."""
    if study.results or not (effect := study.effect):
        return study.results
    quoted = parts.passages_of(study.finding) if study.finding else []
    return [
        StudyResult(
            reference=study.reference, outcome=effect.outcome, passages=quoted, effect=effect
        )
    ]


def figures(result: StudyResult) -> str:
    """Its effect, each arm and the time span."""
    return "; ".join(filter(None, [_effect(result), _arms(result), result.time]))


def _results(answer: Answer) -> Iterator[tuple[str, StudyResult]]:
    """Each with the name of its outcome."""
    for row in answer.outcomes:
        yield from ((name_of(row), each) for each in row.effects)
    for study in [] if answer.outcomes else answer.studies:
        yield from ((each.outcome, each) for each in results_of(study))


def _effect(result: StudyResult) -> str:
    """With the decimals that its passage prints: 0.90, not 0.9."""
    if not (effect := result.effect):
        return ""
    decimals = (n.replace("·", ".") for p in result.passages for n in _DECIMAL.findall(p.text))
    printed = {float(each): each for each in decimals}
    estimate, *ends = (
        "-" * (n < 0) + printed.get(abs(n), f"{abs(n):.10g}")
        for n in (effect.estimate, effect.low, effect.high)
        if n is not None
    )
    text = f"{effect.measure} {estimate}"
    return _with_interval(text, *ends) if len(ends) == 2 else text


def _with_interval(estimate: str, low: str, high: str) -> str:
    return say("{estimate} ({low} to {high})", estimate=estimate, low=low, high=high)


def _outcomes(rows: Sequence[Outcome], answer: Answer) -> Iterator[Line]:
    names = [say("Outcome"), say("Comparison"), say("Finding"), say("Effect")]
    names += [say("Absolute effect"), say("Certainty")]
    order = [row.name for row in rows]
    cells = [
        [
            _about(row, answer),
            [Line("text", row.comparison or "")],
            _finding(row, answer),
            _main_effect(row),
            _absolute(row.absolute, row) if row.absolute else (),
            _certainty(row, answer, is_alone=len(rows) == 1),
        ]
        # The options that are compared on one outcome stand together.
        for row in sorted(rows, key=lambda row: order.index(row.name))
    ]
    is_a_comparison = any(row.comparison for row in rows)
    heading = say("Comparison") if is_a_comparison else say("Outcomes")
    return _drawn(Line("heading", heading, name="outcomes"), names, cells)


def _facts(rows: Sequence[Outcome], answer: Answer) -> Iterator[Line]:
    names = [say("Point"), say("Comparison"), say("Finding"), say("Passage")]
    cells = [
        [
            [Line("text", "", label=row.name), *_shows(row, answer)],
            [Line("text", row.comparison or "")],
            _finding(row, answer),
            _passages(row, answer),
        ]
        for row in rows
    ]
    return _drawn(Line("heading", say("Findings"), name="outcomes"), names, cells)


def _drawn(heading: Line, names: list[str], cells: Sequence[Sequence[Lines]]) -> Iterator[Line]:
    if cells[1:]:
        yield from (heading, table(names, cells))
    elif cells:  # one row makes no table
        name, *lines = chain(*cells[0])
        yield from headed(replace(heading, text=name.label), lines)


def _about(row: Outcome, answer: Answer) -> Iterator[Line]:
    yield Line("text", "", label=row.name)
    yield from _shows(row, answer)
    if row.references and row.shows not in GAPS:
        n = len(one_per_trial([r for r in answer.references if r.number in row.references]))
        counts = [say("1 study") if n == 1 else say("{n} studies", n=n)]
        counts += [say("{n:,} people", n=row.people)] if row.people else []
        yield Line("quiet", ", ".join(counts))


def _shows(row: Outcome, answer: Answer) -> Iterator[Line]:
    """Whether there is a difference is left to the finding, which says it with its hedge."""
    if row.shows == "not reported":
        yield from _not_reported(row, answer)
    elif row.shows in ("uncertain", "not studied"):
        said = say("Uncertain") if row.shows == "uncertain" else say("Not in the sources found")
        yield Line("text", said, name="shows")


def _not_reported(row: Outcome, answer: Answer) -> Iterator[Line]:
    """Said only of what was read."""
    looked = row.references or [s.reference for s in answer.studies if row.name in s.unreported]
    wordings = {"whole": say("Not reported in"), "abstract": say("Not in the abstract of")}
    cited: dict[str, list[int]] = {}
    for each in (each for each in answer.references if each.number in looked):
        wording = wordings.get(extent(each, answer), say("Not in what was read of"))
        cited.setdefault(wording, []).append(each.number)
    for wording, numbers in (cited or {say("Not in what was read"): []}).items():
        yield Line("text", wording, citations=tuple(numbers), name="shows")


def _finding(row: Outcome, answer: Answer) -> Iterator[Line]:
    """That of a lone outcome would only say the bottom line again."""
    if answer.outcomes[1:] or answer.disagrees or not answer.summary:
        yield parts.said(row.finding, answer.references, "sentence")


def _passages(row: Outcome, answer: Answer) -> Iterator[Line]:
    own = parts.passages_of(row.finding)
    for passage in own or [each for result in row.effects for each in result.passages]:
        if passage.text != row.finding.text:
            heading = row.finding.heading if own and passage == own[0] else None
            yield from quotations.of(passage, answer.references, heading)


def _main_effect(row: Outcome) -> Iterator[Line]:
    """That of the study whose people per 1,000 stand beside it, or else the weightiest."""
    given = [each for each in row.effects if each.effect or _arms(each)]
    counted = (each for each in given if row.absolute and each.reference == row.absolute.reference)
    if main := next(chain(counted, given), None):
        said = [_effect(main) or _arms(main), None if row.absolute else main.time]
        spans = tuple(Cited(each.reference, each.start, each.end) for each in main.passages)
        yield Line("text", "; ".join(filter(None, said)), citations=(main.reference,), spans=spans)


def _arms(result: StudyResult) -> str:
    """One arm alone would read as the whole result."""
    texts = [_of_an_arm(arm, result.per) for arm in result.arms]
    named = (f"{arm.name}: {text}" for arm, text in zip(result.arms, texts, strict=True))
    return "; ".join(named) if all(texts) else ""


def _of_an_arm(arm: Arm, per: str | None) -> str:
    if arm.events is not None:
        return f"{arm.events:,}/{arm.people:,}" if arm.people else say("{n:,} events", n=arm.events)
    if arm.rate is not None:
        return say("{rate:.10g} per {per}", rate=arm.rate, per=per or "?")
    return "" if arm.mean is None else say("mean {mean:.10g}", mean=arm.mean)


def _absolute(absolute: Absolute, row: Outcome) -> Iterator[Line]:
    """Worded by direction, since code cannot tell a benefit from a harm."""
    text = say("{change} per 1,000", change=_change(absolute.difference))
    if treated := _arm_name(row, absolute.reference, 0):
        text = say("{people} with {arm}", people=text, arm=treated)
    if absolute.low is not None and absolute.high is not None:
        text = _with_interval(text, _change(absolute.low), _change(absolute.high))
    yield Line("text", text)
    if (nnt := absolute.nnt) and row.shows != "uncertain":
        one = _change(copysign(1, absolute.difference))  # a tiny one is rounded to -0.0
        text = say("NNT: {change} for every {n:,} treated", change=one, n=nnt)
        if absolute.nnt_low and absolute.nnt_high:
            text = _with_interval(text, f"{absolute.nnt_low:,}", f"{absolute.nnt_high:,}")
        elif absolute.low is not None:
            text = say("{nnt} (the interval includes no difference)", nnt=text)
        yield Line("text", text)
    span = say("Time span: {time}.", time=absolute.time or say("not given"))
    arm = _arm_name(row, absolute.baseline_from, 1) or say("the control")
    baseline = say("Baseline: {n} per 1,000 with {arm} in", n=_people(absolute.baseline), arm=arm)
    yield Line("quiet", f"{span} {baseline}", citations=(absolute.baseline_from,))


def _arm_name(row: Outcome, reference: int, place: int) -> str:
    """A trial of three drugs has several comparisons, and a wrong name is worse than none."""
    own = [each for each in row.effects if each.reference == reference]
    own = [each for each in own if effects.absolute(each) == row.absolute][:1] or own
    names = {each.arms[place].name if each.arms[1:] else "" for each in own}
    return names.pop() if len(names) == 1 else ""


def _change(people: float) -> str:
    n = _people(abs(people))
    return say("{n} more", n=n) if people > 0 else say("{n} fewer", n=n) if people else n


def _people(n: float) -> str:
    """A rare outcome must not round to nobody."""
    return f"{n:,.0f}" if n >= 10 else f"{float(f'{n:.2g}'):f}".rstrip("0").rstrip(".")


def _certainty(row: Outcome, answer: Answer, *, is_alone: bool) -> Iterator[Line]:
    if row.certainty:
        level = say(row.certainty.level)
        # With no table, no column says what the word is of.
        label = say("Certainty: {level}", level=level) if is_alone else level.capitalize()
        yield Line("text", "", label=label, name="level")
        yield from _reasons(row.certainty, answer) if _is_explained(row, answer) else ()


def _is_explained(row: Outcome, answer: Answer) -> bool:
    """The reasons stand in the table for the rows that the bottom line rests on."""
    return row in ([each for each in answer.outcomes if each.is_main] or answer.outcomes[:1])


def _reasons(certainty: Certainty, answer: Answer) -> Iterator[Line]:
    return (parts.with_citations("quiet", each, answer.references) for each in certainty.reasons)
