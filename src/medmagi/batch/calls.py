"""Calls that another service makes: each is written to a file, and answered from its result."""

import asyncio
from dataclasses import replace
from typing import Any

from medmagi.batch.folder import Folder
from medmagi.batch.plan import digest
from medmagi.core.language import say
from medmagi.errors import PASSING, SETTLED, InputError, ModelError
from medmagi.files.openai_batch import Returned
from medmagi.job import Job
from medmagi.models import Model, Prompt, dialect, estimate_tokens, failures
from medmagi.models.clients.chat_completions import completion_in, request_body
from medmagi.models.dialect import Completion, Request
from medmagi.models.spend import Meter
from medmagi.store.items import Relayed, Write

_FORMS = "forms"


class Pending(Exception):
    """A call was written to a file. It is no CallError, so that no step goes on without it."""


class FileRelay:
    """Stands in for the network. A run is replayed from its start until a reply is missing.

    A call's id is RUN-FORM-CALL. FORM stands for the model and for what was left out of the
    request because the model had refused it; CALL for who asks and what.
    """

    def __init__(self, job: Job, folder: Folder) -> None:
        self._job, self._folder = job, folder
        self._stored = Relayed(job.store, job.run_id)
        self._forms: dict[str, tuple[str, list[str]]] = self._stored.get(_FORMS) or {}
        self._dropped: dict[str, frozenset[str]] = {}
        self._errors, self._first_error = 0, ""
        self._form_ids: dict[tuple[str, frozenset[str]], str] = {}
        for spec, dropped in self._forms.values():
            self._dropped[spec] = self._dropped.get(spec, frozenset()).union(dropped)

    async def take_results(self) -> list[str]:
        """The first reply to a call stands, and is counted as spent now and never again.

        Returns why any results were left out.
        """
        job, strays = self._job, set[str]()
        with self._stored.in_bulk() as write:
            for number, result in enumerate(self._folder.results(job.note)):
                run, form, call = [*result.custom_id.split("-", 2), "", ""][:3]
                if run == job.run_id and form in self._forms:
                    self._take(result, form, call, write)
                elif stray := self._why_left_out(result, run, call):
                    strays.add(stray)
                if number % 1000 == 0:
                    await asyncio.sleep(0)  # for Ctrl-C to be heard
                if job.stop.pressed:
                    break
        return sorted(strays)

    def _why_left_out(self, result: Returned, run: str, call: str) -> str | None:
        """Nothing for what another run has read already, as a table's set-ups share a folder."""
        if not (run.isascii() and call.isascii() and self._stored.is_a_run(run)):
            return say("Some results answer calls that no saved run wrote, and were left out.")
        if not _completion(result) or Relayed(self._job.store, run).get(call):
            return None
        return say(
            "Some results belong to run {id}, which has not read them. To use them, repeat the "
            "command that wrote their calls, with the same files and settings and no --restart.",
            id=run,
        )

    def _take(self, result: Returned, form: str, call: str, write: Write) -> None:
        model = self._job.models.model(self._forms[form][0])
        if completion := _completion(result):
            if write(call, vars(completion), False):
                _count(model, completion, 0, self._job.meter)
            return
        # Old files are read again, so an outage must not hide a refusal that has a cure.
        refusal = {"status": result.status, "body": result.body}
        write(f"{call} {form}", refusal, _error(model, refusal).failure not in PASSING)

    def complete(self, model: Model, prompt: Prompt, slot: str, meter: Meter) -> Completion:
        call = digest([[slot, model.spec, prompt.system, prompt.user, prompt.schema]])
        if saved := self._stored.get(call):
            completion = Completion(**saved)
            _count(model, completion, prompt.tokens, meter)
            return completion
        self._learn_from_errors(call, model, prompt)
        dropped = self._dropped.get(model.spec, frozenset())
        custom_id = f"{self._job.run_id}-{self._form(model, dropped)}-{call}"
        self._folder.write(model, custom_id, request_body(model, _request(model, prompt, dropped)))
        raise Pending

    def remarks(self) -> list[str]:
        refused = [
            say("{model} refused {feature}, so it was left out.", model=name, feature=feature)
            for spec, dropped in self._dropped.items()
            for name in [self._job.models.model(spec).name]
            for feature in sorted(dropped)
        ]
        errors = say(
            "Calls that came back with an error, and are asked again: {n:,}. The first: {error}",
            n=self._errors,
            error=self._first_error,
        )
        return [*refused, *([errors] if self._errors else [])]

    def _learn_from_errors(self, call: str, model: Model, prompt: Prompt) -> None:
        """Raises one that is what the model made of this request, and so a result."""
        latest = None
        for form, (spec, names) in self._forms.items():
            if spec == model.spec and (refusal := self._stored.get(f"{call} {form}")):
                latest, left_out = _error(model, refusal), frozenset(names)
                if latest.failure in SETTLED:
                    raise latest
                if feature := dialect.feature_refused(latest, _request(model, prompt, left_out)):
                    self._dropped[spec] = self._dropped.get(spec, left_out) | {feature}
        if latest:
            self._errors += 1
            self._first_error = self._first_error or str(latest)

    def _form(self, model: Model, dropped: frozenset[str]) -> str:
        if (model.spec, dropped) not in self._form_ids:
            form = self._form_ids[model.spec, dropped] = digest([model.spec, sorted(dropped)])[:8]
            self._forms[form] = model.spec, sorted(dropped)
            self._stored.put(_FORMS, self._forms)
        return self._form_ids[model.spec, dropped]


def check_settings(job: Job) -> None:
    settings = job.settings
    if not settings.save:
        raise InputError(say("Results are read back into a saved run. Drop --no-save or --batch."))
    if (settings.max_calls, settings.max_tokens, settings.max_cost) != (None, None, None):
        raise InputError(
            say(
                "A cap cannot hold on calls that another service makes. Drop the cap or --batch; "
                "--estimate shows the cost to expect."
            )
        )


def _request(model: Model, prompt: Prompt, dropped: frozenset[str]) -> Request:
    return Request.of(model, prompt, dropped, model.options.max_output_tokens)


def _completion(result: Returned) -> Completion | None:
    """None where the call failed, also after half a reply."""
    completion = completion_in(result.body) if result.status == 200 else None
    return completion if completion and completion.finish != "error" else None


def _error(model: Model, refusal: dict[str, Any]) -> ModelError:
    match refusal:
        case {"status": 200, "body": {"error": inner}}:
            return failures.inside_a_success(model, inner)
        case {"status": 200}:
            return failures.failed(model, "server", say("the reply was not a chat completion"))
    return failures.from_http(model, refusal["status"], refusal["body"], {})


def _count(model: Model, completion: Completion, prompt_tokens: int, meter: Meter) -> None:
    read = completion.input_tokens or prompt_tokens
    written = completion.output_tokens or estimate_tokens(completion.text + completion.reasoning)
    meter.add(calls=1)
    meter.add_reply(model, replace(completion, input_tokens=read, output_tokens=written))
