"""`bench table`: several set-ups sit one exam in turn, under one set of caps."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from medmagi.batch import Estimate
from medmagi.bench.question_set import QuestionSet
from medmagi.bench.results import PointsTable, Score
from medmagi.bench.running.exam import Running
from medmagi.bench.running.panel_exam import PanelExam
from medmagi.bench.scoring.points import Tabulator
from medmagi.core.language import say, speaking
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.job import Job
from medmagi.models.spend import Meter


def named_by_file(paths: Sequence[Path]) -> dict[str, Path]:
    """By the file's name, or by its whole path where two share one."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(say("A set-up is named twice. Name each once."))
    stems = [path.stem for path in paths]
    return {path.stem if stems.count(path.stem) == 1 else str(path): path for path in paths}


class Experiment:
    """Making one checks every set-up and calls nobody.

    They run in turn, so that a first round which two of them share is paid for once.
    """

    def __init__(
        self,
        setups: Mapping[str, Settings],
        questions: QuestionSet,
        running: Running,
        first_round: Sequence[str] = (),
    ) -> None:
        self._setups, self._questions = setups, questions
        self._running, self._first_round = running, first_round
        self._refuse_what_cannot_work()
        self.estimates: dict[str, Estimate] = {
            name: self._exam(name, Job(settings)).estimate() for name, settings in setups.items()
        }

    async def run(self, lead: Job) -> PointsTable:
        """`lead` lends its listener and its stop switch, and counts what all the runs spend."""
        tabulator, language = Tabulator(self._questions.suite.name), lead.settings.language or "en"
        started = time.monotonic()
        ending: dict[str, object] = {}
        complete = True
        with speaking(language):
            for name, settings in self._setups.items():
                job = Job(_with_caps_left(settings, lead.meter), lead.emit)
                job.stop, job.meter.parent = lead.stop, lead.meter
                exam = self._exam(name, job)
                score = await exam.sit()
                complete &= score.complete
                if score.stopped:
                    ending = _stopped_at(name, score)
                    break
                tabulator.add(name, score, exam.sittings())
            whole = {
                "language": language,
                "usage": lead.meter.usage(time.monotonic() - started),
                "complete": complete,
            }
            return tabulator.table().model_copy(update=whole | ending)

    def _exam(self, name: str, job: Job) -> PanelExam:
        running = self._running._replace(label=name)
        try:
            return PanelExam(job, self._questions, running, first_round=self._first_round)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    def _refuse_what_cannot_work(self) -> None:
        every = self._setups.values()
        if self._questions.suite.of_claims:
            raise InputError(say("A suite of claims has no table. Use `bench run`."))
        if any(settings.variable("MEDMAGI_MODELS") for settings in every):
            raise InputError(say("MEDMAGI_MODELS would replace every set-up's seats. Unset it."))
        if self._running.batch and not all(settings.cache for settings in every):
            raise InputError(
                say("--no-cache would begin the finished set-ups anew at each step of --batch.")
            )


def _stopped_at(name: str, score: Score) -> dict[str, object]:
    notes = [f"{name}: {note}" for note in score.notes if note != score.stopped]
    return {"stopped": f"{name}: {score.stopped}", "batch_files": score.batch_files, "notes": notes}


def _with_caps_left(settings: Settings, spent: Meter) -> Settings:
    used = {
        "max_calls": spent.calls,
        "max_tokens": spent.input_tokens + spent.output_tokens,
        "max_cost": spent.cost or 0.0,
    }
    caps = {name: getattr(settings, name) for name in used}
    left = {name: max(cap - used[name], 0) for name, cap in caps.items() if cap is not None}
    return settings.model_copy(update=left)
