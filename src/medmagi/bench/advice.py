"""`bench advise`: recommends seats and weights by cross-validation, and writes the settings."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import tomli_w

from medmagi.batch import digest
from medmagi.bench import panel_fitting
from medmagi.bench.panel_fitting import Lineup, VoteMatrix
from medmagi.bench.requests import AdviseRequest, in_set_language
from medmagi.bench.results import Advice, PanelOption
from medmagi.bench.scorer import ScoredAnswer, Scorer, Transcript
from medmagi.bench.scoring.metrics import Series, paired_tests, score_of
from medmagi.bench.scoring.recorded_answers import AnswerSet, RecordedPanel, open_answer_sets
from medmagi.bench.suites import Suite
from medmagi.core import limits
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.core.settings.schema import CONFIG_VERSION
from medmagi.errors import InputError
from medmagi.models.naming import PROVIDERS, split_spec
from medmagi.panel import Member, Rules, tally
from medmagi.panel.debate import fingerprint
from medmagi.results import Reliability

_FEW_QUESTIONS = 200
_FOLDS = 10
_MAKERS = {r"gpt-?\d|o\d|chatgpt": "openai", "claude": "anthropic", "gemini": "google"}
_HEADER = """\
# Written by `medmagi bench advise`. One blind round is what was measured; --rounds 5 adds debate.
"""
_GUESSED = """\
# A recording names a model but not where it is served. Check each model's provider and address.
"""
_ABOUT_RELIABILITY = """\
# How often each level of agreement was right. `debate` shows it for as long as the models,
# weights and rules above stay as they are. Providers and addresses may change.
"""


@in_set_language
def advise(settings: Settings, request: AdviseRequest) -> Advice:
    questions = request.questions(settings, forgiving=True)
    models = _candidates(settings, questions.suite, request.seats)
    recording = RecordedPanel(questions, models)
    warnings = recording.warnings()
    answered = (s for s in recording.transcripts() if all(m.has(s.problem) for m in models))
    validation = _CrossValidation([model.name for model in models], answered, request.seed)
    total = len(validation.transcripts)
    if total < _FOLDS:
        raise InputError(
            say(
                "Advice needs {least} questions that every model answered, and there are {total}. "
                "Use more: a few hundred, to tell good models apart.",
                least=_FOLDS,
                total=total,
            )
        )
    if total < _FEW_QUESTIONS:
        warnings.append(say("With only {n} questions, this advice is mostly chance.", n=total))
    conditions = questions.conditions()
    if unshared := len(questions) - total:
        conditions.append(say("Left out, as not shared by every side: {n:,}.", n=unshared))
    advice = _advice(
        validation, questions.suite.name, {model.name: model.model for model in models}
    )
    return advice.model_copy(update={"warnings": warnings, "conditions": conditions})


def _candidates(settings: Settings, suite: Suite, seats: Sequence[str]) -> list[AnswerSet]:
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
    # The order of the flags must not change the advice.
    return sorted(found, key=lambda answer_set: answer_set.name)


def _answers_of(settings: Settings, suite: Suite, seat: str) -> list[AnswerSet]:
    source, _, model = seat.partition("=")
    if not model and ":" in seat and seat.partition(":")[0].lower() in PROVIDERS:
        source, model = split_spec(seat)[1], seat
    found = open_answer_sets(settings, suite, source)
    if model and len(found) > 1:
        raise InputError(
            say("Run {source} has several seats. Name one, as RUN:SEAT=MODEL.", source=source)
        )
    if model:
        split_spec(model)
        found[0].model = model
    return found


@dataclass(frozen=True, slots=True)
class _Replay:
    scored: ScoredAnswer
    agreeing: int
    """Seats behind the answer, of the `scored.calls` that were asked."""


class _CrossValidation:
    """Blind answers of every candidate, ready to be put to any line-up of them."""

    def __init__(self, names: Sequence[str], transcripts: Iterable[Transcript], seed: int) -> None:
        self.names = list(names)
        self.transcripts = [_without_text(transcript) for transcript in transcripts]
        self.votes = _votes(self.transcripts)
        # By id alone: neither a key nor the order of the file decides a question's fold.
        draws = [digest([seed, transcript.problem.id]) for transcript in self.transcripts]
        self._fold = np.argsort(np.argsort(draws)) % _FOLDS

    def out_of_fold(self, choose: Callable[[VoteMatrix], Lineup]) -> list[_Replay]:
        """Each question as answered by the line-up that `choose` makes from the other folds."""
        lineups = [choose(self.votes.on(self._fold != fold)) for fold in range(_FOLDS)]
        scorers = [self.scorer(lineup) for lineup in lineups]
        return [
            _replay(transcript, lineups[fold], scorers[fold])
            for transcript, fold in zip(self.transcripts, self._fold, strict=True)
        ]

    def scorer(self, lineup: Lineup) -> Scorer:
        seats = zip(lineup.seats, lineup.weights, strict=True)
        members = [Member(self.names[seat], self.names[seat], weight=w) for seat, w in seats]
        lead = max(members, key=lambda member: member.weight)
        # A seat that outweighs all the rest decides every split: they are only its stand-ins.
        decides = len(members) > 1 and 2 * lead.weight > sum(lineup.weights)
        return Scorer(members, Rules(1, lead.name if decides else None, lineup.cascade))


class _Strategy:
    """A rule for choosing seats: its pick from all the questions, and its out-of-fold score."""

    def __init__(self, validation: _CrossValidation, name: str, *, panel: bool) -> None:
        choose = panel_fitting.best_panel if panel else panel_fitting.best_single
        self._validation, self.lineup = validation, choose(validation.votes)
        self.replays = validation.out_of_fold(choose)
        self.series = Series(name, "decision", (replay.scored for replay in self.replays))
        self.row = self.series.row()

    def option(self) -> PanelOption:
        scorer = self._validation.scorer(self.lineup)
        answers = zip(self._validation.transcripts, self.replays, strict=True)
        return PanelOption(
            seats=[member.name for member in scorer.members],
            weights={member.name: member.weight for member in scorer.members},
            fallback=scorer.rules.fallback,
            cascade=scorer.rules.cascade,
            accuracy=self.row.accuracy,
            interval=self.row.interval,
            calls_per_question=self.row.calls / self.row.total,
            predictions={s.problem.id: replay.scored.answer for s, replay in answers},
        )


def _advice(validation: _CrossValidation, suite: str, models: Mapping[str, str | None]) -> Advice:
    single = _Strategy(validation, say("Best single model"), panel=False)
    can_sit = len(validation.names) >= panel_fitting.SMALLEST_PANEL
    panel = _Strategy(validation, say("Fitted panel"), panel=True) if can_sit else None
    to_beat = max(single.row.correct, int(validation.votes.right.sum(axis=0).max()))
    chosen = panel if panel and panel.row.correct > to_beat else single
    alone = score_of(validation.transcripts, Scorer.of_names(*validation.names), suite)
    seats = sorted((row for row in alone.rows if row.kind == "seat"), key=lambda row: -row.correct)
    combined = [row for row in alone.rows if row.kind in ("majority", "oracle")]
    scorer, recommended = validation.scorer(chosen.lineup), chosen.option()
    members = [replace(m, model=models[m.name] or _likely_model(m.name)) for m in scorer.members]
    reliability = _reliability(validation, chosen.lineup, suite, fingerprint(members, scorer.rules))
    guessed = [member.name for member in members if not models[member.name]]
    return Advice(
        suite=suite,
        total=len(validation.transcripts),
        folds=_FOLDS,
        rows=[*seats, *combined, *(way.row for way in (single, panel) if way)],
        pairs=paired_tests(
            [(panel.series, _best_seat(validation, single.lineup))] if panel else []
        ),
        overlap=alone.overlap,
        best_single=single.option(),
        best_panel=panel.option() if panel else None,
        recommended=recommended,
        calls_saved=1 - recommended.calls_per_question / len(validation.names),
        reliability=reliability,
        config=_config_text(members, scorer.rules, reliability, guessed),
    )


def _best_seat(validation: _CrossValidation, best: Lineup) -> Series:
    """The best model with hindsight, which is the harder test of a panel.

    Among near equals a fold's winner is apt to be the one that did badly on the questions left
    out, so the cross-validated single model can fall below all of them and flatter the panel.
    """
    replays = validation.out_of_fold(lambda _: best)
    return Series(validation.names[best.seats[0]], "seat", (replay.scored for replay in replays))


def _reliability(
    validation: _CrossValidation, lineup: Lineup, suite: str, panel: str
) -> list[Reliability]:
    """The seats are held fixed, so that "3 of 4" means one thing; their weights are refitted."""
    replays = validation.out_of_fold(lambda votes: panel_fitting.refitted(lineup, votes))
    levels = Counter((r.scored.calls, r.agreeing, r.scored.right) for r in replays if r.agreeing)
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


def _replay(transcript: Transcript, lineup: Lineup, scorer: Scorer) -> _Replay:
    ballots = [transcript.rounds[0][seat] for seat in lineup.seats]
    if tally.is_unanimous(first := ballots[: scorer.rules.asked_first(scorer.members)]):
        ballots = first
    scored = scorer.decision(transcript.model_copy(update={"rounds": [ballots]}))
    return _Replay(scored, tally.counts(ballots).get(scored.answer or "", 0))


def _without_text(transcript: Transcript) -> Transcript:
    problem = transcript.problem.model_copy(update={"text": "", "context": "", "choices": {}})
    ballots = [b.model_copy(update={"reply": "", "reason": ""}) for b in transcript.rounds[0]]
    return Transcript(problem=problem, rounds=[ballots])


def _votes(transcripts: Sequence[Transcript]) -> VoteMatrix:
    given = [[ballot.answer for ballot in transcript.rounds[0]] for transcript in transcripts]
    return VoteMatrix(
        answers=np.array([[-1 if a is None else row.index(a) for a in row] for row in given]),
        right=np.array(
            [list(map(s.problem.is_right, row)) for s, row in zip(transcripts, given, strict=True)]
        ),
    )


def _likely_model(name: str) -> str:
    """A closed model has one maker. An open one is taken to be local, which sends nothing away."""
    makers = (maker for start, maker in _MAKERS.items() if re.match(start, name, re.IGNORECASE))
    return f"{next(makers, 'ollama')}:{re.sub(r'[^A-Za-z0-9_./:-]+', '-', name)}"


def _config_text(
    members: Sequence[Member],
    rules: Rules,
    reliability: Sequence[Reliability],
    guessed: Sequence[str],
) -> str:
    top: dict[str, object] = {"version": CONFIG_VERSION, "rounds": 1, "cascade": rules.cascade}
    if rules.fallback:
        top["fallback"] = rules.fallback
    seats = [_table("seats", name=m.name, model=m.model, weight=m.weight) for m in members]
    levels = [_table("reliability", **r.model_dump(exclude_none=True)) for r in reliability]
    head = _HEADER + (_GUESSED if guessed else "") + tomli_w.dumps(top)
    return "\n".join([head, *seats, _ABOUT_RELIABILITY + "\n".join(levels)])


def _table(array: str, /, **values: object) -> str:
    return f"[[{array}]]\n{tomli_w.dumps(values)}"
