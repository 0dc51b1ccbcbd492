"""Turns a model's notes into a reading: a number stays only if its quotation prints it."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

from medmagi.answer.whole import quoted_in, signed_figures, with_points
from medmagi.checking.quotes import SourceText
from medmagi.core.language import say
from medmagi.files.tables.rows import letters_of
from medmagi.results import Document, Passage
from medmagi.review.extraction.entries import (
    ARMS,
    FIELD_CELL,
    Quotation,
    Reading,
    Value,
    fullest,
    is_complete,
)
from medmagi.review.extraction.forms import ArmNotes, FieldNotes, Notes, OutcomeNotes
from medmagi.review.pooling.conversions import Conversion, Formula, Printed, counts_printed_as
from medmagi.text.gaps import GAP, LAID_OUT, PICTURE, has_a_gap
from medmagi.text.sentences import plain

_LONGEST_NOTE = 400
_DIGITS = re.compile(r"\d+(?:\.\d+)?")
_MEDIAN, _MEAN = re.compile(r"(?i)\bmedians?\b|中央値"), re.compile(r"(?i)\bmeans?\b|平均")
_ERROR = re.compile(r"\bS\.?E(?:\.?M)?s?\b|(?i:standard errors?)|標準誤差")
_DEVIATION = re.compile(r"\bS\.?Ds?\b|(?i:standard deviations?)|標準偏差")
_NONE_OR_ALL = re.compile(r"(?i)\b(?:no|none|n?either|nor|not|nil|all|every)\b|な[しいか]|全")
_RULE = re.compile(rf"(?m)^{LAID_OUT} ?-{{3,}}$")
_USUAL_LEVEL = Printed(95, 1)


class PaperText:
    """A paper, ready for the notes of any number of models."""

    def __init__(self, paper: Document) -> None:
        self.paper = paper

    def reading(self, parts: Sequence[Notes]) -> Reading:
        """From the notes on one question in every part of the paper."""
        readings = [
            self._field(each) if isinstance(each, FieldNotes) else self._outcome(each, parts)
            for each in parts
            if each.reported == "yes"
        ]
        if not readings:
            return self._nothing()
        best = fullest(readings)
        if any(each.status == "found" and each.gist != best.gist for each in readings):
            doubt = say("Another part of the paper gives other values for this.")
            return best.model_copy(update={"doubts": [*best.doubts, doubt]})
        return best

    def quotations(self, quote: str) -> list[Quotation]:
        return [self._quotation(each, quote) for each in quoted_in(self._source, quote)]

    def _quotation(self, passage: Passage, quote: str) -> Quotation:
        span = self._source.spans[self._source.place_at(passage.start)]
        start, end, columns = passage.start, passage.end, "" if span.names_columns else span.columns
        # A laid-out table is one passage, in which any of its numbers would count as quoted.
        if span.is_laid_out and end == span.end and (lines := _lines_quoted(span.text, quote)):
            rule = _RULE.search(span.text, 1)
            columns = span.text[: min(lines[0].start(), rule.start() if rule else end)].strip()
            start, end = start + lines[0].start(), start + lines[-1].end()
        return Quotation(
            text=self.paper.text[start:end],
            start=start,
            end=end,
            page=self.paper.page_at(start),
            columns=columns,
            doubt=self._doubt_about(start, end),
        )

    def _doubt_about(self, start: int, end: int) -> str | None:
        if has_a_gap(self.paper.text[start:end]):
            return say("Part of the quoted passage could not be read. Check the page itself.")
        doubt = self.paper.doubt_at(start, end)
        return doubt and say(doubt)

    def _nothing(self) -> Reading:
        gaps = set(GAP.findall(self.paper.text))
        if self.paper.read != "whole" or gaps - {PICTURE}:
            doubt = say("Only part of the paper could be read, so it may be in the rest.")
            return Reading(status="not found", doubts=[doubt])
        pictures = [say("Its pictures were not read.")] if gaps else []
        return Reading(status="not reported", doubts=pictures)

    def _field(self, notes: FieldNotes) -> Reading:
        quotations, text = self.quotations(notes.quote), _tidy(notes.value)
        printed = {abs(n) for q in quotations for n in signed_figures(f"{q.text} | {q.columns}")}
        doubts = self._doubts(notes, quotations)
        if not (text and quotations and printed.issuperset(map(abs, signed_figures(text)))):
            doubt = say(
                "The model's answer is left out, as no quotation of the paper bears it out."
            )
            return Reading(status="incomplete", context=quotations, doubts=[doubt, *doubts])
        value = Value(value=text, quotation=quotations[0])
        return Reading(
            status="found", values={FIELD_CELL: value}, context=quotations[1:], doubts=doubts
        )

    def _outcome(self, notes: OutcomeNotes, parts: Sequence[Notes]) -> Reading:
        legend, is_a_mean = self.quotations(notes.legend), notes.kind == "mean"
        words = {"time_point": notes.time, "measure": notes.measure}
        words |= {arm: getattr(notes, arm).name for arm in ARMS}
        words["value_type"] = notes.value_type if is_a_mean and notes.value_type != "none" else ""
        values = {name: Value(value=t) for name, said in words.items() if (t := self._note(said))}
        quotations, doubts = list(legend), list[str]()
        for name in ARMS:
            arm = _ArmFigures(self, getattr(notes, name), legend)
            arm.take(notes, [getattr(each, name) for each in parts if each is not notes])
            values |= {f"{name}_{number}": value for number, value in arm.values.items()}
            quotations += arm.quotations
            doubts += [say("{arm}: {doubt}", arm=name, doubt=doubt) for doubt in arm.doubts]
        if notes.kind == "median":
            doubts.append(say("The paper gives medians, which are not means."))
        elif notes.kind == "other":
            doubts.append(say("It is not given as counts of people, or as means, for each group."))
        used = [value.quotation for value in values.values() if value.quotation]
        return Reading(
            status="found" if is_complete(values) else "incomplete",
            values=values,
            context=[each for each in dict.fromkeys(quotations) if each not in used],
            doubts=[*doubts, *self._doubts(notes, [*used, *quotations])],
        )

    def _doubts(self, notes: Notes, quotations: Sequence[Quotation]) -> list[str]:
        remark = self._note(notes.remark)
        doubts = [each.doubt for each in quotations]
        doubts.append(say("The paper has been retracted.") if self.paper.retracted else None)
        doubts.append(remark and say("The model remarks: {remark}", remark=remark))
        return list(dict.fromkeys(filter(None, doubts)))

    def _note(self, said: str) -> str:
        """A model's own words, unless they hold a figure that the paper does not."""
        return _tidy(said) if self._figures.issuperset(_in_digits(said)) else ""

    @cached_property
    def _source(self) -> SourceText:
        return SourceText(self.paper.text)

    @cached_property
    def _figures(self) -> set[float]:
        return _in_digits(self.paper.text)


