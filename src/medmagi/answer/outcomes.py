"""The summary of findings: a model weighs each outcome, and code adds and bounds the figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from medmagi.answer.draft import Draft, Row, with_real_numbers
from medmagi.answer.effects import absolute, are_too_wide
from medmagi.answer.evidence import Evidence
from medmagi.checking.figures import missing_from
from medmagi.core.language import say
from medmagi.evidence.merging import one_per_trial
from medmagi.results import Certainty, Level, Outcome, Reference, Sentence, StudyResult
from medmagi.text.citations import cited_sentences, with_numbers

_LONGEST_NAME, _MOST_REASONS, _LONGEST_REASON = 120, 5, 500
_REVIEWS = ("meta-analysis", "systematic review", "review", "guideline")
GAPS = ("not reported", "not studied")


@dataclass(frozen=True)
class Weighing:
    evidence: Evidence
    question: str
    read: Sequence[Reference]
    """What the writer was shown, in the order of its own numbers."""
    results: Mapping[int, StudyResult]
    """By the numbers that the writer saw."""

    def of(self, draft: Draft, rows: Sequence[Row]) -> Draft:
        """With its outcomes. The bottom line is as certain as the least that it rests on."""
        rows = [row for place, row in enumerate(rows) if row not in rows[:place]]
        if not any(row.main for row in rows):
            rows = [rows[0].model_copy(update={"main": True}), *rows[1:]]
        outcomes, bounds, main = [], dict[str, str](), []
        for row in sorted(rows, key=lambda row: not row.main):
            certainty = self._certainty(row)
            outcome = self._outcome(row, certainty)
            bound = self._bound_on(row, certainty, outcome)
            if outcome:
                outcomes.append(outcome)
                bounds |= {outcome.finding.text: bound} if bound else {}
            if row.main:
                is_open = outcome.shows == "uncertain" if outcome else bound is not None
                main.append((certainty, bound, is_open))
        if on_the_first := " ".join(bound for _, bound, _ in main if bound):
            bounds[draft.sentences[0].text] = on_the_first
        rated = (certainty for certainty, _, _ in main if certainty)
        is_open = all(is_open for _, _, is_open in main)
        return replace(
            draft,
            outcomes=outcomes,
            bounds=bounds,
            certainty=max(rated, key=lambda c: get_args(Level).index(c.level), default=None),
            conclusion="maybe" if is_open and draft.conclusion else draft.conclusion,
        )

    def _outcome(self, row: Row, certainty: Certainty | None) -> Outcome | None:
        shows, finding = None if row.shows == "fact" else row.shows, _as_one_sentence(row.finding)
        if not (row.name and finding) or (shows in GAPS and not self.evidence.can_lack(self.read)):
            return None
        finding = with_real_numbers(finding, self.read)
        effects = [] if shows in GAPS else self._effects(row, finding)
        is_very_low = shows and certainty and certainty.level == "very low"
        if is_very_low or (shows == "no difference" and are_too_wide(self._apart(effects))):
            shows = "uncertain"
        lacking = [study.reference for study in self.evidence.studies if study.unreported]
        cited = finding.citations or lacking * (shows == "not reported")
        return Outcome(
            name=_clipped(row.name),
            comparison=_clipped(row.comparison) or None,
            is_main=row.main,
            finding=finding.model_copy(update={"kind": "limit"}) if shows in GAPS else finding,
            shows=shows,
            references=list(dict.fromkeys([*(each.reference for each in effects), *cited])),
            people=self._people(effects),
            certainty=certainty if shows else None,
            effects=effects,
            absolute=absolute(effects[0], effects) if effects else None,
        )

    def _effects(self, row: Row, finding: Sentence) -> list[StudyResult]:
        """Led by a source that the finding cites. A model may take a source's number for a
        result's, and the figures of another study would then stand beside a checked sentence."""
        effects = [self.results[n] for n in row.results if n in self.results]
        cited = (each for each in effects if each.reference in finding.citations)
        first = next(cited if finding.citations else iter(effects), None)
        return [first, *(each for each in effects if each is not first)] if first else []

    def _apart(self, effects: Sequence[StudyResult]) -> list[StudyResult]:
        """The first of each trial, so that nobody counts twice."""
        read, first = {each.number: each for each in self.read}, dict[int, StudyResult]()
        for each in effects:
            first.setdefault(each.reference, each)
        return [first[number] for number in one_per_trial([read[n] for n in first])]

    def _certainty(self, row: Row) -> Certainty | None:
        if row.certainty == "none" or row.shows in GAPS:
            return None
        numbers = {n: reference.number for n, reference in enumerate(self.read, 1)}
        given = [" ".join(with_numbers(each, numbers).split()) for each in row.reasons]
        reasons = list(filter(self._is_borne_out, given[:_MOST_REASONS]))
        if given and not reasons:
            reasons = [
                say("The model's reasons are left out, as the sources do not bear them out.")
            ]
        return Certainty(level=row.certainty, reasons=reasons)

    def _is_borne_out(self, reason: str) -> bool:
        """Whether its sources exist, and give its figures."""
        read = {each.number: each for each in self.read}
        cited = {number for sentence in cited_sentences(reason) for number in sentence.citations}
        if not (0 < len(reason) <= _LONGEST_REASON and cited <= read.keys()):
            return False
        # A reason may count the studies.
        texts = [self.question, "; ".join(map(str, range(len(read) + 1)))]
        for each in map(read.__getitem__, cited or read):
            texts += [f"{each.title} {each.year or ''}", each.text, self.evidence.remark_on(each)]
        return not missing_from(texts, reason)

    def _people(self, effects: Sequence[StudyResult]) -> int | None:
        """A review may hold the trials beside it, and groups of one size may be the same people."""
        sizes = {r.reference: tuple(a.people or 0 for a in r.arms) for r in self._apart(effects)}
        designs = [r.design for r in self.read if r.number in sizes]
        designs_read = (s.design for s in self.evidence.studies if s.reference in sizes)
        said = " ".join(filter(None, [*designs, *designs_read])).lower()
        has_a_review = any(name in said or say(name) in said for name in _REVIEWS)
        may_overlap = len(sizes) > 1 and (has_a_review or len({*sizes.values()}) < len(sizes))
        is_known = sizes and all(arms[1:] and all(arms) for arms in sizes.values())
        return sum(map(sum, sizes.values())) if is_known and not may_overlap else None

    def _bound_on(
        self, row: Row, certainty: Certainty | None, outcome: Outcome | None
    ) -> str | None:
        """What the seats must hold a sentence to, besides its sources."""
        name = _clipped(row.name) or say("this")
        if certainty and certainty.level == "very low" and (not outcome or outcome.shows):
            return say(
                "The certainty is very low for {name}, so it must call that uncertain.", name=name
            )
        if outcome and are_too_wide(self._apart(outcome.effects)):
            return say(
                "The interval is wide for {name}, so it may not speak of little or no difference.",
                name=name,
            )
        return None


def _as_one_sentence(text: str) -> Sentence | None:
    if not (sentences := cited_sentences(text)):
        return None
    citations = dict.fromkeys(number for each in sentences for number in each.citations)
    update = {"text": " ".join(each.text for each in sentences), "citations": list(citations)}
    return sentences[0].model_copy(update=update)


def _clipped(name: str) -> str:
    return " ".join(name.split())[:_LONGEST_NAME]
