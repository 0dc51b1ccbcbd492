"""Shortening long items for the writer. Checks always go back to the source's own text."""

import asyncio
from collections.abc import Sequence

from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.models import Caller, Prompt
from medmagi.results import Reference

LONG_CHARS = 1000


async def summarise(
    caller: Caller, model: str | None, references: Sequence[Reference]
) -> dict[int, str]:
    """Summaries by reference number. An item that fails is left out, and so is read in full."""
    long = [reference for reference in references if len(reference.text) > LONG_CHARS]
    if model is None or not long:
        return {}
    caller.emit(StageEvent("summarise", "running"))
    texts = await asyncio.gather(*(_summary(caller, model, reference) for reference in long))
    caller.emit(StageEvent("summarise", "ok" if any(texts) else "error"))
    return {reference.number: text for reference, text in zip(long, texts, strict=True) if text}


async def _summary(caller: Caller, model: str, reference: Reference) -> str | None:
    task = reference.text
    if not caller.models.model(model, must_chat=False).only_summarises:
        task = caller.prompt("summarise", source=quoted("source", task))
    try:
        return (await caller.complete(model, Prompt("", task), str, slot="summarise")).value
    except CallError as error:
        caller.note(
            say("An item was not summarised, so the writer read all of it. {error}", error=error)
        )
        return None
