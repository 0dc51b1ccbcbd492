"""Draws a pilot's records. A random sample alone holds too few includes to measure recall on."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from medmagi.core.language import say
from medmagi.core.paths import from_home, names_a_file
from medmagi.errors import InputError
from medmagi.files.citations.reading import NamedColumns, read_records
from medmagi.files.citations.record import Record
from medmagi.files.citations.writing import SUFFIXES
from medmagi.files.textfile import read_text
from medmagi.review.decisions.finding import Finder
from medmagi.review.screening.likeness import likeness
from medmagi.review.screening.request import Request
from medmagi.review.screening.review import Review


@dataclass
class Draw:
    is_pilot: bool = False
    at_random: list[int] = field(default_factory=list)
    likely: list[int] = field(default_factory=list)
    known: set[int] = field(default_factory=set)
    not_found: list[str] = field(default_factory=list)

    @property
    def indexes(self) -> list[int]:
        return sorted({*self.at_random, *self.likely, *self.known})


def draw(review: Review, request: Request, seed: int, encoding: str | None) -> Draw:
    """A larger sample with the same seed holds the smaller one, whose votes are cached.

    No decision of a person's changes the draw, so the pilot can be run again to score them.
    """
    drawn = _known(review, request, encoding)
    if not request.is_pilot:
        return drawn
    distinct = [index for index in review.everything if index not in review.found.merged]
    labelled = labels_of(review) if request.labels else None
    pool = [index for index in distinct if labelled is None or index in labelled]
    random.Random(seed).shuffle(pool)
    drawn.at_random = pool[: request.sample or 0]
    usual = (request.sample or 0) if request.known else 0
    if wanted := usual if request.likely is None else request.likely:
        alike = likeness(review, distinct, drawn.known)
        rest = set(pool).difference(drawn.indexes)
        readable = sorted(index for index in rest if review.stored.cards[index].tokens)
        drawn.likely = sorted(readable, key=lambda index: -alike[index])[:wanted]
    return drawn


def labels_of(review: Review) -> dict[int, bool]:
    """By the copy that is kept, which takes the kindest label of its group."""
    labels: dict[int, bool] = {}
    for index, card in enumerate(review.stored.cards):
        if card.label is not None:
            original = review.duplicates.original(index)
            labels[original] = card.label or labels.get(original, False)
    return labels


def _known(review: Review, request: Request, encoding: str | None) -> Draw:
    finder, drawn = Finder(review), Draw(request.is_pilot)
    for given in request.known:
        # A page's visitor must not be able to name a file on the server.
        is_a_file = not request.screening_id and _is_meant_as_a_file(given)
        for cited in _in_a_file(from_home(given), encoding) if is_a_file else _in_text(given):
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


def _is_meant_as_a_file(given: str) -> bool:
    ends_like_one = given.lower().endswith((*SUFFIXES, ".txt")) and not given.startswith("10.")
    return ends_like_one or names_a_file(given)


def _in_a_file(path: Path, encoding: str | None) -> list[Record]:
    """An export, a table with a header, or a plain list."""
    try:
        found = list(read_records(path, NamedColumns(needs_abstract=False), encoding))
    except InputError:
        if path.suffix.lower() not in (".txt", ".csv"):
            raise
        found = []
    named = [cited for cited in found if cited.title or cited.doi or cited.pmid]
    return named or list(_in_text(read_text(path, encoding)))


def _in_text(text: str) -> Iterator[Record]:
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
