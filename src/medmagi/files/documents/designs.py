"""A study's design, from the metadata of its record and never from its wording."""

from collections.abc import Iterable, Mapping

from medmagi.core.settings.filters import study_type
from medmagi.results import Design

# The first that applies wins. Each is found by the start of a publication type or MeSH term.
_BY_TYPE: dict[Design, tuple[str, ...]] = {
    "guideline": (
        "guideline",
        "practice guideline",
        "consensus development conference",
        "consensus statement",
    ),
    "meta-analysis": ("meta-analysis", "network meta-analysis"),
    "systematic review": ("systematic review", "systematic-review"),
    "randomised trial": ("randomized controlled trial",),
    "case report": ("case reports", "case report,", "case-report"),
    "review": ("review", "scoping review"),
    "clinical trial": ("clinical trial,", "controlled clinical trial", "pragmatic clinical trial"),
    "observational": ("observational study",),
}
_OTHER_TYPES: dict[Design, tuple[str, ...]] = {
    "preprint": ("preprint",),
    "trial registration": ("clinical trial protocol",),
}
# Publishers' own spellings, which NLM's vocabulary lacks.
_NOT_SEARCHABLE = {"systematic-review", "case report", "case-report"}
_HEADINGS: dict[Design, tuple[str, ...]] = {
    "animal study": ("animals",),
    "observational": (
        "cohort studies",
        "case-control studies",
        "cross-sectional studies",
        "retrospective studies",
        "longitudinal studies",
    ),
}


def design_of(publication_types: Iterable[str], headings: Iterable[str] = ()) -> Design | None:
    types = [f"{name.strip().lower()}," for name in publication_types]
    mesh = {name.lower() for name in headings}
    if "preprint," in types:
        return "preprint"
    if ("animals" in mesh and "humans" not in mesh) or any("veterinary" in t for t in types):
        return "animal study"
    # PubMed also types a trial's protocol as the trial that it plans.
    if "clinical trial protocol," in types:
        return "trial registration"
    for design, starts in _BY_TYPE.items():
        if any(name.startswith(starts) for name in types):
            return design
    return "observational" if mesh.intersection(_HEADINGS["observational"]) else None


def design_named(value: object) -> Design | None:
    """From a field that a user filled in: our name for a design, or PubMed's publication types."""
    if not value:
        return None
    names = [str(name) for name in value] if isinstance(value, list) else str(value).split(";")
    return design_of(names) or next(filter(None, map(study_type, names)), None)


def any_of_types(
    designs: Iterable[Design], by_type: str, by_heading: str, also: Mapping[str, str] = {}
) -> str:
    """A query clause that finds at least these designs, or "". The forms say how to name each.

    `also` holds a service's own clause for a design. Hits are sorted out afterwards by `design_of`.
    """
    clauses = []
    for design in designs:
        types = [name.rstrip(",") for name in _BY_TYPE.get(design, _OTHER_TYPES.get(design, ()))]
        clauses += [by_type.format(name) for name in types if name not in _NOT_SEARCHABLE]
        clauses += [by_heading.format(name) for name in _HEADINGS.get(design, ())]
        clauses += [also[design]] if design in also else []
    return f"({' OR '.join(dict.fromkeys(clauses))})" if clauses else ""
