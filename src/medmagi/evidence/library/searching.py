"""Searching an index as it stood at one moment."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import tantivy
from tantivy import Occur, Query

from medmagi.evidence.library import revisions
from medmagi.evidence.library.manifest import Manifest
from medmagi.evidence.library.readers.entries import Record, as_retracted
from medmagi.evidence.library.schema import UNDATED

_PASSAGES_PER_DOCUMENT = 3
# A document's further passages must score this share of its best.
_NEARLY_AS_GOOD = 0.5


@dataclass
class Hit:
    """A document, or a page of one, with its passages that match."""

    record: Record
    score: float
    passages: dict[int, str] = field(default_factory=dict)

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
        self.files = len(manifest)
        self.documents = sum(file.documents for file in manifest.values())
        self.gaps = sorted(gap for file in manifest.values() for gap in file.gaps)
        dates = [file.revised for file in manifest.values() if file.revised is not None]
        self.revised = max(dates, default=None)
        """The newest date in its PubMed files: None with no such file, and "" with no date."""
        self.missing_file = revisions.first_missing(manifest)

    def search(
        self, tokens: Sequence[str], limit: int, since: int | None = None, types: Sequence[str] = ()
    ) -> list[Hit]:
        """Best first by BM25. A text that holds none of the tokens is never a hit."""
        hits: dict[tuple[str, int], Hit] = {}
        scores: dict[tuple[str, int], list[float]] = {}
        for batch in self._batches(self._query(tokens, since, types), 2 * limit):
            for score, entry in batch:
                record = json.loads(entry["record"][0])
                key = entry["file"][0], entry["place"][0]
                # A PDF's pages are cited one by one, but share one document's allowance.
                taken = scores.setdefault((key[0], 0) if "page" in record else key, [])
                has_room = key in hits or len(hits) < limit
                if has_room and _is_wanted(score, taken) and self._stands(entry, record):
                    taken.append(score)
                    hit = hits.setdefault(key, Hit(self._with_retraction(record), score))
                    hit.passages[entry["part"][0]] = record["text"]
            if len(hits) == limit:
                break
        return list(hits.values())

    def holds_japanese(self) -> bool:
        query = Query.regex_query(self._schema, "words", "[ぁ-んァ-ン一-龥].*")
        return bool(self._searcher.search(query, 1, count=False).hits)

    def rarity(self, token: str) -> float:
        """BM25's inverse document frequency."""
        total = self._searcher.num_docs
        holding = min(self._searcher.doc_freq("words", token), total)
        return math.log(1 + (total - holding + 0.5) / (holding + 0.5))

    def _query(self, tokens: Sequence[str], since: int | None, types: Sequence[str]) -> Query:
        words = _any(*(Query.term_query(self._schema, "words", t, "freq") for t in tokens))
        filters = [_any(*(self._term("design", name) for name in types))] if types else []
        if since:
            filters.append(_any(self._years(since, 9999), self._years(UNDATED, UNDATED)))
        unscored = (Query.const_score_query(each, 0) for each in filters)
        return words.and_must_match(*unscored) if filters else words

    def _years(self, first: int, last: int) -> Query:
        return Query.range_query(self._schema, "year", tantivy.FieldType.Integer, first, last)

    def _term(self, name: str, value: str) -> Query:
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
