"""Briefs: the prompt that each seat gets, and how its reply is read. Jobs differ only in this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from string import Template
from typing import Annotated, Any, Literal, Protocol

from pydantic import Field, JsonValue, WithJsonSchema

from medmagi.core.language import current_language, say
from medmagi.core.prompts import filled, quoted
from medmagi.models import Caller, Prompt, Unreadable, estimate_tokens, json_object
from medmagi.models.replies import Citations, ReplyForm
from medmagi.panel.answer_parser import ANSWER_KEYS, read_answer
from medmagi.panel.question import Question
from medmagi.panel.seating import Member
from medmagi.results import Ballot


@dataclass(frozen=True)
class Reading:
    """What a reply adds to a ballot."""

    answer: str
    reason: str
    citations: list[int] = field(default_factory=list)
    quote: str | None = None
    note: str | None = None
    details: dict[str, JsonValue] = field(default_factory=dict)


class Brief(Protocol):
    @property
    def question(self) -> Question: ...

    def prompt(self, caller: Caller, member: Member, previous: Sequence[Ballot]) -> Prompt:
        """`previous` is the last round's votes in the order to show them; empty when blind."""
        ...

    def read(self, reply: str) -> Reading:
        """Raise Unreadable when the reply holds no answer."""
        ...


def read_ballot(reply: str, question: Question) -> tuple[Reading, dict[str, Any]]:
    """The answer and reason in a JSON or prose reply, and its JSON fields if it has any."""
    if (answer := read_answer(reply, question)) is None:
        raise Unreadable
    fields = json_object(reply, *ANSWER_KEYS)
    reason = reply if fields is None else fields.get("reason") or fields.get("reasoning") or ""
    return Reading(answer, str(reason).strip()), fields or {}


def opinions(caller: Caller, previous: Sequence[Ballot]) -> str:
    """The last round under the labels AI-1, AI-2 and so on, which hide who said what."""
    if not previous:
        return ""
    blocks = [
        quoted("opinion", f"AI-{number}\n{_argument(ballot)}")
        for number, ballot in enumerate(previous, 1)
    ]
    return caller.prompt("opinions", opinions="\n\n".join(blocks))


def _argument(ballot: Ballot) -> str:
    lines = [ballot.reason]
    if ballot.quote:
        lines.append(f'"{ballot.quote}" {ballot.citations}')
    conclusion = say("Answer: {answer}", answer=ballot.answer)
    if not ballot.reason.endswith(conclusion):
        lines.append(conclusion)
    return "\n".join(filter(None, lines))


def system_prompt(caller: Caller, member: Member) -> str:
    return caller.prompt("seat", persona=member.persona)


class _Vote(ReplyForm):
    # The reason comes first, so that the vote follows from it.
    reason: str = ""
    vote: Literal["yes", "no"] | None = None


class _CitedVote(_Vote):
    citations: Annotated[
        Citations, WithJsonSchema({"type": "array", "items": {"type": "integer"}})
    ] = Field([])


@dataclass(frozen=True)
class MotionBrief:
    """A motion with criteria for Yes and for No, and perhaps numbered evidence to cite."""

    topic: str
    yes: str = ""
    no: str = ""
    passages: dict[int, str] = field(default_factory=dict)

    @property
    def question(self) -> Question:
        given = {"yes": self.yes, "no": self.no}
        return Question(self.topic, "yes_no", criteria={k: v for k, v in given.items() if v})

    def prompt(self, caller: Caller, member: Member, previous: Sequence[Ballot]) -> Prompt:
        task = caller.prompt(
            "vote_with_evidence" if self.passages else "vote",
            topic=quoted("question", self.topic),
            yes=self.yes or say("you agree with the motion"),
            no=self.no or say("you do not agree with the motion"),
            opinions=opinions(caller, previous),
        )
        schema = (_CitedVote if self.passages else _Vote).json_schema()
        return Prompt(system_prompt(caller, member), task, tuple(self.passages.values()), schema)

    def read(self, reply: str) -> Reading:
        reading, fields = read_ballot(reply, self.question)
        cited = _CitedVote.model_validate(fields).citations
        return replace(reading, citations=[number for number in cited if number in self.passages])


@dataclass(frozen=True)
class Example:
    question: Question
    answer: str
    explanation: str = ""


@dataclass(frozen=True)
class FirstPrompt:
    """The user's own prompt for the blind round, solved (few-shot) examples, or both."""

    template: str | None = None
    """It takes the debate prompt's placeholders, and $examples."""
    examples: Sequence[Example] = ()

    @property
    def placeholders(self) -> list[str]:
        return Template(self.template or "").get_identifiers()

    @property
    def tokens(self) -> int:
        return estimate_tokens("".join([self.template or "", *map(_solved, self.examples)]))

    def task(self, caller: Caller, values: Mapping[str, str]) -> str:
        """The examples go first, unless the template gives them a place."""
        shown = "\n\n".join(map(_solved, self.examples))
        if self.template is None:
            task = caller.prompt("debate", **values)
        else:
            language = "日本語" if current_language() == "ja" else "English"
            task = filled(self.template, examples=shown, language=language, **values)
        if not shown or "examples" in self.placeholders:
            return task
        return f"{caller.prompt('examples', examples=shown)}\n\n{task}"


def _solved(example: Example) -> str:
    working = example.explanation and quoted("source", example.explanation)
    answer = say("Answer: {answer}", answer=example.answer)
    return "\n".join(filter(None, [example.question.quoted, working, answer]))


@dataclass(frozen=True)
class DebateBrief:
    """Step-by-step reasoning in prose that ends with an answer line."""

    question: Question
    passages: tuple[str, ...] = ()
    first_prompt: FirstPrompt | None = None
    insists_on_count: bool = False
    """Whether too many or too few letters are no answer. In an exam they are a wrong one."""

    def prompt(self, caller: Caller, member: Member, previous: Sequence[Ballot]) -> Prompt:
        values = {
            "question": self.question.quoted,
            "opinions": opinions(caller, previous),
            "form": self._answer_form(),
        }
        if self.first_prompt and not previous:
            task = self.first_prompt.task(caller, values)
        else:
            task = caller.prompt("debate", **values)
        return Prompt(system_prompt(caller, member), task, self.passages)

    def read(self, reply: str) -> Reading:
        reading = read_ballot(reply, self.question)[0]
        picked = len(reading.answer.split(","))
        if self.insists_on_count and self.question.select not in (None, picked):
            raise Unreadable
        return reading

    def _answer_form(self) -> str:
        if self.question.select == 1:
            return say("the letter of the one best choice")
        if self.question.select:
            return say("exactly {n} letters, separated by commas", n=self.question.select)
        return {
            "choice": say("the letter of your choice (if several, separated by commas)"),
            "yes_no": say("yes or no"),
            "yes_no_maybe": say("yes, no or maybe"),
            "number": say("the number alone, with no unit"),
            "short": say("yes, no or maybe; or the number alone, if a number is asked for"),
        }[self.question.form]
