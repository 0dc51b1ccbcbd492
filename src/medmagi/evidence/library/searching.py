"""Builds tantivy queries, and searches an index as it stood at one moment."""

import hashlib
import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import groupby

import tantivy
from tantivy import Occur, Query

from medmagi.evidence.library import revisions
from medmagi.evidence.library.index_format import UNDATED, Manifest, stored_document, text_from
from medmagi.files.documents.entries import as_retracted
from medmagi.files.documents.papers import joined, of_pages
from medmagi.results import Document
from medmagi.text.headings import passage_weight
from medmagi.text.terms import tokens

_MINOR_WEIGHT = 0.3
# The share of meaning in a score, where each of the two is divided by its best.
MEANING_SHARE = 0.7

# What a long document gives: the most if it is the best hit, and less as its score falls.
_MOST_CHARS, _LEAST_CHARS = 8000, 2000
_PASSAGES_WEIGHED = 20
# Its further passages must score this share of its best.
_NEARLY_AS_GOOD = 0.15
# The least weight of what a document opens with: its abstract says who was studied, and how.
_OPENING = 1.5
_GAP = "\n\n[…]\n\n"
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


class _Queries:
    def __init__(self, schema: tantivy.Schema, searcher: tantivy.Searcher) -> None:
        self._schema, self._searcher = schema, searcher

    def anywhere(self, wanted: Wanted, since: int | None, types: Sequence[str]) -> Query:
        filters = [_any(*(self.term("design", name) for name in types))] if types else []
        if since:
            filters.append(_any(self._years(since, 9999), self._years(UNDATED, UNDATED)))
        return _only(self._scored(wanted, self.word), *filters)

    def inside(self, whole: int, wanted: Wanted) -> Query:
        """Within one long document, a word counts by how rare it is there. The drug that marks a
        paper out is on every page of it, and the outcome that was asked about is on few."""
        own = self.term("whole", whole)
        total = self._count(own)

        @cache
        def word(token: str) -> Query:
            rarity = _rarity(self._count(_only(self.word(token), own)), total)
            return Query.boost_query(self.word(token), rarity / self.rarity(token))

        return _only(self._scored(wanted, word), own)

    def rarity(self, token: str) -> float:
        return _rarity(self._searcher.doc_freq("words", token), self._searcher.num_docs)

    def word(self, token: str) -> Query:
        return Query.term_query(self._schema, "words", token, "freq")

    def term(self, name: str, value: str | int) -> Query:
        return Query.term_query(self._schema, name, value, "basic")

    def _scored(self, wanted: Wanted, word: Callable[[str], Query]) -> Query:
        def words(tokens: Sequence[str]) -> Query:
            return _any(*map(word, tokens))

        # A concept counts once, by its best term, however many synonyms it has.
        concepts = (Query.disjunction_max_query([*map(words, each)]) for each in wanted.concepts)
        minor = Query.boost_query(words(wanted.minor), _MINOR_WEIGHT)
        query = _any(words(wanted.tokens), *concepts, minor)
        if not wanted.near:
            return query
        best = next(iter(self._searcher.search(query, 1, count=False).hits), (1.0,))[0]
        scale = best * MEANING_SHARE / (1 - MEANING_SHARE) / max(wanted.near.values())
        near = (
            Query.const_score_query(self.term("digest", digest), scale * cosine)
            for digest, cosine in wanted.near.items()
        )
        return _any(query, *near)

    def _count(self, query: Query) -> int:
        return int(self._searcher.search(query, 1).count)  # type: ignore[attr-defined]

    def _years(self, first: int, last: int) -> Query:
        return Query.range_query(self._schema, "year", tantivy.FieldType.Integer, first, last)


def _rarity(holding: int, total: int) -> float:
    """BM25's inverse document frequency. Deleted passages may still be counted as holding."""
    holding = min(holding, total)
    return math.log(1 + (total - holding + 0.5) / (holding + 0.5))


