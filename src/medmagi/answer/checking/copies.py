"""A claim that nearly copies a source sentence, but with a number, "not" or direction changed.

Likeness is only ever grounds to object. A claim in other words is left to the seats.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from medmagi.answer.checking.quantities import Quantity, agrees, is_derived, is_stated
from medmagi.answer.checking.wording import Word, Wording
from medmagi.language import say

_NEAR = 0.85
_FEWEST_WORDS = 3
# Aligning takes time with the square of the length, and no real sentence is longer.
_MOST_WORDS = 300
_THAN = ("than", "より")
_REPORTS = ("that", "whether", "evid")
_CORRELATES = re.compile("associ|correl|relat|predict|link|関|ほど")


def likeness(claim: Wording, source: Wording) -> float:
    """Zero unless one holds nearly all the words of the other; 1 for the very same words."""
    ours, theirs = len(claim.words), len(source.words)
    if max(ours, theirs) > _MOST_WORDS:
        return 0
    shared = (Counter(claim.keys) & Counter(source.keys)).total()
    enough = shared >= _FEWEST_WORDS or shared == ours == theirs > 1
    is_near = enough and (shared >= _NEAR * ours or shared == theirs)
    return 2 * shared / (ours + theirs) if is_near else 0


@dataclass(frozen=True)
class Copy:
    claim: Wording
    source: Wording

    def change(self) -> str | None:
        """What the claim changed, in words for the reader."""
        if number := next(self._changed_numbers(), None):
            return number
        if self._owners_swapped():
            return say("It swaps what the figures belong to.")
        ours, theirs = (sum(w.is_negated for w in each.words) for each in (self.claim, self.source))
        # "Did not raise" is true of what lowered.
        return None if self._flipped() and ours > theirs else self._negation() or self._direction()

    @cached_property
    def _in_order(self) -> dict[int, int]:
        """The place in the source of each claim word that kept its order."""
        matcher = SequenceMatcher(None, self.claim.keys, self.source.keys, autojunk=False)
        blocks = matcher.get_matching_blocks()
        return {block.a + n: block.b + n for block in blocks for n in range(block.size)}

    @cached_property
    def _places(self) -> dict[int, int]:
        """The same, with the words that moved."""
        places, theirs = dict(self._in_order), self.source.words
        free = sorted(set(range(len(theirs))) - set(places.values()))
        for place, word in enumerate(self.claim.words):
            twins = [] if place in places else [n for n in free if theirs[n].key == word.key]
            if twins:
                places[place] = min(twins, key=lambda n: theirs[n].sign != word.sign)
                free.remove(places[place])
        return places

    def _pairs(self) -> list[tuple[Word, Word]]:
        return [(self.claim.words[a], self.source.words[b]) for a, b in self._places.items()]

    def _changed_numbers(self) -> Iterator[str]:
        same_words = self.claim.keys == self.source.keys and not self._turned_round()
        given = self.source.quantities
        for place, twin in self._in_order.items():
            ours, theirs = self.claim.words[place].quantity, self.source.words[twin].quantity
            if not (ours and theirs) or is_derived(ours, given):
                continue
            if same_words:
                changed = not agrees(ours, theirs) or ours.is_negative != theirs.is_negative
            else:
                changed = self._same_neighbours(place) and not is_stated(ours, [given])
            if changed:
                yield _in_place_of(ours, theirs)

    def _owners_swapped(self) -> bool:
        """As in "3 women and 2 men" for "3 men and 2 women": two words changed places, no more."""
        if len(self.claim.words) != len(self.source.words):
            return False
        pairs = list(zip(self.claim.words, self.source.words, strict=True))
        moved = [place for place, (ours, theirs) in enumerate(pairs) if ours.key != theirs.key]
        if len(moved) != 2 or sorted(self.claim.keys) != sorted(self.source.keys):
            return False
        figures = [(ours.quantity, theirs.quantity) for ours, theirs in pairs if ours.quantity]
        return (
            all(ours and theirs and agrees(ours, theirs) for ours, theirs in figures)
            and len({ours.value for ours, _ in figures if ours}) > 1
            and any(ours.quantity for ours, _ in pairs[moved[0] : moved[1]])
            and not self._flipped()
        )

    def _same_neighbours(self, place: int) -> bool:
        twin = self._in_order[place]
        sides = [step for step in (-1, 1) if 0 <= place + step < len(self.claim.words)]
        return all(self._in_order.get(place + step) == twin + step for step in sides)

    def _negation(self) -> str | None:
        ours = _negations(self.claim.words, set(self._places))
        theirs = _negations(self.source.words, set(self._places.values()))
        if _unanswered(ours, theirs, self._places, self.source.words):
            return say("It adds a negation that the source does not have.")
        back = {twin: place for place, twin in self._places.items()}
        if _unanswered(theirs, ours, back, self.claim.words):
            return say("It drops the source's negation.")
        return None

    def _flipped(self) -> list[tuple[Word, Word]]:
        return [(ours, theirs) for ours, theirs in self._pairs() if ours.sign != theirs.sign]

    def _direction(self) -> str | None:
        flipped = self._flipped()
        if self._turned_round():
            # "A is higher than B" and "B is lower than A" say one thing.
            compares = any(ours.sign and not ours.is_negated for ours, _ in self._pairs())
            return (
                say("It swaps the two sides of the comparison.")
                if compares and not flipped
                else None
            )
        if not flipped or (len(flipped) == 2 and self._is_mirrored(flipped)):
            return None
        ours, theirs = flipped[0]
        if ours.is_negated and not theirs.is_negated:
            return None
        if {ours.text, theirs.text} & {"<", ">"}:
            return say("It turns the source's threshold round.")
        return say(
            "The source says {theirs}, not {ours}.",
            theirs=f"“{theirs.text}”",
            ours=f"“{ours.text}”",
        )

    def _is_mirrored(self, flipped: list[tuple[Word, Word]]) -> bool:
        """Either two clauses changed places, or a correlation was told from its other end."""
        moved = len(self._places) > len(self._in_order)
        traded = moved and sum(ours.sign for ours, _ in flipped) == 0
        return traded or any(_CORRELATES.match(key) for key in self.source.keys)

    def _turned_round(self) -> bool:
        """Whether what one sentence compares with is what the other compares."""
        (ours, our_rest), (theirs, their_rest) = _sides(self.claim), _sides(self.source)
        return bool((ours - theirs) & their_rest and (theirs - ours) & our_rest)


def _in_place_of(ours: Quantity, theirs: Quantity) -> str:
    ours_text, theirs_text = ("-" * q.is_negative + q.text for q in (ours, theirs))
    if ours_text == theirs_text and ours.schedule != theirs.schedule:
        return say("The source gives {dose} on another schedule.", dose=ours_text)
    return say("The source says {theirs}, not {ours}.", theirs=theirs_text, ours=ours_text)


def _sides(wording: Wording) -> tuple[set[str], set[str]]:
    """The words of the yardstick in a comparison, and all the others."""
    words = [word for word in wording.words if not word.quantity and not word.sign]
    keys = [word.key for word in words]
    than = next((place for place, key in enumerate(keys) if key in _THAN), None)
    if than is None:
        return set(), set()
    start, end = (than + 1, than + 4) if keys[than] == "than" else (max(0, than - 2), than)
    return set(keys[start:end]), {*keys[:start], *keys[end:]}


@dataclass(frozen=True)
class _Negation:
    place: int | None
    """Of the shared word that it negates. None where that word was reworded or left out."""
    clause: int


def _negations(words: Sequence[Word], shared: set[int]) -> list[_Negation]:
    first, last = min(shared), max(shared)
    found = []
    for place, word in enumerate(words):
        if not word.is_negated:
            continue
        # "Not significantly lower" negates "lower".
        while place not in shared and place < last and re.search("ly$|^signif", words[place].text):
            place += 1
        if place in shared:
            found.append(_Negation(place, word.clause))
        elif place < first and _governs(words[place : first + 1]):
            found.append(_Negation(first, word.clause))
        elif words[first].clause <= word.clause <= words[last].clause:
            found.append(_Negation(None, word.clause))
    return found


def _governs(words: Sequence[Word]) -> bool:
    """As "no evidence that" governs all that follows it."""
    return words[0].phrase == words[-1].phrase and any(w.key in _REPORTS for w in words[:-1])


def _unanswered(
    ours: list[_Negation], theirs: list[_Negation], places: dict[int, int], words: Sequence[Word]
) -> bool:
    """Whether we negate a shared word that they, in their `words`, leave standing."""
    left = list(theirs)
    twins = [places[negation.place] for negation in ours if negation.place is not None]
    unmatched = [twin for twin in twins if not any(each.place == twin for each in left)]
    left = [each for each in left if each.place not in twins]
    for twin in unmatched:
        # A negation may move within its clause: "no patient bled", "patients did not bleed".
        if moved := next((each for each in left if each.clause == words[twin].clause), None):
            left.remove(moved)
        elif not _is_reworded(twin, places, words):
            return True
    return False


def _is_reworded(twin: int, places: dict[int, int], words: Sequence[Word]) -> bool:
    """Whether a word such as "rarely" stands where the "not" stood."""
    new = [words[n].text for n in range(max(0, twin - 2), twin) if n not in places.values()]
    return any(re.match("rare|seldom|hardly|little|few|avoid|zero|against|nor", w) for w in new)