class _ArmFigures:
    """One group's numbers, by the names of `entries.NUMBERS` without the arm."""

    def __init__(self, text: PaperText, notes: ArmNotes, legend: Sequence[Quotation]) -> None:
        self._text, self._notes, self._legend = text, notes, legend
        self.quotations = text.quotations(notes.quote)
        self.values: dict[str, Value] = {}
        self.doubts: list[str] = []

    def take(self, outcome: OutcomeNotes, elsewhere: Sequence[ArmNotes]) -> None:
        """`elsewhere` are the notes on the same group in the paper's other parts."""
        if outcome.kind not in ("events", "mean"):
            return
        if self._notes.quote and not self.quotations:
            self.doubts.append(
                say("The quotation is not in the paper, so its numbers are left out.")
            )
            return
        size = self._size(elsewhere)
        if outcome.kind == "events":
            self._events(size)
        else:
            self._mean(size, is_change=outcome.value_type == "change")

    def _size(self, elsewhere: Sequence[ArmNotes]) -> int | None:
        notes = next((each for each in [self._notes, *elsewhere] if each.analysed), self._notes)
        places = [*self._text.quotations(notes.analysed_quote), *self.quotations]
        found = self._printed(notes.analysed, places, or_over=True)
        if not (found and found[0].value.is_integer() and found[0].value > 0):
            self.doubts.append(say("The number analysed was not found."))
            return None
        if notes is not self._notes:
            self.doubts.append(say("The number analysed is from another part of the paper."))
        self.values["group_size"] = Value(value=found[0].value, quotation=found[1])
        return int(found[0].value)

    def _events(self, size: int | None) -> None:
        notes = self._notes
        events, without = self._count(notes.events, size), self._count(notes.without, size)
        percent = self._percent()
        if events:
            self.values["events"] = events
            count = int(events.value)
            if percent and size and count not in counts_printed_as(percent[0], size):
                doubt = "{events} of {n} is not the printed {percent}%. Check the group size."
                self.doubts.append(say(doubt, events=count, n=size, percent=percent[0]))
        elif without and size:
            self._derive(
                "events", "rest", [Printed(int(without.value), 1)], size, without.quotation
            )
        elif percent and size:
            self._derive("events", "percent", [percent[0]], size, percent[1])

    def _percent(self) -> tuple[Printed, Quotation] | None:
        """The more exact, where a proportion is printed too."""
        found = [self._printed(self._notes.percent, self.quotations)]
        if share := self._printed(self._notes.proportion, self.quotations):
            found.append((Printed(100 * share[0].value, 100 * share[0].step), share[1]))
        return min(filter(None, found), key=lambda each: each[0].step, default=None)

    def _count(self, said: str, size: int | None) -> Value | None:
        if not (number := _number_in(said)):
            return None
        if not (number.value.is_integer() and 0 <= number.value <= (size or number.value)):
            self.doubts.append(say("The model's count cannot be one of people in this group."))
            return None
        in_words = (q for q in self.quotations if _NONE_OR_ALL.search(q.text))
        is_printed = any(number.value in signed_figures(each.text) for each in self.quotations)
        if not is_printed and number.value in (0, size) and (place := next(in_words, None)):
            how = say("the model's reading of words for none or all, as no count is printed")
            self.doubts.append(how)
            everyone = Conversion(formula="rest", printed=[Printed(0, 1)]) if number.value else None
            return Value(value=number.value, quotation=place, derived=how, conversion=everyone)
        found = self._printed(said, self.quotations)
        return found and Value(value=number.value, quotation=found[1])

    def _mean(self, size: int | None, *, is_change: bool) -> None:
        if not (found := self._printed(self._notes.mean, self.quotations, or_a_fall=is_change)):
            return
        mean, place = found
        named = self._naming(place, _MEDIAN, _MEAN)
        if _MEDIAN.search(named) and not _MEAN.search(named):
            self.doubts.append(say("The quotation speaks of a median, so no mean is offered."))
            return
        if _MEDIAN.search(named):
            self.doubts.append(say("The quotation speaks of medians too. Check that it is a mean."))
        is_signed = mean.value in signed_figures(place.text)
        how = None if is_signed else say("printed without a sign, and read as a fall")
        self.doubts += [how] if how else []
        self.values["mean"] = Value(value=mean.value, quotation=place, derived=how)
        self._spread(mean, size, is_signed=is_signed)

    def _spread(self, mean: Printed, size: int | None, *, is_signed: bool) -> None:
        notes, name, places = self._notes, "standard_deviation", self.quotations
        if (sd := self._printed(notes.sd, places)) and sd[0].value >= 0:
            self.values[name] = Value(value=sd[0].value, quotation=sd[1])
            if (named := self._naming(sd[1], _ERROR, _DEVIATION)) and not _DEVIATION.search(named):
                self.doubts.append(say("The quotation speaks of a standard error. Check the SD."))
        elif size and (error := self._printed(notes.se, places)) and error[0].value > 0:
            self._derive(name, "error", [error[0]], size, error[1])
        elif (
            size
            and (one := self._printed(notes.low, places, or_a_fall=not is_signed))
            and (other := self._printed(notes.high, places, or_a_fall=not is_signed))
        ):
            level = self._printed(notes.level, [*places, *self._legend], or_over=True, quiet=True)
            if not level:
                self.doubts.append(say("The interval's level is not quoted, and is taken as 95%."))
            low, high = sorted([one[0], other[0]])
            percent = level[0] if level else _USUAL_LEVEL
            self._derive(name, "interval", [mean, low, high, percent], size, one[1])
        else:
            self.doubts.append(say("No standard deviation is printed, or can be derived."))

    def _naming(self, place: Quotation, *names: re.Pattern[str]) -> str:
        """The nearest words that have any of these names say what a figure is."""
        texts = f"{place.text} {place.columns}", " ".join(q.text for q in self._legend)
        return next((text for text in texts if any(name.search(text) for name in names)), "")

    def _derive(
        self,
        name: str,
        formula: Formula,
        printed: list[Printed],
        size: int,
        place: Quotation | None,
    ) -> None:
        conversion = Conversion(formula=formula, printed=printed)
        derived = conversion.worked(size)
        if derived.value is not None:
            self.values[name] = Value(
                value=derived.value, quotation=place, derived=derived.how, conversion=conversion
            )
        if derived.value is None or not derived.is_exact:
            self.doubts.append(derived.how)

    def _printed(
        self,
        said: str,
        places: Sequence[Quotation],
        *,
        or_over: bool = False,
        or_a_fall: bool = False,
        quiet: bool = False,
    ) -> tuple[Printed, Quotation] | None:
        """`or_over` takes a column's heading too, and `or_a_fall` "fell by 2" for -2."""
        if not (number := _number_in(said)):
            return None
        for wanted in (number.value, abs(number.value))[: 1 + or_a_fall]:
            for place in places:
                text = f"{place.text} | {place.columns}" if or_over else place.text
                if wanted in signed_figures(text):
                    return _as_printed(number.value, text), place
        if not quiet:
            self.doubts.append(say("A number that the quotation does not print is left out."))
        return None


