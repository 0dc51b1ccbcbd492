"""A record as its file holds it, and the citation that can be read out of it."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import unquote

from medmagi.batch.records.rows import Column
from medmagi.batch.records.tagged import Tags

Format = Literal["ris", "nbib", "csv", "xlsx", "jsonl"]

# Each part's usual column names, best first: from PubMed, Scopus, Web of Science, Embase, Ovid,
# Cochrane, Zotero, Rayyan, Covidence, Ichushi and CiNii.
COLUMN_NAMES = {
    "title": (
        "title", "article title", "document title", "primary title", "item title", "paper title",
        "study title", "titles", "TI", "T1",
        "タイトル", "論文タイトル", "文献タイトル", "論文名", "論題", "標題", "表題",
        "題名", "題目",
    ),
    "abstract": (
        "abstract", "abstract note", "abstract text", "abstracts", "notes abstract", "AB", "N2",
        "summary", "抄録", "要旨", "要約", "概要", "アブストラクト", "和文抄録", "英文抄録",
    ),
    "authors": (
        "authors", "author", "author names", "first author", "AU", "A1",
        "著者", "著者名", "筆頭著者",
    ),
    "year": (
        "year", "publication year", "published year", "pub year", "PY", "YR", "Y1",
        "publication date", "date", "発行年", "出版年", "刊行年", "年", "出版日付", "発行日",
    ),
    "doi": ("doi", "DI", "DO", "doi link", "doi url"),
    "pmid": ("pmid", "pubmed id", "medline pmid"),
    "journal": (
        "journal", "source title", "publication title", "journal/book",
        "雑誌名", "収録誌", "掲載誌",
    ),
    "design": ("publication type", "document type", "論文種類"),
    "language": ("language", "language of original document", "言語"),
}  # fmt: skip

_DOI = re.compile(r"\b10\.\d{4,9}/\S+")
_NO_ABSTRACT = re.compile(
    r"(?:(?:this \w+ (?:has|does not have) )?(?:no|an) ?abstracts?"
    r"(?: (?:is )?(?:available|provided|found))?(?: for this \w+)?|abstract (?:not |un)available|0"
    r"|not available|n ?a|nan|null|none|name|ref|value|(?:抄録|要旨)?(?:なし|無し?|はありません))?"
)
_COPYRIGHT = re.compile(r"\s*(?:©|copyright:? (?:©|\(c\)|\d{4})|\(c\) \d{4})", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Citation:
    title: str = ""
    abstract: str = ""
    authors: str = ""
    year: str = ""
    doi: str = ""
    pmid: str = ""
    journal: str = ""
    design: str = ""
    """The publication type."""
    language: str = ""

    @classmethod
    def of(cls, **parts: str) -> "Citation":
        """Keep an identifier only if it is one: "N/A" or 1.23E+07 would make false duplicates."""
        year = re.search(
            r"(?<!\d)(?:1[6-9]|20)\d\d(?=\d{4}\b|\D|$)", _narrow(parts.get("year", ""))
        )
        tidy = {
            "abstract": "" if _is_placeholder(parts.get("abstract", "")) else parts["abstract"],
            "year": year[0] if year else "",
            "doi": doi_in(parts.get("doi", "")),
            "pmid": _pmid_in(parts.get("pmid", "")),
        }
        return cls(**{**parts, **tidy})


@dataclass(frozen=True, slots=True)
class Record:
    format: Format
    line: int
    citation: Citation
    tags: Tags = field(default_factory=list)
    """All of a RIS or nbib record."""
    cells: dict[Column, Any] = field(default_factory=dict)
    """All of a table's row."""
    named: dict[str, str] = field(default_factory=dict)
    """The text of the columns that the reader was asked for by name."""


def doi_in(text: str) -> str:
    match = _DOI.search(unquote(_narrow(text)))
    return match[0].rstrip(".,;").lower() if match else ""


def _pmid_in(text: str) -> str:
    digits = re.sub(r"(?<=\d)[,. '](?=\d{3}\b)", "", _narrow(text).strip())
    match = re.fullmatch(r"(?i)'?(?:pmid:? ?)?0*([1-9]\d{0,8})(?:[.,]0{1,2})?", digits)
    return match[1] if match else ""


def _is_placeholder(abstract: str) -> bool:
    """Such as Scopus's "[No abstract available]", a spreadsheet's "#N/A", or only a copyright."""
    words = " ".join(re.findall(r"\w+", _narrow(abstract[:100]).lower()))
    return len(abstract) < 100 and bool(_NO_ABSTRACT.fullmatch(words) or _COPYRIGHT.match(abstract))


def _narrow(text: str) -> str:
    return unicodedata.normalize("NFKC", text)
