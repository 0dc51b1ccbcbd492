"""Finds the numbers in a sentence, with their units and schedules."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from medmagi.text.quantities.frequencies import frequencies_in
from medmagi.text.quantities.numerals import NUMBER, tidy, value_of
from medmagi.text.quantities.quantity import Quantity, Schedule
from medmagi.text.quantities.units import unit_at

__all__ = ["Quantity", "layout_with_units", "quantities_in", "row_with_units", "tidy"]

# Words that state a figure. A retelling may put it in digits.
_IMPLIED = {"half": 50, "halved": 50, "third": 33, "quarter": 25, "半数": 50, "dozen": 12}
_IMPLIED |= {"decade": 10, "twice": 2, "doubled": 2, "tripled": 3}
_NUMBER = re.compile(rf"{NUMBER}|(?P<word>(?<![A-Za-z])(?i:{'|'.join(_IMPLIED)})(?![a-z]))")
# What stands just before a number. Each part may be missing.
_BEFORE = re.compile(
    r"(?:(?P<change>\b(?:by|difference(?: of| was)?|extra|additional) |差は?)"
    r"|\b(?P<owner>[a-z]{5,30})(?<!ed)(?<!ing)(?<!ly)(?<!s),? \(?)?"
    r"(?P<about>\b(?:about|around|approx(?:imately|\.)?|roughly|nearly|almost|some|close to) |約"
    r"|およそ|ほぼ|(?<![\d%])[~≈] ?)?"
    r"(?:(?P<minus>(?:^|(?<=[^\d%] )|(?<=[(\[=,<>:-]))-)"
    r"|(?P<name>[a-zα-ω]-?|\b(?:type|table|figure|fig\.|day|week|group) |第|\d月))?$",
    re.I,
)
_AFTER = re.compile(
    r"(?= of (?P<owner>[a-z]{5,30}))?(?P<about>[人名例]?(?:程度|前後|ほど|近く))?"
    r"(?P<change>(?: [a-z]{2,20}){0,2}? (?:more|less|lower|higher|greater|reduction|increase)\b"
    r"|.{0,2}[多少増減高低])?"
)
# Between two numbers that share the second one's unit. A comma does so only inside such a list.
_JOINT = re.compile(
    r"(?P<range> ?[-~〜] ?|-? to -?|から)|(?P<comma>-?, |、)"
    r"|-?,? (?:and|or|vs\.?|versus) -?| ?[/±対] ?|または|および|と"
)
# In "633 (600-700) mg" the unit stands after the brackets, for the figures before and in them.
_SPREAD = re.compile(r"(?: ?[(\[][^()\[\]]{0,30}\d)?[)\]]")
_PARTS_CLAUSES = re.compile(r"\d|;|\b(?:and|or|but|then|versus|vs|with|for|after)\b")
_NO_DRUG_WORDS = (
    "about after above below under between either until total receive least around within given "
    "taken dosage maximum minimum median average range another every other while where which "
)
_NO_DRUG = frozenset(_NO_DRUG_WORDS.split())
_CONTEXT = _FARTHEST_SCHEDULE = 45


def quantities_in(text: str) -> list[Quantity]:
    """In order. `text` has been through `tidy`."""
    frequencies, rest = frequencies_in(text)
    amounts = list(_amounts(rest))
    listed = _share_units(amounts, rest)
    _attach_schedules(amounts, listed, frequencies, text)
    amounts = [replace(each, sentence=text.lower()) if each.is_dose else each for each in amounts]
    return sorted([*amounts, *frequencies], key=lambda quantity: quantity.start)


def row_with_units(row: str, columns: str) -> str:
    """A table's row, where a bare "15" under "Dose (mg/kg)" or beside it reads "15 mg/kg"."""
    cells, names = (
        [c.strip() for c in tidy(text).strip("|").split("|")] for text in (row, columns)
    )
    read = []
    for cell, name in zip(cells, [*names, *[""] * len(cells)], strict=False):
        unit = _unit_named(name) or _unit_named(cells[0])
        figure, mark, note = cell.partition(" (") if unit else (cell, "", "")
        is_bare = (figure := figure.rstrip("*†‡§"))[-1:].isdigit()
        ends = f"{unit} {name.partition('(')[0]}" if unit else name
        is_per = unit.startswith("/") and not is_bare and any(map(str.isdigit, cell))
        read.append(
            f"{figure} {ends}{mark}{note}" if is_bare else f"{cell}{unit}" if is_per else cell
        )
    return " | ".join(read)


def layout_with_units(layout: str) -> str:
    """Laid-out text as cells. With no proved columns, a bare figure may have any of its units."""
    cells = [tidy(cell) for cell in re.split(r"\s{2,}|\n?│", layout) if cell.strip("- ")]
    units = {_unit_named(cell) for cell in cells if not cell[:1].isdigit()} - {""}
    bare = dict.fromkeys(cell for cell in cells if cell[-1:].isdigit())
    return " ; ".join([*cells, *(f"{cell} {unit}" for unit in sorted(units) for cell in bare)])


def _unit_named(heading: str) -> str:
    """From "Daily dose (mg)", "Dose, mg/kg" or "Dose in mg"."""
    for mark in ("(", "[", ",", " in ", " "):
        text = heading.rpartition(mark)[2].strip(" )]")
        if (unit := unit_at(f" {text}", 0)[0]) and (unit.is_dose or mark != " "):
            return text
    return ""


