"""`--batch FOLDER`: writes model calls to batch files, and answers them from results files.

FOLDER/calls holds what is still to be asked, and FOLDER/results what came back.
"""

import asyncio
import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

from medmagi.batch.plan import digest
from medmagi.core.language import say
from medmagi.core.redaction import redact
from medmagi.errors import PASSING, SETTLED, InputError, ModelError
from medmagi.files import openai_batch
from medmagi.files.openai_batch import BatchResult
from medmagi.files.output import checksum_of, keep_a_copy
from medmagi.job import Job
from medmagi.models import Model, Prompt, dialect, estimate_tokens, failures
from medmagi.models.clients.chat_completions import completion_in, request_body
from medmagi.models.dialect import Completion, ModelRequest
from medmagi.models.spend import Meter
from medmagi.store.items import Items, Relayed, ScratchStore, Write

_FORMS = "forms"


@dataclass
class _Draft:
    label: str
    path: Path
    file: BinaryIO
    calls: int = 0
    size: int = 0
    content: "hashlib._Hash" = field(default_factory=hashlib.sha256)


class BatchFiles:
    """A file is named MODEL-MARK-CONTENT.jsonl: the same calls keep their name, and no others
    take it. Only files with this command's `mark` are ever replaced or removed.
    """

    def __init__(self, path: Path, mark: str) -> None:
        self.calls_folder, self.results_folder = path / "calls", path / "results"
        self.written = 0
        self._mark = mark
        self._drafts: list[_Draft] = []
        self._latest: dict[str, _Draft] = {}
        self._ids = Items(ScratchStore(), "")
        try:
            for each in (self.calls_folder, self.results_folder):
                each.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                say(
                    "Cannot make the folders of {path}: {error}. Give --batch another folder.",
                    path=path,
                    error=error.strerror,
                )
            ) from None

    def results(self, note: Callable[[str], None]) -> Iterator[BatchResult]:
        for path in sorted(filter(Path.is_file, self.results_folder.rglob("[!.]*"))):
            odd = 0
            for result in openai_batch.read_results(path):
                odd += result is None
                if result:
                    yield result
            if odd:
                text = say(
                    "Lines of {path} that are no results, and were left out: {n:,}. A results "
                    "file is plain JSON Lines, each with a custom_id and a response or an error.",
                    path=path,
                    n=odd,
                )
                note(text)

    def write(self, model: Model, custom_id: str, body: dict[str, Any]) -> None:
        """Two items with the same text make the same call, and an id may be given only once."""
        if not self._ids.add(custom_id.rpartition("-")[2]):
            return
        line = redact(openai_batch.request_line(custom_id, body)).encode(errors="replace")
        draft = self._draft_for(model, len(line))
        draft.file.write(line)
        draft.content.update(line)
        draft.calls, draft.size = draft.calls + 1, draft.size + len(line)
        self.written += 1

    def publish(self, note: Callable[[str], None]) -> list[Path]:
        """Put this pass's calls in place of the last's. A kill leaves only whole files in sight."""
        files = {}
        for draft in self._drafts:
            draft.file.close()
            name = f"{draft.label}-{self._mark}-{draft.content.hexdigest()[:8]}.jsonl"
            files[self.calls_folder / name] = draft.path
        for earlier in self.calls_folder.glob(f"*-{self._mark}-{'?' * 8}.jsonl"):
            if not checksum_of(earlier).startswith(earlier.stem[-8:]):
                # Not in calls/, where it would be sent and paid for again.
                note(keep_a_copy(earlier, self.calls_folder.parent))
            earlier.unlink()
        for path, draft_path in files.items():
            draft_path.replace(path)
        return sorted(files)

    def close(self) -> None:
        """Clears away the drafts, those of a command that was killed too."""
        for draft in self._drafts:
            draft.file.close()
        for path in self.calls_folder.glob(f".{self._mark}-*.part"):
            path.unlink()

    def _draft_for(self, model: Model, size: int) -> _Draft:
        """A service takes one model a file."""
        draft = self._latest.get(model.spec)
        if (
            draft is None
            or draft.calls >= openai_batch.CALLS_A_FILE
            or draft.size + size > openai_batch.BYTES_A_FILE
        ):
            path = self.calls_folder / f".{self._mark}-{len(self._drafts)}.part"
            label = re.sub(r"[^\w.-]+", "_", model.name, flags=re.ASCII)[-80:].lstrip(".-")
            draft = self._latest[model.spec] = _Draft(label, path, path.open("wb"))
            self._drafts.append(draft)
        return draft


class Pending(Exception):
    """A call was written to a file. It is no CallError, so that no step goes on without it."""


class FileRelay:
    """Stands in for the network. A run is replayed from its start until a reply is missing.

    A call's id is RUN-FORM-CALL. FORM stands for the model and for what was left out of the
    request because the model had refused it; CALL for who asks and what.
    """

    def __init__(self, job: Job, folder: BatchFiles) -> None:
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

    def _why_left_out(self, result: BatchResult, run: str, call: str) -> str | None:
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

    def _take(self, result: BatchResult, form: str, call: str, write: Write) -> None:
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


def _request(model: Model, prompt: Prompt, dropped: frozenset[str]) -> ModelRequest:
    return ModelRequest.of(model, prompt, dropped, model.options.max_output_tokens)


def _completion(result: BatchResult) -> Completion | None:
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
