"""One reference of a run, with the cited passages marked: as text, and a PDF's page as printed."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice, pairwise
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from medmagi.core.language import speaking
from medmagi.errors import InputError
from medmagi.evidence.library.scanning import find_files
from medmagi.report.exports import documents_of
from medmagi.results import Document, Result
from medmagi.servers.runs import RunRegistry
from medmagi.servers.web.rendering import language_for, page
from medmagi.servers.web.source_text import Span, blocks_of, stretches
from medmagi.servers.web.state import TheRegistry
from medmagi.store import Run

_MOST_PAGES, _MOST_PLACES = 3, 100
Places = Annotated[tuple[int, ...], Query(max_length=_MOST_PLACES)]
PageNumber = Annotated[int | None, Query(alias="page")]
router = APIRouter(prefix="/runs/{run_id}/references/{number}")


@router.get("")
async def reference_page(
    run_id: str,
    number: int,
    request: Request,
    registry: TheRegistry,
    start: Places = (),
    end: Places = (),
    whole: bool = False,
) -> Response:
    run, result = registry.find(run_id), registry.result(run_id)
    with speaking(language_for(result.language)):
        document = _numbered(result, number)
        file = await _cited_pdf(run, document, registry)
        spans = list(zip(start, end, strict=False))
        return page(
            request,
            "reference",
            run=run,
            number=number,
            is_a_pdf=_is_a_pdf(document),
            has_changed=file and file.stat().st_mtime > _moment(run) + 1,
            **await asyncio.to_thread(source_view, request.url.path, document, file, spans, whole),
        )


@router.get("/page.png")
async def page_image(
    run_id: str,
    number: int,
    registry: TheRegistry,
    start: Places = (),
    end: Places = (),
    wanted: PageNumber = None,
) -> Response:
    run, document = registry.find(run_id), _numbered(registry.result(run_id), number)
    file, spans = await _cited_pdf(run, document, registry), list(zip(start, end, strict=False))
    return await asyncio.to_thread(printed_page, document, file, spans, wanted)


def source_view(
    path: str, document: Document, pdf: Path | None, spans: Sequence[Span], whole: bool
) -> dict[str, object]:
    """What parts/source.html needs. `printed_page` must answer at `path`/page.png."""
    everything, spans = [(0, len(document.text))], spans[:_MOST_PLACES]
    shown = everything if whole else stretches(document.text, spans)
    return {
        "document": document,
        "blocks": blocks_of(document.text, shown, spans),
        "is_cut": shown != everything,
        "is_at_a_passage": bool(spans),
        "marks": _marks(pdf, _on_pages(document, spans)) if pdf else {},
        "path": path,
        "places": "&".join(f"start={start}&end={end}" for start, end in spans),
    }


def printed_page(
    document: Document, pdf: Path | None, spans: Sequence[Span], wanted: int | None
) -> Response:
    from medmagi.files.documents.pdf.highlight import marked_page

    pages = _on_pages(document, spans)
    wanted = wanted or next(iter(pages), None)
    if wanted not in pages or not pdf:
        raise HTTPException(404)
    return Response(marked_page(pdf, wanted, pages[wanted]), media_type="image/png")


def _on_pages(document: Document, spans: Sequence[Span]) -> dict[int, list[str]]:
    """The cited passages by page, the first one's page first. With none, the opening page."""
    pages: dict[int, list[str]] = {}
    for start, end in spans or [(0, 0)]:
        breaks = sorted(at for at in document.page_starts.values() if start < at < end)
        for first, last in pairwise([max(0, start), *breaks, max(0, end)]):
            if number := document.page_at(first):
                pages.setdefault(number, []).extend(filter(None, [document.text[first:last]]))
    return dict(islice(pages.items(), _MOST_PAGES))


def _marks(file: Path, pages: dict[int, list[str]]) -> dict[int, object]:
    """Where on each page its mark is. A page that cannot be drawn says so when it is asked for."""
    from medmagi.files.documents.pdf.highlight import mark_on

    marks: dict[int, object] = dict.fromkeys(pages)
    with suppress(InputError):
        marks |= {n: mark_on(file, n, passages) for n, passages in pages.items() if passages}
    return marks


def _numbered(result: Result, number: int) -> Document:
    numbered = {getattr(d, "number", n): d for n, d in enumerate(documents_of(result), 1)}
    if number not in numbered:
        raise HTTPException(404)
    return numbered[number]


def _is_a_pdf(document: Document) -> bool:
    is_a_page = bool(document.page or document.page_starts) and "library" in document.found_in
    return is_a_page and document.id.lower().endswith(".pdf")


async def _cited_pdf(run: Run, document: Document, registry: RunRegistry) -> Path | None:
    """Found among the files of the run's own libraries: no path is ever made from a name."""
    if not _is_a_pdf(document):
        return None
    roots = registry.request(run.id).as_settings().library

    def named() -> list[str]:
        files = find_files(roots, None, registry.catalog.settings.home)
        return [file.path for file in files if file.name == document.id and file.size]

    paths = await asyncio.to_thread(named)
    # Two libraries may each hold a file of that name, and the wrong page is worse than none.
    return Path(paths[0]) if len(paths) == 1 else None


def _moment(run: Run) -> float:
    return datetime.fromisoformat(run.created).timestamp()
