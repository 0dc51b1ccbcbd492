"""Text from scientific XML, with its exponents and MathML intact."""

import re
from xml.etree.ElementTree import Element

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_NOT_TEXT = {"annotation", "annotation-xml"}


def text_of(element: Element | None) -> str:
    """10<sup>9</sup> becomes 10^9, where joining the pieces would give 109."""
    return "" if element is None else " ".join(_inner(element).split())


def _inner(element: Element) -> str:
    pieces = [element.text or ""]
    for child in element:
        pieces += [_inline(child), child.tail or ""]
    return "".join(pieces)


def _inline(element: Element) -> str:
    tag = _name(element)
    if tag == "math":
        return _math(element)
    text = _inner(element)
    if tag == "sup":
        return _raised(text)
    return text.translate(_SUBSCRIPTS) if tag == "sub" and text.isdigit() else text


def _raised(text: str) -> str:
    """Ordinals and marks such as ® need no caret."""
    if re.fullmatch(r"st|nd|rd|th|[®™©°*†‡]*", text.strip()):
        return text
    return f"^{text.lstrip().replace('−', '-')}"


def _math(element: Element) -> str:
    tag = _name(element)
    if tag in _NOT_TEXT:
        return ""
    if tag == "mspace":
        return " "
    parts = [_math(child) for child in element]
    match tag, parts:
        case _, []:
            # Indentation is ASCII white space; a thin space inside a token is content.
            return (element.text or "").strip(" \t\r\n")
        case "msup", [base, power]:
            return base + _raised(power)
        case "msubsup", [base, index, power]:
            return base + index + _raised(power)
        case "mfrac", [top, bottom]:
            return "/".join(p if re.fullmatch(r"[\w.]+", p) else f"({p})" for p in (top, bottom))
        case "msqrt", _:
            return f"√({''.join(parts)})"
        case "mover", [base, "." | "˙" | "·"]:
            return f"{base}\u0307"
        case "mmultiscripts", _:
            return _multiscripts(element, parts)
    return "".join(parts)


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
