"""How often: "twice daily", "b.i.d.", "q12h" and 1日2回 are one schedule."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from medmagi.text.quantities.numerals import NUMBER, value_of
from medmagi.text.quantities.quantity import Quantity, Schedule
from medmagi.text.quantities.units import HOURS, Unit, name_at

_ADVERBS = {"hourly": "hour", "daily": "day", "nightly": "day", "weekly": "week"}
_ADVERBS |= {"monthly": "month", "yearly": "year", "annually": "year", "annual": "year"}
_ADVERBS |= {"night": "day", "morning": "day", "evening": "day", "月": "month", "w": "week"}
_ADVERBS |= {"朝": "day", "晩": "day"}
_TIMES = {"once": 1, "twice": 2, "thrice": 3}
_LATIN = {"qd": 24, "qhs": 24, "bid": 12, "bd": 12, "tid": 8, "tds": 8, "qid": 6, "qds": 6}
_LATIN |= {"od": 24, "qod": 48, "qw": 168}

_SPAN = r"(?:minute|min|hour|hr|h|day|d|week|wk|month|mo|year|yr)s?\b"
_PERIOD = r"(?:day|d|week|wk|month|year|night|morning|evening)\b"
_ADVERB = r"(?:daily|nightly|weekly|monthly|yearly|annually|annual)\b"
_SPAN_JA = r"(?:分|時間|日|週間?|[かカヶヵ]月|年)"
_EACH = r"(?:[- ](?:a|per|each|every)[- ]| ?/ ?)"
_LOW = rf"(?:(?P<low>{NUMBER})(?: ?[-~〜] ?| to | or ))?"
_COUNT = rf"(?:\b(?P<word>once|twice|thrice)|{_LOW}(?P<n>{NUMBER})[- ]?(?:times?|doses|x|×|回))"
_ONCE = r"(?:\bonce[- ])?"

# "Daily" is a schedule after one of these verbs or before one of these ends. "Daily life" is none.
_DOSING = re.compile(
    r"(?:(?<=taken )|(?<=given )|(?<=administered )|(?<=injected )|(?<=dosed ))"
    r"|(?:daily|weekly|monthly)(?:[.;]|$| for\b)|[毎連][日週月]、?(?:服用|内服|投与|注射)"
)

Hours = Callable[[re.Match[str], float], float]


def _unit_hours(match: re.Match[str]) -> float:
    word = match["unit"].lower()
    return HOURS[_ADVERBS.get(word) or name_at(word, 0)[0] or "day"]


def _times_per(match: re.Match[str], times: float) -> float:
    spans = match.groupdict().get("spans")
    return _unit_hours(match) * (value_of(spans)[0] if spans else 1) / times


def _every(match: re.Match[str], count: float) -> float:
    return _unit_hours(match) * count


def _latin(match: re.Match[str], _: float) -> float:
    return _LATIN[match[0].lower().replace(".", "")]


# In order: what an earlier form has read, a later one cannot. True marks a total.
_FORMS: list[tuple[str, Hours, bool]] = [
    (rf"(?P<n>{NUMBER})(?: (?:equally )?divided doses|回に分[け割])", lambda _, n: 24 / n, False),
    (r"(?<![\d])分(?P<n>[1-6])(?![\d回])", lambda _, n: 24 / n, False),
    (
        rf"{_COUNT}(?:{_EACH}|[- ](?={_ADVERB}))(?P<unit>{_ADVERB}|{_PERIOD}|[日週月年])",
        _times_per,
        False,
    ),
    (
        rf"(?:(?P<spans>{NUMBER})|毎|(?=[週月年]))(?P<unit>{_SPAN_JA}|月)(?:に|[あ当]たり)? ?"
        rf"{_LOW}(?P<n>{NUMBER})回",
        _times_per,
        False,
    ),
    (rf"{_ONCE}\b(?:every|each) {_LOW}(?P<n>{NUMBER})[- ]?(?P<unit>{_SPAN})", _every, False),
    (rf"\bq\.? ?{_LOW}(?P<n>\d{{1,2}}) ?(?P<unit>{_SPAN}|w\b)", _every, False),
    (rf"(?P<n>{NUMBER})[- ](?P<unit>hourly)", _every, False),
    (rf"(?P<n>{NUMBER})-(?P<unit>weekly|monthly|yearly)", _every, False),
    (rf"(?P<n>{NUMBER})[- ](?P<unit>{_SPAN}) (?:intervals?|cycles?|apart)", _every, False),
    (rf"{_LOW}(?P<n>{NUMBER})(?P<unit>{_SPAN_JA})(?:ごと|毎|おき|間隔)", _every, False),
    (
        r"(?:\bevery (?:other|second) |\balternate[- ]|隔)"
        r"(?P<unit>days?|weeks?|months?|years?|[日週月年])",
        lambda match, _: 2 * _unit_hours(match),
        False,
    ),
    (r"\b(?:every|each) hour\b|\bhourly\b(?= ?[.,;]| for\b|$)", lambda *_: 1, False),
    (r"\bfortnightly\b", lambda *_: 2 * HOURS["week"], False),
    (
        r"\b(?:every |each )?morning and (?:every |each |at )?(?:evening|night)\b|朝[夕晩]",
        lambda *_: 12,
        False,
    ),
    (r"毎食[前後]", lambda *_: 8, False),
    # Anywhere but after a dose, these capitals are an overdose and bipolar disorder.
    (r"(?<=[gL] )(?:OD|BD)\b", _latin, False),
    (
        r"(?<![a-z.])(?:q\.?[oi]?\.?d|q\.?h\.?s|b\.?i?\.?d|t\.?i\.?d|[tq]\.?d\.?s|o\.d|qw)"
        r"(?![a-z])(?<!(?-i:BD))(?:\.(?=.))?",
        _latin,
        False,
    ),
    (rf"(?:\b(?:every|each|per|a) |/ ?)(?P<unit>{_PERIOD}|[日週月年])", _every, True),
    (rf"\b(?P<unit>{_ADVERB})", _every, True),
    (r"\bat bedtime\b|就寝前|眠前", lambda *_: 24, True),
    (r"[毎連](?P<unit>[日週月年朝晩])", _every, True),
    (r"(?:/ ?|\b(?:in|per) (?:any )?)(?P<n>24) ?(?P<unit>h|hours?)\b", _every, True),
    (
        r"(?<![\d.])(?:[1一]|(?=週\d))(?P<unit>日|週間?)(?=[あ当]たり|量|単位|の?最[大高]|に? ?\d)",
        _every,
        True,
    ),
]


@cache
def _patterns() -> list[tuple[re.Pattern[str], Hours, bool]]:
    """Compiled on first need, since that takes a tenth of a second."""
    return [(re.compile(pattern, re.I), hours, is_total) for pattern, hours, is_total in _FORMS]


def frequencies_in(text: str) -> tuple[list[Quantity], str]:
    """The frequencies, and the text with each one blanked out."""
    found: list[Quantity] = []
    for pattern, hours, is_total in _patterns():
        if read := [q for match in pattern.finditer(text) for q in _read(match, hours, is_total)]:
            found += read
            text = pattern.sub(lambda match: "\0" * len(match[0]), text)
    return sorted(found, key=lambda each: each.start), text


def _read(match: re.Match[str], hours_of: Hours, is_total: bool) -> Iterator[Quantity]:
    """A range, such as "every 4-6 hours", gives one frequency for each end."""
    groups = match.groupdict()
    is_dosing = _DOSING.match(match.string, match.start())
    numbers = [value_of(number)[0] for name in ("low", "n") if (number := groups.get(name))]
    for count in numbers or [_TIMES.get((groups.get("word") or "").lower(), 1)]:
        hours = hours_of(match, count) if count else 0
        yield Quantity(
            match[0],
            *match.span(),
            value=hours,
            # "Every 3 weeks" also states the 3 weeks, and "within a week" the one.
            unit=Unit("hour") if hours_of is _every else None,
            schedule=Schedule(hours, is_total),
            is_frequency=True,
            # "Daily life" and "a day later" are no schedules. On a dose, the dose carries it.
            is_incidental=is_total and not is_dosing,
        )
