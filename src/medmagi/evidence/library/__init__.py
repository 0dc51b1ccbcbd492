"""The user's own documents as a source."""

import asyncio
import contextvars
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from medmagi.core.language import joined, say
from medmagi.core.redaction import log
from medmagi.errors import InputError, SourceError, Stopped
from medmagi.events import ProgressEvent
from medmagi.evidence.boolean import needs_english
from medmagi.evidence.library.index import Contents, index_of, is_damage
from medmagi.evidence.library.revisions import as_superseded, superseded
from medmagi.evidence.library.searching import IndexHit, Snapshot, Wanted
from medmagi.evidence.library.updating import IndexProgress, Watcher
from medmagi.evidence.merging import opened, same_study
from medmagi.evidence.source import Context, Found, Query
from medmagi.results import Document
from medmagi.text.personal import without_identifiers
from medmagi.text.terms import search_words, tokens

if TYPE_CHECKING:
    from medmagi.evidence.library.embedders import Embedder

T = TypeVar("T")

_FILES_NAMED = 20
_OUTDATED = 0.7
_SECONDS_BETWEEN_EVENTS = 0.1


class Library:
    name = "library"

    def __init__(self, job: Context) -> None:
        self._job = job
        if not job.settings.library:
            raise InputError(say("The library source has no files. Name them with --library PATH."))
        for root in job.settings.library:
            if not os.path.exists(root):  # noqa: PTH110 - Path.exists raises at a long name
                raise InputError(say("There is no library at {root}. Check the path.", root=root))
        self._contents: Contents | None = None
        self._long: list[tuple[Document, Callable[[], Document]]] = []
        """Each hit that is only passages, with what gives the whole of it."""
        self._index = index_of(job.settings.home, job.settings.library)
        self._embedder: Embedder | None = None
        if job.settings.embedder and job.settings.embedder != "none":
            from medmagi.evidence.library.embedders import embedder_named

            self._embedder = embedder_named(job.settings.embedder, job)

    async def open(self) -> Contents:
        """Bring the index up to date. A library with nothing readable is bad input."""
        if not self._contents:
            now, encoding = time.perf_counter(), self._job.settings.encoding
            refresh = partial(self._index.refresh, now, encoding, save=self._job.settings.save)
            contents = await self._in_worker(refresh)
            if not contents.snapshot.documents:
                raise InputError(self._why_empty(contents.skipped))
            self._contents = contents
        return self._contents

    async def search(self, query: Query, limit: int) -> Found:
        contents = await self.open()
        try:
            return await self._search(contents, query, limit)
        except BaseException as error:
            if not is_damage(error):
                raise
        await self._in_worker(partial(self._index.discard, contents))
        self._contents = None
        return await self._search(await self.open(), query, limit)

    async def whole(self, hits: Sequence[Document]) -> list[Document | None]:
        def one(hit: Document) -> Document | None:
            own = (read for d, read in self._long if (d.id, d.text) == (hit.id, hit.text))
            # Merged with another source's copy, a hit may have that one's id and text.
            copies = (read for d, read in self._long if len(same_study([d, hit])) == 1)
            return next((opened(hit, read()) for read in chain(own, copies)), None)

        try:
            return await asyncio.to_thread(lambda: list(map(one, hits)))
        except BaseException as error:
            if not (self._contents and is_damage(error)):
                raise
        await self._in_worker(partial(self._index.discard, self._contents))
        self._contents = None
        raise SourceError(
            "server", say("The library's index was damaged. Ask again to rebuild it.")
        )

    async def _search(self, contents: Contents, query: Query, limit: int) -> Found:
        snapshot, settings = contents.snapshot, self._job.settings
        wanted, shown = _wanted(query)
        notes = [*_file_notes(contents), *_retraction_notes(snapshot)]
        notes += [say("The library's index was damaged, and was rebuilt.")] * contents.was_damaged
        wanted = replace(wanted, near=await self._near(contents, query, notes))

        def best() -> tuple[list[IndexHit], list[IndexHit]]:
            found = snapshot.widened(wanted, limit, settings.since, settings.types)
            found, keys = snapshot.with_best_passages(found, wanted), {hit.key for hit in found}
            every = snapshot.every_work(limit) if query.is_skimmed and len(found) < limit else []
            hits = _later_editions_first([*found, *(h for h in every if h.key not in keys)])
            return [h for h in hits if h.key in keys], [h for h in hits if h.key not in keys]

        def given(hit: IndexHit) -> Document:
            document = hit.document(best_first=query.is_skimmed)
            if hit.whole is not None:
                self._long.append((document, partial(snapshot.whole, hit.whole)))
            return document

        hits, others = await asyncio.to_thread(best)
        if query.is_untranslated and not snapshot.holds_japanese():
            # The Japanese files may be the very ones that were skipped.
            error = needs_english(say("Your library"))
            if not (hits or others):
                raise SourceError(
                    error.failure, joined(*_file_notes(contents), str(error), between=" ")
                )
            notes.append(str(error))
        return Found(
            shown,
            list(map(given, hits)),
            list(map(given, others)),
            notes=notes,
            scores=[hit.score for hit in hits],
        )

    async def _near(self, contents: Contents, query: Query, notes: list[str]) -> dict[int, float]:
        """With no embedder, or one that fails, the words alone decide."""
        text = query.standalone or without_identifiers(query.text)
        if not self._embedder or not self._embedder.reads(text):
            return {}
        from medmagi.evidence.library.embedders import Meaning

        def progress(done: int, total: int) -> None:
            self._job.emit(ProgressEvent(say("Embedding"), done, total, ""))

        meaning = Meaning(contents.folder, contents.snapshot, self._embedder)
        try:
            await meaning.update(progress)
            return await meaning.nearest(text)
        except SourceError as error:
            notes.append(say("The library was searched by words alone. {why}", why=error))
            return {}

    async def _in_worker(self, work: Callable[[Watcher], T]) -> T:
        reporter = _Reporter(self._job)
        try:
            async with self._job.stop.guard():
                done = await asyncio.wrap_future(
                    self._index.worker.submit(contextvars.copy_context().run, work, reporter.watch)
                )
        except (OSError, ValueError) as error:
            raise InputError(
                say(
                    "Cannot index the library: {error}. Check that {home} is writable and has "
                    "free space, or delete its libraries folder to rebuild the index.",
                    error=error,
                    home=self._job.settings.home,
                )
            ) from None
        finally:
            reporter.is_wanted = False
        reporter.finish()
        return done

    def _why_empty(self, skipped: list[str]) -> str:
        paths = ", ".join(map(str, self._job.settings.library))
        if not skipped:
            return say(
                "The library {paths} holds no documents. Put text, PDF or Word files in it.",
                paths=paths,
            )
        if len(skipped) == 1:
            return skipped[0]
        return say(
            "{paths}: 0 indexed, {n} skipped. {reasons}",
            paths=paths,
            n=len(skipped),
            reasons=joined(*skipped[:5], between=" "),
        )