def _in_digits(text: str) -> set[float]:
    return set(map(float, _DIGITS.findall(plain(text))))


def _lines_quoted(layout: str, quote: str) -> list[re.Match[str]]:
    """None unless each quoted line is a line of it, or part of one."""
    lines = {line: letters_of(line[0]) for line in re.finditer(".+", layout)}
    quoted = [letters_of(each) for each in quote.splitlines() if any(map(str.isalnum, each))]
    found = [[line for line, letters in lines.items() if each in letters] for each in quoted]
    return sorted(chain(*found), key=lambda line: line.start()) if all(found) else []


def _number_in(said: str) -> Printed | None:
    """The first, since "12/50" and "12 (24%)" are sent for 12."""
    text = with_points(said)
    value = next(signed_figures(text), None)
    return None if value is None else _as_printed(value, text)


def _as_printed(value: float, text: str) -> Printed:
    """With the paper's own decimals, as 25.0% allows fewer counts than 25%."""
    digits = _DIGITS.findall(with_points(text))
    decimals = (len(each.partition(".")[2]) for each in digits if float(each) == abs(value))
    own = len(f"{value:.10f}".rstrip("0").partition(".")[2])
    return Printed(value, 10.0 ** -min(decimals, default=own))


def _tidy(said: str) -> str:
    return " ".join(said.split())[:_LONGEST_NOTE]
