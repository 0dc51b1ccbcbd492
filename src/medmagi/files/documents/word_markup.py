"""Rewrites the Word markup that the converter would drop or misread, as plain runs or as gaps."""

import re
from typing import Any

from lxml import etree
from mammoth.docx.dingbats import dingbats  # type: ignore[import-untyped]

from medmagi.files.documents.markup import fraction, from_symbol_font, lowered, raised
from medmagi.text.gaps import FORMULA, PICTURE, UNKNOWN, gap

_OFF = ("0", "false", "off")
# In half points.
_LEAST_LIFT = 4
_WRAPPERS = ("fldSimple", "ruby", "rubyBase", "dir", "bdo")
# What the converter reads, and what shows no text. Anything else becomes a gap.
_HOLDS_RUNS = re.compile(
    "body|(?:foot|end)note|p|r|tbl|tr|tc|hyperlink|ins|moveTo|smartTag|customXml|sdt|sdtContent"
    "|AlternateContent|Fallback"
)
_IS_KNOWN = re.compile(
    r"t|tab|br|sym|\w+Hyphen|fldChar|\w*[iI]nstrText|del|moveFrom|Choice|tblGrid|proofErr"
    r"|\w+(?:Pr|PrEx|Start|End|Ref|Reference|Break)|\w*[sS]eparator|continuationNotice"
)
_UNPRINTED_FIELDS = ("XE", "TC", "TA", "RD", "SET", "SEQ", "ADDIN", "PRIVATE", "FORMCHECKBOX")
_ROMAN = [
    tens + ones
    for tens in ("", "X", "XX", "XXX")
    for ones in ("", *["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"])
]


def parsed(xml: bytes) -> tuple[Any, str]:
    """And the prefix of Word's own tags."""
    root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False, huge_tree=True))
    return root, f"{{{etree.QName(root).namespace}}}"


class Styles:
    """A run's formatting and a paragraph's list label, either of which may come from a style."""

    def __init__(self, xml: bytes, numbering: bytes) -> None:
        root, self._w = parsed(xml)
        self._lists, _ = parsed(numbering)
        self._counts: dict[str, dict[int, int]] = {}
        self._by_id = {each.get(f"{self._w}styleId"): each for each in root.iter("{*}style")}
        self._known: dict[str, dict[str, Any]] = {"": {}}

    def of(self, run: Any) -> dict[str, Any]:
        paragraph = next(run.iterancestors("{*}p"), run)
        outer, inner = _value(paragraph, "pPr/pStyle"), _value(run, "rPr/rStyle")
        return self._style(outer) | self._style(inner) | self._own(run)

    def label_of(self, paragraph: Any) -> str:
        """Such as "Week 2:". A bare number or bullet gives "". Ask for each paragraph in turn."""
        own = self._style(_value(paragraph, "pPr/pStyle")) | self._own(paragraph)
        number, rank = (_value(own.get(name), ".") for name in ("numId", "ilvl"))
        listed = _having(self._lists, "num", "numId", number)
        if listed is None:
            return ""
        shared = _value(listed, "abstractNumId")
        kind, depth = _having(self._lists, "abstractNum", "abstractNumId", shared), int(rank or 0)

        def setting(level: int, name: str) -> str:
            changed = _having(listed, "lvlOverride", "ilvl", str(level))
            usual = _value(_having(kind, "lvl", "ilvl", str(level)), name)
            return _value(changed, f"{name}Override") or _value(changed, f"lvl/{name}") or usual

        def numeral(found: re.Match[str]) -> str:
            level = int(found[1]) - 1
            return _numeral(
                counts.get(level, int(setting(level, "start") or 0)), setting(level, "numFmt")
            )

        # Lists of one kind go on from each other, unless one says where it starts.
        restarts = listed.find("{*}lvlOverride/{*}startOverride") is not None
        key = f"list {number}" if restarts and f"list {number}" not in self._counts else shared
        counts = {n: count for n, count in self._counts.get(key, {}).items() if n <= depth}
        counts[depth] = counts[depth] + 1 if depth in counts else int(setting(depth, "start") or 0)
        self._counts[key] = self._counts[shared] = counts
        form = setting(depth, "lvlText")
        return re.sub(r"%(\d)", numeral, form) if re.search(r"[^\W\do]", form) else ""

    def _style(self, name: str) -> dict[str, Any]:
        if name not in self._known:
            self._known[name] = {}  # styles may be based on each other in a ring
            if (style := self._by_id.get(name)) is not None:
                self._known[name] = self._style(_value(style, "basedOn")) | self._own(style)
        return self._known[name]

    def _own(self, element: Any) -> dict[str, Any]:
        own = [*element.iterfind("{*}rPr/*"), *element.iterfind("{*}pPr/{*}numPr/*")]
        return {etree.QName(each).localname: each for each in own}


def _value(element: Any, path: str) -> str:
    found = None if element is None else element.find(re.sub(r"(?=\b\w)", "{*}", path))
    return "" if found is None else found.get(f"{{{etree.QName(found).namespace}}}val", "")


