"""How a trial run did against what the user knows: labels, known includes and decisions."""

from collections.abc import Collection

from medmagi.batch.estimate import Estimate
from medmagi.review.screening.outcomes import reasons_of
from medmagi.review.screening.review import Review
from medmagi.review.screening.sampling import Draw, labels_of
from medmagi.review.screening.summary import Missed, Pilot, Share


def pilot_of(
    review: Review, chosen: Collection[int], drawn: Draw, whole_file: Estimate, tokens: int
) -> Pilot:
    """Records that a seat never judged are left out: counted as kept, they would flatter recall."""
    judged = {
        index: verdict.decision
        for index in chosen
        if (verdict := review.panel(index)).decision != "duplicate"
        and verdict.doubt not in ("not_reached", "failed")
    }
    excluded = {index for index, decision in judged.items() if decision == "exclude"}
    # Only the random records stand for the whole file.
    typical = judged.keys() & drawn.at_random if drawn.is_pilot else judged.keys()
    pilot = Pilot(
        reading_saved=Share.of(len(excluded & typical), len(typical)),
        whole_file=whole_file,
        whole_file_tokens=tokens,
        known=len(drawn.known),
        likely=len(drawn.likely),
        not_found=tuple(drawn.not_found),
    )
    labels = labels_of(review) | dict.fromkeys(drawn.known, True)
    said = {index: review.choice(index).decision for index in judged}
    labels |= {i: word == "include" for i, word in said.items() if word in ("include", "exclude")}
    if not labels:
        return pilot
    labelled = judged.keys() & labels.keys()
    wanted = {index for index in labelled if labels[index]}
    included = {index for index in labelled if judged[index] == "include"}
    scores: dict[str, object] = {
        "recall": Share.of(len(wanted - excluded), len(wanted)),
        "missed": tuple(_missed(review, index) for index in sorted(wanted & excluded)),
    }
    if review.request.labels or labelled - wanted:  # among includes alone it is always 100%
        scores["precision"] = Share.of(len(wanted - excluded), len(labelled - excluded))
        scores["include_precision"] = Share.of(len(wanted & included), len(included))
    return pilot.model_copy(update=scores)


def _missed(review: Review, index: int) -> Missed:
    reasons = reasons_of(review, index, review.ballots(index))
    return Missed(record=index + 1, title=review.stored.title_of(index), reasons=reasons)
