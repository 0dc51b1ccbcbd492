"""Searching an index as it stood at one moment."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import tantivy
from tantivy import Occur, Query

from medmagi.evidence.library import revisions
from medmagi.evidence.library.manifest import Manifest
from medmagi.evidence.library.queries import Queries, Wanted
from medmagi.evidence.library.schema import stored_document
from medmagi.files.documents.entries import as_retracted
from medmagi.results import Document
from medmagi.text.headings import passage_weight
from medmagi.text.terms import tokens

# What a long document gives: the most if it is the best hit, and less as its score falls.
_MOST_CHARS, _LEAST_CHARS, _MOST_PAGES = 8000, 2000, 3
_PASSAGES_WEIGHED = 20
# Its further passages must score this share of its best.
_NEARLY_AS_GOOD = 0.15
# The page that found a PDF stays, but just behind one that answers better.
_OUTDONE = 0.95
# The least weight of what a document opens with: its abstract says who was studied, and how.
_OPENING = 1.5
_UNMOVED, _FEEDBACK_HITS, _FEEDBACK_WORDS = 6, 3, 10


@dataclass
class Hit:
    """A document, or a page of one, with its passages that match."""

    key: tuple[str, int]
    """Its file, and its place there."""
    record: Document
    score: float
    passages: dict[int, str]
    digests: list[int]
    whole: int | None
    """Names the long document that it is a part of."""

    @property
    def text(self) -> str:
        parts = sorted(self.passages)
        joints = ("\n\n" if part - 1 in self.passages else "\n\n[…]\n\n" for part in parts[1:])
        rest = (joint + self.passages[part] for joint, part in zip(joints, parts[1:], strict=True))
        return "".join([self.passages[parts[0]], *rest])

    @property
    def document(self) -> Document:
        return self.record.model_copy(update={"text": self.text})


class Snapshot:
    def __init__(self, index: tantivy.Index, manifest: Manifest) -> None:
        index.reload()
        self._schema, self._searcher = index.schema, index.searcher()
        self._queries = Queries(self._schema, self._searcher)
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
        return self._hits(self._queries.anywhere(wanted, since, types), limit)

    def widened(
        self, wanted: Wanted, limit: int, since: int | None = None, types: Sequence[str] = ()
    ) -> list[Hit]:
        """As `search`, but past the first few, hits rise for being like the very best. Studies
        of one question resemble each other more than they resemble the question."""
        plain = self.search(wanted, limit, since, types)
        if len(plain) < limit or limit <= _UNMOVED:
            return plain
        must = Occur.Must, self._queries.anywhere(wanted, since, types)
        extra = self._feedback(plain[:_FEEDBACK_HITS], len(wanted.tokens))
        clauses = [must, *((Occur.Should, q) for q in extra)]
        first = [hit.whole or hit.key for hit in plain[:_UNMOVED]]
        again = self._hits(Query.boolean_query(clauses), limit)
        rest = (hit for hit in again if (hit.whole or hit.key) not in first)
        # Each takes the score of its place, so that all are on one scale.
        pairs = zip(rest, plain[_UNMOVED:], strict=False)
        return [*plain[:_UNMOVED], *(replace(hit, score=place.score) for hit, place in pairs)]

    def with_best_passages(self, hits: Sequence[Hit], wanted: Wanted) -> list[Hit]:
        """Each long document with its passages that answer best. A PDF gives a hit a page."""
        best, every = max((hit.score for hit in hits), default=0) or 1, []
        for hit in hits:
            room = max(_LEAST_CHARS, _MOST_CHARS * (hit.score / best) ** 2)
            every += [hit] if hit.whole is None else self._opened(hit, hit.whole, wanted, room)
        return sorted(every, key=lambda hit: -hit.score)

    def _opened(self, hit: Hit, whole: int, wanted: Wanted, room: float) -> list[Hit]:
        query = self._queries.inside(whole, wanted)
        found = self._searcher.search(query, _PASSAGES_WEIGHED, count=False).hits
        parts = [self._hit(score, self._searcher.doc(address)) for score, address in found]
        for part in parts:
            opens = 0 in part.passages and part.record.page in (None, 1)
            part.score *= max(passage_weight(part.text), _OPENING * opens)
        parts.sort(key=lambda part: -part.score)
        pages, room = {hit.key: hit}, room - len(hit.text)
        for part in parts:
            share = part.score / (parts[0].score or 1)
            if room <= 0 or share < _NEARLY_AS_GOOD:
                break
            if part.key not in pages and len(pages) < _MOST_PAGES:
                pages[part.key] = replace(part, score=hit.score * share)
                room -= len(part.text)
            elif (own := pages.get(part.key)) and not part.passages.keys() <= own.passages.keys():
                own.passages |= part.passages
                own.digests += part.digests
                room -= len(part.text)
        if parts and parts[0].key != hit.key:
            hit.score *= _OUTDONE
        return list(pages.values())

    def _feedback(self, best: Sequence[Hit], weight: float) -> list[Query]:
        """The words that mark these hits out, which together have this weight."""
        marks: dict[str, float] = defaultdict(float)
        for hit in best:
            held = tokens(f"{hit.record.title}\n{hit.text}")
            for token, count in Counter(filter(str.isalpha, held)).items():
                marks[token] += hit.score * count / len(held) * self.rarity(token)
        top = sorted(marks.items(), key=lambda pair: -pair[1])[:_FEEDBACK_WORDS]
        share = weight / (sum(mark for _, mark in top) or 1)
        return [Query.boost_query(self._queries.word(token), share * mark) for token, mark in top]

    def _hits(self, query: Query, limit: int) -> list[Hit]:
        """One for each document, with its best passage."""
        hits: dict[object, Hit] = {}
        for batch in self._batches(query, 2 * limit):
            for score, entry in batch:
                key = entry.get_first("whole") or (entry["file"][0], entry["place"][0])
                if key not in hits and len(hits) < limit and self._stands(entry):
                    hits[key] = self._hit(score, entry)
            if len(hits) == limit:
                break
        return list(hits.values())

    def _hit(self, score: float, entry: tantivy.Document) -> Hit:
        record = self._with_retraction(stored_document(entry))
        key, passages = (entry["file"][0], entry["place"][0]), {entry["part"][0]: record.text}
        return Hit(key, record, score, passages, entry["digest"], entry.get_first("whole"))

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
        return self._queries.rarity(token)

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
