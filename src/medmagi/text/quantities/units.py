"""Which words are units. Pint converts between them, but would also read "in" and "at" as units."""

import re
import threading
from dataclasses import dataclass
from functools import cache, lru_cache
from string import ascii_letters
from typing import Any

_PREFIXES = {
    "kilo": "k キロ",
    "": "",
    "deci": "d デシ",
    "centi": "c センチ",
    "milli": "m ミリ",
    "micro": "μ u mc micro マイクロ",
    "nano": "n ナノ",
    "pico": "p",
    "femto": "f",
}
# Pint's name: the prefixes that medicine uses with it, its symbols, and its names.
_METRIC = {
    "gram": ("kilo milli micro nano pico", "g", "gram gramme gm グラム"),
    "liter": ("deci milli micro nano femto", "L l", "liter litre リットル"),
    "meter": ("kilo centi milli micro nano", "m", "meter metre メートル"),
    "mole": ("milli micro nano pico", "mol", "mole モル"),
    "molar": ("milli micro nano pico", "M", ""),
    "second": ("milli", "s sec", "second 秒 秒間"),
    "enzyme_unit": ("kilo milli micro", "U IU", "unit 単位 国際単位"),
    "equivalent": ("milli", "Eq", ""),
    "osmole": ("milli", "Osm", ""),
    "gray": ("centi milli", "Gy", ""),
    "sievert": ("milli micro", "Sv", ""),
    "pascal": ("kilo", "Pa", ""),
    "hertz": ("kilo", "Hz", ""),
    "calorie": ("kilo", "cal", "calorie カロリー"),
    "joule": ("kilo", "J", "joule"),
    "volt": ("milli", "V", "volt"),
}
_OTHERS = {
    "percent": "%|percent|per cent|percentage point|percentage-point|パーセント",
    "ppm": "ppm",
    "minute": "minute|min|分間|分",
    "hour": "hour|hr|h|時間",
    "day": "day|d|日間|日",
    "week": "week|wk|週間|週",
    "month": "month|mo|か月|カ月|ヶ月|ヵ月|ケ月|箇月",
    "year": "year|yr|y|年間|年|歳|才",
    "mmHg": "mmHg|mm Hg|mm of mercury|millimeters of mercury|millimetres of mercury",
    "cmH2O": "cmH2O|cm H2O",
    "degC": "°C|° C|oC|degrees Celsius|degrees centigrade|degrees C",
    "degF": "°F|° F|degrees Fahrenheit|degrees F",
    "pound": "pound|lb",
    "ounce": "ounce|oz",
    "teaspoon": "teaspoon|tsp",
    "tablespoon": "tablespoon|tbsp",
    "inch": "inch|inches",
    "mile": "mile",
    "kilogram": "kilo",
    "milliliter": "cc",
    "micrometer": "micron",
    "enzyme_unit": "international unit",
    "megabecquerel": "MBq",
    "millicurie": "mCi",
    "tablet": "tablet|tab|capsule|puff|spray|inhalation|sachet|drop|錠|カプセル|包|吸入|噴霧",
    "count": "cell|copy|copies|beat|breath|CFU|個|拍",
}
_DOSES = ("gram", "liter", "mole", "enzyme_unit", "equivalent", "gray", "tablet", "spoon")
# Not doses: a weight, a level in the blood, and a clearance.
_WEIGHT, _BLOOD = "kilogram", {"liter", "deciliter", "mole"}
HOURS = {"minute": 1 / 60, "hour": 1.0, "day": 24.0, "week": 168.0, "month": 730.5, "year": 8766.0}
_loading = threading.Lock()


@dataclass(frozen=True)
class Unit:
    """Kept in parts, since mg/kg would otherwise cancel to a bare number."""

    name: str
    per: tuple[str, ...] = ()

    @property
    def is_dose(self) -> bool:
        if (self.name, *self.per[:1]) == ("milliliter", "minute"):
            return False
        return self.name.endswith(_DOSES) and self.name != _WEIGHT and not _BLOOD & {*self.per}


PERCENT = Unit("percent")


def _spellings() -> dict[str, str]:
    names: dict[str, str] = {}
    for base, (prefixes, symbols, words) in _METRIC.items():
        for prefix in ("", *prefixes.split()):
            for short in _PREFIXES[prefix].split() or [""]:
                fitting = symbols.split() if short.isascii() or short == "μ" else words.split()
                names |= {short + symbol: prefix + base for symbol in fitting}
            names |= {prefix + word: prefix + base for word in words.split()}
    return names | {word: name for name, words in _OTHERS.items() for word in words.split("|")}


