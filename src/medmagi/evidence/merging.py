"""Merges the hits that are one study: copies of a paper, or a trial's paper and its results."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from medmagi.core.language import language_of
from medmagi.evidence.prompting import POSTED_RESULTS
from medmagi.files.documents.jats import FullText
from medmagi.results import Design, Document, Reference
from medmagi.text.terms import tokens

_FILLED_FROM_ANY = (
    "url",
    "doi",
    "pmid",
    "pmcid",
    "year",
    "date",
    "authors",
    "venue",
    "registrations",
)
_WITH_THE_TEXT = ("text", "read", "page", "page_starts", "doubt", "page_doubts")
_POSTED_HEADING = "## Posted by the sponsor on ClinicalTrials.gov"
# The share of the shorter title's words that a true copy has.
_SAME_TITLE = 0.8

# A review names the trials that it pools, and a protocol has no results to join.
_MAY_REPORT_A_TRIAL = ("randomised trial", "clinical trial", None, "observational")


def same_study(documents: Sequence[Document]) -> list[list[int]]:
    """Group positions. A record with a DOI and a PMID joins two hits that have one each."""
    groups: list[tuple[set[str], list[int]]] = []
    for place, document in enumerate(documents):
        keys, places = _keys(document), [place]
        for group in [group for group in groups if group[0] & keys]:
            if any(_differ(documents[a], documents[b]) for a in places for b in group[1]):
                continue
            groups.remove(group)
            keys, places = keys | group[0], places + group[1]
        groups.append((keys, sorted(places)))
    return sorted(places for _, places in groups)


def _differ(one: Document, other: Document) -> bool:
    """All the abstracts of a conference carry one DOI."""
    # A site decorates or clips a title, or gives its own in place of it.
    if any(each.design == "web page" and "library" not in each.found_in for each in (one, other)):
        return False
    if one.pmid and other.pmid and one.pmid.strip("0") and other.pmid.strip("0"):
        return one.pmid != other.pmid
    if language_of(one.title) != language_of(other.title):
        return False
    shorter, longer = sorted((set(tokens(each.title)) for each in (one, other)), key=len)
    return len(shorter) > 1 and len(shorter & longer) < _SAME_TITLE * len(shorter)


def _keys(document: Document) -> set[str]:
    keys = {
        f"{name} {value.lower()}"
        for name in ("doi", "pmid", "pmcid")
        if (value := getattr(document, name))
    }
    if nct := re.match(r"https?://(?:\w+\.)?clinicaltrials\.gov/.*?(NCT\d{8})", document.url or ""):
        keys.add(f"nct {nct[1]}")
    # Many notes in a library can link to one site and still be different documents.
    if document.url and "library" not in document.found_in:
        parts = urlsplit(document.url)
        keys.add(
            f"{parts.netloc.lower().removeprefix('www.')}{parts.path.rstrip('/')}?{parts.query}"
        )
    return keys


def merged(copies: list[Document]) -> Document:
    """The best-catalogued copy's details, the fullest text, and every warning."""
    if len(copies) == 1:
        return copies[0]
    ranked = sorted(copies, key=lambda c: ("pubmed" not in c.found_in, c.design == "web page"))
    # A page's snippet of a registration lacks its status, however long it is.
    fullest = max(ranked, key=lambda c: ("trials" in c.found_in, c.read == "whole", len(c.text)))
    notices = dict.fromkeys(notice for copy in ranked for notice in copy.notices)
    known = [copy.retracted for copy in copies if copy.retracted is not None]
    details = {
        name: next(filter(None, (getattr(copy, name) for copy in ranked)), getattr(ranked[0], name))
        for name in _FILLED_FROM_ANY
    }
    return ranked[0].model_copy(
        update={
            **details,
            # A printed page is found by its file's name.
            "id": fullest.id if fullest.page or fullest.page_starts else ranked[0].id,
            "design": _design(ranked),
            **{name: getattr(fullest, name) for name in _WITH_THE_TEXT},
            "found_in": list(dict.fromkeys(name for copy in copies for name in copy.found_in)),
            "retracted": any(known) if known else None,
            "notices": [n for n in notices if n != "title only" or not fullest.text],
        }
    )


def opened(hit: Document, whole: Document) -> Document:
    """The hit with its whole text. It keeps the details and results that other sources added."""
    _, heading, posted = hit.text.partition(f"\n\n{_POSTED_HEADING}")
    notices = [n for n in hit.notices if n not in ("title only", "full-text passages")]
    own = {name: getattr(whole, name) for name in _WITH_THE_TEXT}
    return hit.model_copy(update=own | {"text": whole.text + heading + posted, "notices": notices})


def with_full_text(hit: Document, full: FullText | None) -> Document | None:
    """The catalogue's abstract, which may be the only one, and then the rest of the article."""
    if not full:
        return None
    abstract = hit.text.partition(f"\n\n{_POSTED_HEADING}")[0] * (hit.read == "abstract")
    text = f"{abstract or full.abstract}\n\n{full.rest}".lstrip()
    return opened(hit, Document(id=hit.id, found_in=[], title="", text=text, read="whole"))


def _design(ranked: list[Document]) -> Design | None:
    """A catalogued paper of unknown design does not become a web page by having one."""
    known = (copy.design for copy in ranked if copy.design != "web page")
    return next(filter(None, known), ranked[0].design)


def paper_of_trial(registration: Document, documents: Sequence[Document]) -> int | None:
    """The place of the likeliest paper that reports this trial and no other."""
    if POSTED_RESULTS not in registration.notices or registration.found_in != ["trials"]:
        return None
    papers = [
        (_MAY_REPORT_A_TRIAL.index(each.design), place)
        for place, each in enumerate(documents)
        if each.usable and each.design in _MAY_REPORT_A_TRIAL and (each.pmid or each.doi)
        if trials_of(each) == {registration.id}
    ]
    return min(papers)[1] if papers else None


def with_posted_results(paper: Document, registration: Document) -> Document:
    """The heading goes with any citation of the results, as they are not the paper's words."""
    heading = f"{_POSTED_HEADING} ({registration.id}), not the paper"
    # The second paragraph says who was studied.
    results = "\n\n".join(registration.text.split("\n\n")[:2])
    return paper.model_copy(
        update={
            "text": "\n\n".join([paper.text.partition(f"\n\n{heading}")[0], heading, results]),
            "found_in": list(dict.fromkeys([*paper.found_in, *registration.found_in])),
            "registrations": [registration.id],
            "notices": list(dict.fromkeys([*paper.notices, "with the registry's results"])),
        }
    )


def trials_of(paper: Document) -> set[str]:
    """An abstract names its own trial. The passages of full text after it name others too."""
    abstract = paper.text.partition("\n\n## ")[0]
    return set(paper.registrations or re.findall(r"\bNCT\d{8}\b", abstract))


def one_per_trial(reports: Sequence[Reference]) -> list[int]:
    """Their numbers, without a later report of a registered trial."""
    first: dict[object, int] = {}
    for each in reports:
        first.setdefault(frozenset(trials_of(each)) or each.number, each.number)
    return list(first.values())
