"""One record of a search export: its citation, and all that its file holds about it."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from medmagi.core.language import has_japanese, say
from medmagi.files.tables.rows import Column
from medmagi.text.paper_ids import PLACEHOLDER_PMID

Format = Literal[
    "ris", "nbib", "wos", "enw", "refworks", "endnote xml", "bibtex",
    "csv", "xlsx", "jsonl", "ictrp xml",
]  # fmt: skip
Tags = list[tuple[str, str]]
"""In the file's order. A value that was wrapped keeps its line breaks."""

_DOI = re.compile(r"\b10\.\d{4,9}/\S+")
_NO_ABSTRACT = re.compile(
    r"(?:(?:this \w+ (?:has|does not have) )?(?:no|an) ?abstracts?"
    r"(?: (?:is )?(?:available|provided|found))?(?: for this \w+)?|abstract (?:not |un)available|0"
    r"|not available|n ?a|nan|null|none|name|ref|value|(?:抄録|要旨)?(?:なし|無し?|はありません))?"
)
_COPYRIGHT = re.compile(r"\s*(?:©|copyright:? (?:©|\(c\)|\d{4})|\(c\) \d{4})", re.IGNORECASE)
PUBMED_LINK = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|nlm\.nih\.gov/pubmed)/(\d+)")


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """Two are equal if they cite alike, whatever else their files hold."""

    title: str = ""
    abstract: str = ""
    authors: str = ""
    year: str = ""
    doi: str = ""
    pmid: str = ""
    journal: str = ""
    publication_type: str = ""
    language: str = ""
    volume: str = ""
    issue: str = ""
    pages: str = ""
    database: str = ""
    """The one that was searched, where the export says."""
    registration: str = ""
    """Its number, if it is a trial registry's entry. A paper that reports the trial has none."""

    format: Format = field(default="jsonl", compare=False)
    line: int = field(default=0, compare=False)
    tags: Tags = field(default_factory=list, compare=False)
    """All of a RIS or nbib record. Of another export, the fields that RIS has, under its tags."""
    cells: dict[Column, Any] = field(default_factory=dict, compare=False)
    """All of a table's row, or the fields that `tags` has no place for."""
    named: dict[str, str] = field(default_factory=dict, compare=False)
    """The text of the columns that the reader was asked for by name."""
    is_cut_off: bool = field(default=False, compare=False)
    """Whether its file ends before it does."""

    @classmethod
    def of(cls, **parts: Any) -> "Record":
        """Keep an identifier only if it is one: "N/A" or 1.23E+07 would make false duplicates."""
        date = _whole(parts.get("year", ""))
        year = re.search(r"(?<!\d)(?:1[6-9]|20)\d\d(?=\d{4}\b|\D|$)", date)
        tidy = {
            "abstract": "" if _is_placeholder(parts.get("abstract", "")) else parts["abstract"],
            "year": year[0] if year else "",
            "doi": doi_in(parts.get("doi", "")),
            "pmid": _pmid_in(parts.get("pmid", "")),
            **{part: _whole(parts.get(part, "")) for part in ("volume", "issue", "pages")},
        }
        if tidy["doi"] or tidy["pmid"]:
            tidy["registration"] = ""
        return cls(**{**parts, **tidy})


def cut_off(path: Path | str, line: int) -> str:
    return say(
        "{path} is cut off in the middle of a record, at line {line}, so records may be missing. "
        "Export it again.",
        path=path,
        line=line,
    )


def page_range(first: str, last: str) -> str:
    first, last = _whole(first), _whole(last)
    return f"{first}-{last}" if first and last and "-" not in first else first or last


def people(authors: str) -> list[str]:
    """ "Yang, Z.; Xu, J.", "Yang, Z. and Xu, J." and PubMed's "Yang Z, Xu J" are all two people."""
    if ";" not in authors and re.match(r"[^,]+ [A-Z.-]{1,8},", authors):
        names = authors.split(",")
    elif has_japanese(authors[:1]) and not re.match(
        r"[^,，\s]{1,3}[,，][^,，]+(?:[;；]|$)", authors
    ):
        # Whole names, unlike "山田, 太郎". Ichushi puts each one's workplace in brackets.
        names = re.split(r"[,，;；、|\n](?![^(（]{0,100}[)）])", authors)
    elif ";" not in authors and authors.count(",") > 1:
        names = re.split(r"\sand\s|[；、|\n]", authors)
    else:
        names = re.split("[;；、|\n]", authors)
    return [name.strip() for name in names if name.strip()]


def unwrapped(value: str) -> str:
    return " ".join(filter(None, map(str.strip, value.split("\n")))) if "\n" in value else value


def pubmed_link(pmid: str) -> str:
    return pmid and f"https://pubmed.ncbi.nlm.nih.gov/{pmid}/"


def doi_in(text: str) -> str:
    match = _DOI.search(unquote(_narrow(text)))
    return match[0].rstrip(".,;").lower() if match else ""


def _pmid_in(text: str) -> str:
    if link := PUBMED_LINK.search(text):
        return link[1]
    digits = re.sub(r"(?<=\d)[,. '](?=\d{3}\b)", "", _narrow(text).partition(" [")[0].strip())
    scientific = re.fullmatch(r"(\d)[.,](\d+)E\+0?(\d)", digits, re.IGNORECASE)
    if scientific and len(scientific[2]) == int(scientific[3]):  # no digit was rounded away
        digits = scientific[1] + scientific[2]
    match = re.fullmatch(r"(?i)'?(?:(?:pmid|pubmed):? ?)?0*([1-9]\d{0,8})(?:[.,]0{1,2})?", digits)
    return match[1] if match and match[1] != PLACEHOLDER_PMID else ""


def _is_placeholder(abstract: str) -> bool:
    """Such as Scopus's "[No abstract available]", a spreadsheet's "#N/A", or only a copyright."""
    words = " ".join(re.findall(r"\w+", _narrow(abstract[:100]).lower()))
    return len(abstract) < 100 and bool(_NO_ABSTRACT.fullmatch(words) or _COPYRIGHT.match(abstract))


def _whole(text: str) -> str:
    """A spreadsheet may write 1200 as 1,200 or 1200.0 or 1.2E+03."""
    text = re.sub(r"^(\d\d?)[,. '](?=\d{3}$)", r"\1", _narrow(text))
    return f"{float(text):.0f}" if re.fullmatch(r"\d{1,9}\.0+|\d\.\d+E\+0\d", text) else text


def _narrow(text: str) -> str:
    return unicodedata.normalize("NFKC", text)
