"""A record as its file holds it, and the citation that can be read out of it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from medmagi.files.citations.citation import Citation
from medmagi.files.citations.tagged import Tags
from medmagi.files.tables.rows import Column

Format = Literal[
    "ris", "nbib", "wos", "enw", "refworks", "endnote xml", "bibtex", "csv", "xlsx", "jsonl"
]


# Each part's usual column names, best first: from PubMed, Scopus, Web of Science, Embase, Ovid,
# Cochrane, EBSCO, OpenAlex, RefWorks, Zotero, Rayyan, Covidence, Ichushi and CiNii.
COLUMN_NAMES = {
    "title": (
        "title", "article title", "document title", "primary title", "item title", "paper title",
        "study title", "titles", "title primary", "TI", "T1",
        "タイトル", "論文タイトル", "文献タイトル", "論文名", "論題", "標題", "表題",
        "題名", "題目", "display name",
    ),
    "abstract": (
        "abstract", "abstract note", "abstract text", "abstracts", "notes abstract", "AB", "N2",
        "summary", "抄録", "要旨", "要約", "概要", "アブストラクト", "和文抄録", "英文抄録",
    ),
    "authors": (
        "authors", "author", "author names", "authors primary", "authorships.author.display_name",
        "authorships.raw_author_name", "first author", "AU", "A1", "著者", "著者名", "筆頭著者",
    ),
    "year": (
        "year", "publication year", "published year", "pub year", "PY", "YR", "Y1",
        "publication date", "date", "発行年", "出版年", "刊行年", "年", "出版日付", "発行日",
    ),
    "doi": ("doi", "DI", "DO", "doi link", "doi url"),
    "pmid": ("pmid", "pubmed id", "medline pmid", "ids.pmid", "PM"),
    "journal": (
        "journal", "source title", "publication title", "journal/book", "journal title",
        "journal name", "periodical full", "periodical abbrev", "secondary title",
        "primary_location.source.display_name", "T2", "JF", "JT", "JO", "JA", "JN",
        "雑誌名", "収録誌", "掲載誌",
    ),
    "design": ("document type", "publication type", "doctype", "DT", "論文種類"),
    "language": ("language", "language of original document", "LA", "言語"),
    "volume": ("volume", "vol", "biblio.volume", "VL", "VI", "VO", "巻"),
    "issue": ("issue", "issue number", "biblio.issue", "IP", "IS", "号"),
    "pages": (
        "pages", "pagination", "start page", "first page", "page start", "biblio.first_page", "BP",
        "ページ", "頁", "開始ページ", "article number", "art. no.", "AR",
    ),
    "last page": ("end page", "last page", "page end", "other pages", "biblio.last_page", "EP"),
    # In Web of Science these two are the sponsor and the number of pages.
    "tagged pages": ("SP", "PG", "C7"),
    "source": ("source", "SO", "citation"),
    "database": ("search database", "database", "database name", "name of database", "DB"),
    "origin": ("EID", "embase link", "open URL link", "link", "url", "UR", "id"),
    # Only this database has such a column.
    "Web of Science": ("UT", "UT (unique WOS ID)"),
    "PubMed": ("journal/book",),
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Record:
    format: Format
    line: int
    citation: Citation
    tags: Tags = field(default_factory=list)
    """All of a RIS or nbib record. Of another export, the fields that RIS has, under its tags."""
    cells: dict[Column, Any] = field(default_factory=dict)
    """All of a table's row, or the fields that `tags` has no place for."""
    named: dict[str, str] = field(default_factory=dict)
    """The text of the columns that the reader was asked for by name."""
