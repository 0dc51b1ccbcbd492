"""Searching the library, and saying what it holds."""

import asyncio

from medmagi.errors import InputError
from medmagi.events import ProgressEvent
from medmagi.evidence.library.index import Contents, LibraryIndex
from medmagi.evidence.relevance import Coverage
from medmagi.evidence.source import Found, Query
from medmagi.evidence.terms import search_words
from medmagi.job import Job
from medmagi.language import say
from medmagi.results import Document

_SKIPPED_FILES_NAMED = 20


class Library:
    name = "library"

    def __init__(self, job: Job) -> None:
        self._job = job
        if not job.settings.library:
            raise InputError("The library source has no files. Name them with --library PATH.")
        for root in job.settings.library:
            if not root.exists():
                raise InputError(f"There is no library at {root}. Check the path.")
        self._opened: tuple[LibraryIndex, Contents] | None = None

    async def open(self) -> tuple[LibraryIndex, Contents]:
        """Bring the index up to date. A library with nothing readable is bad input."""
        if not self._opened:
            self._opened = await asyncio.to_thread(self._update, asyncio.get_running_loop())
        return self._opened

    async def search(self, query: Query, limit: int) -> Found:
        index, contents = await self.open()
        # The user's own words and the model's terms may each match what the other would miss.
        own_words = search_words(query.text)
        wordings = [own_words, search_words(" ".join(query.terms))]
        words = list({word.lower(): word for wording in wordings for word in wording}.values())
        documents = [
            Document(**record, found_in=[self.name]) for record in index.search(words, limit)
        ]
        coverages = [Coverage(wording, index.rarity) for wording in wordings]
        relevance = [max(c.relevance(f"{d.title}\n{d.text}") for c in coverages) for d in documents]
        return Found(" ".join(words), documents, notes=_notes(contents), relevance=relevance)

    def _update(self, loop: asyncio.AbstractEventLoop) -> tuple[LibraryIndex, Contents]:
        job, settings = self._job, self._job.settings

        def progress(done: int, total: int) -> None:
            job.stop.check()
            loop.call_soon_threadsafe(job.emit, ProgressEvent(say("Indexing"), done, total))

        try:
            index = LibraryIndex(settings.home, settings.library, settings.encoding)
            contents = index.update(progress)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot index the library: {error}. Check the free space in {settings.home}, "
                "or delete its libraries folder to rebuild the index."
            ) from None
        if not contents.documents:
            paths = ", ".join(map(str, settings.library))
            nothing = f"The library {paths} holds no documents. Put text or Markdown files in it."
            raise InputError(contents.skipped[0] if contents.skipped else nothing)
        return index, contents


def _notes(contents: Contents) -> list[str]:
    if not contents.skipped:
        return []
    summary = say(
        "Files: {indexed} indexed, {skipped} skipped.",
        indexed=contents.files,
        skipped=len(contents.skipped),
    )
    return [summary, *contents.skipped[:_SKIPPED_FILES_NAMED]]
