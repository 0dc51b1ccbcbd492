"""`bench run` runs one exam, and `bench table` the same exam for several set-ups."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from medmagi.bench.requests import ExamRequest, RunRequest
from medmagi.bench.results import PointsTable
from medmagi.bench.running.exam import Exam
from medmagi.bench.running.panel_exam import PanelExam
from medmagi.bench.scoring.points import PointsTableBuilder
from medmagi.core.language import say, speaking
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.job import Job
from medmagi.models.spend import Meter


def open_exam(job: Job, request: RunRequest) -> Exam:
    with speaking(job.settings.language or "en"):
        questions = request.questions(job.settings, job.settings.seed)
        if request.ask and not questions.suite.of_claims:
            from medmagi.bench.running.ask_exam import AskExam  # a closed book needs no search

            return AskExam(job, questions, request)
        if not questions.suite.of_claims:
            return PanelExam(job, questions, request)
        if request.first_round or request.evidence:
            raise InputError(
                say("Each claim comes with its evidence. Drop --first-round and the sources.")
            )
        # Here, so that other exams do not load the checker.
        from medmagi.bench.running.checker_exam import CheckerExam

        return CheckerExam(job, questions, request)


class ExamSet:
    """One exam for each set-up. Making it checks them all and calls nobody.

    They run in turn under one set of caps, so that a first round which two share is paid for once.
    """

    def __init__(self, setups: Mapping[str, Settings], request: ExamRequest) -> None:
        self._setups, self._request = setups, request
        first = next(iter(setups.values()))
        with speaking(first.language or "en"):
            self._questions = request.questions(first, first.seed)
            self._check_setups()
            self.estimates = {
                name: self._exam(name, Job(own)).estimate() for name, own in setups.items()
            }

    async def run(self, lead: Job) -> PointsTable:
        """`lead` lends its listener and its stop switch, and counts what all the runs spend."""
        builder, started = PointsTableBuilder(self._questions.suite.name), time.monotonic()
        language, complete = lead.settings.language or "en", True
        update: dict[str, object] = {"language": language}
        with speaking(language):
            for name, settings in self._setups.items():
                job = Job(_with_caps_left(settings, lead.meter), lead.emit)
                job.stop, job.meter.parent = lead.stop, lead.meter
                score = await self._exam(name, job).run()
                complete &= score.complete
                if score.stopped:
                    update["stopped"] = f"{name}: {score.stopped}"
                    update["notes"] = [f"{name}: {n}" for n in score.notes if n != score.stopped]
                    update["batch_files"] = score.batch_files
                    break
                builder.add(name, score)
            update |= {"usage": lead.meter.usage(time.monotonic() - started), "complete": complete}
            return builder.table().model_copy(update=update)

    def _exam(self, name: str, job: Job) -> PanelExam:
        try:
            return PanelExam(job, self._questions, self._request, name)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    def _check_setups(self) -> None:
        every = self._setups.values()
        if self._questions.suite.of_claims:
            raise InputError(say("A suite of claims has no table. Use `bench run`."))
        if any(settings.variable("MEDMAGI_MODELS") for settings in every):
            raise InputError(say("MEDMAGI_MODELS would replace every set-up's seats. Unset it."))
        if self._request.batch and not all(settings.cache for settings in every):
            raise InputError(
                say("--no-cache would begin the finished set-ups anew at each step of --batch.")
            )


def named_by_file(paths: Sequence[Path]) -> dict[str, Path]:
    """By the file's name, or by its whole path where two share one."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(say("A set-up is named twice. Name each once."))
    stems = [path.stem for path in paths]
    return {path.stem if stems.count(path.stem) == 1 else str(path): path for path in paths}


def _with_caps_left(settings: Settings, spent: Meter) -> Settings:
    used = {
        "max_calls": spent.calls,
        "max_tokens": spent.input_tokens + spent.output_tokens,
        "max_cost": spent.cost or 0.0,
    }
    caps = {name: getattr(settings, name) for name in used}
    left = {name: max(cap - used[name], 0) for name, cap in caps.items() if cap is not None}
    return settings.model_copy(update=left)
