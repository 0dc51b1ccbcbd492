"""Rewrites what Word shows but the converter would drop or misread, in forms that it knows."""

from typing import Any

from lxml import etree

from medmagi.formats.markup import fraction, from_symbol_font, lowered, raised

_OFF = ("0", "false", "off")
# In half points.
_LEAST_LIFT = 4
_WRAPPERS = ("fldSimple", "ruby", "rubyBase", "dir", "bdo")


def simplified(xml: bytes) -> bytes:
    root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False, huge_tree=True))
    w = f"{{{etree.QName(root).namespace}}}"
    etree.strip_elements(root, f"{w}rt", with_tail=False)
    etree.strip_tags(root, *(w + name for name in _WRAPPERS), "{*}oMathPara")
    for run in list(root.iter(f"{w}r")):
        _as_printed(run, w)
    for equation in list(root.iter("{*}oMath")):
        text = _linear(equation)
        equation.clear()
        equation.tag = f"{w}r"
        etree.SubElement(equation, f"{w}t").text = text
    return etree.tostring(root)


def _as_printed(run: Any, w: str) -> None:
    if (style := run.find(f"{w}rPr")) is None:
        return
    values = {each.tag: each.get(f"{w}val", "") for each in style}
    if any(values.get(w + name, "0") not in _OFF for name in ("vanish", "dstrike")):
        etree.strip_elements(run, f"{w}t", f"{w}sym", f"{w}noBreakHyphen")
    font = style.find(f"{w}rFonts")
    is_symbol = font is not None and font.get(f"{w}ascii", "").lower() == "symbol"
    for text in run.iterfind(f"{w}t") if is_symbol else ():
        text.text = from_symbol_font(text.text or "")
    # "Raised by 4 pt" is how some people type an exponent.
    lift = values.get(f"{w}position", "")
    if lift.isdecimal() and int(lift) >= _LEAST_LIFT and _is_exponent(run.findtext(f"{w}t", "")):
        etree.SubElement(style, f"{w}vertAlign", {f"{w}val": "superscript"})


def _is_exponent(text: str) -> bool:
    return len(text) <= 3 and text.lstrip("-−").isdecimal()


def _linear(element: Any) -> str:
    """An equation on one line."""
    name = etree.QName(element).localname
    if name == "t":
        return element.text or ""
    parts = [_linear(child) for child in element.iterchildren("*") if not child.tag.endswith("Pr")]
    match name, parts:
        case "f", [top, bottom]:
            return fraction(top, bottom)
        case "sup", _:
            return raised("".join(parts))
        case "sub", _:
            return lowered("".join(parts))
        case "d", _:
            return f"({', '.join(parts)})"
        case "rad", [degree, base]:
            return f"{degree}√({base})"
    return "".join(parts)
