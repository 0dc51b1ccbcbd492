"""From a tidied sentence to its quantities."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from medmagi.answer.checking.quantities.frequencies import frequencies_in
from medmagi.answer.checking.quantities.numerals import NUMBER, value_of
from medmagi.answer.checking.quantities.quantity import WHOLES, Bound, Quantity, Role, Schedule
from medmagi.answer.checking.quantities.units import PERCENT, Unit, name_at, unit_at

_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "tenth": 10}
_IMPLICIT = {"single": 1, "once": 1, "first": 1, "both": 2, "twice": 2, "second": 2, "third": 3}
_IMPLICIT |= {"double": 2, "doubled": 2, "doubles": 2, "fourth": 4, "fifth": 5}
_IMPLICIT |= {"triple": 3, "tripled": 3, "triples": 3}
_ANY_NUMBER = re.compile(
    rf"(?P<fraction>\b(?i:(?P<parts>a|one|two|three|four)[- ](?P<part>{'|'.join(_PARTS)})s?"
    rf"(?= of\b| \(|[,.])|half(?= of\b| the\b)|halve[ds]\b)|半数|半減"
    r"|\b(?i:(?P<some>one|two|three|four|nine) in (?P<every>three|four|five|six|ten))\b"
    rf"|(?P<below>{NUMBER})分の(?P<above>[1-9一二三四])|(?P<tenths>{NUMBER})割(?!合|り|付))"
    rf"|(?P<number>{NUMBER})|\b(?P<implicit>(?i:{'|'.join(_IMPLICIT)}))\b"
)
_CONTEXT = 40


def _ending(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{pattern})$", re.I)


_BOUNDS_BEFORE: dict[Bound, re.Pattern[str]] = {
    "~": _ending(
        r"(?:\b(?:about|around|approx(?:imately|\.)?|roughly|nearly|almost|some|close to"
        r"|just (?:over|under)) |約|およそ|ほぼ|(?<![\d%])[~≈] ?)"
    ),
    ">": _ending(r"> ?|\b(?:(?:more|greater|higher|older|longer) than|over|above|at least) "),
    "<": _ending(r"< ?|\b(?:(?:less|fewer|lower|younger|shorter) than|under|below|up to) "),
}
_BOUNDS_AFTER: dict[Bound, re.Pattern[str]] = {
    "~": re.compile(r"[人名例]?(?:程度|前後|ほど|近く|弱|強)|[- ]?fold| times|倍"),
    ">": re.compile(r"[人名例]?(?:以上|を?超)| or (?:more|over|older|higher)"),
    "<": re.compile(r"[人名例]?(?:以下|未満)| or (?:less|fewer|younger|lower)"),
}
_ROLES_BEFORE: dict[Role, re.Pattern[str]] = {
    "p": _ending(r"(?<![a-z])p(?:[- ]values?|値)? ?(?:[<>=]|of|was|は) ?"),
    "ratio": _ending(r"(?:ratio|relative risk|(?-i:\ba?(?:[HOR]R|IRR))|比)\b[^\d.;]{0,30}|比は?"),
    "one in": _ending(r"(?:\bone|(?<![\d.,])1) (?:in|out of) (?:every )?"),
    "whole": _ending(r"\b(?:of|among|in) (?:the |all |every )?|\d ?/ ?|\bn ?= ?"),
}
_ROLES_AFTER: dict[Role, re.Pattern[str]] = {
    "confidence": re.compile(r" ?% ?(?:CI|CrI|[Cc]onfidence|credible|信頼)"),
    "points": re.compile(r"[- ]percentage[- ]point| ?%?ポイント"),
    "one in": re.compile(r"[人名例]に[1一][人名例]"),
    "whole": re.compile(r"[人名例](?:中|のうち)"),
    "count": re.compile(
        r" (?:patients?|adults|children|infants|women|men|people|participants|subjects|cases"
        r"|deaths|tablets|capsules)\b|[人名例錠]"
    ),
}
_IN_A_NAME = _ending(r"[a-zα-ω]-?|\btype |\b(?:table|figure|fig\.) |第|\d月")
_CHEMICAL_OR_DATE = re.compile(r"[A-Za-z]|-[A-Z]{2}|-[a-z]{9}|型|月|次")
_COUNTS_THE_OBVIOUS = re.compile(
    r"(?: [a-z-]{2,20}){0,2} (?:groups|arms|studies|trials|sources|reviews|papers|drugs|treatments)"
    r"|[つ群件剤]|種類"
)
_NEVER_AN_ASIDE = re.compile(r"[- ]fold\b| (?:tablet|capsule|puff|drop)s?\b|錠|カプセル")
_OUT_OF = re.compile(r"(?: [a-z]{2,20}){0,2} per ")
_NUMBERED_TIME = _ending(r"\b(day|week|month|year)s? (?:\d{1,3}(?:,? and |, | to |-)){0,6}")
_AN_AGE = _ending(
    r"\b(?:adults|patients|people|persons|participants|those|anyone|(?:wo)?men|child(?:ren)?)"
    r" (?:who (?:are|were) )?(?:(?:over|under|above|below|between) |[<>] ?)"
)
_TAKEN_FOR_GRANTED = {
    re.compile(r"\bage[ds]?\b|\b(?:old|young)er\b|年齢", re.I): Unit("year"),
    re.compile(r"\bBMI\b|body[- ]mass index", re.I): Unit("kilogram", ("meter**2",)),
    re.compile(r"blood pressure|\b[SD]?BP\b|systolic|血圧", re.I): Unit("mmHg"),
    re.compile(r"GFR|clearance"): Unit("milliliter", ("minute",)),
    re.compile(r"A1c|\(%\)|percentage", re.I): PERCENT,
}
_RANGE = re.compile(r" ?[-~〜] ?|-? to -?|から")
_LIST = re.compile(
    r"-?,? (?:and|or|vs\.?|versus) -?| ?[/±x×対] ?|または|および|と| ?[(\[]|[)\]] vs\.? "
)
_SPREAD = re.compile(r" ?[(\[][^()\[\]]{1,40}[)\]]")
_OWNER = _ending(r"\b([a-z]{5,30})(?<!ed)(?<!ing)(?<!ly)(?<!s),? \(?")
_NOT_A_DRUG = re.compile(
    "about|after|above|below|under|between|either|until|total|receive|least|around|within|given"
    "|taken|dosage|maximum|minimum|median|average|range|another|every|other|while|where|which"
)
_FARTHEST_SCHEDULE = 40


def quantities_in(text: str) -> list[Quantity]:
    """In order. `text` has been through `tidy`."""
    frequencies, rest = frequencies_in(text)
    granted = next((unit for cue, unit in _TAKEN_FOR_GRANTED.items() if cue.search(text)), None)
    amounts = _with_shared_units(list(_amounts(rest, granted)), rest)
    amounts = _with_schedules(_with_rates(amounts, rest), frequencies, text)
    return sorted([*amounts, *frequencies], key=lambda quantity: quantity.start)


def _amounts(text: str, granted: Unit | None) -> Iterator[Quantity]:
    position = 0
    while match := _ANY_NUMBER.search(text, position):
        before = text[max(0, match.start() - _CONTEXT) : match.start()]
        if match["fraction"]:
            amount = _fraction(match, before)
        elif match["implicit"]:
            value = _IMPLICIT[match[0].lower()]
            amount = Quantity(match[0], *match.span(), value, is_incidental=True, bound="~")
        else:
            amount = _number(match, before, granted)
        position = amount.end
        yield amount


def _fraction(match: re.Match[str], before: str) -> Quantity:
    above, below = 1.0, 2.0
    if match["part"]:
        above, below = value_of(match["parts"])[0] or 1, _PARTS[match["part"].lower()]
    elif match["some"]:
        above, below = value_of(match["some"])[0], value_of(match["every"])[0]
    elif match["below"]:
        above, below = value_of(match["above"])[0], value_of(match["below"])[0] or 1
    elif match["tenths"]:
        above, below = value_of(match["tenths"])[0], 10
    return Quantity(
        match[0],
        *match.span(),
        value=100 * above / below,
        unit=PERCENT,
        bound=_bound(before, match.string, match.end()) or "~",
        role="fraction",
        # "The second half of pregnancy"; "halved", which a source shows as two figures.
        is_incidental=match[0].lower().startswith(("halv", "半減"))
        or before.endswith(("first ", "second ", "last ", "latter ")),
    )


def _number(match: re.Match[str], before: str, granted: Unit | None) -> Quantity:
    text, (start, end) = match.string, match.span()
    value, step = value_of(match[0])
    unit, unit_end = unit_at(text, end)
    is_date = 1900 <= value <= 2100 and text[end:unit_end] in ("年", "s")
    in_a_name = _IN_A_NAME.search(before) is not None
    if is_date or (in_a_name and not (unit and unit.is_dose)):
        unit, unit_end = None, end
    role = _role(before, text, end)
    time = _NUMBERED_TIME.search(before)
    granted = Unit("year") if _AN_AGE.search(before) else granted
    spread = None if unit else _SPREAD.match(text, end)
    implied = unit_at(text, spread.end())[0] if spread else None
    owner = _OWNER.search(before) if unit and unit.is_dose else None
    return Quantity(
        text[start:unit_end],
        start,
        unit_end,
        value,
        step,
        unit,
        implied=implied or (Unit(name_at(time[1], 0)[0] or "day") if time else granted),
        is_incidental=role == "confidence" or (not unit and (in_a_name or _is_aside(match, value))),
        is_negative=re.search(r"(?:^|[^\d%] |[(\[=,<>])-$", before) is not None,
        bound=_bound(before, text, unit_end),
        role=role,
        owner=owner[1].lower() if owner and not _NOT_A_DRUG.fullmatch(owner[1].lower()) else "",
    )


def _is_aside(match: re.Match[str], value: float) -> bool:
    """A number that a fair retelling adds by itself: "one reason", "all three trials", 1回."""
    text, end = match.string, match.end()
    if _NEVER_AN_ASIDE.match(text, end):
        return False
    if not match[0][0].isascii() or not text[end : end + 1].isascii():
        obvious = value == 1 or (value <= 3 and _COUNTS_THE_OBVIOUS.match(text, end))
    elif match[0][0].isalpha():
        small = value <= 2 and not (value == 2 and _ROLES_AFTER["count"].match(text, end))
        obvious = small or (value <= 10 and _COUNTS_THE_OBVIOUS.match(text, end))
    else:
        obvious = value == 1 and text.startswith(" in ", end)
    return bool(obvious or (value < 100 and _CHEMICAL_OR_DATE.match(text, end)))


def _bound(before: str, text: str, end: int) -> Bound:
    earlier = (bound for bound, cue in _BOUNDS_BEFORE.items() if cue.search(before))
    later = (bound for bound, cue in _BOUNDS_AFTER.items() if cue.match(text, end))
    return next(earlier, None) or next(later, None) or ""


def _role(before: str, text: str, end: int) -> Role:
    later = next((role for role, cue in _ROLES_AFTER.items() if cue.match(text, end)), None)
    earlier = next((role for role, cue in _ROLES_BEFORE.items() if cue.search(before)), None)
    return (earlier if later == "count" and earlier in WHOLES else later or earlier) or ""


def _with_shared_units(amounts: list[Quantity], text: str) -> list[Quantity]:
    """In "5-10 mg" and "10, 20 or 40 mg", the last number holds the unit for all."""
    listed = False
    for place in reversed(range(len(amounts) - 1)):
        this, following = amounts[place : place + 2]
        gap = text[this.end : following.start]
        in_range = _RANGE.fullmatch(gap) is not None
        listed = in_range or bool(_LIST.fullmatch(gap)) or (listed and gap in (", ", "、", "-, "))
        if in_range:
            this = replace(this, up_to=following.value)
        if listed and not this.unit and following.role != "confidence":
            shared = following.unit or following.implied or this.implied
            is_certain = in_range and not this.is_incidental
            this = replace(this, unit=following.unit if is_certain else None, implied=shared)
        amounts[place] = this
    return amounts


def _with_rates(amounts: list[Quantity], text: str) -> list[Quantity]:
    for place, (part, whole) in enumerate(pairwise(tuple(amounts))):
        is_bare = not part.unit and not whole.unit and whole.value >= 100
        if is_bare and _OUT_OF.fullmatch(text, part.end, whole.start):
            rate = part.value, whole.value
            amounts[place : place + 2] = replace(part, rate=rate), replace(whole, rate=rate)
    return amounts


def _with_schedules(amounts: list[Quantity], found: list[Quantity], text: str) -> list[Quantity]:
    """A frequency belongs to the dose before it or, failing that, to the one after."""
    places = [place for place, amount in enumerate(amounts) if amount.is_dose]
    starts = [amounts[place].start for place in places]
    ranges = {a.start for a, b in pairwise(found) if a.start == b.start}
    for frequency in (each for each in found if each.start not in ranges):
        after = bisect_left(starts, frequency.start)
        nearby = places[max(0, after - 1) : after + 1]
        if not frequency.text.isascii() and text[frequency.end : frequency.end + 1].isdigit():
            nearby.reverse()
        for place in nearby:
            if _belongs(frequency, amounts[place], text):
                _give_schedule(amounts, place, frequency)
                break
    return amounts


def _belongs(frequency: Quantity, dose: Quantity, text: str) -> bool:
    start, end = min(dose.end, frequency.end), max(dose.start, frequency.start)
    if end - start > _FARTHEST_SCHEDULE:
        return False
    gap = text[start:end]
    is_apart = re.search(r"\d|;|\b(?:and|or|but|then|versus|vs|with|for|after)\b", gap)
    return not is_apart and (dose.schedule is None or not gap.strip("をに、 "))


def _give_schedule(amounts: list[Quantity], place: int, frequency: Quantity) -> None:
    is_divided = re.search("divided|に分", frequency.text)
    schedule = amounts[place].schedule or (Schedule(24, True) if is_divided else frequency.schedule)
    amounts[place] = replace(amounts[place], schedule=schedule)
    if place and amounts[place - 1].up_to == amounts[place].value:
        amounts[place - 1] = replace(amounts[place - 1], schedule=schedule)
