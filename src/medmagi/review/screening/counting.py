"""The totals of a review, for its summary, its methods and its diagram alike."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection

from medmagi.batch import Progress
from medmagi.core.language import current_language, speaking
from medmagi.core.settings import Settings
from medmagi.message import WITH_VALUES
from medmagi.review.full_text.results import FullText
from medmagi.review.full_text.state import Papers, flow_of
from medmagi.review.prisma import Flow, Update
from medmagi.review.screening.methods import methods_of
from medmagi.review.screening.pilot import Draw, pilot_of
from medmagi.review.screening.results import Agreement, Counts, Human, Pilot, Screening, Share
from medmagi.review.screening.review import Review
from medmagi.review.synthesis import Synthesis

_FIRM = ("include", "exclude")


def save_summary(review: Review, settings: Settings) -> Screening:
    """Bring the review's entry in the history up to date."""
    saved = review.saved
    earlier = json.loads(saved.store.result_json(saved.run_id) or "{}")
    with speaking(review.request.language(settings)):
        result = summary_of(review)
    now = json.loads(result.model_dump_json(context=WITH_VALUES)) | {"run_id": saved.run_id}
    of_the_last_run = {
        name: earlier[name] for name in ("usage", "ended", "steps") if name in earlier
    }
    saved.save_result(json.dumps(now | of_the_last_run, ensure_ascii=False))
    return result


def summary_of(
    review: Review,
    sample: Collection[int] | None = None,
    progress: Progress | None = None,
    pilot: Pilot | None = None,
) -> Screening:
    """Of the whole review, or of a pilot's `sample`."""
    stored, request = review.stored, review.request
    chosen = review.everything if sample is None else sample
    if not pilot and (drawn := Draw.saved_in(review)):
        pilot = pilot_of(review, drawn)
    to_vote = review.to_vote(sample)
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
    full_text = Papers(review).summary() if sample is None else None
    result = Screening(
        language=current_language(),
        include=review.criteria.include,
        exclude=review.criteria.exclude,
        files=stored.files,
        out=str(request.out) if request.out else None,
        sample=None if sample is None else len(sample),
        seats=dict(review.seats.values()),
        counts=counts,
        excluded_by=dict(Counter(review.criteria.grounds.get(n, "") for n in named).most_common()),
        review_because=dict(Counter(v.doubt for v in verdicts if v.doubt).most_common()),
        progress=progress or review.progress(sample),
        voted=len(review.support.keys() & to_vote),
        failed_votes=failed_votes(review, to_vote),
        methods="",
        pilot=pilot,
        human=human,
        possible_duplicates=len(review.duplicates.possible.keys() & chosen),
        searches=tuple(stored.searches),
        flow=_flow(review, counts, human, full_text) if sample is None else None,
        full_text=full_text,
    )
    later = Synthesis(review).methods() if full_text and Synthesis.has_begun(review) else ()
    return result.model_copy(update={"methods": methods_of(result, review, later)})


def failed_votes(review: Review, among: set[int]) -> dict[str, int]:
    return dict(
        Counter(seat for i, seats in review.failures.items() if i in among for seat in seats)
    )


def _flow(review: Review, counts: Counts, human: Human | None, full_text: FullText | None) -> Flow:
    by_person = human.excluded if human else 0
    not_screened = sum(_is_unscreened(review, index) for index in review.to_vote())
    return Flow(
        databases=dict(review.stored.databases.most_common()),
        duplicates=counts.duplicates,
        not_screened=not_screened,
        excluded_by_person=by_person,
        excluded_by_panel=counts.excluded - by_person,
        awaiting=counts.review - not_screened,
        included=counts.included,
        updates=_updates(review),
        reports=flow_of(full_text) if full_text else None,
    )


def _is_unscreened(review: Review, index: int) -> bool:
    """One seat's failure sends a record to a person. If all failed, nothing has screened it."""
    doubt = review.final(index).doubt
    return doubt == "not_reached" or (doubt == "failed" and index not in review.support)


def _updates(review: Review) -> tuple[Update, ...]:
    """A paper counts where it first came, even if a later copy of it is the one that is kept."""
    added, first = review.added, dict[int, int]()
    for copy, link in review.duplicates.merged.items() if added else ():
        if added.get(copy, "") < added.get(first.get(link.other, link.other), ""):
            first[link.other] = copy
    days: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for index, day in added.items():
        kept = review.duplicates.original(index)
        is_first = first.get(kept, kept) == index
        days[day][review.final(kept).decision if is_first else "duplicate"] += 1
    return tuple(
        Update(date=day, identified=n.total(), duplicates=n["duplicate"], included=n["include"])
        for day, n in sorted(days.items())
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