class _Reporter:
    """Carries progress from the indexing thread to the job, and a stop the other way."""

    def __init__(self, job: Context) -> None:
        self._job, self._loop = job, asyncio.get_running_loop()
        self._progress: IndexProgress | None = None
        self._next_event = 0.0
        self.is_wanted = True

    def watch(self, progress: IndexProgress) -> None:
        if not self.is_wanted:
            raise Stopped(say("Stopped on request."))
        self._progress = progress
        if time.monotonic() >= self._next_event:
            self._next_event = time.monotonic() + _SECONDS_BETWEEN_EVENTS
            self._loop.call_soon_threadsafe(self._job.emit, _event(progress))

    def finish(self) -> None:
        if self._progress and self._progress.total_bytes:
            self._job.emit(_event(self._progress))


def _event(progress: IndexProgress) -> ProgressEvent:
    percent = 100 * progress.read_bytes // max(1, progress.total_bytes)
    detail = say("files ({percent}%, {n:,} documents)", percent=percent, n=progress.documents)
    if not progress.total_bytes:
        detail = say("(waiting for another medmagi that is indexing this library)")
    return ProgressEvent(
        say("Indexing"), progress.read_files, progress.total_files, detail, step="index"
    )


def _wanted(query: Query) -> tuple[Wanted, str]:
    """And the same in words, for the reader."""

    def of(text: str) -> list[str]:
        return list(dict.fromkeys(tokens(" ".join(search_words(text)), in_query=True)))

    if query.standalone:
        asked, concepts = of(query.standalone), [[*map(of, each)] for each in query.concepts]
        shown = "; ".join(" | ".join(concept) for concept in query.concepts)
    else:
        asked, concepts = of(" ".join(query.key_terms)), []
        shown = " ".join(search_words(query.text))
    return Wanted(asked, concepts, [each for each in of(query.text) if each not in asked]), shown


def _later_editions_first(hits: list[IndexHit]) -> list[IndexHit]:
    for place, latest in superseded([hit.document() for hit in hits]):
        score = _OUTDATED * min(hits[place].score, max(hits[n].score for n in latest))
        hits[place] = replace(hits[place], record=as_superseded(hits[place].record), score=score)
    return sorted(hits, key=lambda hit: -hit.score)


def _file_notes(contents: Contents) -> list[str]:
    reasons = [*contents.skipped, *contents.snapshot.gaps]
    if not reasons:
        return []
    summary = say(
        "Files: {indexed} indexed, {skipped} skipped.",
        indexed=contents.snapshot.files,
        skipped=len(contents.skipped),
    )
    for reason in (rest := reasons[_FILES_NAMED:]):
        log.info("%s", reason)
    more = [say("And {n} more. Add -v to list them.", n=len(rest))] if rest else []
    return [summary, *reasons[:_FILES_NAMED], *more]


def _retraction_notes(snapshot: Snapshot) -> list[str]:
    if snapshot.revised is None:
        return []
    known = say(
        "Retractions are known up to {date}, the newest revision in the library's PubMed files.",
        date=snapshot.revised,
    )
    undated = say("The library's PubMed files give no date up to which retractions are known.")
    missing = say(
        "The PubMed files are incomplete: {name} is the first that is missing. "
        "Records and retractions in the missing files are not known.",
        name=snapshot.missing_file,
    )
    return [known if snapshot.revised else undated, *([missing] if snapshot.missing_file else [])]
