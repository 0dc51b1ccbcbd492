"""Numbers as English and Japanese write them. Every repeat in a pattern is bounded."""

import re

from medmagi.core.language import JAPANESE_LETTERS
from medmagi.text.sentences import plain

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS: dict[str, float] = {word: n for n, word in enumerate(_SMALL.split())}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_WORDS |= {kanji: n for n, kanji in enumerate("一二三四五六七八九", 1)}
_WORDS["half"] = 0.5
_MULTIPLES = {"hundred": 100, "十": 10, "百": 100, "千": 1000}
_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "万": 1e4, "億": 1e8}
_ROMAN = {"I": "1", "II": "2", "III": "3", "IV": "4"}

_DIGITS = r"(?:\d{1,3}(?:,\d{3}(?!\d)){1,6}|\d{1,30})(?:\.\d{1,30})?|(?<![\w.)%])\.\d{1,30}"
_UNDER_100 = (
    rf"(?:(?:{_TENS.replace(' ', '|')})(?:[- ](?:{'|'.join(_SMALL.split()[1:10])}))?"
    rf"|{_SMALL.replace(' ', '|')})\b"
)
_UNDER_1000 = rf"(?:(?:{_UNDER_100}|a)[- ]hundred(?:(?: and)?[- ]{_UNDER_100})?|{_UNDER_100})"
_IN_WORDS = (
    rf"\b(?i:{_UNDER_1000}"
    rf"(?: and a half| (?:thousand|[mb]illion)(?:(?: and)? {_UNDER_1000})?)?)"
)
# Kanji count only before a counter: 一般 is "general", and 十二指腸 the duodenum.
_IN_KANJI = (
    r"(?<![数同唯均統十百千万])[一二三四五六七八九十百千][一二三四五六七八九十百千万億]{0,11}"
    r"(?=[人名例件回週年倍割錠歳群]|日(?!咳)|時間|分[の間]|[かカヶヵ]月| ?[a-zμ%]|ミリ|グラム)"
)
NUMBER = (
    # The first character is looked at first: that alone makes reading twice as fast.
    r"(?=[\d.一二三四五六七八九十百千]|\b[AEFNOSTZaefnostz])"
    rf"(?:(?:{_DIGITS})(?: ?[x×*] ?10\^[-+]?\d{{1,2}}|\^[-+]?\d{{1,2}}|[eE][-+]?\d{{1,2}}\b"
    rf"| (?:thousand|[mb]illion)\b|[千万億](?:\d{{1,4}}[千万]?){{0,2}})?|{_IN_WORDS}|{_IN_KANJI})"
)

_DOSE = (
    r"\d[\d.,]{0,8}(?: ?[-~〜] ?\d[\d.,]{0,8})? ?(?:[mμn]?g|m?L|mEq|mmol|I?U|単位)(?:/kg|/m\^?2)?"
)
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # Japanese PDFs space out their figures.
        (rf"(?<=[{JAPANESE_LETTERS}]) (?=\d)|(?<=[!-~]) (?=[{JAPANESE_LETTERS}])", ""),
        (r"(?<=\d)·(?=\d)", "."),
        (r"(?<=[x×]) ?10\((-?\d{1,2})\)", r" 10^\1"),
        (r"(?<=m)\(([23])\)", r"^\1"),
        (r"\+/-", "±"),
        (r"(?<=\d) ?MI?U\b", " million units"),
        (r" ?\(± ?[\d.]{1,9}\)", ""),
        # Older texts abbreviate with a full stop: "5 mg. per kg", "5 mg./kg./day".
        (r"(?<=[\d /])([mkμ]?g|mcg|gm|m[lL]|cc)\.(?=/| [a-z]| Per )", r"\1"),
        (r"(?i)\bhalf an? (?=hour|day|year)", "0.5 "),
        (r"(?:(?<![\d/.])(?<!\d )1/2|(?i:\bhalf)|半)(?: of)?(?: a)?(?= ?tab|錠)", "0.5"),
        (r"(?<![\d/.])(?<!\d )1/4(?: of)?(?: a)?(?= ?tab|錠)", "0.25"),
        (r"(?<=\d)(時間|[かカヶヵ]月|年)半(?!ば)", r".5\1"),
        (r"半(?=年|日)", "0.5"),
        (r"[≥≧⩾]|>(?: ?or ?|/)?=", ">"),
        (r"[≤≦⩽]|<(?: ?or ?|/)?=", "<"),
        # A comma for the decimal point, where it cannot be one between thousands or in a list.
        (r"(?<![\d,.])0,(?=\d)", "0."),
        (r"(?<![\d,.])(\d{1,3}),(?=\d{1,2} ?(?:%|[mμk]?g\b|m[lL]\b))", r"\1."),
        (rf"(?i)\b({_UNDER_100[:-2]}|hundred)fold\b", r"\1-fold"),
        # Japanese puts the "per" first.
        (rf"(?:体重|体表面積)?1? ?(kg|m\^?2) ?(?:[あ当]たり|につき)(\D{{0,6}}{_DOSE})", r"\2/\1"),
        (rf"(?:毎時|(?<![\d.])1時間(?:[あ当]たり|につき))、? ?({_DOSE})", r"\1/h"),
        (rf"(?:毎分|(?<![\d.])1分間?(?:[あ当]たり|につき))、? ?({_DOSE})", r"\1/min"),
    )
]
_SPACED_THOUSANDS = re.compile(
    r"(?<![\w.,-])(?<!day )(?<!week )\d{1,3}(?: 000| \d{3}(?! ?[mμ]?[gLl]\b)){1,3}(?!\d)"
)
_NUMBERED = re.compile(
    r"(?:\b(?i:type|phase|grade|stage|class) |(?:第|ステージ|グレード|クラス) ?"
    r"|(?<![A-Za-z])(?=[IV]{1,3}[期型度]))(IV|I{1,3})(?![A-Za-z])"
)
_POWER = re.compile(r"([\d.]+)(?:( ?[x×*] ?10\^|e)|\^)([-+]?\d+)")


def tidy(text: str) -> str:
    """One spelling for each way of printing a number."""
    text = " ".join(plain(text).split())
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    text = _SPACED_THOUSANDS.sub(lambda match: match[0].replace(" ", ","), text)
    return _NUMBERED.sub(lambda match: match[0].removesuffix(match[1]) + _ROMAN[match[1]], text)


def value_of(number: str) -> tuple[float, float]:
    """The value of a NUMBER, and the place of its last digit."""
    number = number.replace(",", "").lower()
    if power := _POWER.fullmatch(number):
        digits, times_ten, exponent = power.groups()
        # On anything but ten, a raised number is a footnote.
        scale = 10.0 ** (int(exponent) if times_ten else int(exponent) - 1 if digits == "10" else 0)
        return float(digits) * scale, _step(digits) * scale
    parts = re.findall(r"[\d.]+|[a-z]+|\w", number)
    return _added_up(parts), _step(parts[0]) * _SCALES.get(parts[-1], 1)


def _added_up(parts: list[str]) -> float:
    total = group = pending = 0.0
    for part in parts:
        if part in _SCALES:
            total, group, pending = total + (group + pending or 1) * _SCALES[part], 0, 0
        elif part in _MULTIPLES:
            group, pending = group + (pending or 1) * _MULTIPLES[part], 0
        elif part not in ("a", "and"):
            pending += _WORDS[part] if part in _WORDS else float(part)
    return total + group + pending


def _step(digits: str) -> float:
    return 10.0 ** -len(digits.partition(".")[2])
