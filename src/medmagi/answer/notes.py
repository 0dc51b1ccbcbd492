"""The reader's reply as a Study. Code keeps only the quotations and figures that are printed."""

from collections.abc import Mapping, Sequence
from typing import get_args

from pydantic import AliasChoices, Field

from medmagi.answer.arms import Printed, ResultNotes, result_of, verified
from medmagi.answer.whole import UNNUMBERED, quoted_in
from medmagi.checking.claims import judged
from medmagi.checking.figures import missing_from
from medmagi.checking.quotes import SourceText, source_text
from medmagi.core.language import say
from medmagi.models.replies import Choice, Citations, Listed, ReplyForm, Schema, Text
from medmagi.results import Bearing, Document, Passage, Sentence, Study
from medmagi.text.citations import renumbered, without_markers


class _Relevance(ReplyForm):
    quotes: Listed[Text] = Field([], validation_alias=AliasChoices("quotes", "quote"))
    bears: Choice[Bearing]


class Notes(_Relevance):
    design: str = ""
    participants: str = ""
    finding: Text = ""
    results: Listed[ResultNotes] = Field([])
    missing: Citations = Field([])
    limits: str = ""

    @classmethod
    def forms(cls, quotes: int, results: int, points: int) -> list[Schema]:
        """With at most so many of each. A hit that does not bear needs no notes."""
        full = cls.json_schema(bears=["direct", "indirect"])
        bare = _Relevance.json_schema(bears=["no"])
        fields = full["properties"]
        fields["quotes"]["maxItems"], fields["results"]["maxItems"] = quotes, results
        fields["results"]["items"]["properties"]["arms"]["maxItems"] = 2
        fields["missing"] = {"type": "array", "items": fields["missing"], "maxItems": points}
        bare["properties"]["quotes"]["maxItems"] = 1
        return [full, bare]

    def passages_in(self, source: SourceText) -> list[Passage]:
        quotes = [*self.quotes, *(each.quote for each in self.results)]
        return list(dict.fromkeys(each for quote in quotes for each in quoted_in(source, quote)))


def study_of(document: Document, parts: Sequence[Notes], points: Sequence[str]) -> Study:
    """From the notes on each of its parts. A point is unreported only if every part lacks it."""
    parts = sorted(parts, key=lambda each: get_args(Bearing).index(each.bears))
    if not (bearing := [each for each in parts if each.bears != "no"]):
        return Study(reference=UNNUMBERED, bears="no")
    source, whole = source_text(document.text), [f"{document.title} {document.year or ''}"]
    whole.append(document.text)
    # Out of its paper, a part may seem not to bear and yet quote the very point.
    passages = list(dict.fromkeys(p for each in parts for p in each.passages_in(source)))
    sizes = Printed.at(source, passages)
    noted = (result_of(r, source, sizes, whole) for each in bearing for r in each.results)
    results = [each for each in noted if each]
    results = [each for place, each in enumerate(results) if each not in results[:place]]
    findings = (_finding(each.finding, each.passages_in(source)) for each in bearing)

    def first(name: str) -> str | None:
        return next(filter(None, (verified(getattr(each, name), whole) for each in bearing)), None)

    return Study(
        reference=UNNUMBERED,
        bears=bearing[0].bears,
        design=first("design") or (document.design and say(document.design)),
        participants=first("participants"),
        finding=next(filter(None, findings), None),
        effect=next(filter(None, (each.effect for each in results)), None),
        limits=first("limits"),
        results=results,
        passages=passages,
        unreported=[
            point
            for number, point in enumerate(points, 1)
            if all(number in each.missing for each in bearing)
        ],
    )


def with_number(study: Study, number: int) -> Study:
    def moved(passages: Sequence[Passage]) -> list[Passage]:
        return [each.model_copy(update={"reference": number}) for each in passages]

    numbers: Mapping[int, int] = {study.reference: number}
    update = {
        "reference": number,
        "finding": study.finding and renumbered(study.finding, numbers),
        "passages": moved(study.passages),
        "results": [
            each.model_copy(update={"reference": number, "passages": moved(each.passages)})
            for each in study.results
        ],
    }
    return study.model_copy(update=update)


def _finding(said: str, passages: list[Passage]) -> Sentence | None:
    """In the model's words, or in the source's own if those hold a figure that it lacks."""
    if not passages:
        return None
    text = without_markers(" ".join(said.split()))
    if not text or missing_from([each.text for each in passages], text):
        text = " ".join(passages[0].text.split())
    return judged(Sentence(text=text, citations=[UNNUMBERED]), "unchecked", None, passages)
