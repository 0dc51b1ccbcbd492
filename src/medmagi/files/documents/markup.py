"""Text from scientific markup, with its exponents, MathML and TeX intact."""

import html
import re
import unicodedata
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element

from medmagi.text.gaps import FORMULA

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_NOT_TEXT = {"annotation", "annotation-xml", "mphantom", "none", "mprescripts"}
# MathML that reads rightly from left to right.
_IN_A_ROW = {"math", "mrow", "mstyle", "semantics", "msub", "mpadded", "mtd", "mover", "munder"}

# The Symbol font draws these signs for ordinary letters, or for the same codes plus 0xF000.
_SYMBOL_FONT = str.maketrans(
    "abcdefghijklmnopqrstuwxyzDFGLPQSW£³´¹»®\xad¯·¸¥¾-",
    "αβχδεφγηιϕκλµνοπθρστυωξψζΔΦΓΛΠΘΣΩ≤≥×≠≈→↑↓•÷∞—−",
)
_SYMBOL_CODES = {
    0xF000 + code: chr(_SYMBOL_FONT.get(code, code))
    for code in (*_SYMBOL_FONT, *range(32, 63), 177)
}
_RADICALS = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0x2E80, 0x2FD6)}
# Unicode gives no normal form for these.
_RADICALS |= zip(
    map(ord, "⺠⺼⻁⻄⻑⻘⻝⻣⻤⻨⻩⻫⻭⻯⻲⺒⻊⻗⻆"),
    "民月虎西長青食骨鬼麦黄斉歯竜亀巳足雨角",
    strict=True,
)
_SCRIPT = re.compile(r"<(sup|sub)>([^<>]{0,100})</\1>", re.I)
_TAG = r"</?(?:[biup]|br|em|strong|italic|bold|underline|sc|span|div|sec|title|a|ext-link|mml:\w+)"
_FORMATTING = re.compile(rf"""{_TAG}(?: [\w:-]+=(?:"[^"<>]*"|'[^'<>]*'))* ?/?>""", re.I)


def from_symbol_font(text: str) -> str:
    return text.translate(_SYMBOL_FONT)


def from_symbol_codes(text: str) -> str:
    return text.translate(_SYMBOL_CODES)


def with_ordinary_kanji(text: str) -> str:
    """A font that draws a radical and a kanji alike often has the radical stored for both."""
    return text.translate(_RADICALS)


def without_tags(text: str) -> str:
    """For text that mixes tags and a bare "p<0.05", which no parser takes whole."""
    text = re.sub(r"(?i)<(?:/p|/div|br ?/?|/title)>", " ", text)
    text = re.sub(r"(?i)<(del|s|strike)>[^<>]*</\1>", "", _FORMATTING.sub("", text))
    text = _SCRIPT.sub(lambda m: (raised if m[1].lower() == "sup" else lowered)(m[2]), text)
    text = re.sub(r"<h\d>([^<>:]*):? ?</h\d> ?", lambda m: f"\n{m[1].upper()}: ", text)
    return html.unescape(text)


def text_of_fragment(fragment: str) -> str:
    """As `without_tags`, where the tags may themselves be escaped."""
    lines = without_tags(html.unescape(" ".join(fragment.split()))).split("\n")
    return "\n".join(" ".join(line.split()) for line in lines).strip()


def text_of(element: Element | None) -> str:
    """10<sup>9</sup> becomes 10^9, where joining the pieces would give 109."""
    return "" if element is None else " ".join(_inner(element).split())


def _inner(element: Element) -> str:
    pieces = [element.text or ""]
    for child in element:
        pieces += [inline(child), child.tail or ""]
    return "".join(pieces)


def inline(element: Element) -> str:
    tag = _name(element)
    if tag == "math":
        return _math(element)
    if tag == "tex-math":
        return from_tex(element.text or "")
    text = _inner(element)
    if tag == "sup":
        return raised(text)
    return lowered(text) if tag == "sub" else text


def lowered(text: str) -> str:
    return text.translate(_SUBSCRIPTS) if text.isdigit() else text


def raised(text: str) -> str:
    """Ordinals and marks such as ® need no caret."""
    if re.fullmatch(r"st|nd|rd|th|[®™©°*†‡]*", text.strip()):
        return text
    return f"^{text.lstrip().replace('−', '-')}"


def fraction(top: str, bottom: str) -> str:
    return "/".join(p if re.fullmatch(r"[\w.]+", p) else f"({p})" for p in (top, bottom))


def _math(element: Element) -> str:
    tag = _name(element)
    if tag in _NOT_TEXT or tag == "mspace":
        return " " * (tag == "mspace")
    parts = [_math(child) for child in element]
    match tag, parts:
        case _, [] if tag != "mglyph":
            # Indentation is ASCII white space; a thin space inside a token is content.
            return (element.text or "").strip(" \t\r\n")
        case "msup", [base, power]:
            return base + raised(power)
        case "msubsup", [base, index, power]:
            return base + index + raised(power)
        case "mfrac", [top, bottom]:
            return fraction(top, bottom)
        case "msqrt", _:
            return f"√({''.join(parts)})"
        case "mover", [base, "." | "˙" | "·"]:
            return f"{base}\u0307"
        case "mmultiscripts", _:
            return _multiscripts(element, parts)
        case "mfenced", _:
            return element.get("open", "(") + ",".join(parts) + element.get("close", ")")
    return "".join(parts) if tag in _IN_A_ROW else FORMULA


def from_tex(tex: str) -> str:
    """The converter drops a command that it does not know, so that makes the formula a gap."""
    from pylatexenc.latex2text import LatexNodes2Text

    # Publishers wrap each formula in a whole document.
    tex = tex.rpartition("\\begin{document}")[2].partition("\\end{document}")[0]
    tex = re.sub(r"(?<!\\)%", r"\\%", re.sub(r"\\(?:up(?=mu)|[dt](?=frac))", r"\\", tex))
    commands = _tex_commands()
    if not all(map(commands.get_macro_spec, re.findall(r"\\([A-Za-z]+)", tex))):
        return FORMULA
    try:
        text = LatexNodes2Text(commands).latex_to_text(tex)
    except (TypeError, IndexError, KeyError, ValueError):  # a command without its arguments
        return FORMULA
    return " ".join(text.replace("^∘", "°").split())


@cache
def _tex_commands() -> Any:
    from pylatexenc.latex2text import MacroTextSpec, get_default_latex_context_db

    def as_fraction(node: Any, l2tobj: Any) -> str:
        return " " + fraction(*(l2tobj.node_arg_to_text(node, n).strip() for n in (0, 1)))

    styles = ("rm", "it", "bf", "left", "right", "displaystyle", "hbox", "mbox", "operatorname")
    own = {**dict.fromkeys(styles, ""), "lt": "<", "gt": ">", "ne": "≠", "frac": as_fraction}
    own |= {"leqslant": "≤", "geqslant": "≥", "mu": "µ"}
    commands = get_default_latex_context_db()
    commands.add_context_category(
        "own", [MacroTextSpec(*each) for each in own.items()], prepend=True
    )
    return commands


def _multiscripts(element: Element, parts: list[str]) -> str:
    """The children are the base, then subscript and superscript pairs after and before it."""
    names = [_name(child) for child in element]
    split = names.index("mprescripts") if "mprescripts" in names else len(parts)

    def scripts(pairs: list[str]) -> str:
        return "".join(
            text.translate(_SUPERSCRIPTS if place % 2 else _SUBSCRIPTS)
            for place, text in enumerate(pairs)
        )

    return scripts(parts[split + 1 :]) + parts[0] + scripts(parts[1:split])


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
