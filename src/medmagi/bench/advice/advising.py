"""`bench advise`: which of these models to seat, judged on questions left out of the choice."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from medmagi.bench.advice import fitting
from medmagi.bench.advice.configuration import config_text, likely_model
from medmagi.bench.advice.fitting import Lineup
from medmagi.bench.advice.validation import FOLDS, Trial
from medmagi.bench.question_set import QuestionSet
from medmagi.bench.results import Advice, Option
from medmagi.bench.scoring import recorded_answers
from medmagi.bench.scoring.marking import Marker, row_of
from medmagi.bench.scoring.recorded_answers import AnswerSet
from medmagi.bench.scoring.rescoring import Recording
from medmagi.bench.scoring.statistics import Discord, paired_tests
from medmagi.bench.scoring.totals import score_of
from medmagi.bench.suites import Suite
from medmagi.core import limits
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.models.naming import PROVIDERS, split_spec
from medmagi.panel.debate import fingerprint
from medmagi.results import Reliability

_FEW_QUESTIONS = 200


def candidates(settings: Settings, suite: Suite, seats: Sequence[str]) -> list[AnswerSet]:
    """Each seat is a source of answers, NAME=MODEL, or a model whose bare name is recorded."""
    everyone = [name for name in suite.recordings if name not in suite.people]
    found = [
        answer_set
        for seat in seats or everyone
        for answer_set in _answers_of(settings, suite, seat)
    ]
    if not found:
        raise InputError(
            say(
                "{name} has no recorded answers of models. Make some with `bench run`, and name "
                "that run with --seat RUN.",
                name=suite.name,
            )
        )
    if len(found) > limits.SEATS:
        raise InputError(
            say("The limit is {most} candidates. Choose some with --seat.", most=limits.SEATS)
        )
    recorded_answers.distinctly_named(found)
    # The order of the flags must not change the advice.
    return sorted(found, key=lambda answer_set: answer_set.name)


def _answers_of(settings: Settings, suite: Suite, seat: str) -> list[AnswerSet]:
    source, _, model = seat.partition("=")
    if not model and ":" in seat and seat.partition(":")[0].lower() in PROVIDERS:
        source, model = split_spec(seat)[1], seat
    found = recorded_answers.open_answer_sets(settings, suite, source)
    if model and len(found) > 1:
        raise InputError(
            say("Run {source} has several seats. Name one, as RUN:SEAT=MODEL.", source=source)
        )
    if model:
        split_spec(model)
        found[0].model = model
    return found


def advise(questions: QuestionSet, models: Sequence[AnswerSet], seed: int = 0) -> Advice:
    recording = Recording(questions, models)
    warnings = recording.warnings()
    answered = (s for s in recording.sittings() if all(m.has(s.problem) for m in models))
    trial = Trial([model.name for model in models], answered, seed)
    total = len(trial.sittings)
    if total < FOLDS:
        raise InputError(
            say(
                "Advice needs {least} questions that every model answered, and there are {total}. "
                "Use more: a few hundred, to tell good models apart.",
                least=FOLDS,
                total=total,
            )
        )
    if total < _FEW_QUESTIONS:
        warnings.append(say("With only {n} questions, this advice is mostly chance.", n=total))
    conditions = questions.conditions()
    if unshared := len(questions) - total:
        conditions.append(say("Left out, as not shared by every side: {n:,}.", n=unshared))
    advice = _advice(trial, questions.suite.name, {model.name: model.model for model in models})
    return advice.model_copy(update={"warnings": warnings, "conditions": conditions})


class _Way:
    """One way of choosing: what it picks from all the questions, and how it did out of fold."""

    def __init__(self, trial: Trial, name: str, *, panel: bool) -> None:
        choose = fitting.best_panel if panel else fitting.best_single
        self._trial, self.lineup = trial, choose(trial.votes)
        self.replays = trial.out_of_fold(choose)
        self.row = row_of(name, "decision", (replay.marked for replay in self.replays))

    def option(self) -> Option:
        marker = self._trial.marker(self.lineup)
        answers = zip(self._trial.sittings, self.replays, strict=True)
        return Option(
            seats=[member.name for member in marker.members],
            weights={member.name: member.weight for member in marker.members},
            fallback=marker.rules.fallback,
            cascade=marker.rules.cascade,
            accuracy=self.row.accuracy,
            interval=self.row.interval,
            calls_per_question=self.row.calls / self.row.total,
            predictions={s.problem.id: replay.marked.answer for s, replay in answers},
        )


def _advice(trial: Trial, suite: str, models: Mapping[str, str | None]) -> Advice:
    single = _Way(trial, say("Best single model"), panel=False)
    can_sit = len(trial.names) >= fitting.SMALLEST_PANEL
    panel = _Way(trial, say("Fitted panel"), panel=True) if can_sit else None
    to_beat = max(single.row.correct, int(trial.votes.right.sum(axis=0).max()))
    chosen = panel if panel and panel.row.correct > to_beat else single
    alone = score_of(trial.sittings, Marker.of_names(*trial.names), suite)
    seats = sorted((row for row in alone.rows if row.kind == "seat"), key=lambda row: -row.correct)
    combined = [row for row in alone.rows if row.kind in ("majority", "oracle")]
    marker, recommended = trial.marker(chosen.lineup), chosen.option()
    members = [replace(m, model=models[m.name] or likely_model(m.name)) for m in marker.members]
    reliability = _reliability(trial, chosen.lineup, suite, fingerprint(members, marker.rules))
    guessed = [member.name for member in members if not models[member.name]]
    return Advice(
        suite=suite,
        total=len(trial.sittings),
        folds=FOLDS,
        rows=[*seats, *combined, *(way.row for way in (single, panel) if way)],
        pairs=paired_tests([_against_the_best(trial, panel, single.lineup)] if panel else []),
        overlap=alone.overlap,
        best_single=single.option(),
        best_panel=panel.option() if panel else None,
        recommended=recommended,
        calls_saved=1 - recommended.calls_per_question / len(trial.names),
        reliability=reliability,
        config=config_text(members, marker.rules, reliability, guessed),
    )


def _against_the_best(trial: Trial, panel: _Way, best: Lineup) -> Discord:
    """With hindsight, which is the harder test.

    Among near equals a fold's winner is apt to be the one that did badly on the questions left
    out, so the cross-validated single model can fall below all of them and flatter the panel.
    """
    (seat,) = best.seats
    rights = (replay.marked.right for replay in panel.replays)
    outcomes = Counter(zip(rights, trial.votes.right[:, seat].tolist(), strict=True))
    return Discord.of(panel.row.name, trial.names[seat], outcomes)


def _reliability(trial: Trial, lineup: Lineup, suite: str, panel: str) -> list[Reliability]:
    """The seats are held fixed, so that "3 of 4" means one thing; their weights are refitted."""
    replays = trial.out_of_fold(lambda votes: fitting.refitted(lineup, votes))
    levels = Counter((r.marked.calls, r.agreeing, r.marked.right) for r in replays if r.agreeing)
    return [
        Reliability(
            suite=suite,
            agreeing=agreeing,
            asked=asked,
            right=levels[asked, agreeing, True],
            total=levels[asked, agreeing, True] + levels[asked, agreeing, False],
            panel=panel,
        )
        for asked, agreeing in sorted({key[:2] for key in levels}, key=lambda k: (k[0], -k[1]))
    ]
