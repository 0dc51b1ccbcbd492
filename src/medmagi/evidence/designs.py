"""A study's design, from the metadata of its record and never from its wording."""

from collections.abc import Iterable

from medmagi.results import Design

# The first that applies wins. Each is found by the start of a publication type or MeSH term.
_BY_TYPE: dict[Design, tuple[str, ...]] = {
    "preprint": ("preprint",),
    "guideline": ("guideline", "practice guideline", "consensus development conference"),
    "meta-analysis": ("meta-analysis", "network meta-analysis"),
    "systematic review": ("systematic review", "systematic-review"),
    "randomised trial": ("randomized controlled trial",),
    "case report": ("case report", "case-report"),
    "review": ("review", "scoping review"),
    "clinical trial": ("clinical trial,", "controlled clinical trial", "pragmatic clinical trial"),
    "observational": ("observational study",),
}
_OBSERVATIONAL_HEADINGS = {
    "cohort studies",
    "case-control studies",
    "cross-sectional studies",
    "retrospective studies",
    "longitudinal studies",
}


def design_of(publication_types: Iterable[str], headings: Iterable[str] = ()) -> Design | None:
    types = [f"{name.strip().lower()}," for name in publication_types]
    mesh = {name.lower() for name in headings}
    if "animals" in mesh and "humans" not in mesh:
        return "animal study"
    for design, starts in _BY_TYPE.items():
        if any(name.startswith(starts) for name in types):
            return design
    return "observational" if mesh & _OBSERVATIONAL_HEADINGS else None
