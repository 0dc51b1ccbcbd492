"""A sentence reduced to its content words, each with its direction and whether it is negated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from medmagi.answer.checking.quantities import Quantity, quantities_in, tidy
from medmagi.evidence.terms import analyzer

NUMBER_KEY = "#"

# Each axis has its two ends. Words on different axes are never opposites: pain that
# "improved" also "decreased".
_AXES = {
    "size": (
        "increase increasingly raise rise rose risen elevate elevation high higher highest more "
        "most greater greatest large larger largest bigger long longer longest prolong lengthen "
        "enhance gain augment boost maximum upregulate upregulation stronger strong heavier wider "
        "thicker promote stimulate exceed 増加 増大 増量 増強 上昇 延長 亢進 促進 増え 増や 増す "
        "増し 上が 上げ 高い 高く 高か 高め 高ま 高値 多い 多く 多か 大き 長い 長く 長か 最大",
        "decrease reduce reduction lower lowest low fall fell fallen drop decline diminish less "
        "lesser least fewer fewest small smaller smallest short shorter shortest shorten loss "
        "attenuate minimum downregulate downregulation weaker weak lighter narrower thinner "
        "inhibit suppress prevent 減少 減量 減弱 低下 低減 短縮 抑制 減ら 減り 減る 減っ 下が "
        "下げ 低い 低く 低か 低値 少な 小さ 短い 短く 短か 最小",
    ),
    "worth": (
        "improve improvement better best good superior benefit beneficial protective favourable "
        "favorable 改善 良好 優れ 有益",
        "worsen worse worst poor poorer bad inferior harm harmful impair deteriorate detrimental "
        "aggravate exacerbate 悪化 増悪 不良 劣 有害",
    ),
    "bound": ("> over above 以上 超", "< under below 以下 未満"),
    "sign": ("positive 陽性", "negative inverse 陰性"),
    "order": ("after later late 術後", "before earlier early 術前"),
    "age": ("older oldest", "younger youngest"),
    "speed": ("faster fast quicker rapid accelerate", "slower slow delay"),
    "safety": ("safe safer 安全", "dangerous hazardous 危険"),
    "rarity": ("common frequent often", "rare seldom"),
}
_REWORDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\bnot (?:only|just)\b|\bor not\b|\bwith or without\b|\bno\. ", " "),
        (r"だけでなく|のみならず|かかわらず|なければならない|いずれ|わずか|ずつ|まず|有無", " "),
        (r"\bat least\b|\b(?:no|not) (?:less|fewer) than\b|\bor (?:more|older|higher)\b", " > "),
        (r"\bat most\b|\b(?:no|not) more than\b|\bup to\b|\bor (?:less|younger|lower)\b", " < "),
        (r"\b(?:more|greater|higher|larger) than(?= ?$)", " > "),
        (r"\b(?:less|fewer|lower|smaller) than(?= ?$)", " < "),
        (r"\bcan(?:no|')t\b", "can not"),
        (r"\bwon't\b|n't\b|\bfail(?:s|ed|ure)? to\b|\bunable to\b|\bno longer\b", " not"),
        (r"\b(?:lack(?:s|ed|ing)?|absence|free (?:of|from))\b", "no"),
        (r"\babsent\b", "not present"),
        (r"\b(?:similar|comparable|the same|equivalent|identical)\b|同等|同程度", "not different"),
        (r"\bcontraindicated\b", "not indicated"),
        (r"\bnon-?(?=[a-z]{4})|\bun(?!der|i[^m])(?=[a-z]{4})(?!less)", "not "),
        (
            r"\b(?:in(?=effe|effi|signif|adeq|suffic|consis|accur|approp|depend|activ|compl|concl"
            r"|frequ|valid|sensit|correct|elig|toler)|im(?=poss|prob)|ir(?=rev|rel|reg)"
            r"|ab(?=norm)|a(?=sympt|typic)|dis(?=agree|satisf|contin|advant|simil))",
            "not ",
        ),
        (r"\b(?:compared (?:with|to)|in comparison (?:with|to)|relative to|versus|vs)\b", "than"),
        (r"\b(superior|inferior) to\b", r"\1 than"),
        (r"禁忌|禁止", "ない"),
        (r"無効", "有効ない"),
        (r"と比[べ較]|に比[べし]", "より"),
        (r"により|による", " "),
    )
]
_NEGATORS = frozenset(["not", "no", "never", "neither", "none", "without", "nothing", "nobody"])
_NEGATORS_AFTER = ("なかっ", "ない", "なく", "なし", "ません", "ず")
_CONTRASTS = frozenset(["but", "whereas", "while", "although", "though", "however", "yet", ";"])
_FUNCTION_WORDS = (
    "a an the any some all of in on at to for by with from as and or either nor is are was were be "
    "been being do does did has have had there it its this these those their also we our s can "
    "could will would"
)
_SKIPPED = frozenset(_FUNCTION_WORDS.split())
_JAPANESE_POLES = {
    word: (f"<{axis}>", sign)
    for axis, ends in _AXES.items()
    for sign, words in zip((1, -1), ends, strict=True)
    for word in words.split()
    if not word.isascii()
}
_PIECE = re.compile(
    "|".join([*_JAPANESE_POLES, *_NEGATORS_AFTER, "より", "[ァ-ヺー]+|[\u3400-\u9fff]"])
    + r"|[a-zα-ωà-ÿ]+|[<>,;:、]"
)


@dataclass(frozen=True)
class Word:
    key: str
    """Its stem; for a word of direction, its axis; for a quantity, NUMBER_KEY."""
    text: str
    sign: int = 0
    is_negated: bool = False
    clause: int = 0
    """Counts the "but"s and the like before it."""
    phrase: int = 0
    """Counts the commas too."""
    quantity: Quantity | None = None


@dataclass(frozen=True)
class Wording:
    words: tuple[Word, ...]
    quantities: tuple[Quantity, ...]

    @property
    def keys(self) -> list[str]:
        return [word.key for word in self.words]


@lru_cache(maxsize=4096)
def wording_of(sentence: str) -> Wording:
    text = tidy(sentence)
    quantities = quantities_in(text)
    return Wording(tuple(_words(list(_pieces(text, quantities)))), tuple(quantities))


def _pieces(text: str, quantities: list[Quantity]) -> Iterator[str | Quantity]:
    position = 0
    for quantity in quantities:
        yield from _split(text[position : quantity.start])
        yield quantity
        position = max(position, quantity.end)
    yield from _split(text[position:] + ".")


def _split(text: str) -> list[str]:
    text = text.lower()
    for pattern, replacement in _REWORDINGS if len(text) > 1 else ():
        text = pattern.sub(replacement, text)
    return _PIECE.findall(text)


def _words(pieces: list[str | Quantity]) -> list[Word]:
    words: list[Word] = []
    clause = phrase = 0
    negated = False
    for piece in pieces:
        if isinstance(piece, Quantity):
            words.append(Word(NUMBER_KEY, piece.text, 0, negated, clause, phrase, piece))
            negated = False
        elif piece in _NEGATORS:
            negated = not negated
        elif piece in _NEGATORS_AFTER:
            _negate_last(words)
        elif piece in _CONTRASTS or piece in ",:、":
            if negated:
                _negate_last(words)
            clause, phrase, negated = clause + (piece in _CONTRASTS), phrase + 1, False
        elif piece not in _SKIPPED:
            key, sign = _meaning(piece)
            words.append(Word(key, piece, sign, negated, clause, phrase))
            negated = False
    if negated:
        _negate_last(words)
    return words


def _negate_last(words: list[Word]) -> None:
    """Japanese negates what came before, and so does "…, but placebo did not"."""
    if words:
        words[-1] = replace(words[-1], is_negated=not words[-1].is_negated)


@lru_cache(maxsize=50_000)
def _meaning(word: str) -> tuple[str, int]:
    return _JAPANESE_POLES.get(word) or _english_poles().get(_stem(word)) or (_stem(word), 0)


def _stem(word: str) -> str:
    return next(iter(analyzer().analyze(word)), word) if word.isascii() else word


@lru_cache(maxsize=1)
def _english_poles() -> dict[str, tuple[str, int]]:
    return {
        _stem(word): (f"<{axis}>", sign)
        for axis, ends in _AXES.items()
        for sign, words in zip((1, -1), ends, strict=True)
        for word in words.split()
    }
