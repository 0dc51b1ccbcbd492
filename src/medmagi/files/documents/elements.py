"""HTML, JATS or a label's XML as paragraphs, with Markdown's marks for headings, lists and rows."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from lxml import etree

from medmagi.files.documents.markup import (
    from_symbol_codes,
    from_symbol_font,
    from_tex,
    inline,
    lowered,
    raised,
)
from medmagi.text.gaps import GAP, PICTURE, PICTURED_TABLE, gap

# Not prose, or withdrawn by its writer. Ruby text would run into the word that it glosses.
_UNREAD = {"head", "title", "style", "template", "datalist", "rt", "rp", "del", "s", "strike"}
# A page shows these, so they are left out only where they are no part of a sentence.
_NOT_PROSE = {"nav", "noscript", "object-id", "ref-list", "supplementary-material"}
_PICTURES = {"img", "svg", "canvas", "graphic", "inline-graphic", "renderMultiMedia"}
# These show nothing when they are empty. Any other empty element may stand for something.
_MAY_BE_EMPTY = {
    *("a", "span", "i", "b", "em", "strong", "font", "ins", "meta", "link", "source", "track"),
    *("col", "colgroup", "thead", "tbody", "tfoot", "area", "map", "param", "option", "textarea"),
    *("xref", "target", "time", "html", "body", "base"),
}
_SAYS_NOTHING = re.compile(r"id|class|style|role|lang|tabindex|data-.*|aria-.*")
_BLOCKS = {
    *("p", "div", "section", "article", "main", "header", "footer", "aside", "blockquote", "pre"),
    *("ul", "ol", "dl", "dt", "dd", "figure", "figcaption", "form", "fieldset", "hr", "address"),
    *("table", "caption", "tr", "td", "th", "details", "summary", "center", "sec", "list"),
    *("def-item", "fig", "table-wrap", "boxed-text", "disp-quote", "disp-formula", "fn", "label"),
}
_ITEMS = {"li", "list-item"}
_STYLES = {
    "sup": r"vertical-align\s*:\s*super",
    "sub": r"vertical-align\s*:\s*sub",
    "del": r"text-decoration[\w-]*\s*:[^;]*line-through",
    "symbol": r"font-family\s*:\s*[\"']?symbol\b",
}
# Marks that no text holds: the end of a block, a line break, and a pointer to the reference list.
_BREAK, _LINE, _CITED = "\ufdd0", "\ufdd1", "\ufdd2"
# Two more stand for a part that is no prose, and enclose a button's words.
_SKIPPED, _BUTTON = "\ufdd3", "\ufdd4"
_IN_A_SENTENCE = re.compile(rf"(?<=[^\s.!?。{_LINE}{_SKIPPED}]) ?{_SKIPPED}+ ?(?=[\w.,;。、(])")
_BUTTONS_APART = re.compile(rf"(^|[.!?。])(?: ?{_BUTTON}[^{_BUTTON}]*{_BUTTON})+ ?$")
_CITATIONS = re.compile(rf" ?(?:\[{_CITED}[{_CITED},;– -]*\]|\({_CITED}[{_CITED},;– -]*\))"
    rf"| ?{_CITED}(?:[,;– -]{{0,3}}{_CITED})*")  # fmt: skip
# A cell that holds this much is a column of the page, and no datum.
_LONGEST_CELL = 1500
_WIDEST_SPAN = 50
# How people type these signs when they cannot find them, and how older journals drew them.
_UNDERLINED = str.maketrans("<>+", "≤≥±")
_PICTURED_SIGNS = frozenset("≤≥±×µμαβγ<>")
# ¹/₂ is a half. A raised number just after a full stop points to the reference list.
_SET_FRACTION = re.compile(r"(\d?)\^(\d)[/⁄]([₂-₉])")
_AFTER_A_STOP = re.compile(r"(?<=[.,;。、])\^\d[\d,–-]*+\)?(?![A-Za-z])")


def prose_of(root: Any) -> str:
    """The text of an lxml element, walked without recursion since old pages nest very deeply."""
    classes = _class_roles(root)
    cells: dict[Any, str] = {}
    open_texts: list[list[str]] = [[]]
    for event, element in etree.iterwalk(root, ("start", "end")):
        if event == "start":
            open_texts.append([element.text or ""])
            continue
        text = _shaped(element, _role(element, classes), "".join(open_texts.pop()), cells)
        open_texts[-1] += [text, "" if element is root else element.tail or ""]
    tidied = map(_tidied, "".join(open_texts[0]).split(_BREAK))
    blocks = [block for block in tidied if block.strip("#-|_ ")]
    # A logo may stand above the title, which must come first.
    start = next((n for n, block in enumerate(blocks) if GAP.sub("", block).strip("- ")), 0)
    start *= "".join(blocks[start : start + 1]).startswith("#")
    return from_symbol_codes("\n\n".join(blocks[start:] + blocks[:start]))


def _tidied(text: str) -> str:
    words = _CITATIONS.sub("", " ".join(text.split())).replace("\xad", "")
    words = _AFTER_A_STOP.sub("", _SET_FRACTION.sub(_as_fraction, words))
    words = _IN_A_SENTENCE.sub(f" {gap('inset')} ", words).replace(_SKIPPED, "")
    lines = (_BUTTONS_APART.sub(r"\1", line.strip()) for line in words.split(_LINE))
    lines = (line.replace(_BUTTON, "") for line in lines)
    # A picture on a line of its own is no part of the sentences around it.
    return "\n".join(f"\n{line}\n" if GAP.fullmatch(line) else line for line in lines).strip()


def _as_fraction(found: re.Match[str]) -> str:
    return f"{found[1]} {found[2]}/{unicodedata.digit(found[3])}".lstrip()


def _class_roles(root: Any) -> dict[str, str]:
    """Word processors export superscripts and deletions as classes in a style sheet."""
    rules = (rule for sheet in root.iter("style") for rule in (sheet.text or "").split("}"))
    return {
        name[1]: role
        for rule in rules
        if (role := _styled(rule))
        for selector in rule.partition("{")[0].rpartition(";")[2].split(",")
        if (name := re.fullmatch(r"\s*(?:span|p|div)?\.([\w-]+)\s*", selector))
    }


def _styled(style: str) -> str | None:
    return next((role for role, rule in _STYLES.items() if re.search(rule, style, re.I)), None)


def _role(element: Any, classes: dict[str, str]) -> str:
    """The tag that says what the element does."""
    tag = element.tag.rpartition("}")[2] if isinstance(element.tag, str) else "script"
    parent = element.getparent()
    if tag == "title" and parent is not None and parent.tag in ("sec", "abstract", "caption"):
        depth = sum(1 for _ in parent.iterancestors("sec"))
        return f"h{min(2 + depth, 5)}" if parent.tag != "caption" else "p"
    if tag == "array":  # a JATS table with no caption
        return "table"
    if tag == "script" and element.get("type", "").startswith("math/tex"):
        return "tex-math"
    is_an_icon = element.attrib and element.get("aria-hidden") == "true"
    if tag in _PICTURES and (element.get("width") == "1" or is_an_icon) and not _may_sign(element):
        return "del"
    if not element.attrib or tag == "script":
        return tag
    style = element.get("style", "")
    if element.get("hidden") in ("", "hidden") or re.search(r"display\s*:\s*none", style):
        return "del"
    if element.get("ref-type") == "bibr" or (
        element.get("href", "").startswith("#") and "sup" in _tags_around(element)
    ):
        return "citation"
    if element.get("face", "").lower() == "symbol":
        return "symbol"
    by_class = next(filter(None, map(classes.get, element.get("class", "").split())), None)
    role = (style and _styled(style)) or by_class
    return role if role and (role == "del" or tag not in _BLOCKS) else tag


def _may_sign(element: Any) -> bool:
    """Whether it stands just before a figure, where a sign such as ≤ may be drawn."""
    return re.match(r"\s*\d", element.tail or "") is not None


def _tags_around(element: Any) -> set[object]:
    return {each.tag for each in (element.getparent(), *element) if each is not None}


def _shaped(element: Any, role: str, text: str, cells: dict[Any, str]) -> str:
    if role in _UNREAD:
        return ""
    if role == "script":
        return _SKIPPED * ("document.write" in text)
    if role in _NOT_PROSE:
        return _SKIPPED * bool(GAP.sub("", text).strip())
    if role in ("td", "th"):
        cells[element] = text
    if role == "table" and _holds_data(element, cells):
        captions = [prose_of(caption) for caption in element.findall("caption")]
        text = _BREAK.join([*captions, *map(_as_row, _rows(element, cells))])
    if re.fullmatch("h[1-6]", role):
        return f"{_BREAK}{'#' * int(role[1])} {text.replace(_BREAK, ' ')}{_BREAK}"
    if role in _ITEMS:
        text = text.strip().lstrip(_BREAK)
        # A label of its own, such as "Week 1:", is part of what the item says.
        if len(element) and element[0].tag in ("label", "caption"):
            text = re.sub(rf"{_BREAK}[\s{_BREAK}]*", " ", text, count=1).lstrip("•·- ")
        return f"{_BREAK}- {text}{_BREAK}"
    if role in _BLOCKS:
        # A table's footnote may begin with #, and is no heading.
        return f"{_BREAK}{re.sub('^ *#(?= |$)', '♯', text)}{_BREAK}"
    return _inline(element, role, text)


def _inline(element: Any, role: str, text: str) -> str:
    match role:
        case "br" | "break":
            return _LINE
        case "button":
            words = text.replace(_BREAK, " ").replace(_LINE, " ").replace(_BUTTON, "")
            # One that unfolds a section is that section's heading.
            return words if element.get("aria-controls") else f"{_BUTTON}{words}{_BUTTON}"
        case "citation":
            return _CITED
        case "sup":
            return _CITED if _CITED in text else raised(text)
        case "sub":
            return lowered(text)
        case "symbol":
            return from_symbol_font(text)
        case "u":
            return text.translate(_UNDERLINED) if text.strip() in ("<", ">", "+") else text
        case "math":
            return inline(element)
        case "tex-math":
            return from_tex(text)
    return _embedded(element, role, text)


def _embedded(element: Any, role: str, text: str) -> str:
    """What an element shows that is not its text: a field's value, or a gap."""
    if role in _PICTURES:
        sign = element.get("alt", "").strip()
        is_a_table = (
            element.getparent().tag == "table-wrap" and element.getparent().find("table") is None
        )
        return sign if sign in _PICTURED_SIGNS else PICTURED_TABLE if is_a_table else PICTURE
    if role == "alternatives":
        forms = sorted(
            map(prose_of, element), key=lambda form: (GAP.search(form) is not None, not form)
        )
        return forms[0].replace("\n\n", _BREAK) if forms else ""
    if role == "select":
        chosen = element.xpath(".//option[@selected]") or element.xpath("(.//option)[1]")
        return ", ".join("".join(option.itertext()) for option in chosen)
    if role == "input":
        kind = element.get("type", "text").lower()
        if kind in ("checkbox", "radio"):
            return "☐" if element.get("checked") is None else "☒"
        if kind in ("submit", "reset", "button", "image"):
            return f"{_BUTTON}{element.get('value') or gap('button')}{_BUTTON}"
        if kind in ("password", "search", "hidden"):
            return "" if kind == "hidden" else _SKIPPED
        return str(element.get("value") or "___")
    if role == "embed":  # It has no end tag, so the parser puts what follows inside it.
        return gap(role) + text
    is_plain = "-" not in role and all(map(_SAYS_NOTHING.fullmatch, element.attrib))
    may_be_a_sign = "class" in element.attrib and _may_sign(element)
    is_bare = (role in _MAY_BE_EMPTY or is_plain) and not may_be_a_sign
    is_opaque = role in ("iframe", "object") or not (text.strip() or is_bare or len(element))
    return gap(re.sub(r"[^\w:-]", "", role)[:40]) if is_opaque else text