def _having(parent: Any, tag: str, name: str, value: str) -> Any:
    children = () if parent is None or not value else parent.iterfind(f"{{*}}{tag}")
    return next(
        (c for c in children if c.get(f"{{{etree.QName(c).namespace}}}{name}") == value), None
    )


def _numeral(count: int, form: str) -> str:
    signs = (
        _ROMAN
        if form.endswith("Roman")
        else " ABCDEFGHIJKLMNOPQRSTUVWXYZ" * form.endswith("Letter")
    )
    sign = signs[count] if 0 < count < len(signs) else str(count)
    return "" if form == "none" else sign.lower() if form.startswith("lower") else sign


def simplified(xml: bytes, styles: Styles) -> bytes:
    root, w = parsed(xml)
    _unbox(root, w)
    _fill_fields(root, w)
    etree.strip_elements(root, f"{w}rt", with_tail=False)
    etree.strip_tags(root, *(w + name for name in _WRAPPERS), "{*}oMathPara")
    for equation in list(root.iter("{*}oMath")):
        _replace(equation, _linear(equation), w)
    _mark_unread(root, w)
    for run in list(root.iter(f"{w}r")):
        _as_printed(run, styles.of(run), w)
    for paragraph in root.iter(f"{w}p"):
        is_deleted = paragraph.find(f"{w}pPr/{w}rPr/{w}del") is not None
        if not is_deleted and (label := styles.label_of(paragraph)):
            paragraph.insert(1, run := etree.Element("label"))
            _replace(run, f"{label} ", w)
    return etree.tostring(root)


def _replace(element: Any, text: str, w: str) -> None:
    """With text, in a run and a paragraph of its own if it stands in none."""
    element.clear()
    for tag in ("p", "r"):
        if next(element.iterancestors(w + tag), None) is None:
            element.tag, element = w + tag, etree.SubElement(element, "text")
    element.tag, element.text = f"{w}t", text


def _mark_unread(parent: Any, w: str) -> None:
    for element in list(parent.iterchildren("*")):
        name = etree.QName(element).localname
        if _HOLDS_RUNS.fullmatch(name):
            _mark_unread(element, w)
        elif name in ("cr", "ptab"):
            _replace(element, " ", w)
        elif name == "sym":
            code = int(element.get(f"{w}char", "0"), 16) & 0xFFF
            _replace(element, chr(dingbats.get((element.get(f"{w}font"), code), ord(UNKNOWN))), w)
        elif name in ("drawing", "pict", "object"):
            _mark_picture(element, name, w)
        elif not _IS_KNOWN.fullmatch(name):
            _replace(element, gap("embedded part" if name == "altChunk" else name), w)


def _mark_picture(element: Any, name: str, w: str) -> None:
    """One that floats is no part of a sentence. A line or a frame refers to no other part."""
    if name != "object" and not element.xpath(".//@*[contains(namespace-uri(), 'relationships')]"):
        return
    paragraph = next(element.iterancestors(f"{w}p"), None)
    if element.find("{*}anchor") is not None and paragraph is not None:
        paragraph.addnext(element)
    _replace(element, gap("embedded object") if name == "object" else PICTURE, w)


def _fill_fields(root: Any, w: str) -> None:
    """A field shows its stored result. A drop-down has none, but has the place of its choice."""
    fields: list[list[Any]] = []
    for element in list(
        root.iter(f"{w}fldChar", f"{w}instrText", f"{w}t", f"{w}drawing", f"{w}fldSimple")
    ):
        kind = element.get(f"{w}fldCharType")
        if element.tag == f"{w}fldSimple" and not len(element):
            _fill_field(
                etree.SubElement(element, "result"), element, element.get(f"{w}instr", ""), w
            )
        fields += [[]] * (kind == "begin")
        for field in fields:
            field.append(element)
        if kind == "end" and fields:
            begin, *inside = fields.pop()
            if not any(each.tag in (f"{w}t", f"{w}drawing") for each in inside):
                element.addnext(result := etree.Element("result"))
                _fill_field(result, begin, "".join(each.text or "" for each in inside), w)


def _fill_field(result: Any, field: Any, code: str, w: str) -> None:
    options = [_value(each, ".") for each in field.iter(f"{w}listEntry")]
    place = int(
        _value(field, "ffData/ddList/result") or _value(field, "ffData/ddList/default") or 0
    )
    is_unprinted = code.upper().lstrip().startswith(_UNPRINTED_FIELDS)
    _replace(
        result, options[place] if place < len(options) else "" if is_unprinted else gap("field"), w
    )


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
    # Any other, such as a sum or a bar, draws a sign that is in none of its parts.
    is_in_a_row = re.fullmatch("oMath|r|e|num|den|deg|sSu[bp]|sSubSup|func|fName|box|ins", name)
    return "".join(parts) if is_in_a_row else "" if _IS_KNOWN.fullmatch(name) else FORMULA
