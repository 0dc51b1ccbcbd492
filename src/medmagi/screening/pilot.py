"""How a trial run did against the user's own labels."""

from collections.abc import Collection, Iterator

from medmagi.batch.estimate import Estimate
from medmagi.formats.rows import whole_characters
from medmagi.screening.outcomes import Ledger
from medmagi.screening.summary import Missed, Pilot, Share

_LONGEST_TITLE = 300


def pilot_of(ledger: Ledger, whole_file: Estimate, tokens: int) -> Pilot:
    """Records that a seat never judged are left out: counted as kept, they would flatter recall."""
    judged = {
        index: verdict.decision
        for index, verdict in ledger.verdicts.items()
        if verdict.decision != "duplicate" and verdict.doubt not in ("not_reached", "failed")
    }
    excluded = {index for index, decision in judged.items() if decision == "exclude"}
    saved = Share.of(len(excluded), len(judged))
    pilot = Pilot(reading_saved=saved, whole_file=whole_file, whole_file_tokens=tokens)
    cards = ledger.stored.cards
    if all(card.label is None for card in cards):
        return pilot
    labelled = {index for index in judged if cards[index].label is not None}
    wanted = {index for index in labelled if cards[index].label}
    included = {index for index in labelled if judged[index] == "include"}
    scores = {
        "recall": Share.of(len(wanted - excluded), len(wanted)),
        "precision": Share.of(len(wanted - excluded), len(labelled - excluded)),
        "include_precision": Share.of(len(wanted & included), len(included)),
        "missed": tuple(_missed(ledger, wanted & excluded)),
    }
    return pilot.model_copy(update=scores)


def _missed(ledger: Ledger, indexes: Collection[int]) -> Iterator[Missed]:
    for index, record in ledger.stored.records(indexes):
        title = whole_characters(record.citation.title) or ledger.stored.text_of(record)
        reasons = str(ledger.row(index)["reasons"])
        yield Missed(record=index + 1, title=title[:_LONGEST_TITLE], reasons=reasons)
