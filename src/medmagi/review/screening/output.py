"""Writes the records with what was decided about each."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from medmagi.core.language import say
from medmagi.files.citations.writing import Added, write_records
from medmagi.files.output import Writer
from medmagi.results import Ballot
from medmagi.review.screening.request import ScreenRequest
from medmagi.review.screening.review import Review
from medmagi.review.screening.verdicts import criterion_of, doubt_in_words

_COLUMNS = (
    "decision", "votes", "criterion", "reasons", "record_number", "duplicate_of", "source_file",
    "possible_duplicate_of", "not_duplicate_of", "rank", "panel_decision", "decided_by",
    "human_decision", "human_note",
)  # fmt: skip
_VOTE_WORDS = {"yes": "yes", "no": "no", "maybe": "unsure", None: "failed"}
_LONGEST_REASON = 900  # so that the most seats allowed still fit one spreadsheet cell


def write_screened(
    out: Path,
    review: Review,
    request: ScreenRequest,
    chosen: Iterable[int],
    ranks: Mapping[int, int],
    writer: Writer | None = None,
    *,
    keep: bool = False,
) -> tuple[list[int], dict[str, str]]:
    """Returns the records that it wrote, and the added columns that had to take another name."""
    only = request.kept
    indexes = [index for index in chosen if not only or review.final(index).decision in only]
    if request.ranked:
        indexes.sort(key=lambda index: ranks.get(index, math.inf))  # duplicates have no rank
    has_several_files = len(review.stored.files) > 1
    columns = [name for name in _COLUMNS if has_several_files or name != "source_file"]
    review.mark_written(indexes)
    rows = (_row(review, index, ranks) for index in indexes)
    return indexes, write_records(
        out,
        lambda: map(review.stored.record, indexes),
        ({name: row[name] for name in columns} for row in rows),
        columns,
        writer,
        numbers=(index + 1 for index in indexes),
        keep=keep,
    )


def _row(review: Review, index: int, ranks: Mapping[int, int]) -> Added:
    panel, final, choice = review.panel(index), review.final(index), review.choice(index)
    merged, possible = review.duplicates.merged.get(index), review.duplicates.possible.get(index)
    undone = review.found.merged.get(index) or review.found.possible.get(index)
    ballots = [] if merged else review.ballots(index)
    voted_no = final.decision == "exclude" or final.doubt == "one_model"
    grounds = review.criteria.grounds if voted_no else {}
    is_a_persons = bool(choice.duplicate_of if merged else choice.decision)
    return {
        "decision": final.decision,
        "votes": votes_of(ballots),
        "criterion": grounds.get(final.criterion, final.criterion),
        "reasons": reasons_of(review, index, ballots),
        "record_number": index + 1,
        "duplicate_of": merged.other + 1 if merged else "",
        "source_file": review.stored.files[review.stored.cards[index].file].path,
        "possible_duplicate_of": possible.other + 1 if possible else "",
        "not_duplicate_of": undone.other + 1 if undone and choice.distinct and not merged else "",
        "rank": ranks.get(index, ""),
        "panel_decision": panel.decision,
        "decided_by": "person" if is_a_persons else "",
        "human_decision": final.decision if is_a_persons else "",
        "human_note": choice.note,
    }


def reasons_of(review: Review, index: int, ballots: Sequence[Ballot]) -> str:
    if merged := review.duplicates.merged.get(index):
        return f"{merged.reason} ({review.final(merged.other).decision})"
    doubt, possible = review.panel(index).doubt, review.duplicates.possible.get(index)
    doubts = [doubt and doubt_in_words(doubt), possible and possible.reason]
    return " | ".join([*(text for text in doubts if text), *map(reason_of, ballots)])


def votes_of(ballots: Sequence[Ballot]) -> str:
    return "; ".join(f"{ballot.seat}: {_VOTE_WORDS[ballot.answer]}" for ballot in ballots)


def reason_of(ballot: Ballot) -> str:
    text = ballot.error or ballot.reason or say("No reason given")
    text = " ".join((f"{text} “{ballot.quote}”" if ballot.quote else text).split())
    text = text if len(text) <= _LONGEST_REASON else f"{text[: _LONGEST_REASON - 1]}…"
    criterion = criterion_of(ballot)
    return f"{ballot.seat}: {text}" + (f" [{criterion}]" if criterion else "")