def _amounts(text: str) -> Iterator[Quantity]:
    position = 0
    while match := _NUMBER.search(text, position):
        amount = _amount(match)
        position = amount.end
        yield amount


def _amount(match: re.Match[str]) -> Quantity:
    text, (start, end) = match.string, match.span()
    if match["word"]:
        return Quantity(match[0], start, end, _IMPLIED[match[0].lower()], is_incidental=True)
    value, step = value_of(match[0])
    before = _BEFORE.search(text, max(0, start - _CONTEXT), start)
    assert before
    unit, unit_end = unit_at(text, end)
    is_dose = unit is not None and unit.is_dose
    # "The 1990s" and "their 40s" are no seconds.
    is_date = text[end:unit_end] == "s" or (1900 <= value <= 2100 and text[end:unit_end] == "年")
    if is_date or (before["name"] and not is_dose):
        unit, unit_end = None, end
    if not unit and (spread := _SPREAD.match(text, end)):
        beyond = unit_at(text, spread.end())[0]
        unit, is_dose = (beyond, True) if beyond and beyond.is_dose else (None, False)
    after = _AFTER.match(text, unit_end)
    assert after
    owner = (after["owner"] or before["owner"] or "").lower()
    return Quantity(
        text[start:unit_end],
        start,
        unit_end,
        value,
        step,
        unit,
        is_incidental=not is_dose and (bool(before["name"]) or _is_a_word(match, value)),
        is_negative=bool(before["minus"]),
        is_approximate=bool(before["about"] or after["about"]),
        is_change=bool(before["change"] or after["change"]),
        owner=owner if is_dose and owner not in _NO_DRUG else "",
    )


def _is_a_word(match: re.Match[str], value: float) -> bool:
    """A number that a fair retelling adds by itself: "both of the two trials", 1つ, 3割, 5-HT."""
    following = match.string[match.end() : match.end() + 3]
    if not following[:1].isascii():
        return value <= 2 or following.startswith(("割", "分の", "つ", "群"))
    is_a_name = following.lstrip("-")[:1].isupper()
    return is_a_name or (value <= 10 and match[0].isalpha())


def _share_units(amounts: list[Quantity], text: str) -> set[int]:
    """In "5-10 mg" and "10, 20 or 40 mg" the last number holds the unit for all.

    Returns the place of each number that is listed with the next."""
    listed: set[int] = set()
    for place in reversed(range(len(amounts) - 1)):
        this, following = amounts[place : place + 2]
        joint = _JOINT.fullmatch(text, this.end, following.start)
        if not joint or (joint["comma"] and place + 1 not in listed):
            continue
        is_named = this.is_incidental and this.text[0].isdigit() and not following.is_incidental
        # "Under 65 and 88.9%" shares nothing. Only for a dose is it worth the risk.
        may_share = not this.unit and not is_named and (following.is_dose or joint["range"])
        if this.unit == following.unit or may_share:
            listed.add(place)
            amounts[place] = replace(
                this,
                unit=following.unit,
                text=this.text if this.unit else this.text + _unit_text(following),
                is_incidental=following.is_incidental,
                up_to=following.value if joint["range"] else None,
            )
    return listed


def _unit_text(quantity: Quantity) -> str:
    number = _NUMBER.match(quantity.text)
    return quantity.text[number.end() :] if number else ""


def _attach_schedules(
    amounts: list[Quantity], listed: set[int], found: list[Quantity], text: str
) -> None:
    """A frequency belongs to the dose before it or, failing that, to the one after."""
    places = [place for place, amount in enumerate(amounts) if amount.is_dose]
    starts = [amounts[place].start for place in places]
    # The two ends of a range are two frequencies that start at one place.
    ranges = [list(ends) for _, ends in groupby(found, lambda each: each.start)]
    if len(ranges) == 1 and "|" in text:
        # A row's one frequency holds for each of its doses, however many cells lie between.
        listed = listed | set(range(len(amounts)))
    for frequency, *other in ranges:
        after = bisect_left(starts, frequency.start)
        nearby = places[max(0, after - 1) : after + 1]
        if not frequency.text.isascii() and text[frequency.end : frequency.end + 1].isdigit():
            nearby.reverse()
        place = next((n for n in nearby if _belongs(frequency, amounts[n], text)), None)
        if place is None:
            continue
        is_divided = (
            "divided" in frequency.text or "に分" in frequency.text or frequency.text[0] == "分"
        )
        own = frequency.schedule and replace(
            frequency.schedule, or_hours=other[0].value if other else 0
        )
        schedule = Schedule(24, is_total=True) if is_divided else own
        first = place
        while first - 1 in listed:
            first -= 1
        for each in (n for n in places if first <= n <= place):
            amounts[each] = replace(amounts[each], schedule=amounts[each].schedule or schedule)


def _belongs(frequency: Quantity, dose: Quantity, text: str) -> bool:
    start, end = min(dose.end, frequency.end), max(dose.start, frequency.start)
    gap = text[start:end] if end - start <= _FARTHEST_SCHEDULE else ";"
    return not _PARTS_CLAUSES.search(gap) and (dose.schedule is None or not gap.strip("をに、 "))
