"""PubMed's XML records as Documents.

Every path is exact: a record's reference list holds other papers' identifiers under the same tags.
"""

import re
from xml.etree.ElementTree import Element

from medmagi.evidence.designs import design_of
from medmagi.evidence.markup import text_of
from medmagi.results import Document

_RETRACTED_TYPE, _RETRACTION_NOTICE_TYPE = "D016441", "D016440"
_NOTICES = {
    "RetractionIn": "retracted",
    "RetractedandRepublishedIn": "retracted",
    "RetractionOf": "retraction notice",
    "ExpressionOfConcernIn": "expression of concern",
    "ExpressionOfConcernFor": "notice of concern",
    "ErratumIn": "corrected",
    "CorrectedandRepublishedIn": "corrected",
    "ErratumFor": "correction notice",
    "UpdateIn": "updated",
}


def read_record(record: Element) -> Document | None:
    """None for a child of PubmedArticleSet that is neither an article nor a book."""
    if record.tag == "PubmedArticle" and (citation := record.find("MedlineCitation")) is not None:
        return _article(record, citation)
    if record.tag == "PubmedBookArticle" and (book := record.find("BookDocument")) is not None:
        return _book(book)
    return None


def _article(record: Element, citation: Element) -> Document:
    types = citation.findall("Article/PublicationTypeList/PublicationType")
    headings = citation.findall("MeshHeadingList/MeshHeading/DescriptorName")
    notices = _notices(citation, {kind.get("UI", "") for kind in types}, set(map(text_of, types)))
    own_ids = "PubmedData/ArticleIdList/ArticleId"
    published = "Article/Journal/JournalIssue/PubDate"
    return _document(
        citation,
        "Article/Abstract",
        notices,
        title=_title(citation),
        doi=_first(record, f"{own_ids}[@IdType='doi']")
        or _first(citation, "Article/ELocationID[@EIdType='doi']"),
        pmcid=_first(record, f"{own_ids}[@IdType='pmc']"),
        year=_year(citation, f"{published}/Year", f"{published}/MedlineDate"),
        authors=_names(citation.findall("Article/AuthorList/Author")),
        venue=_first(citation, "Article/Journal/ISOAbbreviation", "Article/Journal/Title"),
        design=design_of(map(text_of, types), map(text_of, headings)),
    )


def _book(book: Element) -> Document:
    chapter, whole = _first(book, "ArticleTitle"), _first(book, "Book/BookTitle")
    lists = book.findall("AuthorList") or book.findall("Book/AuthorList")
    authors = [author for each in lists if each.get("Type") != "editors" for author in each]
    return _document(
        book,
        "Abstract",
        [],
        title=chapter or whole or "",
        doi=_first(
            book, "ArticleIdList/ArticleId[@IdType='doi']", "Book/ELocationID[@EIdType='doi']"
        ),
        # A series such as GeneReviews gives the year it began as its date of publication.
        year=_year(book, "DateRevised/Year", "ContributionDate/Year", "Book/PubDate/Year"),
        authors=_names(authors),
        venue=whole if chapter else None,
        design=design_of(map(text_of, book.findall("PublicationType"))),
    )


def _document(entry: Element, abstract: str, notices: list[str], **fields: object) -> Document:
    pmid = text_of(entry.find("PMID"))
    parts = [
        (part.get("Label"), text_of(part)) for part in entry.findall(f"{abstract}/AbstractText")
    ]
    text = "\n".join(_labelled(label, words) for label, words in parts if words)
    return Document.model_validate(
        {
            "id": pmid,
            "pmid": pmid,
            "found_in": ["pubmed"],
            "url": f"https://pubmed.ncbi.nlm.nih.gov/{pmid}/",
            "text": text,
            "retracted": "retracted" in notices,
            "notices": notices if text else [*notices, "title only"],
            **fields,
        }
    )


def _labelled(label: str | None, text: str) -> str:
    return f"{label.upper()}: {text}" if label and label != "UNLABELLED" else text


def _title(citation: Element) -> str:
    title = _first(citation, "Article/ArticleTitle")
    if title in (None, "[Not Available].", "[Not Available]"):
        title = _first(citation, "Article/VernacularTitle") or title
    return title or ""


def _notices(citation: Element, type_ids: set[str], type_names: set[str]) -> list[str]:
    links = citation.findall("CommentsCorrectionsList/CommentsCorrections")
    notices = [_NOTICES[kind] for link in links if (kind := link.get("RefType", "")) in _NOTICES]
    if _RETRACTED_TYPE in type_ids or "Retracted Publication" in type_names:
        notices.append("retracted")
    if _RETRACTION_NOTICE_TYPE in type_ids:
        notices.append("retraction notice")
    if "retracted" in notices:
        notices = [notice for notice in notices if notice != "retraction notice"]
    return list(dict.fromkeys(notices))


def _names(authors: list[Element]) -> list[str]:
    names = (
        _first(author, "CollectiveName")
        or f"{text_of(author.find('LastName'))} {text_of(author.find('Initials'))}".strip()
        for author in authors
    )
    return list(filter(None, names))


def _year(element: Element, *paths: str) -> int | None:
    match = re.search(r"\d{4}", _first(element, *paths) or "")
    return int(match[0]) if match else None


def _first(element: Element, *paths: str) -> str | None:
    return next(filter(None, (text_of(element.find(path)) for path in paths)), None)
