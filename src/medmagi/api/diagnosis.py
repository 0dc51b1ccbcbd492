"""Trying each configured source and model with a harmless request."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from medmagi.core.language import current_language, say, speaking
from medmagi.errors import MedmagiError
from medmagi.evidence.queries import query_from
from medmagi.evidence.registry import open_source, source_names
from medmagi.job import Job
from medmagi.models import Prompt, dialect, ollama
from medmagi.models.spend import price_of


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str


async def diagnose(job: Job) -> list[Finding]:
    settings = job.settings
    seated = [model for seat in settings.seats for model in (seat.model, seat.debate_model)]
    roles = [settings.refiner, settings.summarizer, settings.writer]
    models = dict.fromkeys(filter(None, [*settings.models, *seated, *roles]))
    trials = {
        "store": partial(_try_store, job),
        **{name: partial(_try_source, job, name) for name in source_names(settings)},
        **{model: partial(_try_model, job, model) for model in models},
    }
    try:
        with speaking(settings.language or current_language()):
            return await asyncio.gather(*(_finding(name, trial) for name, trial in trials.items()))
    finally:
        await job.close()


async def _finding(name: str, trial: Callable[[], Awaitable[str]]) -> Finding:
    try:
        return Finding(name, True, await trial())
    except MedmagiError as error:
        return Finding(name, False, str(error))


async def _try_store(job: Job) -> str:
    return say("{n} runs in {path}", n=len(job.store.runs()), path=job.store.path)


async def _try_source(job: Job, name: str) -> str:
    async with job.stop.guard():
        found = await open_source(job, name).search(query_from("aspirin"), 1)
    return " ".join([say("answered a search."), *found.notes])


async def _try_model(job: Job, spec: str) -> str:
    await job.caller.complete(spec, Prompt("", "Reply with the one word OK."), str, slot="doctor")
    model = job.models.model(spec, must_chat=False)
    remarks = [say("answered."), *job.models.notes_on(spec)]
    if dialect.NEW_OUTPUT_CAP in (dropped := job.models.dropped(spec)):
        name = dialect.limit_name(model, dropped)
        remarks.append(say("It wants max_output_tokens sent as {name}, and gets that.", name=name))
    if model.provider == "ollama":
        remarks += await ollama.remarks(model, job.http())
    elif price_of(model, 0, 0) is None:
        remarks.append(say("Its price is unknown: --max-cost needs input_price and output_price."))
    return " ".join(remarks)
