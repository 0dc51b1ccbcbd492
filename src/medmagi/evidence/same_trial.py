"""A trial's paper and its posted results are one study, and must not be counted as two."""

import re
from collections.abc import Sequence

from medmagi.evidence import posted_results
from medmagi.results import Document

# A review names the trials that it pools, and a protocol has no results to join.
_MAY_REPORT_A_TRIAL = ("randomised trial", "clinical trial", None, "observational")


def paper_of(registration: Document, documents: Sequence[Document]) -> int | None:
    """The place of the likeliest paper that reports this trial and no other."""
    if posted_results.NOTICE not in registration.notices or registration.found_in != ["trials"]:
        return None
    papers = [
        (_MAY_REPORT_A_TRIAL.index(each.design), place)
        for place, each in enumerate(documents)
        if each.usable and each.design in _MAY_REPORT_A_TRIAL and (each.pmid or each.doi)
        if _trials_of(each) == {registration.id}
    ]
    return min(papers)[1] if papers else None


def joined(paper: Document, registration: Document) -> Document:
    """The heading goes with any citation of the results, as they are not the paper's words."""
    heading = f"## Posted by the sponsor on ClinicalTrials.gov ({registration.id}), not the paper"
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


def _trials_of(paper: Document) -> set[str]:
    """An abstract names its own trial. The passages of full text after it name others too."""
    abstract = paper.text.partition("\n\n## ")[0]
    return set(paper.registrations or re.findall(r"\bNCT\d{8}\b", abstract))
