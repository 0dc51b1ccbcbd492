"""Rewrites what Word shows but the converter would drop or misread, in forms that it knows."""

from typing import Any

from lxml import etree

from medmagi.files.documents.markup import fraction, from_symbol_font, lowered, raised

_OFF = ("0", "false", "off")
# In half points.
_LEAST_LIFT = 4
_WRAPPERS = ("fldSimple", "ruby", "rubyBase", "dir", "bdo")


def parsed(xml: bytes) -> tuple[Any, str]:
    """And the prefix of Word's own tags."""
    root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False, huge_tree=True))
    return root, f"{{{etree.QName(root).namespace}}}"


class Styles:
    """The formatting of a run, which may come from its own style or its paragraph's."""

    def __init__(self, xml: bytes) -> None:
        root, self._w = parsed(xml)
        self._by_id = {each.get(f"{self._w}styleId"): each for each in root.iter("{*}style")}
        self._known: dict[str | None, dict[str, Any]] = {None: {}}

    def of(self, run: Any) -> dict[str, Any]:
        w, paragraph = self._w, next(run.iterancestors(f"{self._w}p"), run)
        named = (paragraph.find(f"{w}pPr/{w}pStyle"), run.find(f"{w}rPr/{w}rStyle"))
        outer, inner = (self._style(None if n is None else n.get(f"{w}val")) for n in named)
        return outer | inner | self._own(run)

    def _style(self, name: str | None) -> dict[str, Any]:
        if name not in self._known:
            self._known[name] = {}  # styles may be based on each other in a ring
            if (style := self._by_id.get(name)) is not None:
                base = style.find(f"{self._w}basedOn")
                inherited = {} if base is None else self._style(base.get(f"{self._w}val"))
                self._known[name] = inherited | self._own(style)
        return self._known[name]

    def _own(self, element: Any) -> dict[str, Any]:
        return {etree.QName(e).localname: e for e in element.iterfind(f"{self._w}rPr/*")}


def simplified(xml: bytes, styles: Styles) -> bytes:
    root, w = parsed(xml)
    _unbox(root, w)
    for field in list(root.iter("{*}checkbox", f"{w}checkBox")):
        _as_a_sign(field, w)
    etree.strip_elements(root, f"{w}rt", with_tail=False)
    etree.strip_tags(root, *(w + name for name in _WRAPPERS), "{*}oMathPara")
    for run in list(root.iter(f"{w}r")):
        _as_printed(run, styles.of(run), w)
    for equation in list(root.iter("{*}oMath")):
        text = _linear(equation)
        equation.clear()
        equation.tag = f"{w}r"
        etree.SubElement(equation, f"{w}t").text = text
    return etree.tostring(root)


def _unbox(root: Any, w: str) -> None:
    """A text box's paragraphs follow the one that it is fixed to. Its older copy is dropped."""
    for copy in list(root.iter("{*}Fallback")):
        if next(copy.getparent().iterfind(f"{{*}}Choice//{w}txbxContent"), None) is not None:
            copy.clear()
    for box in reversed(list(root.iter(f"{w}txbxContent"))):
        is_deleted = next(box.iterancestors(f"{w}del"), None) is not None
        if (anchor := next(box.iterancestors(f"{w}p"), None)) is not None and not is_deleted:
            for block in reversed(box):
                anchor.addnext(block)


def _as_a_sign(box: Any, w: str) -> None:
    """The converter would make it a control with no text."""
    states = [*box.iterfind("{*}checked"), *box.iterfind("{*}default")]
    is_ticked = bool(states) and next(iter(states[0].attrib.values()), "1") not in _OFF
    if (holder := next(box.iterancestors(f"{w}sdt", f"{w}r"), None)) is None:
        return
    box.getparent().remove(box)
    if (run := next(holder.iter(f"{w}r"), None)) is not None:
        etree.strip_elements(run, f"{w}t", f"{w}sym")
        etree.SubElement(run, f"{w}t").text = "☒" if is_ticked else "☐"


def _as_printed(run: Any, style: dict[str, Any], w: str) -> None:
    values = {name: each.get(f"{w}val", "") for name, each in style.items()}
    if any(values.get(name, "0") not in _OFF for name in ("vanish", "strike", "dstrike")):
        etree.strip_elements(run, f"{w}t", f"{w}sym", f"{w}noBreakHyphen")
    is_symbol = "rFonts" in style and style["rFonts"].get(f"{w}ascii", "").lower() == "symbol"
    for text in run.iterfind(f"{w}t") if is_symbol else ():
        text.text = from_symbol_font(text.text or "")
    # "Raised by 4 pt" is how some people type an exponent.
    lift = values.get("position", "")
    is_lifted = lift.isdecimal() and int(lift) >= _LEAST_LIFT
    is_raised = values.get("vertAlign") == "superscript"
    if is_raised or (is_lifted and _is_exponent(run.findtext(f"{w}t", ""))):
        if (own := run.find(f"{w}rPr")) is None:
            run.insert(0, own := etree.Element(f"{w}rPr"))
        etree.SubElement(own, f"{w}vertAlign", {f"{w}val": "superscript"})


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
