"""Searching an index as it stood at one moment."""

import hashlib
import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import tantivy
from tantivy import Occur, Query

from medmagi.evidence.library import revisions
from medmagi.evidence.library.manifest import Manifest
from medmagi.evidence.library.schema import UNDATED
from medmagi.formats.entries import Record, as_retracted
from medmagi.text.terms import tokens

_PASSAGES_PER_DOCUMENT = 3
# A document's further passages must score this share of its best.
_NEARLY_AS_GOOD = 0.5
_MINOR_WEIGHT = 0.3
# The share of meaning in a score, where each of the two is divided by its best.
_MEANING = 0.7
_UNMOVED, _FEEDBACK_HITS, _FEEDBACK_WORDS = 6, 3, 10


@dataclass(frozen=True)
class Wanted:
    """What to search for, as tokens of the index."""

    tokens: Sequence[str]
    concepts: Sequence[Sequence[Sequence[str]]] = ()
    """For each concept, the tokens of each of its terms."""
    minor: Sequence[str] = ()
    """Words that count a little: those that any question might hold, or that a plan replaced."""
    near: Mapping[int, float] = field(default_factory=dict)
    """By its digest, the cosine of each passage that is close in meaning."""


@dataclass
class Hit:
    """A document, or a page of one, with its passages that match."""

    key: tuple[str, int]
    """Its file, and its place there."""
    record: Record
    score: float
    passages: dict[int, str] = field(default_factory=dict)
    digests: list[int] = field(default_factory=list)

    @property
    def text(self) -> str:
        parts = sorted(self.passages)
        joints = ("\n\n" if part - 1 in self.passages else "\n\n[…]\n\n" for part in parts[1:])
        rest = (joint + self.passages[part] for joint, part in zip(joints, parts[1:], strict=True))
        return "".join([self.passages[parts[0]], *rest])


