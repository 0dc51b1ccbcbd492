"""With no language model: finds the passages closest to the question.

The order is by meaning and words together, or by words where the embedder cannot serve. No score
tells an answer from a near miss, so nothing here judges a hit or leaves one out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from medmagi.answer import excerpts
from medmagi.answer.draft import Draft
from medmagi.answer.evidence import Evidence
from medmagi.answer.references import chosen
from medmagi.answer.result import Texts, only_cited
from medmagi.answer.search import Searcher
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.events import StageEvent
from medmagi.evidence.library import embedders
from medmagi.evidence.library.embedders import Embedder, Vectors
from medmagi.evidence.library.searching import MEANING_SHARE
from medmagi.evidence.prompting import SUPERSEDED
from medmagi.evidence.ranking import match_scores
from medmagi.evidence.source import Found, Query
from medmagi.job import Job
from medmagi.results import Document, Reference, Sentence
from medmagi.text.relevance import Coverage

# Embedding takes time by the word, and a person is waiting.
_CHARS_OF_A_HIT, _PASSAGES_COMPARED = 350, 8
# Of a source's first three documents. Four passages hold most of an abstract.
_PASSAGES_SHOWN = (4, 1, 1)


async def closest_passages(job: Job, searcher: Searcher, query: Query) -> tuple[Evidence, Texts]:
    """Searches, and quotes each source's first documents."""
    closeness, settings = await _Closeness.to(query, job), job.settings
    searcher = replace(searcher, reorder=closeness.ordered if closeness.embedder else None)
    evidence = chosen(await searcher.search(query, settings.limit), query, settings)
    own: dict[str, Draft] = {}
    for source in evidence.sources:
        usable = evidence.usable(source)
        current = [each for each in usable if SUPERSEDED not in each.notices] or usable
        first = zip(current, _PASSAGES_SHOWN, strict=False)
        own[source] = Draft([p for each in first for p in await closeness.passages_of(*each)])
    every = {(p.passage_in, p.text): p for draft in own.values() for p in draft.sentences}
    return only_cited(evidence, Texts(Draft(list(every.values())), own), query)


@dataclass(frozen=True)
class _Closeness:
    query: Query
    embedder: Embedder | None = None
    question: Vectors | None = None

    @classmethod
    async def to(cls, query: Query, job: Job) -> "_Closeness":
        name, text = job.settings.embedder or embedders.LOCAL, query.standalone or query.text
        # An endpoint was named for the library. It is sent nothing that other sources found.
        if query.verbatim or name == embedders.NONE or embedders.is_an_endpoint(name):
            return cls(query)
        embedder = embedders.Local(name)
        if not embedder.reads(text):
            return cls(query)
        if must_fetch := not embedder.is_at_hand():
            fetching = say("Fetching {name} from huggingface.co, once.", name=embedder.identity)
            job.emit(StageEvent("estimate", "ok", detail=fetching))
        try:
            [question] = await embedder.embed([text])
        except InputError:
            job.note(say("The embedding model could not be had, so the order is by words alone."))
            return cls(query)
        if must_fetch:
            job.note(say("{name} was fetched, to order hits by meaning.", name=embedder.identity))
        return cls(query, embedder, question)

    async def ordered(self, found: Found) -> Found:
        """Each hit takes the score of its new place, so that designs and dates weigh as usual."""
        texts = list(map(self._gist, found.documents))
        order = await self._order(texts, match_scores(found), [1.0] * len(texts))
        return replace(found, documents=[found.documents[place] for place in order])

    async def passages_of(self, reference: Reference, most: int) -> list[Sentence]:
        """The closest few. Being quoted confirms nothing, so they stay unchecked."""
        scored = excerpts.by_words(reference, Coverage.asked_by(self.query.terms))
        best = [passage for passage, _ in scored[:_PASSAGES_COMPARED]]
        order = await self._order(
            list(map(excerpts.with_heading, best)),
            [score for _, score in scored],
            list(map(excerpts.weight_of, best)),
        )
        cited = {"citations": [reference.number], "passage_in": reference.number}
        return [
            each.model_copy(update={**cited, "passage": reference.text[each.start : each.end]})
            for each in (best[place] for place in order[:most])
        ]

    def _gist(self, document: Document) -> str:
        """Its title, and the passage that has most of the question's words."""
        scored = excerpts.by_words(document, Coverage.asked_by(self.query.terms))
        best = excerpts.with_heading(scored[0][0]) if scored else ""
        return f"{document.title}\n{best}"[:_CHARS_OF_A_HIT]

    async def _order(
        self, texts: Sequence[str], by_words: Sequence[float], weights: Sequence[float]
    ) -> list[int]:
        """The texts' places, closest first. One that the embedder cannot read keeps its place."""
        read = [n for n, text in enumerate(texts) if self.embedder and self.embedder.reads(text)]
        if self.embedder is None or self.question is None or len(read) < 2:
            return list(range(len(texts)))
        cosines = await self.embedder.embed([texts[n] for n in read]) @ self.question
        meaning = _shares([cosine * weights[n] for n, cosine in zip(read, cosines, strict=True)])
        words = _shares([by_words[n] for n in read])
        scores = {
            n: MEANING_SHARE * one + (1 - MEANING_SHARE) * other
            for n, one, other in zip(read, meaning, words, strict=True)
        }
        closest = iter(sorted(read, key=lambda n: -scores[n]))
        return [next(closest) if n in scores else n for n in range(len(texts))]


def _shares(scores: Sequence[float]) -> list[float]:
    best = max(*scores, 1e-9)
    return [score / best for score in scores]
