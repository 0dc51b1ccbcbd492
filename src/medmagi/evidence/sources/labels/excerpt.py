"""The parts of a drug label to read for a question. A whole one would fill a model's context."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from medmagi.evidence.prompting import LABEL_OPENING
from medmagi.evidence.source import Query
from medmagi.evidence.sources.labels.products import name_of
from medmagi.files.documents.labels import spl
from medmagi.files.documents.labels.spl import Block, Label
from medmagi.text.headings import CLOSING
from medmagi.text.passages import passages
from medmagi.text.sentences import plain
from medmagi.text.terms import is_general, search_words, tokens

# The regulations fix a label's name for each section. People use others.
_SECTIONS = {
    "adverse": r"side.effects?|副作用",
    "indications": r"used (?:for|to treat)|適応|効能",
    "contraindications": "禁忌",
}
DOSE = re.compile(r"\bdos(?:e|es|ed|age|ing)\b|\bhow (?:much|many|often)\b|\bmg\b|[用与]量", re.I)

# In characters.
_ROOM = {spl.BOXED: 1200, spl.USES: 700, spl.DOSAGE: 6000, spl.CONTRAINDICATIONS: 800}
_ROOM_FOR_THE_REST = 2400
# As an over-the-counter label is, whose warnings go with any dose.
READ_WHOLE = 8000
_PASSAGE_CHARS, _TABLE_CHARS = 600, 2400
_NEARLY_AS_GOOD = 0.6
# The regulations fix these headings. Whether one fits the patient is for the reader to judge.
_ON_A_POPULATION = re.compile(
    r"specific populations|pregnancy|lactation|nursing mothers|(?:pediatric|geriatric) use", re.I
)
_OPENING_PASSAGES = 2


@dataclass(frozen=True)
class Asked:
    """What a question asks of a drug, in the words that a label would use."""

    is_of_a_dose: bool
    words: tuple[str, ...]
    """Without the drug's name: that is in every part of its label."""

    @classmethod
    def of(cls, query: Query, product: str) -> "Asked":
        terms = (term for concept in query.concepts for term in concept if query.standalone)
        text = plain(" ".join([query.text, query.standalone, *terms]))
        for name, words in _SECTIONS.items():
            text = re.sub(words, f" {name} ", text, flags=re.I)
        own = set(tokens(product))
        rest = [
            word
            for word in search_words(DOSE.sub(" ", text))
            if not (own.issuperset(tokens(word)) or word[0].isdigit())
        ]
        return cls(bool(DOSE.search(text)), tuple(rest))

    def found_in(self, text: str, *, general: float = 0.0) -> float:
        """How many of the words it has. One such as "start" counts as `general`."""
        return sum(general if is_general(word) else 1 for word in self._held_by(text))

    def _held_by(self, text: str) -> set[str]:
        """A label may spell out what the question abbreviates, or the other way round."""
        own, short = set(tokens(text)), set(re.findall(r"\b[A-Z]{2,4}\b", text))
        held = {w for w in self.words if own >= {*tokens(w, in_query=True)} or _spelt_out(w, text)}
        runs = (self.words[n : n + size] for size in (2, 3, 4) for n in range(len(self.words)))
        return held.union(*(run for run in runs if "".join(w[0] for w in run).upper() in short))


def _spelt_out(word: str, text: str) -> bool:
    words = "[ -]".join(rf"\b{re.escape(letter)}[a-z]{{3,}}" for letter in word)
    return bool(word[1:] and word.isupper() and re.search(words, text, re.I))


def whole_text(label: Label) -> str:
    blocks = label.blocks()
    parts = _under_headings(name_of(label, in_full=False), blocks, [*range(len(blocks))])
    # With a line above it, the product's name is no mere title, and goes with every citation.
    return "\n\n".join([CLOSING, *parts]) if blocks else ""


def excerpt(label: Label, asked: Asked) -> str:
    """The warning, uses, doses, contraindications and populations always; the rest by its words."""
    blocks = (block for block in label.blocks() if block.kind != spl.ASIDE)
    pieces = [replace(block, text=text) for block in blocks for text in _cut(block.text)]
    scores = [_score(piece, asked) for piece in pieces]
    floor = _NEARLY_AS_GOOD * max(scores, default=0)
    room, chosen = {**_ROOM, spl.OTHER: _ROOM_FOR_THE_REST}, set(_openings(pieces))
    room |= {
        kind: max(size, _ROOM_FOR_THE_REST) for kind, size in _ROOM.items() if asked.found_in(kind)
    }
    # A boxed warning is read from its start, whatever was asked.
    scores = [0 if each.kind == spl.BOXED else n for each, n in zip(pieces, scores, strict=True)]
    # Of equals, the opening of each subsection goes before the rest of any.
    follows = [False, *(a.headings == b.headings for a, b in pairwise(pieces))]
    ranked = sorted(range(len(pieces)), key=lambda n: (-scores[n], follows[n]))
    for place in ranked:
        piece = pieces[place]
        is_wanted = room[piece.kind] > 0 and (piece.kind != spl.OTHER or scores[place] > floor)
        if is_wanted:
            room[piece.kind] -= len(piece.text)
            chosen.add(place)
    parts = list(_under_headings(name_of(label, in_full=False), pieces, sorted(chosen)))
    return "\n\n".join([LABEL_OPENING, *parts]) if parts else ""


def _openings(pieces: list[Block]) -> Iterator[int]:
    """Of each subsection on doses or on a group of patients, in whatever words it was asked for."""
    for headings, places in groupby(range(len(pieces)), lambda place: pieces[place].headings):
        opening = list(places)[:_OPENING_PASSAGES]
        if pieces[opening[0]].kind == spl.DOSAGE or _ON_A_POPULATION.search(" ".join(headings)):
            yield from opening


def _score(piece: Block, asked: Asked) -> float:
    headings, general = " ".join(piece.headings), 0 if asked.is_of_a_dose else 0.25
    named = asked.found_in(headings, general=general)
    return named / 2 + asked.found_in(f"{headings} {piece.text}", general=general)


def _cut(text: str) -> Iterator[str]:
    """A long table is cut between rows, and each part keeps the caption and the columns' names."""
    if "\n" not in text and not text.startswith("|"):
        yield from passages(text, _PASSAGE_CHARS)
        return
    lines = text.split("\n")
    rule = next((n for n, line in enumerate(lines) if line.startswith("| --- ")), 0)
    head = lines[: rule + 1]
    part: list[str] = []
    for line in lines[rule + 1 :]:
        if sum(map(len, part)) > _TABLE_CHARS:
            yield "\n".join([*head, *part])
            part = []
        part.append(line)
    yield "\n".join([*head, *part])


def _under_headings(title: str, pieces: list[Block], chosen: list[int]) -> Iterator[str]:
    shown: tuple[str, ...] = ()
    for last, place in zip([-1, *chosen], chosen, strict=False):
        headings = (title, *pieces[place].headings)
        if shown == headings and place > last + 1:
            yield "[…]"
            shown = ()
        same = sum(shown[: n + 1] == headings[: n + 1] for n in range(len(headings)))
        # Text that follows a subsection needs its own heading again, to be out of it.
        same -= same == len(headings) < len(shown)
        yield from (f"{'#' * min(n + 1, 5)} {headings[n]}" for n in range(same, len(headings)))
        yield pieces[place].text
        shown = headings
