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


def read_paragraphs(body: bytes) -> list[Paragraph]:
    return _running_text(_parsed(body))


def read_paragraphs_by_pmid(body: bytes) -> dict[str, list[Paragraph]]:
    """Of each article that PubMed Central sent. One whose publisher withholds it has none."""
    if (articles := _parsed(body)).tag != "pmc-articleset":
        raise ValueError(articles.tag)
    own_id = "front/article-meta/article-id[@pub-id-type='pmid']"
    return {text_of(each.find(own_id)): _running_text(each) for each in articles.findall("article")}


def _parsed(body: bytes) -> Any:
    parser = etree.XMLParser(remove_comments=True, remove_pis=True, no_network=True)
    return etree.fromstring(body, parser)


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

    parts = [
        *article.findall("front/article-meta/abstract"),
        *article.findall("body"),
        *article.findall("floats-group"),
    ]
    kind = article.get("article-type", "")
    notice = "front/article-meta/related-article[@related-article-type='retraction-forward']"
    return {
        "title": about("title-group/article-title"),
        "text": "\n\n".join(map(prose_of, parts)),
        "doi": about("article-id[@pub-id-type='doi']"),
        "pmid": about("article-id[@pub-id-type='pmid']"),
        "year": about("pub-date/year"),
        "type": kind,
        "retracted": article.find(notice) is not None,
        "notices": ["retraction notice"] if kind == "retraction" else [],
    }