def _any(*queries: Query) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _only(query: Query, *filters: Query) -> Query:
    unscored = [Query.const_score_query(each, 0) for each in filters]
    return query.and_must_match(*unscored) if filters else query


@dataclass(frozen=True)
class IndexHit:
    """A document, with its passages that match."""

    key: object
    """The same for all its passages and pages."""
    record: Document
    score: float
    passages: dict[tuple[int, int], Document]
    """Best first, by the record's place in its file and the passage's in the record."""
    whole: int | None
    """Names the long document that it is a part of."""

    def document(self, *, best_first: bool = False) -> Document:
        """A page's passages stay together."""
        if self.whole is None:
            return self.record
        order = list(self.passages) if best_first else sorted(self.passages)
        pages: dict[int | None, str] = {}
        last: dict[int | None, tuple[int, int]] = {}
        for place, part in order:
            passage = self.passages[place, part]
            joint = "\n\n" if last.get(passage.page) == (place, part - 1) else _GAP
            before = pages.get(passage.page)
            pages[passage.page] = before + joint + passage.text if before else passage.text
            last[passage.page] = place, part
        texts = [self.passages[last[n]].model_copy(update={"text": pages[n]}) for n in pages]
        whole = of_pages(texts, [_GAP] * len(texts)) if texts[1:] else texts[0]
        return whole.model_copy(update={"notices": self.record.notices, "read": "parts"})


def _key(entry: tantivy.Document) -> object:
    return entry.get_first("whole") or (entry["file"][0], entry["place"][0])


