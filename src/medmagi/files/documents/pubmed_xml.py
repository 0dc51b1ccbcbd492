"""PubMed's XML records as Documents.

Every path is exact: a record's reference list holds other papers' identifiers under the same tags.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from xml.etree.ElementTree import Element

from medmagi.files.documents.designs import design_of
from medmagi.files.documents.markup import text_of
from medmagi.results import Document

_NOTICES = {
    "retractionin": "retracted",
    "retractedandrepublishedin": "retracted",
    "retractionof": "retraction notice",
    "expressionofconcernin": "expression of concern",
    "expressionofconcernfor": "notice of concern",
    "erratumin": "corrected",
    "correctedandrepublishedin": "corrected",
    "erratumfor": "correction notice",
    "updatein": "updated",
    # Publication types, by NLM's identifier and by name.
    "d016441": "retracted",
    "retractedpublication": "retracted",
    "d016440": "retraction notice",
    "retractionnotice": "retraction notice",
    "retractionofpublication": "retraction notice",
    "publishederratum": "correction notice",
    "clinicaltrialprotocol": "protocol, not a result",
    # As Scopus and Embase type a record.
    "retracted": "retracted",
    "erratum": "correction notice",
}


def read_record(record: Element) -> Document | None:
    """None for a child of PubmedArticleSet that is neither an article nor a book."""
    if record.tag == "PubmedArticle" and (citation := record.find("MedlineCitation")) is not None:
        return _article(record, citation)
    if record.tag == "PubmedBookArticle" and (book := record.find("BookDocument")) is not None:
        return _book(book)
    return None


def revised_on(record: Element) -> str:
    """The day that NLM last changed the record, as 2024-03-01, or "" if it gives none."""
    entered = "PubmedData/History/PubMedPubDate[@PubStatus='entrez']"
    for path in ("MedlineCitation/DateRevised", "BookDocument/DateRevised", entered):
        if (day := record.find(path)) is not None:
            with suppress(ValueError, OverflowError):
                parts = (int(day.findtext(part, "")) for part in ("Year", "Month", "Day"))
                return date(*parts).isoformat()
    return ""


def retracted_by(record: Element) -> tuple[str, ...]:
    """The PMIDs of the papers that this notice retracts."""
    links = "MedlineCitation/CommentsCorrectionsList/CommentsCorrections[@RefType='RetractionOf']"
    return tuple(map(text_of, record.findall(f"{links}/PMID")))


def _article(record: Element, citation: Element) -> Document:
    types = citation.findall("Article/PublicationTypeList/PublicationType")
    headings = citation.findall("MeshHeadingList/MeshHeading/DescriptorName")
    notices = _notices(citation, types)
    own_ids = "PubmedData/ArticleIdList/ArticleId"
    banks = "Article/DataBankList/DataBank/AccessionNumberList/AccessionNumber"
    accessions = map(text_of, citation.findall(banks))
    published = "Article/Journal/JournalIssue/PubDate"
    return _document(
        citation,
        _abstract(citation),
        notices,
        title=_title(citation),
        doi=_first(record, f"{own_ids}[@IdType='doi']")
        or _first(citation, "Article/ELocationID[@EIdType='doi']"),
        pmcid=_first(record, f"{own_ids}[@IdType='pmc']"),
        year=_year(citation, f"{published}/Year", f"{published}/MedlineDate"),
        authors=_names(citation.findall("Article/AuthorList/Author")),
        venue=_first(citation, "Article/Journal/ISOAbbreviation", "Article/Journal/Title"),
        design=design_of(map(text_of, types), map(text_of, headings)),
        registrations=list(dict.fromkeys(re.findall(r"\bNCT\d{8}\b", " ".join(accessions)))),
    )


def _book(book: Element) -> Document:
    chapter, whole = _first(book, "ArticleTitle"), _first(book, "Book/BookTitle")
    lists = book.findall("AuthorList") or book.findall("Book/AuthorList")
    authors = [author for each in lists if each.get("Type") != "editors" for author in each]
    return _document(
        book,
        book.find("Abstract"),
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


def _document(
    entry: Element, abstract: Element | None, notices: list[str], **fields: object
) -> Document:
    pmid = text_of(entry.find("PMID"))
    parts = [
        (part.get("Label"), text_of(part))
        for part in ([] if abstract is None else abstract.findall("AbstractText"))
    ]
    text = "\n".join(_labelled(label, words) for label, words in parts if words)
    return Document.model_validate(
        {
            "id": pmid,
            "pmid": pmid,
            "found_in": ["pubmed"],
            "url": f"https://pubmed.ncbi.nlm.nih.gov/{pmid}/",
            "text": text,
            "read": "abstract",
            "retracted": "retracted" in notices,
            "notices": notices if text else [*notices, "title only"],
            **fields,
        }
    )


def _abstract(citation: Element) -> Element | None:
    """The article's own, or else another's, such as an indexer's. English comes first."""
    others = citation.findall("OtherAbstract")
    others.sort(key=lambda each: each.get("Language", "eng") != "eng")
    abstracts = [*citation.findall("Article/Abstract"), *others]
    return next(
        (each for each in abstracts if any(map(text_of, each.findall("AbstractText")))), None
    )


def _labelled(label: str | None, text: str) -> str:
    return f"{label.upper()}: {text}" if label and label != "UNLABELLED" else text


def _title(citation: Element) -> str:
    title = _first(citation, "Article/ArticleTitle")
    if title in (None, "[Not Available].", "[Not Available]"):
        title = _first(citation, "Article/VernacularTitle") or title
    return title or ""


def _notices(citation: Element, types: list[Element]) -> list[str]:
    links = citation.findall("CommentsCorrectionsList/CommentsCorrections")
    names = [name for kind in types for name in (kind.get("UI", ""), text_of(kind))]
    return notices_for([*(link.get("RefType", "") for link in links), *names])


def notices_for(kinds: Iterable[str]) -> list[str]:
    """From a record's links and publication types, as PubMed or Europe PMC spells them."""
    keys = (kind.lower().replace(" ", "") for kind in kinds)
    notices = dict.fromkeys(_NOTICES[key] for key in keys if key in _NOTICES)
    return [n for n in notices if n != "retraction notice" or "retracted" not in notices]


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
