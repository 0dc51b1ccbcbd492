"""A drug label as text: whole, or the parts to show where no model will read it whole."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from medmagi.evidence.prompting import LABEL_OPENING
from medmagi.evidence.source import Query
from medmagi.evidence.sources.labels.products import name_of
from medmagi.files.documents.labels import spl
from medmagi.files.documents.labels.spl import Block, Label
from medmagi.text.headings import CLOSING
from medmagi.text.passages import passages, under_their_columns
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
_ROOM |= {spl.OTHER: 2400}
# As an over-the-counter label is, whose warnings go with any dose.
READ_WHOLE = 8000
_PASSAGE_CHARS, _TABLE_CHARS = 600, 4000
_NEARLY_AS_GOOD = 0.6
# The regulations fix these headings. Whether one fits the patient is for the reader to judge.
_ON_A_POPULATION = re.compile(
    r"specific populations|pregnancy|lactation|nursing mothers|(?:pediatric|geriatric) use", re.I
)
_OPENING_PASSAGES = 2


def words_asked(query: Query, label: Label) -> list[str]:
    """As a label would put them, and without the drug's name, which is in every part of it."""
    terms = (term for concept in query.concepts for term in concept if query.standalone)
    text = plain(" ".join([query.text, query.standalone, *terms]))
    for name, words in _SECTIONS.items():
        text = re.sub(words, f" {name} ", text, flags=re.I)
    rest = (w for w in search_words(DOSE.sub(" ", text)) if not (is_general(w) or w[0].isdigit()))
    return [word for word in rest if not words_in(name_of(label), [word])]


def words_in(text: str, asked: Sequence[str]) -> int:
    own = set(tokens(text))
    return sum(own.issuperset(tokens(word, in_query=True)) for word in asked)


def whole_text(label: Label) -> str:
    blocks = label.blocks()
    parts = _under_headings(name_of(label, in_full=False), blocks, [*range(len(blocks))])
    # With a line above it, the product's name is no mere title, and goes with every citation.
    return "\n\n".join([CLOSING, *parts]) if blocks else ""


def excerpt(label: Label, asked: Sequence[str]) -> str:
    """The warning, uses, doses, contraindications and populations always; the rest by its words."""
    blocks = (block for block in label.blocks() if block.kind != spl.ASIDE)
    pieces = [replace(block, text=text) for block in blocks for text in _cut(block.text)]
    # A boxed warning is read from its start, whatever was asked.
    scores = [0 if piece.kind == spl.BOXED else _score(piece, asked) for piece in pieces]
    floor = _NEARLY_AS_GOOD * max(scores, default=0)
    room = {k: max(size, _ROOM[spl.OTHER] * bool(words_in(k, asked))) for k, size in _ROOM.items()}
    chosen = set(_openings(pieces))
    for place in sorted(range(len(pieces)), key=lambda n: -scores[n]):
        piece = pieces[place]
        if room[piece.kind] > 0 and (piece.kind != spl.OTHER or scores[place] > floor):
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


def _score(piece: Block, asked: Sequence[str]) -> float:
    headings = " ".join(piece.headings)
    return words_in(headings, asked) / 2 + words_in(f"{headings} {piece.text}", asked)


def _cut(text: str) -> Iterator[str]:
    return under_their_columns(passages(text, _TABLE_CHARS if "\n" in text else _PASSAGE_CHARS))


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
