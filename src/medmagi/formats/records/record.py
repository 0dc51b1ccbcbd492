"""A record as its file holds it, and the citation that can be read out of it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from medmagi.formats.citation import Citation
from medmagi.formats.rows import Column
from medmagi.formats.tagged import Tags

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