class Snapshot:
    def __init__(self, index: tantivy.Index, manifest: Manifest) -> None:
        index.reload()
        self._schema, self._searcher = index.schema, index.searcher()
        self._file_ranks = revisions.file_ranks(manifest)
        self._manifest = manifest
        self.files = len(manifest)
        self.documents = sum(file.documents for file in manifest.values())
        self.gaps = sorted(gap for file in manifest.values() for gap in file.gaps)
        dates = [file.revised for file in manifest.values() if file.revised is not None]
        self.revised = max(dates, default=None)
        """The newest date in its PubMed files: None with no such file, and "" with no date."""
        self.missing_file = revisions.first_missing(manifest)

    def search(
        self, wanted: Wanted, limit: int, since: int | None = None, types: Sequence[str] = ()
    ) -> list[Hit]:
        """Best first by BM25. A text with none of the tokens is a hit only by its meaning."""
        words, filters = self._wanted(wanted), self._filters(since, types)
        return self._hits(words.and_must_match(*filters) if filters else words, limit)

    def widened(
        self, wanted: Wanted, limit: int, since: int | None = None, types: Sequence[str] = ()
    ) -> list[Hit]:
        """As `search`, but past the first few, hits rise for being like the very best. Studies
        of one question resemble each other more than they resemble the question."""
        plain = self.search(wanted, limit, since, types)
        if len(plain) < limit or limit <= _UNMOVED:
            return plain
        musts = [self._wanted(wanted), *self._filters(since, types)]
        extra = self._feedback(plain[:_FEEDBACK_HITS], len(wanted.tokens))
        clauses = [*((Occur.Must, q) for q in musts), *((Occur.Should, q) for q in extra)]
        first = [hit.key for hit in plain[:_UNMOVED]]
        rest = (h for h in self._hits(Query.boolean_query(clauses), limit) if h.key not in first)
        # Each takes the score of its place, so that all are on one scale.
        pairs = zip(rest, plain[_UNMOVED:], strict=False)
        return [*plain[:_UNMOVED], *(replace(hit, score=place.score) for hit, place in pairs)]

    def _feedback(self, best: Sequence[Hit], weight: float) -> list[Query]:
        """The words that mark these hits out, which together have this weight."""
        marks: dict[str, float] = defaultdict(float)
        for hit in best:
            held = tokens(f"{hit.record['title']}\n{hit.text}")
            for token, count in Counter(filter(str.isalpha, held)).items():
                marks[token] += hit.score * count / len(held) * self.rarity(token)
        top = sorted(marks.items(), key=lambda pair: -pair[1])[:_FEEDBACK_WORDS]
        share = weight / (sum(mark for _, mark in top) or 1)
        return [Query.boost_query(self._words([token]), share * mark) for token, mark in top]

    def _hits(self, query: Query, limit: int) -> list[Hit]:
        hits: dict[tuple[str, int], Hit] = {}
        scores: dict[tuple[str, int], list[float]] = {}
        for batch in self._batches(query, 2 * limit):
            for score, entry in batch:
                record = json.loads(entry["record"][0])
                key = entry["file"][0], entry["place"][0]
                # A PDF's pages are cited one by one, but share one document's allowance.
                taken = scores.setdefault((key[0], 0) if "page" in record else key, [])
                has_room = key in hits or len(hits) < limit
                if has_room and _is_wanted(score, taken) and self._stands(entry, record):
                    taken.append(score)
                    hit = hits.setdefault(key, Hit(key, self._with_retraction(record), score))
                    hit.passages[entry["part"][0]] = record["text"]
                    hit.digests.append(entry["digest"][0])
            if len(hits) == limit:
                break
        return list(hits.values())

    @cached_property
    def edition(self) -> str:
        """Differs whenever the passages may."""
        stamps = sorted((key, file.stamp or "") for key, file in self._manifest.items())
        return hashlib.sha256(json.dumps(stamps).encode()).hexdigest()

    def passages(self) -> Iterator[tuple[int, str]]:
        """Each one's digest and words."""
        count = max(1, self._searcher.num_docs)
        for _, address in self._searcher.search(Query.all_query(), count, count=False).hits:
            if (entry := self._searcher.doc(address))["record"]:
                record = json.loads(entry["record"][0])
                yield entry["digest"][0], f"{record['title']}\n{record['text']}"

    def holds_japanese(self) -> bool:
        query = Query.regex_query(self._schema, "words", "[ぁ-んァ-ン一-龥].*")
        return bool(self._searcher.search(query, 1, count=False).hits)

    def rarity(self, token: str) -> float:
        """BM25's inverse document frequency."""
        total = self._searcher.num_docs
        holding = min(self._searcher.doc_freq("words", token), total)
        return math.log(1 + (total - holding + 0.5) / (holding + 0.5))

    def _wanted(self, wanted: Wanted) -> Query:
        # A concept counts once, by its best term, however many synonyms it has.
        concepts = (Query.disjunction_max_query([*map(self._words, c)]) for c in wanted.concepts)
        minor = Query.boost_query(self._words(wanted.minor), _MINOR_WEIGHT)
        words = _any(self._words(wanted.tokens), *concepts, minor)
        if not wanted.near:
            return words
        best = next(iter(self._searcher.search(words, 1, count=False).hits), (1.0,))[0]
        scale = best * _MEANING / (1 - _MEANING) / max(wanted.near.values())
        near = (
            Query.const_score_query(self._term("digest", digest), scale * cosine)
            for digest, cosine in wanted.near.items()
        )
        return _any(words, *near)

    def _filters(self, since: int | None, types: Sequence[str]) -> list[Query]:
        filters = [_any(*(self._term("design", name) for name in types))] if types else []
        if since:
            filters.append(_any(self._years(since, 9999), self._years(UNDATED, UNDATED)))
        return [Query.const_score_query(each, 0) for each in filters]

    def _words(self, tokens: Sequence[str]) -> Query:
        return _any(*(Query.term_query(self._schema, "words", t, "freq") for t in tokens))

    def _years(self, first: int, last: int) -> Query:
        return Query.range_query(self._schema, "year", tantivy.FieldType.Integer, first, last)

    def _term(self, name: str, value: str | int) -> Query:
        return Query.term_query(self._schema, name, value, "basic")

    def _batches(self, query: Query, size: int) -> Iterator[list[tuple[float, tantivy.Document]]]:
        """Ever larger, since one long book or many replaced records can fill the first."""
        offset = 0
        while found := self._searcher.search(query, size, count=False, offset=offset).hits:
            yield [(score, self._searcher.doc(address)) for score, address in found]
            if len(found) < size:
                return
            offset, size = offset + size, size * 4

    def _stands(self, entry: tantivy.Document, record: Record) -> bool:
        if not entry["revised"]:
            return True
        count = self._searcher.doc_freq("revises", record["pmid"])
        if count == 1:
            return True
        found = self._searcher.search(self._term("revises", record["pmid"]), count).hits
        versions = [self._version(self._searcher.doc(address)) for _, address in found]
        return revisions.current(versions) == self._version(entry)

    def _version(self, entry: tantivy.Document) -> revisions.Version:
        rank, date = self._file_ranks[entry["file"][0]], entry["revised"][0].decode()
        return revisions.Version(rank, entry["place"][0], date, not entry["record"])

    def _with_retraction(self, record: Record) -> Record:
        """A retraction notice counts even where the paper's own record has not caught up."""
        if record.get("retracted") or "pmid" not in record or not self._file_ranks:
            return record
        if not self._searcher.search(self._term("retracts", record["pmid"]), 1).hits:
            return record
        return as_retracted(record)


def _any(*queries: Query) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _is_wanted(score: float, taken: list[float]) -> bool:
    return not taken or (
        len(taken) < _PASSAGES_PER_DOCUMENT and score >= _NEARLY_AS_GOOD * taken[0]
    )
