"""The checker: code's vetoes and doubts first, and then the seats on every sentence left."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from medmagi.checking.ballots import CheckBrief, disputed
from medmagi.checking.certifying import certified, voices_on
from medmagi.checking.claims import (
    Claim,
    claims_of,
    judged,
    not_from_doubtful_text,
    with_its_edition,
    wrong_doses,
)
from medmagi.checking.quotes import Cited, Noted
from medmagi.core.language import joined, say
from medmagi.models import Caller
from medmagi.panel import Member, Rules, deliberate, tally
from medmagi.results import Ballot, Decision, Dissent, Reference, Sentence

Said = TypeVar("Said", Ballot, Dissent)
Text = tuple[Sequence[Sentence], Sequence[Reference]]

# The blind round, and one debate.
_ROUNDS = 2
# More would make a reply that small models cut off. The calls run side by side.
_CLAIMS_A_CALL = 20
# Models read a longer prompt less carefully, whatever their context.
_MOST_TOKENS = 16_000


@dataclass(frozen=True)
class Checked:
    sentences: list[Sentence]
    error: str | None = None
    """Set when too few seats answered for a sentence to be certified."""


@dataclass(frozen=True)
class Checker:
    caller: Caller
    members: Sequence[Member]
    rules: Rules
    question: str = ""
    is_an_answer: bool = False
    noted: Mapping[int, Noted] = field(default_factory=dict)
    """By reference, where a model has read them."""
    bounds: dict[str, str] = field(default_factory=dict)
    """By a sentence's text, how sure it may be."""
    unreliable: set[str] = field(default_factory=set)
    """The models that have misjudged a control."""

    async def check(
        self,
        sentences: Sequence[Sentence],
        references: Sequence[Reference],
        writer: str | None,
    ) -> Checked:
        """`writer` is the model that wrote them, if one did."""
        [checked] = await self.check_together([(sentences, references)], writer)
        return checked

    async def check_together(self, texts: Sequence[Text], writer: str | None) -> list[Checked]:
        """Each text is held to its own references, but they share the seats' calls."""
        # In a thread, so that a long file holds up no other job of a server.
        read = await asyncio.to_thread(lambda: [self._claims(text) for text in texts])
        claims = [claim for _, own in read for claim in own]
        checked = [claim.unjudged() for claim in claims]
        asked = [place for place, claim in enumerate(claims) if claim.parts and self.members]
        groups = [asked[n : n + _CLAIMS_A_CALL] for n in range(0, len(asked), _CLAIMS_A_CALL)]
        heard = await asyncio.gather(*(self._judge([claims[n] for n in g], writer) for g in groups))
        together = _joined(heard)
        for place, sentence in zip(asked, together.sentences, strict=True):
            checked[place] = sentence
        error = together.error
        left = iter(checked)
        return [
            Checked([self._finished(next(left), cited) for _ in own], error) for cited, own in read
        ]

    def _claims(self, text: Text) -> tuple[Cited, list[Claim]]:
        cited = Cited(text[1], self.noted)
        claims = claims_of(text[0], cited, self.question)
        if cited.was_excerpted:
            self.caller.note(
                say("The sources are long, so each sentence was held to the parts most like it.")
            )
        return cited, [
            replace(
                each, needs_a_judge=self.is_an_answer, bound=self.bounds.get(each.sentence.text)
            )
            for each in claims
        ]

    async def _judge(self, claims: list[Claim], writer: str | None) -> Checked:
        """In as many calls as it takes for every seat to see the sources of each claim."""
        brief = CheckBrief(dict(enumerate(claims, 1)), self.question)
        halves = _halves(claims)
        if not halves or self._fits(brief):
            rounds = await self._hear(brief)
            if not halves or all(ballot.failure != "too_long" for ballot in rounds[0]):
                voices = (voices_on(n, rounds, self.members, writer) for n in brief.claims)
                return Checked(list(map(certified, claims, voices)), self._failures(rounds))
        both = _joined(await asyncio.gather(*(self._judge(half, writer) for half in halves)))
        if len(claims) > 1:
            return both
        self.caller.note(say("Sources that did not fit the context together were judged in parts."))
        return replace(both, sentences=[_from_parts(both.sentences)])

    def _fits(self, brief: CheckBrief) -> bool:
        prompt = brief.prompt(self.caller, self.members[0], [])
        holds = self.caller.models.holds
        return prompt.tokens <= _MOST_TOKENS and all(holds(m.model, prompt) for m in self.members)

    async def _hear(self, brief: CheckBrief) -> list[list[Ballot]]:
        rules = replace(
            self.rules,
            rounds=min(self.rules.rounds, _ROUNDS),
            fallback=None,
            is_split=lambda ballots: bool(disputed(ballots)),
        )
        # With no listener of its own: the seats' events are those of the verdict.
        return (await deliberate(self.caller.part(), brief, self.members, rules)).rounds

    def _finished(self, sentence: Sentence, cited: Cited) -> Sentence:
        is_failed = sentence.support in ("unsupported", "contradicted")
        if not (sentence.citations or sentence.kind == "limit" or is_failed):
            uncited = say("It cites no source.")
            sentence = judged(sentence, "unsupported", uncited, basis=None, certified_by=[])
        sentence = with_its_edition(not_from_doubtful_text(sentence, cited), cited)
        # A seat's reason may well repeat the dose that it objects to.
        known = f"{self.question}\n{sentence.text}"
        said = wrong_doses(sentence.reason or "", cited, known) if sentence.basis else []
        update: dict[str, object] = {
            "doubts": sentence.doubts + [say("In the reason: {doubt}", doubt=d) for d in said],
            "minority": [_with_doubts(each, cited, known) for each in sentence.minority],
        }
        if sentence.passage_in:
            update["heading"] = cited.heading_over(sentence.passage_in, sentence.start or 0)
        return sentence.model_copy(update=update)

    def _failures(self, rounds: list[list[Ballot]]) -> str | None:
        for ballot in (b for ballots in rounds for b in ballots if b.note):
            self.unreliable.add(ballot.model)
            self.caller.note(
                say(
                    "{seat} misjudged a control, a claim whose truth was known, so its votes in "
                    "that call were discarded. A stronger model could check the sentences.",
                    seat=ballot.seat,
                )
            )
        ballots = rounds[0]
        failures = [
            b.error
            if b.failure == "stopped"
            else say("{seat} could not check the sentences. {error}", seat=b.seat, error=b.error)
            for b in ballots
            if b.error
        ]
        if not tally.has_quorum(ballots):
            return joined(*dict.fromkeys(failures), between=" ")
        for failure in failures:
            self.caller.note(failure)
        return None


