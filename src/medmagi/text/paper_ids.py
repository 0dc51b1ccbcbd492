"""The DOI, PMID and PMCID that a link or a field gives away."""

import re
from urllib.parse import unquote, urlsplit

PLACEHOLDER_PMID = "99999999"
_DOI = re.compile(r"10\.\d{4,9}/[^\s?#]+")
_RETRACTED = re.compile(
    r"^\W*(?:retracted(?: article)?|withdrawn)\s*[:\]]|[(\[]retracted(?: article| in\b|[)\]])"
    r"|[【［(（\[](?:論文)?(?:撤回|取り?下げ)(?:論文|済み?)?[】］)）\]]",
    re.I,
)
_RETRACTION_NOTICE = re.compile(
    r"^\W*(?:retraction(?: note| notice)?(?::| to\b)|notice of retraction)|\(retraction of vol",
    re.I,
)
_PUBLISHER_SUFFIX = re.compile(r"(?:/(?:full|abstract|e?pdf|html|fulltext)|\.pdf|\.full)?/?$")


def web_link(url: object) -> str | None:
    """Only http and https: any other scheme could run something when clicked."""
    if not isinstance(url, str):
        return None
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return None
    return parts.geturl() if parts.scheme in ("http", "https") and parts.hostname else None


def identifiers_in(url: str | None) -> dict[str, str]:
    """Document fields. Only the path is read, since a query string may name any paper."""
    if not url:
        return {}
    parts = urlsplit(url)
    place = f"{parts.hostname}{unquote(parts.path)}"
    if pmid := re.match(
        r"(?:pubmed\.ncbi\.nlm\.nih\.gov|(?:www\.)?ncbi\.nlm\.nih\.gov/pubmed"
        r"|(?:www\.)?europepmc\.org/(?:article|abstract)/(?i:med))/(\d+)",
        place,
    ):
        return {"pmid": pmid[1]}
    if pmcid := re.match(r"[\w.]*(?:ncbi\.nlm\.nih\.gov|europepmc\.org)/.*\b(PMC\d+)", place):
        return {"pmcid": pmcid[1]}
    return {"doi": doi} if (doi := doi_in(place)) else {}


def doi_in(text: str) -> str | None:
    match = _DOI.search(text)
    return _PUBLISHER_SUFFIX.sub("", match[0]) if match else None


def titled_retracted(title: str) -> bool:
    """Publishers put the word in front of the title, and databases in brackets after it."""
    return _RETRACTED.search(title) is not None


def titled_retraction_notice(title: str) -> bool:
    """Not "Retraction of the eyelid", which is a paper."""
    return _RETRACTION_NOTICE.search(title) is not None
