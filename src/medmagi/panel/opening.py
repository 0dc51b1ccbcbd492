"""A blind round with a prompt of its own, solved examples, or both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import Template

from medmagi.core.language import current_language, say
from medmagi.core.prompts import filled, quoted
from medmagi.models import Caller, estimate_tokens
from medmagi.panel.question import Question


@dataclass(frozen=True)
class Example:
    question: Question
    answer: str
    explanation: str = ""


@dataclass(frozen=True)
class Opening:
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
