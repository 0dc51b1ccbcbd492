"""Gathers an answer's evidence: search, skim and read, and once more if nothing bears."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from medmagi.answer import skim
from medmagi.answer.evidence import Evidence
from medmagi.answer.plan import Planned, plan_again
from medmagi.answer.read import Reader
from medmagi.answer.references import chosen
from medmagi.answer.roles import seconds_to_answer
from medmagi.answer.search import Hit, Searcher, SearchResults
from medmagi.core.language import say
from medmagi.events import StageEvent
from medmagi.evidence.boolean import in_turn
from medmagi.evidence.source import Query
from medmagi.models import Failover, estimate_tokens
from medmagi.models.pace import duration
from medmagi.results import Document
from medmagi.text.terms import tokens

_MOST_FULL_TEXTS = 4
_LONG_ENOUGH_TO_SAY = 60


@dataclass(frozen=True)
class Gatherer:
    searcher: Searcher
    planner: Failover
    reader: Reader
    planned: Planned

    async def evidence(self) -> Evidence:
        caller, query, since = self.planner.caller, self.planned.query, self.planned.since
        since = None if caller.settings.since else since
        recent = replace(self, searcher=await self.searcher.since(since)) if since else self
        further = self.planned.further
        if caller.settings.quick:
            found = await recent.searcher.search(query, caller.settings.limit, further)
            return replace(chosen(found, query, caller.settings, is_quick=True), since=since)
        # Only the source that found a hit can open it.
        found = await recent._read(await recent._search(query, further))
        evidence = chosen(found, query, caller.settings)
        is_reader_down = evidence.unread and not any(hit.study for hit in found.hits)
        is_over = caller.stop.pressed or all(report.error for report in found.reports)
        if evidence.usable() or is_reader_down or is_over:
            return replace(evidence, since=since)
        if since:
            caller.note(
                say("Nothing from {year} on bears, so older work was searched.", year=since)
            )
            older = await self._search(query, further)
            found = replace(found.joined(older), reports=older.reports)
        elif again := await plan_again(self.planner, self.planned):
            found = found.joined(await self._search(again))
        return chosen(await self._read(found, is_last_try=True), query, caller.settings)

    async def _search(self, query: Query, further: Sequence[Query] = ()) -> SearchResults:
        searcher = self.searcher
        share = math.ceil(skim.HITS_SKIMMED / len(searcher.sources) / (1 + len(further)))
        first, *rest = (replace(each, is_skimmed=True) for each in (query, *further))
        return await searcher.search(first, max(searcher.job.settings.limit, share), rest)

    async def _read(self, found: SearchResults, *, is_last_try: bool = False) -> SearchResults:
        """What the model chooses, and then the full texts of abstracts that lack the outcome."""
        models, hits = self.reader.models, dict(enumerate(found.hits))
        waiting = _best_first(hits)
        most = max(skim.MOST_READ, models.caller.settings.limit * len(self.searcher.sources))
        listed = [hits[place].document for place in waiting]
        matched = sum(not hits[place].is_related for place in waiting)
        picked = await skim.hits_to_read(models, self.planned, listed, matched, most)
        by_rank = [n for n, each in enumerate(listed) if each.read != "parts"][: skim.FIRST_FEW]
        places = [waiting[n] for n in sorted({*picked, *by_rank * is_last_try})]
        if not places:
            return found
        models.caller.emit(StageEvent("read", "running"))
        opened = await self._opened([hits[n].document for n in places], "parts")
        self._say_how_long(opened)
        hits |= await self._with_notes(hits, places, opened)
        lacking = _lacking_the_outcome(hits, places, self.planned.points)
        opened = await self._opened([hits[n].document for n in lacking], "abstract")
        fuller = {n: d for n, d in zip(lacking, opened, strict=True) if d.read != "abstract"}
        again = await self._with_notes(hits, list(fuller), list(fuller.values()))
        hits |= {n: hit for n, hit in again.items() if hit.study}
        studies = [study for place in places if (study := hits[place].study)]
        bearing = sum(study.bears != "no" for study in studies)
        detail = say("{n} of {all} bear on the question", n=bearing, all=len(places))
        models.caller.emit(
            StageEvent("read", "ok", detail=detail) if studies else StageEvent("read", "error")
        )
        return replace(found, hits=list(hits.values()))

    async def _opened(self, documents: Sequence[Document], extent: str) -> list[Document]:
        """Those of that extent whole, as far as their sources and their length allow."""
        wanted = [each for each in documents if each.read == extent]
        whole = iter(await self.searcher.whole(wanted, self.planner.caller.note))
        fullest = [next(whole) if each.read == extent else each for each in documents]
        models = self.reader.models
        return await asyncio.gather(*(skim.short_enough(models, self.planned, d) for d in fullest))

    async def _with_notes(
        self, hits: dict[int, Hit], places: Sequence[int], documents: Sequence[Document]
    ) -> dict[int, Hit]:
        read = {}
        studies = await self.reader.read(documents)
        for place, document, study in zip(places, documents, studies, strict=True):
            # Nothing but the reader's word makes evidence of a hit that has none of the key terms.
            is_believed = not self.reader.unreliable or has_a_key_term(document, self.planned.query)
            kept = study if is_believed else None
            read[place] = replace(hits[place], document=document, study=kept, is_unread=not kept)
        return read

    def _say_how_long(self, documents: Sequence[Document]) -> None:
        models, sizes = self.reader.models, [estimate_tokens(each.text) for each in documents]
        seconds = seconds_to_answer(models.caller, models.standing[0], sizes) or 0
        if seconds >= _LONG_ENOUGH_TO_SAY:
            left = say(
                "At this model's pace, the answer is about {time} away.", time=duration(seconds)
            )
            models.caller.emit(StageEvent("estimate", "ok", detail=left))


def _best_first(hits: dict[int, Hit]) -> list[int]:
    """The places of those yet to be read: the sources in turn, and related hits last."""
    by_source: dict[str, list[int]] = {}
    for place, hit in hits.items():
        if hit.document.usable and not hit.was_read:
            by_source.setdefault(hit.document.found_in[0], []).append(place)
    return sorted(in_turn(by_source.values(), int), key=lambda place: hits[place].is_related)


def _lacking_the_outcome(
    hits: dict[int, Hit], places: Sequence[int], points: Sequence[str]
) -> list[int]:
    """Abstracts that bear directly, and lack the main point or one that no other reports."""
    direct = {n: s for n in places if (s := hits[n].study) and s.bears == "direct"}
    nowhere = (point for point in points if all(point in s.unreported for s in direct.values()))
    wanted = {*points[:1], *nowhere}
    lacking = (n for n, study in direct.items() if wanted.intersection(study.unreported))
    papers = (n for n in lacking if hits[n].document.read == "abstract")
    return sorted(papers, key=lambda place: not hits[place].document.pmcid)[:_MOST_FULL_TEXTS]


def has_a_key_term(document: Document, query: Query) -> bool:
    words = set(tokens(f"{document.title} {document.text}"))
    concepts = [*query.key_concepts, *(query.beside.key_concepts if query.beside else ())]
    return any(words.issuperset(tokens(term, in_query=True)) for term in chain(*concepts))
