"""US drug labels in Structured Product Labeling, the XML that DailyMed serves."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from lxml import etree

from medmagi.files.documents.elements import prose_of
from medmagi.files.documents.markup import text_of

BOXED, USES, DOSAGE = "Boxed warning", "Indications and usage", "Dosage and administration"
CONTRAINDICATIONS, OTHER = "Contraindications", "Other"
ASIDE = "Aside"
"""Only for a label that is read whole. Doses for rats would mislead in an excerpt."""
# By LOINC code. None is left out: it is packaging, or a list of what was changed.
_KINDS = {
    "34066-1": BOXED,
    "34067-9": USES,
    "34068-7": DOSAGE,
    "34070-3": CONTRAINDICATIONS,
    "50570-1": CONTRAINDICATIONS,
    **dict.fromkeys(("48780-1", "51945-4", "43683-2")),
    **dict.fromkeys(("42230-3", "42231-1", "34093-5", "34076-0", "43680-8", "34083-6"), ASIDE),
}
_AS_HTML = {"paragraph": "p", "item": "li", "content": "span", "linkHtml": "span", "text": "div"}


@dataclass(frozen=True)
class Block:
    """A paragraph, a list or a table."""

    kind: str
    headings: tuple[str, ...]
    text: str


@dataclass(frozen=True)
class Label:
    set_id: str
    """The same for every revision."""
    brand: str
    generic: str
    ingredients: tuple[str, ...]
    blocks: Callable[[], list[Block]] = field(default=list, compare=False)
    """Read on demand, as most labels that come are passed over."""
    routes: tuple[str, ...] = ()
    release: str = ""
    maker: str = ""
    application: str = ""
    """NDA or BLA and a number for an originator's product, ANDA for a generic."""
    is_repackaged: bool = False
    sold_for: str = ""
    """What an over-the-counter product says that it treats."""
    date: str | None = None
    version: int = 0
    is_only_a_title: bool = False


def day_of(digits: str) -> str | None:
    return "-".join(day.groups()) if (day := re.match(r"(\d{4})(\d\d)(\d\d)", digits)) else None


def version_of(value: object) -> int:
    return int(str(value)) if str(value).isdecimal() else 0


def release_in(text: str) -> str:
    found = re.search(r"\b(extended|delayed)[- ]release", text, re.I)
    return f"{found[1].lower()}-release" if found else ""


def read_label(body: bytes) -> Label:
    root = _parsed(body)

    def every(path: str, attribute: str) -> tuple[str, ...]:
        found = (each.get(attribute) or text_of(each) for each in root.iterfind(path))
        return tuple(dict.fromkeys(filter(None, found)))

    def first(path: str, attribute: str = "value") -> str:
        return next(iter(every(path, attribute)), "")

    product = ".//subject/manufacturedProduct/*"
    active = [
        text_of(each.find("ingredientSubstance/name"))
        for each in root.iterfind(f"{product}/ingredient")
        if each.get("classCode", "").startswith("ACTI")
    ]
    generic = first(f"{product}/asEntityWithGeneric/genericMedicine/name")
    blocks = list(_sections(root.findall("component/structuredBody/component/section")))
    if not blocks:
        raise ValueError("a label with no text")
    return Label(
        set_id=first("setId", "root"),
        brand=f"{first(f'{product}/name')} {first(f'{product}/suffix')}".strip(),
        generic=generic,
        ingredients=tuple(dict.fromkeys(active)) or (generic,),
        blocks=lambda: blocks,
        routes=every(f"{product}/substanceAdministration/routeCode", "displayName"),
        release=release_in(first(f"{product}/formCode", "displayName")),
        maker=first("author/assignedEntity/representedOrganization/name"),
        application=first(f"{product}/approval/id", "extension"),
        date=day_of(first("effectiveTime")),
        version=version_of(first("versionNumber")),
    )


def read_table(xml: str) -> tuple[str, str]:
    """A table as openFDA runs it into the prose, and as rows."""
    table = _parsed(xml.encode())
    return "".join(table.itertext()), "\n\n".join(_paragraphs(table))


def _parsed(body: bytes) -> Any:
    parser = etree.XMLParser(remove_comments=True, remove_pis=True, no_network=True)
    root = etree.fromstring(body, parser)
    for element in root.iter(etree.Element):
        element.tag = etree.QName(element).localname
    return root