def _holds_data(table: Any, cells: dict[Any, str]) -> bool:
    if next(table.iterdescendants("table", "h1", "h2", "h3"), None) is not None:
        return False
    sizes = [len(cells.get(cell, "")) for cell in table.iter("td", "th")]
    return len(sizes) > 1 and max(sizes) <= _LONGEST_CELL


def _as_row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _rows(table: Any, cells: dict[Any, str]) -> list[list[str]]:
    """A heading over several columns is joined to each of theirs: "Adults Loading"."""
    rows = list(_spread(table, cells))
    for row in table.iter("tr"):
        spans = [_span(cell, "colspan") for cell in row.iter("td", "th")]
        if len(rows) < 3 or len(spans) < 2 or max(spans) < 2 or len(rows[0]) != len(rows[1]):
            break
        if rows[1][0].strip() not in ("", rows[0][0].strip()) and not _is_a_heading(row.getnext()):
            break
        rows[:2] = [[" ".join(dict.fromkeys(pair)) for pair in zip(*rows[:2], strict=True)]]
    return rows


def _is_a_heading(row: Any) -> bool:
    return row is not None and (row.getparent().tag == "thead" or row.find("td") is None)


def _spread(table: Any, cells: dict[Any, str]) -> Iterator[list[str]]:
    """A merged cell is repeated in each row that it spans, so no dose loses its drug."""
    carried: dict[int, tuple[str, int]] = {}
    for row in table.iter("tr"):
        placed = {column: text for column, (text, _) in carried.items()}
        carried = {c: (text, left - 1) for c, (text, left) in carried.items() if left > 1}
        column = 0
        for cell in row.iter("td", "th"):
            text = cells.get(cell, "").replace(_BREAK, " ").replace(_LINE, " ")
            for _ in range(min(_span(cell, "colspan"), _WIDEST_SPAN)):
                while column in placed:
                    column += 1
                placed[column] = text
                if (height := _span(cell, "rowspan")) > 1:
                    carried[column] = text, height - 1
        yield [placed[column] for column in sorted(placed)]


def _span(cell: Any, name: str) -> int:
    value = cell.get(name, "").strip()
    return max(1, int(value)) if value.isdecimal() and len(value) < 5 else 1
