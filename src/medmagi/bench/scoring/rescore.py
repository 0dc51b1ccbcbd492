"""`bench score`: scores recorded answers or a saved run, with no model call."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from medmagi.bench.problems import Problem
from medmagi.bench.question_set import QuestionSet, Selection
from medmagi.bench.requests import ScoreRequest, in_set_language
from medmagi.bench.results import Score
from medmagi.bench.scorer import Scorer, Transcript
from medmagi.bench.scoring import recorded_answers
from medmagi.bench.scoring.metrics import score_of
from medmagi.bench.scoring.recorded_answers import RecordedPanel, run_and_seat, with_answer
from medmagi.bench.suites import Suite, suite_path
from medmagi.core.language import say
from medmagi.core.paths import from_home
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.models.thinking import without_thinking
from medmagi.panel import Member, Rules
from medmagi.panel.answer_parser import read_answer
from medmagi.results import Ballot

_KEPT_FROM_A_RUN = ("run_id", "planned", "complete", "notes", "verdicts")


@in_set_language
def rescore(settings: Settings, request: ScoreRequest) -> Score:
    if request.strict and request.reparse:
        raise InputError(say("--strict and --reparse are two ways to read answers. Choose one."))
    source = _source(settings, request)
    if request.changed and not (isinstance(source, Score) and source.rounds > 1):
        raise InputError(say("Nothing was debated here. Name a run made with --rounds."))
    if isinstance(source, Score):
        return _score_run(source, request)
    return _score_recorded(source, request)


def _source(settings: Settings, request: ScoreRequest) -> Score | RecordedPanel:
    target, recorded = request.suite, request.recorded
    may_be_a_run = isinstance(target, str) and not recorded and not suite_path(settings, target)
    if may_be_a_run and run_and_seat(target):
        return _whole_run(settings, request, target)
    suite = request.open_suite(settings)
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
    if len(recorded) == 1 and _names_a_run(suite, recorded[0]):
        return _whole_run(settings, request, recorded[0])
    found = [
        answer_set
        for name in recorded
        for answer_set in recorded_answers.open_answer_sets(settings, suite, name)
    ]
    return RecordedPanel(QuestionSet(suite, request.selection(request.seed), forgiving=True), found)


def _names_a_run(suite: Suite, source: str) -> bool:
    is_other = recorded_answers.recording_named(suite, source) or from_home(source).exists()
    return not is_other and run_and_seat(source) == (source, None)


def _whole_run(settings: Settings, request: ScoreRequest, run_id: str) -> Score:
    if request.selection(request.seed) != Selection():
        raise InputError(
            say("A run is scored whole. Drop --years, --limit, --seed and --text-only.")
        )
    return recorded_answers.saved_run(settings, run_id)


def _score_run(run: Score, request: ScoreRequest) -> Score:
    scorer = Scorer(run.seats, run.scorer.rules, request.strict)
    reader = _Rereader(run.read_transcripts, request)

    def transcripts() -> Iterator[Transcript]:
        for transcript in reader.transcripts():
            if not request.changed or scorer.turn(transcript) not in (None, "unchanged"):
                yield transcript

    score = score_of(transcripts(), scorer, run.suite)
    update = {name: getattr(run, name) for name in _KEPT_FROM_A_RUN}
    update["conditions"] = [*run.conditions, *reader.conditions()]
    if run.batch_files:
        update |= {"batch_files": run.batch_files, "stopped": run.stopped}
    if request.changed:
        # Questions chosen by how they came out can test nothing.
        update |= {"transcripts": list(transcripts()), "planned": score.total, "pairs": []}
    return score.model_copy(update=update).backed_by(transcripts)


def _score_recorded(panel: RecordedPanel, request: ScoreRequest) -> Score:
    questions, warnings = panel.questions, panel.warnings()
    members = [Member(each.name, each.model or each.name) for each in panel.answer_sets]
    scorer, reader = Scorer(members, Rules(), request.strict), _Rereader(panel.transcripts, request)
    score = score_of(reader.transcripts(), scorer, questions.suite.name)
    conditions = [*questions.conditions(), *score.conditions, *reader.conditions()]
    update = {"conditions": conditions, "warnings": warnings}
    return score.model_copy(update=update).backed_by(reader.transcripts)


@dataclass
class _Rereader:
    """Applies --strict or --reparse to each ballot, and counts what that did."""

    source: Callable[[], Iterator[Transcript]]
    request: ScoreRequest
    changed: int = 0
    unread: int = 0

    def transcripts(self) -> Iterator[Transcript]:
        for each in self.source():
            rounds = [[self._read(b, each.problem) for b in ballots] for ballots in each.rounds]
            yield each.model_copy(update={"rounds": rounds})

    def _read(self, ballot: Ballot, problem: Problem) -> Ballot:
        if self.request.strict and isinstance(written := ballot.details.get("written"), str):
            return with_answer(ballot, problem.read_strictly(written))
        if not self.request.reparse:
            return ballot
        whole = ballot.failure in (None, "unreadable") and not ballot.details.get("reply_is_cut")
        if not (whole and ballot.reply):
            self.unread += 1
            return ballot
        answer = read_answer(without_thinking(ballot.reply), problem.question)
        self.changed += answer != ballot.answer
        return with_answer(ballot, answer)

    def conditions(self) -> Iterator[str]:
        if self.request.strict:
            yield say("Marked by upstream's exact-match rule (--strict).")
        if self.request.reparse:
            yield say(
                "Replies were read again (--reparse). Answers changed: {n:,}.", n=self.changed
            )
        if self.unread:
            yield say("Left as they were, for want of a whole reply: {n:,}.", n=self.unread)
