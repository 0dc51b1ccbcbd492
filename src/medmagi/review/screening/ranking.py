"""Orders records by how likely they are to be included. It never decides one.

The votes come first. Records that they do not tell apart are ordered by their wording: Rocchio's
method on TF-IDF, toward the criteria and the includes so far.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection

from medmagi.review.screening.review import Review
from medmagi.text.terms import tokens

_Vector = dict[str, float]
_LONGEST_TEXT = 20_000


def ranks_of(
    review: Review, chosen: Collection[int], known: Collection[int] = ()
) -> dict[int, int]:
    """From 1, the likeliest. A person's decision outranks any vote, and a duplicate has no rank."""
    indexes = [index for index in chosen if index not in review.duplicates.merged]

    def support(index: int) -> float:
        said = {"include": 2, "exclude": -1}.get(review.choice(index).decision or "")
        return said or review.support.get(index, 0.5)

    includes = {index for index in indexes if review.final(index).decision == "include"}
    alike = likeness(review, indexes, includes.union(known))
    indexes.sort(key=lambda index: (-support(index), -alike[index]))
    return {index: rank for rank, index in enumerate(indexes, 1)}


def likeness(
    review: Review, indexes: Collection[int], includes: Collection[int]
) -> dict[int, float]:
    """The records are read twice, so that no more than one of them is in memory."""
    held_by: Counter[str] = Counter()
    for index in indexes:
        held_by.update(set(_words(review, index)))
    # A word in one record alone makes it like no other.
    rarity = {word: math.log(1 + len(indexes) / n) for word, n in held_by.items() if n > 1}
    aim = defaultdict(float, _vector(tokens(review.criteria.include), rarity))
    for index in includes:
        for word, weight in _vector(_words(review, index), rarity).items():
            aim[word] += weight / math.sqrt(len(includes))

    def score(index: int) -> float:
        vector = _vector(_words(review, index), rarity)
        return sum(weight * aim.get(word, 0) for word, weight in vector.items())

    return {index: score(index) for index in indexes}


def _words(review: Review, index: int) -> list[str]:
    record = review.stored.record(index)
    text = review.stored.text_of(record) or record.title
    return tokens(text[:_LONGEST_TEXT].encode(errors="replace").decode())


def _vector(words: list[str], rarity: _Vector) -> _Vector:
    counts = Counter(words)
    weights = {w: (1 + math.log(n)) * rarity[w] for w, n in counts.items() if w in rarity}
    length = math.hypot(*weights.values())
    return {word: weight / length for word, weight in weights.items()}
