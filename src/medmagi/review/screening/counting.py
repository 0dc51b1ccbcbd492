"""The totals of a review, for its summary, its methods and its diagram alike."""

from collections import Counter
from collections.abc import Collection

from medmagi.batch import Progress
from medmagi.core.language import current_language
from medmagi.review.prisma import Flow
from medmagi.review.screening.methods import methods_of
from medmagi.review.screening.request import ScreenRequest
from medmagi.review.screening.results import Agreement, Counts, Human, Pilot, Screening, Share
from medmagi.review.screening.review import Review

_FIRM = ("include", "exclude")


def summary_of(
    review: Review,
    request: ScreenRequest,
    chosen: Collection[int],
    seats: dict[str, str],
    progress: Progress,
    pilot: Pilot | None = None,
) -> Screening:
    stored = review.stored
    verdicts = [review.final(index) for index in chosen]
    each = Counter(verdict.decision for verdict in verdicts)
    counts = Counts(
        read=len(verdicts),
        duplicates=each["duplicate"],
        included=each["include"],
        excluded=each["exclude"],
        review=each["review"],
    )
    named = (verdict.criterion for verdict in verdicts if verdict.decision == "exclude")
    human = _human(review, chosen)
    result = Screening(
        language=current_language(),
        include=review.criteria.include,
        exclude=review.criteria.exclude,
        files=stored.files,
        out=str(request.out) if request.out else None,
        sample=len(chosen) if request.is_pilot else None,
        seats=seats,
        counts=counts,
        excluded_by=dict(Counter(review.criteria.grounds.get(n, "") for n in named).most_common()),
        review_because=dict(Counter(v.doubt for v in verdicts if v.doubt).most_common()),
        progress=progress,
        voted=len(review.support.keys() & chosen),
        methods="",
        pilot=pilot,
        human=human,
        possible_duplicates=len(review.duplicates.possible.keys() & chosen),
        searches=tuple(stored.searches),
        flow=None if request.is_pilot else _flow(review, counts, human),
    )
    return result.model_copy(update={"methods": methods_of(result, request, review.dates)})


def _flow(review: Review, counts: Counts, human: Human | None) -> Flow:
    by_person = human.excluded if human else 0
    not_screened = sum(review.final(index).doubt == "not_reached" for index in review.everything)
    return Flow(
        databases=dict(review.stored.databases.most_common()),
        duplicates=counts.duplicates,
        not_screened=not_screened,
        excluded_by_person=by_person,
        excluded_by_panel=counts.excluded - by_person,
        awaiting=counts.review - not_screened,
        included=counts.included,
    )


def _human(review: Review, chosen: Collection[int]) -> Human | None:
    said = {i: choice for i in chosen if (choice := review.choice(i)).says_something}
    if not said:
        return None
    merged, found = review.duplicates.merged, review.found
    decided = {i: c for i, c in said.items() if c.decision and i not in merged}
    each = Counter(choice.decision for choice in decided.values())
    firm = {i: word for i in decided if (word := review.panel(i).decision) in _FIRM}
    doubted = found.merged.keys() | found.possible.keys()
    pairs = [
        (decided[i].blind or decided[i].decision, word, decided[i]) for i, word in firm.items()
    ]
    compared = [(str(own), word, bool(c.blind)) for own, word, c in pairs if own in _FIRM]
    dates = sorted(choice.date for choice in said.values())
    return Human(
        included=each["include"],
        excluded=each["exclude"],
        unsure=each["review"],
        overruled=sum(choice.decision != word for _, word, choice in pairs),
        merged=sum(bool(choice.duplicate_of) for choice in said.values()),
        unmerged=sum(c.distinct and i in doubted and i not in merged for i, c in said.items()),
        agreement=agreement_of(compared) if compared else None,
        dates=(dates[0], dates[-1]),
    )


def agreement_of(compared: Collection[tuple[str, str, bool]]) -> Agreement:
    """From the person's decision, the panel's, and whether the person's was blind."""
    cells = Counter((own == "include", panel == "include") for own, panel, _ in compared)
    both, neither = cells[True, True], cells[False, False]
    person, panel = cells[True, False], cells[False, True]
    spread = (both + person) * (person + neither) + (both + panel) * (panel + neither)
    return Agreement(
        both_include=both,
        both_exclude=neither,
        only_person_includes=person,
        only_panel_includes=panel,
        share=Share.of(both + neither, len(compared)),
        kappa=2 * (both * neither - person * panel) / spread if spread else None,
        blind=sum(is_blind for _, _, is_blind in compared),
    )
