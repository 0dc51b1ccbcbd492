"""The command doctor, which tries each source and model with a harmless request."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import starmap
from typing import TypeVar

from medmagi.answer import doctor_trial
from medmagi.answer.roles import ABSTRACT, seconds_to_answer
from medmagi.answer.skim import FIRST_FEW
from medmagi.cli import running
from medmagi.cli.options import BASIC, EVIDENCE, MODELS, RUN, Invocation, with_options
from medmagi.core.language import current_language, say, speaking
from medmagi.errors import CallError, MedmagiError
from medmagi.evidence.queries import query_from
from medmagi.evidence.registry import open_source, source_names
from medmagi.job import Job
from medmagi.models import Caller, Prompt, Reply, dialect
from medmagi.models.pace import duration
from medmagi.models.spend import price_of
from medmagi.report.lines import one_line

T = TypeVar("T")


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str


@dataclass
class _Calls:
    """Keeps why a call failed, since a step goes on without it."""

    caller: Caller
    failure: str = ""

    async def complete(
        self, model: str, prompt: Prompt, read: Callable[[str], T], *, slot: str
    ) -> Reply[T]:
        try:
            return await self.caller.complete(model, prompt, read, slot=slot)
        except CallError as error:
            self.failure = str(error)
            raise


async def diagnose(job: Job) -> list[Finding]:
    settings = job.settings
    seated = [model for seat in settings.seats for model in (seat.model, seat.debate_model)]
    roles = [settings.refiner, settings.summarizer, settings.writer]
    models = dict.fromkeys(filter(None, [*settings.models, *seated, *roles]))
    trials = {
        "store": partial(_try_store, job),
        **{name: partial(_try_source, job, name) for name in source_names(settings)},
    }
    try:
        with speaking(settings.language or current_language()):
            found = await asyncio.gather(
                asyncio.gather(*starmap(_finding, trials.items())),
                *(_findings_on(job, model) for model in models),
            )
    finally:
        await job.close()
    return [finding for each in found for finding in each]


async def _findings_on(job: Job, spec: str) -> list[Finding]:
    """Whether it answers and, if it can chat, how it does at each step of `ask`."""
    first = await _finding(spec, partial(_try_model, job, spec))
    if not first.ok or job.models.model(spec, must_chat=False).only_summarises:
        return [first]
    steps = {
        say("plan"): doctor_trial.fault_in_planning,
        say("read"): doctor_trial.fault_in_reading,
        say("check"): doctor_trial.fault_in_checking,
    }
    findings = [first]
    for step, fault_in in steps.items():
        calls = _Calls(job.caller)
        fault = await fault_in(replace(job.caller, through=calls), spec)
        detail = (calls.failure or fault) if fault else say("passed one small case.")
        findings.append(Finding(f"{spec}, {step}", not fault, detail))
    if seconds := seconds_to_answer(job.caller, spec, [ABSTRACT] * FIRST_FEW):
        pace = say("about {time} for an `ask` that reads six abstracts.", time=duration(seconds))
        findings.append(Finding(f"{spec}, {say('time')}", True, pace))
    return findings


async def _finding(name: str, attempt: Callable[[], Awaitable[str]]) -> Finding:
    try:
        return Finding(name, True, await attempt())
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
    line = job.models.line_to(spec)
    if dialect.NEW_OUTPUT_CAP in line.dropped:
        name = dialect.limit_name(model, line.dropped)
        remarks.append(say("It wants max_output_tokens sent as {name}, and gets that.", name=name))
    if model.provider == "ollama":
        remarks.append(say("It gets a context of {n:,} tokens.", n=line.context))
    elif price_of(model, 0, 0) is None:
        remarks.append(say("Its price is unknown: --max-cost needs input_price and output_price."))
    return " ".join(remarks)


_OPTIONS = {
    **{name: MODELS[name] for name in ("models", "timeout")},
    **{name: EVIDENCE[name] for name in ("sources", "library")},
    **{name: RUN[name] for name in ("encoding", "language")},
}


@with_options(_OPTIONS, BASIC)
def command(invocation: Invocation) -> None:
    """Try each source and model, and say whether a model can plan, read and check."""
    settings = invocation.settings(save=False, retries=0)
    job = Job(settings)
    findings = running.run(invocation, job, diagnose)
    if invocation.json:
        running.print_json([asdict(finding) for finding in findings])
    else:
        for finding in findings:
            print(one_line(f"{'✓' if finding.ok else '✗'} {finding.name}: {finding.detail}"))
        if not settings.models and not settings.seats:
            print(say("– No model is set, so `ask` only finds passages. To find one: medmagi init"))
    running.leave(job, failed=not all(finding.ok for finding in findings))
