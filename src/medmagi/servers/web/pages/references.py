"""One reference of a run, with the cited passages marked: as text, and a PDF's page as printed."""

import asyncio
from datetime import datetime
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from medmagi.core.language import speaking
from medmagi.evidence.library.scanning import find_files
from medmagi.report.exports import documents_of
from medmagi.results import Document, Result
from medmagi.servers.runs import RunRegistry
from medmagi.servers.web.rendering import language_for, page
from medmagi.servers.web.source_text import blocks, highlighted
from medmagi.servers.web.state import TheRegistry
from medmagi.store import Run

Places = Annotated[tuple[int, ...], Query(max_length=100)]
router = APIRouter(prefix="/runs/{run_id}/references/{number}")


@router.get("")
async def reference_page(
    run_id: str,
    number: int,
    request: Request,
    registry: TheRegistry,
    start: Places = (),
    end: Places = (),
) -> Response:
    run, result = registry.find(run_id), registry.result(run_id)
    with speaking(language_for(result.language)):
        document = _numbered(result, number)
        file = await _cited_pdf(run, document, registry)
        return page(
            request,
            "reference",
            run=run,
            number=number,
            document=document,
            blocks=blocks(document.text, list(zip(start, end, strict=False))),
            is_at_a_passage=bool(start),
            is_a_pdf=_is_a_pdf(document),
            image=file and f"{request.url.path}/page.png?{request.url.query}",
            has_changed=file and file.stat().st_mtime > _moment(run) + 1,
        )


@router.get("/page.png")
async def page_image(
    run_id: str, number: int, registry: TheRegistry, start: Places = (), end: Places = ()
) -> Response:
    from medmagi.files.documents.pdf.highlight import marked_page

    run, document = registry.find(run_id), _numbered(registry.result(run_id), number)
    if not (document.page and (file := await _cited_pdf(run, document, registry))):
        raise HTTPException(404)
    pieces = highlighted(document.text, zip(start, end, strict=False))
    passages = [text for text, is_marked in pieces if is_marked]
    image = await asyncio.to_thread(marked_page, file, document.page, passages)
    return Response(image, media_type="image/png")


def _numbered(result: Result, number: int) -> Document:
    numbered = {getattr(d, "number", n): d for n, d in enumerate(documents_of(result), 1)}
    if number not in numbered:
        raise HTTPException(404)
    return numbered[number]


def _is_a_pdf(document: Document) -> bool:
    is_a_page = bool(document.page) and "library" in document.found_in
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