_NAMES = _spellings()
# Only where case tells two units apart (mM, mm), or a letter stands alone, must it be right.
_ANY_CASE = {
    spelling.lower(): name
    for spelling, name in _NAMES.items()
    if len(spelling) > 1 and not name.endswith("molar") and spelling not in ("Pa", "oC", "ms")
}
_LONGEST_FIRST = sorted(_NAMES, key=len, reverse=True)
_PHRASES = "|".join(re.escape(s) for s in _LONGEST_FIRST if s.strip(f"{ascii_letters}μ"))
_WORD = re.compile(rf"(?i:({_PHRASES})s?(?<![a-z](?=[a-z]))|([a-zμ]{{1,14}}))(?:\^?([23])(?!\d))?")
_PER = re.compile(
    r" ?/ ?|(?: of [a-z]{2,20}(?: [a-z]{2,20})??)? (?:per|an?(?= (?:minute|hour))) |-per-"
    r"| for (?:each|every) (?=kilo|kg|square)",
    re.I,
)
_OF_THE_BODY = re.compile(
    r"(?<=[gm2])(?: of)? (?:body[- ]?weight|body[- ]surface(?: area)?|bw\b)"
    r"| ?(?:/|per) ?1\.73 ?m\^?2",
    re.I,
)
_INVERSE = re.compile(r"[ .·]([a-zA-Zμ]{1,4})(?:\^?-1|\(-1\))(?!\d)")


def unit_at(text: str, position: int) -> tuple[Unit | None, int]:
    """The unit that follows a number, and where it ends."""
    name, end = name_at(text, position + (text[position : position + 1] in (" ", "-")))
    per, end = _denominators(text, end if name else position)
    if name and name.endswith("molar"):
        name, per = name.replace("molar", "mole"), ["liter", *per]
    if name in (None, "count") and not per:
        return None, position
    return Unit(name or "count", tuple(sorted(per))), end


def name_at(text: str, position: int) -> tuple[str | None, int]:
    if text.startswith("square met", position):
        name, end = name_at(text, position + len("square "))
        return name and f"{name}**2", end
    if not (word := _WORD.match(text, position)):
        return None, position
    spelling = word[1] or word[2]
    lower = spelling.lower()
    singular = lower.removesuffix("s")
    name = _NAMES.get(spelling) or _ANY_CASE.get(lower) or _ANY_CASE.get(singular)
    # "5 d-dimer tests", "2 second-line drugs"
    begins_a_word = (len(lower) == 1 and lower.isalpha() and lower.isascii()) or lower == "second"
    rest = text[word.end() : word.end() + 2]
    if not name or (begins_a_word and rest.startswith(("-", ".")) and rest[1:].isalpha()):
        return None, position
    if word[3] and name.endswith("meter"):
        return f"{name}**{word[3]}", word.end()
    return name, word.end(1 if word[1] else 2) + text.startswith("s", word.end(1)) * bool(word[1])


def _denominators(text: str, end: int) -> tuple[list[str], int]:
    per: list[str] = []
    for _ in range(4):
        if skipped := _OF_THE_BODY.match(text, end):
            end = skipped.end()
        if (inverse := _INVERSE.match(text, end)) and inverse[1] in _NAMES:
            name, after = _NAMES.get(inverse[1]), inverse.end()
        else:
            name, after = (
                name_at(text, slash.end()) if (slash := _PER.match(text, end)) else (None, 0)
            )
        if not name:
            break
        per, end = [*per, name], after
    return per, end


def converted(value: float, given: Unit, wanted: Unit) -> float | None:
    """None when the two units measure different things."""
    if given == wanted:
        return value
    if len(given.per) != len(wanted.per) or PERCENT in (given, wanted):
        return None
    (size, zero, kinds), (wanted_size, wanted_zero, wanted_kinds) = _scale(given), _scale(wanted)
    return (value * size + zero - wanted_zero) / wanted_size if kinds == wanted_kinds else None


@lru_cache(maxsize=1024)
def _scale(unit: Unit) -> tuple[float, float, list[str]]:
    """The size of a unit in base units, where its zero lies, and what each part measures."""
    with _loading:
        amount = _registry().Quantity
        zero, one = (amount(n, unit.name).to_base_units() for n in (0.0, 1.0))
        size = one.magnitude - zero.magnitude
        per = [amount(1.0, name).to_base_units() for name in unit.per]
    for each in per:
        size /= each.magnitude
    return size, zero.magnitude, [str(one.units), *sorted(str(each.units) for each in per)]


@cache
def _registry() -> Any:
    # Half a second and 30 MB, so it waits until two units differ.
    import pint

    registry: Any = pint.UnitRegistry()
    for name in ("equivalent", "osmole", "tablet"):
        registry.define(f"{name} = [{name}]")
    return registry