class Snapshot:
    def __init__(self, index: tantivy.Index, manifest: Manifest) -> None:
        index.reload()
        self._schema, self._searcher = index.schema, index.searcher()
        self._queries = _Queries(self._schema, self._searcher)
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
    ) -> list[IndexHit]:
        """Best first by BM25. A text with none of the tokens is a hit only by its meaning."""
        return self._hits(self._queries.anywhere(wanted, since, types), limit)

    def widened(
        self, wanted: Wanted, limit: int, since: int | None = None, types: Sequence[str] = ()
    ) -> list[IndexHit]:
        """As `search`, but past the first few, hits rise for being like the very best. Studies
        of one question resemble each other more than they resemble the question."""
        plain = self.search(wanted, limit, since, types)
        if len(plain) < limit or limit <= _UNMOVED:
            return plain
        must = Occur.Must, self._queries.anywhere(wanted, since, types)
        extra = self._feedback(plain[:_FEEDBACK_HITS], len(wanted.tokens))
        clauses = [must, *((Occur.Should, q) for q in extra)]
        first = [hit.key for hit in plain[:_UNMOVED]]
        again = self._hits(Query.boolean_query(clauses), limit)
        rest = (hit for hit in again if hit.key not in first)
        # Each takes the score of its place, so that all are on one scale.
        pairs = zip(rest, plain[_UNMOVED:], strict=False)
        return [*plain[:_UNMOVED], *(replace(hit, score=place.score) for hit, place in pairs)]

    def with_best_passages(self, hits: Sequence[IndexHit], wanted: Wanted) -> list[IndexHit]:
        """Each long document with its passages that answer best."""
        best = max((hit.score for hit in hits), default=0) or 1
        rooms = (max(_LEAST_CHARS, _MOST_CHARS * (hit.score / best) ** 2) for hit in hits)
        return [self._opened(hit, wanted, room) for hit, room in zip(hits, rooms, strict=True)]

    def _opened(self, hit: IndexHit, wanted: Wanted, room: float) -> IndexHit:
        if hit.whole is None:
            return hit
        query = self._queries.inside(hit.whole, wanted)
        weighed = []
        for score, address in self._searcher.search(query, _PASSAGES_WEIGHED, count=False).hits:
            [(at, passage)] = self._hit(score, self._searcher.doc(address)).passages.items()
            opens = at[1] == 0 and passage.page in (None, 1)
            weighed.append(
                (score * max(passage_weight(passage.text), _OPENING * opens), at, passage)
            )
        weighed.sort(key=lambda each: -each[0])
        passages, room = {}, room - len(hit.record.text)
        for score, at, passage in weighed:
            if room <= 0 or score < _NEARLY_AS_GOOD * weighed[0][0]:
                break
            passages[at] = passage
            room -= len(passage.text) * (at not in hit.passages)
        return replace(hit, passages=passages | hit.passages)

    def every_work(self, most: int) -> list[IndexHit]:
        """Each with its opening. None if there are more."""
        works = self._hits(Query.all_query(), most + 1)
        return [replace(each, score=0) for each in works] if len(works) <= most else []

    def whole(self, whole: int) -> Document:
        """A long document or a PDF, as its file was read."""
        own, count = self._queries.term("whole", whole), self._searcher.doc_freq("whole", whole)
        entries = [self._searcher.doc(at) for _, at in self._searcher.search(own, count).hits]
        entries.sort(key=lambda entry: (entry["place"][0], entry["part"][0]))
        records = ([*each] for _, each in groupby(entries, lambda entry: entry["place"][0]))
        pages = [stored_document(e[0]).model_copy(update={"text": text_from(e)}) for e in records]
        return joined(pages) if pages[0].page else pages[0]

    def _feedback(self, best: Sequence[IndexHit], weight: float) -> list[Query]:
        """The words that mark these hits out, which together have this weight."""
        marks: dict[str, float] = defaultdict(float)
        for hit in best:
            held = tokens(f"{hit.record.title}\n{hit.record.text}")
            for token, count in Counter(filter(str.isalpha, held)).items():
                marks[token] += hit.score * count / len(held) * self._queries.rarity(token)
        top = sorted(marks.items(), key=lambda pair: -pair[1])[:_FEEDBACK_WORDS]
        share = weight / (sum(mark for _, mark in top) or 1)
        return [Query.boost_query(self._queries.word(token), share * mark) for token, mark in top]

    def _hits(self, query: Query, limit: int) -> list[IndexHit]:
        """One for each document, with its best passage."""
        hits: dict[object, IndexHit] = {}
        for batch in self._batches(query, 2 * limit):
            for score, entry in batch:
                if (key := _key(entry)) not in hits and len(hits) < limit and self._stands(entry):
                    hits[key] = self._hit(score, entry)
            if len(hits) == limit:
                break
        return list(hits.values())

    def _hit(self, score: float, entry: tantivy.Document) -> IndexHit:
        record = self._with_retraction(stored_document(entry))
        passages = {(entry["place"][0], entry["part"][0]): record}
        return IndexHit(_key(entry), record, score, passages, entry.get_first("whole"))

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

    def _batches(self, query: Query, size: int) -> Iterator[list[tuple[float, tantivy.Document]]]:
        """Ever larger, since one long book or many replaced records can fill the first."""
        offset = 0
        while found := self._searcher.search(query, size, count=False, offset=offset).hits:
            yield [(score, self._searcher.doc(address)) for score, address in found]
            if len(found) < size:
                return
            offset, size = offset + size, size * 4

    def _stands(self, entry: tantivy.Document) -> bool:
        if not entry["revised"]:
            return True
        record = json.loads(entry["record"][0])
        count = self._searcher.doc_freq("revises", record["pmid"])
        if count == 1:
            return True
        found = self._searcher.search(self._queries.term("revises", record["pmid"]), count).hits
        versions = [self._version(self._searcher.doc(address)) for _, address in found]
        return revisions.current(versions) == self._version(entry)

    def _version(self, entry: tantivy.Document) -> revisions.Version:
        rank, date = self._file_ranks[entry["file"][0]], entry["revised"][0].decode()
        return revisions.Version(rank, entry["place"][0], date, not entry["record"])

    def _with_retraction(self, record: Document) -> Document:
        """A retraction notice counts even where the paper's own record has not caught up."""
        if record.retracted or not record.pmid or not self._file_ranks:
            return record
        if not self._searcher.search(self._queries.term("retracts", record.pmid), 1).hits:
            return record
        return as_retracted(record)
