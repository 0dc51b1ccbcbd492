"""The input of an extraction. The flags of `extract` and its Python keywords follow from it."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field

from medmagi.core import limits
from medmagi.core.language import language_of, say
from medmagi.core.paths import from_home
from medmagi.core.settings import Settings
from medmagi.core.settings.options import option
from medmagi.errors import InputError
from medmagi.files.tables.rows import name_key
from medmagi.results import Language
from medmagi.review.extraction.entries import ARMS, Question
from medmagi.review.extraction.sheet import COLUMNS, field_columns
from medmagi.review.request import CheckedRequest, listed

MOST_QUESTIONS, LONGEST_QUESTION = 100, 500

_Path = Annotated[Path, AfterValidator(from_home)]
_Texts = Annotated[list[str], BeforeValidator(listed)]


class ExtractRequest(CheckedRequest):
    papers: Annotated[list[_Path], BeforeValidator(listed)] = Field(default_factory=list)
    out: _Path | None = option(None, "run", "Ends in .xlsx, .csv or .tsv.", metavar="FILE")
    outcome: _Texts = option(
        [], "run", "A result to take for both groups, with its time point.", metavar="TEXT"
    )
    field: _Texts = option([], "run", "A fact about each study, such as country.", metavar="TEXT")
    intervention: str | None = option(None, "run", "Which group is treated.", metavar="TEXT")
    comparator: str | None = option(None, "run", "Which it is compared with.", metavar="TEXT")
    batch: _Path | None = option(
        None,
        "run",
        "Call no model: write batch files to FOLDER/calls, and read FOLDER/results.",
        metavar="FOLDER",
    )
    review: str | None = option(
        None, "run", "Read the papers that a saved review includes, as part of it.", metavar="ID"
    )
    restart: bool = option(
        False, "run", "Read every paper anew. Confirmations are kept.", "--restart"
    )

    def _check(self) -> None:
        if self.review and (self.papers or self.restart):
            raise InputError(say("With --review, name no papers and drop --restart."))
        if not (self.papers or self.review):
            raise InputError(say("There is no paper to read. Name some files, or their folder."))
        if not self.review:
            self.check_questions()

    def going_on_with(self, asked: list[Question]) -> Self:
        """With what a review asked last, where this gives nothing."""
        outcomes = [each for each in asked if each.kind == "outcome"]
        own = {
            "outcome": [each.text for each in outcomes],
            "field": [each.text for each in asked if each.kind == "field"],
            **(outcomes[0].model_dump(include=set(ARMS)) if outcomes else {}),
        }
        request = self.model_copy(update={k: v for k, v in own.items() if not getattr(self, k)})
        request.check_questions()
        return request

    def check_questions(self) -> None:
        if not 0 < len(questions := self.questions) <= MOST_QUESTIONS:
            raise InputError(
                say(
                    "Say what to extract, with 1 to {most} of --outcome and --field.",
                    most=MOST_QUESTIONS,
                )
            )
        fields = [name for q in questions if q.kind == "field" for name in field_columns(q.text)]
        counts = Counter(map(name_key, [*COLUMNS, *fields]))
        if taken := next((name for name in fields if counts[name_key(name)] > 1), None):
            raise InputError(
                say("The table has a column like {name!r} already. Reword that field.", name=taken)
            )

    @property
    def questions(self) -> list[Question]:
        arms = {
            "intervention": _line(self.intervention or "", required=False),
            "comparator": _line(self.comparator or "", required=False),
        }
        outcomes = [Question(kind="outcome", text=_line(text), **arms) for text in self.outcome]
        fields = [Question(kind="field", text=_line(text)) for text in self.field]
        return list({each.key: each for each in [*outcomes, *fields]}.values())

    @property
    def title(self) -> str:
        return "; ".join(each.text for each in self.questions)

    def language(self, settings: Settings) -> Language:
        return settings.language or language_of(self.title)

    def require_out(self) -> None:
        if not self.out:
            raise InputError(say("The table needs a file to go to. Add --out data.xlsx, say."))


def _line(text: str, *, required: bool = True) -> str:
    what = say("outcome, field or group")
    return " ".join(
        limits.checked_text(text, what, required=required, most=LONGEST_QUESTION).split()
    )
