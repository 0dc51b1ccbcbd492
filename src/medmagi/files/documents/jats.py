"""Whole articles in JATS, the XML of PubMed Central and Europe PMC."""

from dataclasses import dataclass
from typing import Any

from lxml import etree

from medmagi.files.documents.elements import prose_of
from medmagi.files.documents.markup import text_of
from medmagi.text.gaps import gap


@dataclass(frozen=True)
class Paragraph:
    section: str
    """The title of the top-level section, such as Results."""
    text: str


@dataclass(frozen=True)
class FullText:
    abstract: str
    rest: str
    """The sections, tables and notes, under their Markdown headings."""


def articles_in(body: bytes) -> dict[str, bytes]:
    """By PMCID, each that PubMed Central sent. One whose publisher withholds it is left out."""
    if (articles := _parsed(body)).tag != "pmc-articleset":
        raise ValueError(articles.tag)
    own_id = "string(front/article-meta/article-id[@pub-id-type='pmc' or @pub-id-type='pmcid'])"
    return {
        f"PMC{each.xpath(own_id).strip().removeprefix('PMC')}": etree.tostring(
            each, with_tail=False
        )
        for each in articles.findall("article")
        if has_a_body(each)
    }


def has_a_body(article: Any) -> bool:
    """Of a scanned article, PubMed Central sends only pictures."""
    return any(map(text_of, article.iterfind("body//p")))


def read_full_text(body: bytes) -> FullText | None:
    return _full_text(article) if has_a_body(article := _parsed(body)) else None


def read_paragraphs(body: bytes) -> list[Paragraph]:
    return _running_text(_parsed(body))


def _parsed(body: bytes) -> Any:
    parser = etree.XMLParser(remove_comments=True, remove_pis=True, no_network=True)
    return etree.fromstring(body, parser)


def _full_text(article: Any) -> FullText:
    def prose(path: str, heading: str = "") -> str:
        """Without a heading of its own, a part would stand under the last one's."""
        texts = filter(None, map(prose_of, article.xpath(path)))
        is_headed = ((text, not heading or text.startswith("## ")) for text in texts)
        return "\n\n".join(t if headed else f"## {heading}\n\n{t}" for t, headed in is_headed)

    for source in article.iterfind("front/article-meta/funding-group/award-group//*"):
        source.tail = f" {source.tail or ''}"
    rest = [
        prose("body", "Full text"),
        prose("floats-group", "Tables and figures"),
        prose("back/ack", "Acknowledgements"),
        prose("back/*[not(self::ack)] | front/article-meta/author-notes/fn", "Notes"),
        prose("front/article-meta/funding-group", "Funding"),
    ]
    return FullText(prose("front/article-meta/abstract"), "\n\n".join(filter(None, rest)))


def _running_text(article: Any) -> list[Paragraph]:
    """Out of their place, tables and lists mislead."""
    for each in article.iterfind(".//p/list"):
        each.tail = f" {gap('list')} {each.tail or ''}"
    etree.strip_elements(article, "table-wrap", "fig", "sub-article", "list", with_tail=False)
    return [
        Paragraph(text_of(part.find("title")), text)
        for part in article.iterfind(".//body/*")
        for text in prose_of(part).split("\n\n")
        if text and not text.startswith("#")
    ]


def read_article(article: Any) -> dict[str, Any]:
    """Every path is exact, since the reference list holds other papers under the same tags."""

    def about(path: str) -> str:
        return text_of(article.find(f"front/article-meta/{path}"))

    text = _full_text(article)
    kind = article.get("article-type", "")
    notice = "front/article-meta/related-article[@related-article-type='retraction-forward']"
    return {
        "title": about("title-group/article-title"),
        "text": f"{text.abstract}\n\n{text.rest}",
        "doi": about("article-id[@pub-id-type='doi']"),
        "pmid": about("article-id[@pub-id-type='pmid']"),
        "year": about("pub-date/year"),
        "type": kind,
        "retracted": article.find(notice) is not None,
        "notices": ["retraction notice"] if kind == "retraction" else [],
    }