def _halves(claims: list[Claim]) -> list[list[Claim]]:
    """Of the claims or, for one claim, of its sources. Empty if there is nothing to split."""
    if middle := len(claims) // 2:
        return [claims[:middle], claims[middle:]]
    parts = claims[0].parts
    middle = len(parts) // 2
    # The part that it copies comes first.
    first = replace(claims[0], parts=parts[:middle])
    return [[first], [replace(first, parts=parts[middle:], copied=None)]] if middle else []


def _joined(checked: Sequence[Checked]) -> Checked:
    error = next(filter(None, (each.error for each in checked)), None)
    return Checked([sentence for each in checked for sentence in each.sentences], error)


def _from_parts(judgements: Sequence[Sentence]) -> Sentence:
    """One part's approval stands only if the other is silent. Silence alone proves nothing."""
    if contradicted := [each for each in judgements if each.support == "contradicted"]:
        return contradicted[0]
    settled = [each for each in judgements if each.passage or each.support != "unsupported"]
    approved = [each for each in settled if each.basis and each.support != "unsupported"]
    # A part that was itself split, and settled nothing, may hold an objection.
    if approved and not any(each.passage for each in settled if each not in approved):
        return approved[0]
    reason = say("Its sources did not fit the context together, and no part of them settled it.")
    shown = [*settled, *judgements][0]
    return judged(shown, "unchecked", reason, basis=None, certified_by=[])


def with_doses_marked(decision: Decision, references: Sequence[Reference], asked: str) -> Decision:
    """Marks each reason that gives a dose which is neither in the references nor in `asked`."""
    if not any(reference.usable for reference in references):
        return decision
    cited = Cited(references)
    rounds = [[_with_doubts(b, cited, asked) for b in ballots] for ballots in decision.rounds]
    minority = [_with_doubts(dissent, cited, asked) for dissent in decision.minority]
    return decision.model_copy(update={"rounds": rounds, "minority": minority})


def _with_doubts(said: Said, cited: Cited, asked: str) -> Said:
    return said.model_copy(update={"doubts": wrong_doses(said.reason, cited, asked)})
