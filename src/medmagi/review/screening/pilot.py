"""Draws a pilot's records, and scores the panel against labels, known includes and decisions.

A random sample alone holds too few includes to measure recall on, so likely ones are added.
"""

import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from medmagi.core.language import say
from medmagi.core.paths import from_home, names_a_file
from medmagi.errors import InputError
from medmagi.files.citations.reading import NamedColumns, read_records
from medmagi.files.citations.record import Record
from medmagi.files.citations.writing import SUFFIXES
from medmagi.files.textfile import read_text
from medmagi.review.decisions.state import RecordFinder
from medmagi.review.screening.output import reasons_of
from medmagi.review.screening.ranking import likeness
from medmagi.review.screening.request import ScreenRequest
from medmagi.review.screening.results import Missed, Pilot, Share
from medmagi.review.screening.review import Review
from medmagi.review.screening.saved import SavedPilot


@dataclass
class Draw:
    is_pilot: bool = False
    at_random: list[int] = field(default_factory=list)
    likely: list[int] = field(default_factory=list)
    known: set[int] = field(default_factory=set)
    not_found: list[str] = field(default_factory=list)
    labels: dict[int, bool] = field(default_factory=dict)

    @classmethod
    def saved_in(cls, review: Review) -> Self | None:
        """The latest pilot under the review's present criteria."""
        if not (saved := review.saved.setup.pilots.get(review.criteria.key)):
            return None
        at_random, likely, known = map(
            review.indexes_of, (saved.at_random, saved.likely, saved.known)
        )
        labels = {i: label for key, label in saved.labels.items() for i in review.indexes_of([key])}
        return cls(True, at_random, likely, set(known), saved.not_found, labels)

    def to_save(self, review: Review) -> SavedPilot:
        cards = review.stored.cards
        return SavedPilot(
            at_random=[cards[index].key for index in self.at_random],
            likely=[cards[index].key for index in self.likely],
            known=[cards[index].key for index in self.known],
            not_found=self.not_found,
            labels={cards[i].key: self.labels[i] for i in self.labels.keys() & self.indexes},
        )

    @property
    def indexes(self) -> list[int]:
        return sorted({*self.at_random, *self.likely, *self.known})


def draw(review: Review, request: ScreenRequest, seed: int, known: Iterable[Record]) -> Draw:
    """A larger sample with the same seed holds the smaller one, whose votes are kept.

    No decision of a person's changes the draw, so the pilot can be run again to score them.
    """
    drawn = _with_known(review, request, known)
    drawn.labels = _labels(review)
    if not request.is_pilot:
        return drawn
    distinct = [index for index in review.everything if index not in review.found.merged]
    pool = [index for index in distinct if not request.labels or index in drawn.labels]
    random.Random(seed).shuffle(pool)
    drawn.at_random = pool[: request.sample or 0]
    usual = (request.sample or 0) if request.known else 0
    if wanted := usual if request.likely is None else request.likely:
        alike = likeness(review, distinct, drawn.known)
        rest = set(pool).difference(drawn.indexes)
        readable = sorted(index for index in rest if review.stored.cards[index].tokens)
        drawn.likely = sorted(readable, key=lambda index: -alike[index])[:wanted]
    return drawn


def pilot_of(review: Review, drawn: Draw) -> Pilot:
    """Records that a seat never judged are left out: counted as kept, they would flatter recall."""
    judged = {
        index: verdict.decision
        for index in (drawn.indexes if drawn.is_pilot else review.everything)
        if (verdict := review.panel(index)).decision != "duplicate"
        and verdict.doubt not in ("not_reached", "failed")
    }
    excluded = {index for index, decision in judged.items() if decision == "exclude"}
    # Only the random records stand for the whole file.
    typical = judged.keys() & drawn.at_random if drawn.is_pilot else judged.keys()
    pilot = Pilot(
        reading_saved=Share.of(len(excluded & typical), len(typical)),
        records=len(judged) if drawn.is_pilot else None,
        known=len(drawn.known),
        likely=len(drawn.likely),
        not_found=tuple(drawn.not_found),
    )
    labels = drawn.labels | dict.fromkeys(drawn.known, True)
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
    if drawn.labels or labelled - wanted:  # among includes alone it is always 100%
        scores["precision"] = Share.of(len(wanted - excluded), len(labelled - excluded))
        scores["include_precision"] = Share.of(len(wanted & included), len(included))
    return pilot.model_copy(update=scores)


def _missed(review: Review, index: int) -> Missed:
    reasons = reasons_of(review, index, review.ballots(index))
    return Missed(record=index + 1, title=review.stored.title_of(index), reasons=reasons)


def _labels(review: Review) -> dict[int, bool]:
    """By the copy that is kept, which takes the kindest label of its group."""
    labels: dict[int, bool] = {}
    for index, card in enumerate(review.stored.cards):
        if card.label is not None:
            original = review.duplicates.original(index)
            labels[original] = card.label or labels.get(original, False)
    return labels


def _with_known(review: Review, request: ScreenRequest, known: Iterable[Record]) -> Draw:
    finder, drawn = RecordFinder(review), Draw(request.is_pilot)
    for cited in known:
        name = cited.title or cited.doi or cited.pmid
        if len(papers := finder.papers(cited)) > 1:
            raise InputError(
                say(
                    "The known include {name} fits {n} records. Name it in another way: by its "
                    "PMID, DOI or title.",
                    name=repr(name[:100]),
                    n=len(papers),
                )
            )
        drawn.known.update(papers)
        drawn.not_found += [] if papers else [name]
    if request.known and not drawn.known:
        raise InputError(
            say(
                "None of the known includes is among the records. Give each one's PMID, DOI or "
                "whole title, and check that the search finds them."
            )
        )
    return drawn


def papers_named(known: Iterable[str], encoding: str | None) -> Iterator[Record]:
    """Each is text or the name of a file. Only for a user who may read this machine's files."""
    for given in known:
        ends_like_a_file = given.lower().endswith((*SUFFIXES, ".txt"))
        if (ends_like_a_file and not given.startswith("10.")) or names_a_file(given):
            yield from _papers_in_file(from_home(given), encoding)
        else:
            yield from papers_in_text(given)


def _papers_in_file(path: Path, encoding: str | None) -> list[Record]:
    """An export, a table with a header, or a plain list."""
    try:
        found = list(read_records(path, NamedColumns(needs_abstract=False), encoding))
    except InputError:
        if path.suffix.lower() not in (".txt", ".csv"):
            raise
        found = []
    named = [cited for cited in found if cited.title or cited.doi or cited.pmid]
    return named or list(papers_in_text(read_text(path, encoding)))


def papers_in_text(text: str) -> Iterator[Record]:
    """A line is identifiers, or a reference with its PMID or DOI, or else a title."""
    for line in filter(None, map(str.strip, text.splitlines())):
        words = re.split(
            r"[,;、]?\s+|[,、]|;(?=\d+\b(?!-))", re.sub(r"(?i)\b(pmid|doi)\b:?\s*", "", line)
        )
        cited = [Record.of(doi=word, pmid=word) for word in words if word]
        if all(c.doi or c.pmid for c in cited):
            yield from cited
        else:
            pmid = re.search(r"(?i)\bpmid:?\s*(\d+)", line)
            yield Record.of(title=line, doi=line, pmid=pmid[1] if pmid else "")
