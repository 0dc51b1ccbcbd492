"""What the command line and Python share: from what a user named to the work to be done."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from medmagi.bench.question_set import QuestionSet, Selection
from medmagi.bench.results import Advice, Comparison, Report, Score
from medmagi.bench.running.exam import Exam, Running
from medmagi.bench.scoring import comparing, recorded_answers
from medmagi.bench.scoring.rescoring import Recording, Rescoring
from medmagi.bench.suites import Naming, open_suite, suite_path
from medmagi.core.language import say, speaking
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.job import Job

R = TypeVar("R", bound=Report)


@dataclass(frozen=True)
class Paper:
    """Which questions."""

    suite: Any
    """A path, a fetched suite's name, a DataFrame or a list of dicts."""
    selection: Selection = field(default_factory=Selection)
    naming: Naming = field(default_factory=Naming)

    def questions(self, settings: Settings, *, forgiving: bool = False) -> QuestionSet:
        with speaking(settings.language or "en"):
            suite = open_suite(settings, self.suite, self.naming)
            return QuestionSet(suite, self.selection, forgiving=forgiving)


def exam(
    job: Job, paper: Paper, running: Running, first_round: Sequence[str], evidence: bool
) -> Exam:
    # Here, so that the commands which make no call do not load the sources and the checker.
    from medmagi.bench.running.panel_exam import PanelExam

    questions = paper.questions(job.settings)
    with speaking(job.settings.language or "en"):
        if not questions.suite.of_claims:
            return PanelExam(job, questions, running, first_round=first_round, evidence=evidence)
        if first_round or evidence:
            raise InputError(
                say("Each claim comes with its evidence. Drop --first-round and the sources.")
            )
        from medmagi.bench.running.checker_exam import CheckerExam

        return CheckerExam(job, questions, running)


def score(
    settings: Settings,
    paper: Paper,
    recorded: Sequence[str],
    *,
    strict: bool = False,
    reparse: bool = False,
    changed: bool = False,
) -> Score:
    """With no `recorded`, the paper's suite may be a run's id."""
    return _in_language(
        settings,
        lambda: Rescoring(_source(settings, paper, recorded), strict, reparse, changed).score(),
    )


def compare(settings: Settings, sides: Sequence[str], paper: Paper) -> Comparison:
    """The paper's suite may be None, where every side is a run or the suite is the first side."""

    def work(sides: Sequence[str], paper: Paper) -> Comparison:
        if paper.suite is None and sides and suite_path(settings, sides[0]):
            return work(sides[1:], replace(paper, suite=sides[0]))
        if paper.suite is not None:
            return comparing.compare(settings, sides, paper.questions(settings, forgiving=True))
        if paper.selection != Selection():
            raise InputError(
                say("--years and --text-only choose from a suite. Name it with --suite.")
            )
        return comparing.compare(settings, sides)

    return _in_language(settings, lambda: work(sides, paper))


def advise(settings: Settings, paper: Paper, seats: Sequence[str], seed: int) -> Advice:
    from medmagi.bench.advice import advising

    def work() -> Advice:
        questions = paper.questions(settings, forgiving=True)
        models = advising.candidates(settings, questions.suite, seats)
        return advising.advise(questions, models, seed)

    return _in_language(settings, work)


def _source(
    settings: Settings, paper: Paper, recorded: Sequence[str]
) -> Recording | recorded_answers.SavedRun:
    target = paper.suite
    may_be_a_run = isinstance(target, str) and not recorded and not suite_path(settings, target)
    if may_be_a_run and recorded_answers.run_and_seat(target):
        if paper.selection != Selection():
            raise InputError(
                say("A run is scored whole. Drop --years, --limit, --seed and --text-only.")
            )
        return recorded_answers.saved_run(settings, target)
    suite = open_suite(settings, target, paper.naming)
    if not recorded:
        if known := ", ".join(suite.recordings):
            raise InputError(
                say(
                    "Say whose answers to score with --recorded: one of {known}, or a file of "
                    "answers.",
                    known=known,
                )
            )
        raise InputError(say("Say whose answers to score with --recorded: a file of answers."))
    if len(recorded) == 1 and recorded_answers.names_a_whole_run(suite, recorded[0]):
        return _source(settings, replace(paper, suite=recorded[0]), [])
    found = [
        answer_set
        for name in recorded
        for answer_set in recorded_answers.open_answer_sets(settings, suite, name)
    ]
    return Recording(QuestionSet(suite, paper.selection, forgiving=True), found)


def _in_language(settings: Settings, make: Callable[[], R]) -> R:
    language = settings.language or "en"
    with speaking(language):
        return make().model_copy(update={"language": language})
