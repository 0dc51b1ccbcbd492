"""The form that a model fills in for a paper, and the prompt that asks for it."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator

from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.evidence.prompting import passage
from medmagi.models import Caller, Prompt, Unreadable
from medmagi.models.replies import Choice, ReplyForm, Text, numbered_schema
from medmagi.results import Document
from medmagi.review.extraction.entries import Question

REPLY_TOKENS = {"outcome": 500, "field": 120}


class ArmNotes(ReplyForm):
    name: str = ""
    quote: Text = ""
    events: str = ""
    without: str = ""
    percent: str = ""
    proportion: str = ""
    mean: str = ""
    sd: str = ""
    se: str = ""
    low: str = ""
    high: str = ""
    level: str = ""
    analysed: str = ""
    analysed_quote: Text = ""


def _in_words(said: object) -> object:
    return ("no", "yes")[said] if isinstance(said, bool) else said


class _ItemNotes(ReplyForm):
    reported: Annotated[Choice[Literal["yes", "no"]], BeforeValidator(_in_words)]
    remark: str = ""


class FieldNotes(_ItemNotes):
    quote: Text = ""
    value: Text = ""


class OutcomeNotes(_ItemNotes):
    measure: str = ""
    time: str = ""
    summary: Choice[Literal["events", "mean", "median", "other"]] | None = None
    value_type: Choice[Literal["final", "change", "none"]] = "none"
    legend: Text = ""
    intervention: ArmNotes = ArmNotes()
    comparator: ArmNotes = ArmNotes()

    @property
    def kind(self) -> str:
        """Where a model words its summary otherwise, the keys that it filled in say which."""
        arm = self.intervention
        return self.summary or ("mean" if arm.mean else "events" if arm.events else "other")


Notes = FieldNotes | OutcomeNotes
_FORMS: dict[str, type[Notes]] = {"outcome": OutcomeNotes, "field": FieldNotes}


def prompt_for(caller: Caller, paper: Document, part: str, questions: Sequence[Question]) -> Prompt:
    forms = (_FORMS[kind].json_schema() for kind in dict.fromkeys(q.kind for q in questions))
    asked = "\n".join(f"{n}. {_worded(each)}" for n, each in enumerate(questions, 1))
    return Prompt(
        caller.prompt("reader"),
        caller.prompt(
            "extract",
            part="" if part == paper.text else caller.prompt("extract_part"),
            asked=quoted("question", asked),
        ),
        (passage(paper, 1, part),),
        numbered_schema("item", range(1, len(questions) + 1), *forms),
        sum(REPLY_TOKENS[each.kind] for each in questions),
        needs_all=True,
    )


def _worded(question: Question) -> str:
    if question.kind == "field":
        return say("Field: {text}", text=question.text)
    return say(
        "Outcome: {text} | Intervention: {intervention} | Comparator: {comparator}",
        text=question.text,
        intervention=question.intervention or say("the treatment that the study tests"),
        comparator=question.comparator or say("its control"),
    )


def notes_in(questions: Sequence[Question], reply: str) -> dict[Question, Notes]:
    """Those that the reply has a readable entry for."""
    numbers = range(1, len(questions) + 1)
    read = {kind: form.numbered_in(reply, "item", numbers) for kind, form in _FORMS.items()}
    notes = {q: read[q.kind][n] for n, q in enumerate(questions, 1) if n in read[q.kind]}
    if not notes:
        raise Unreadable
    return notes