def _sections(
    sections: list[Any], kind: str = OTHER, over: tuple[str, ...] = ()
) -> Iterator[Block]:
    """Without the Highlights, which shorten each dose's conditions."""
    for section in sections:
        code = section.find("code")
        if own := _KINDS.get("" if code is None else code.get("code"), kind):
            title = re.sub(r"^[\d.]+ ", "", " ".join(_paragraphs(section.find("title"))))
            is_unnamed = own in (OTHER, ASIDE)
            title = title.capitalize() if title.isupper() and not over and is_unnamed else title
            named = () if own == kind or is_unnamed else (own,)
            is_its_name = named and own != BOXED
            headings = (*over, *named, *([] if is_its_name else filter(None, [title])))
            blocks = [Block(own, headings, text) for text in _paragraphs(section.find("text"))]
            blocks += _sections(section.findall("component/section"), own, headings)
            # A contraindication may be a heading with nothing under it.
            yield from blocks or [Block(own, over, f"- {title}")] * bool(over and title)


def _paragraphs(element: Any) -> Iterator[str]:
    """A list stays with the line that leads into it, and a table with its caption and notes."""
    if element is None:
        return
    for pointer in list(element.iter("footnoteRef")):
        # A note that is printed once may hold for several doses.
        for note in element.xpath("//footnote[@ID=$id]", id=pointer.get("IDREF", ""))[:1]:
            pointer.tag, pointer.text = "footnote", text_of(note).strip("( ")
    for note in element.iter("footnote"):
        note.text, note.tail = f" ({(note.text or '').strip()} ", f"){note.tail or ''}"
    for table in element.iter("table"):
        _flatten_headings(table)
    for each in element.iter(etree.Element):
        each.tag = "div" if each.tag == "title" else _AS_HTML.get(each.tag, each.tag)
    joined: list[str] = []
    prose = re.sub(r"(?<=\() | (?=[)\],])", "", prose_of(element))
    for text in filter(None, prose.split("\n\n")):
        if joined and text.startswith(("|", "- ")):
            joined[-1] += f"\n{text}"
        else:
            joined.append(text)
    yield from map(_ruled, joined)


def _flatten_headings(table: Any) -> None:
    """Marks the rows that name columns, and puts the notes after the rows that they explain."""
    every = table.findall("tr") + table.findall("tbody/tr")
    rows = table.findall("thead/tr") or [row for row in every[:1] if _names_columns(row, every)]
    if rows:
        rule = etree.Element("tr")
        etree.SubElement(rule, "td").text = "-:-"
        rows[-1].addnext(rule)
    table.extend(table.findall("tfoot"))


def _names_columns(row: Any, rows: list[Any]) -> bool:
    """Many labels mark no header. Its only figures are in its units: "(mL/min/1.73 m2)"."""
    words = re.sub(r"\(.*?\)", "", "".join(row.itertext()))
    return row.find("td") is None or (len(rows) > 2 and not re.search(r"\d", words))


def _ruled(text: str) -> str:
    lines: list[str] = []
    for is_a_table, group in groupby(text.split("\n"), lambda line: line.startswith("|")):
        run = list(group)
        lines += _rows([_cells(row) for row in run]) if is_a_table else run
    return "\n".join(lines)


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip()[1:-1].split("|")]


def _rows(rows: list[list[str]]) -> Iterator[str]:
    """One row names the columns. A cell across the table, such as "Children", heads those below."""
    rule = next((n for n, row in enumerate(rows) if "-:-" in row), -1)
    head = [row for row in rows[: max(rule, 0)] if len(row) == len(rows[rule - 1])]
    if head:
        names = [", ".join(dict.fromkeys(filter(None, each))) for each in zip(*head, strict=True)]
        yield from (" ".join(dict.fromkeys(row)) for row in rows[:rule] if row not in head)
        yield from (f"| {' | '.join(names)} |", f"|{' --- |' * len(names)}")
    elif len(set(rows[0])) > 1:
        # Names of columns end in no full stop. Taken for them, a dose would pass to every row.
        rows[0][-1] = f"{rows[0][-1].rstrip('.')}."
    body, group = rows[rule + 1 :], ""
    is_across = [len(row) > 1 and len(set(row)) == 1 for row in body]
    for place, row in enumerate(body):
        if not is_across[place]:
            yield f"| {group}{' | '.join(row)} |"
        elif all(is_across[place:]):
            yield f"| {row[0]} |"
        else:
            group = f"{row[0].rstrip(':')}: "
