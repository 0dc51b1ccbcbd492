"""The reader's notes on each study. Nothing checked them, so they earn no mark."""

from collections.abc import Iterator
from typing import get_args

from medmagi.core.language import say
from medmagi.report import outcomes, parts, quotations
from medmagi.report.lines import MARKS, Line, table
from medmagi.results import Answer, Design, Study


def notes(answer: Answer) -> Iterator[Line]:
    rows = [
        [
            [Line("text", _title(study, answer), citations=(study.reference,))],
            [Line("text", _design(study))],
            [Line("text", study.participants or "")],
            found,
            [Line("text", study.limits or "")],
        ]
        for study in answer.studies
        if (found := [*_found(study, answer)]) or study.design or study.participants or study.limits
    ]
    if rows:
        yield table([say("Study"), say("Design"), say("Who"), say("Finding"), say("Limits")], rows)
        about = say(
            "These are one model's notes, and were not checked. The quotations are the sources'."
        )
        yield Line("quiet", about)


def _title(study: Study, answer: Answer) -> str:
    reference = quotations.numbered(answer.references, study.reference)
    return (reference and reference.title) or say("Reference {n}", n=study.reference)


def _design(study: Study) -> str:
    # A model's own words, which may be one of the terms that have a translation.
    design = say(known) if (known := study.design or "") in get_args(Design) else known
    return "; ".join(filter(None, [design, say("indirect") * (study.bears == "indirect")]))


def _found(study: Study, answer: Answer) -> Iterator[Line]:
    """The reader's words and figures, then the source's."""
    quoted = [*study.passages, *(each for result in study.results for each in result.passages)]
    if said := study.finding:
        quoted = parts.passages_of(said) + quoted
        if said.failed:
            yield Line("text", f"{MARKS[said.support]} {said.text} ({said.reason})")
        elif said.text not in (each.text for each in quoted):
            yield Line("text", said.text)
    for result in outcomes.results_of(study):
        if figures := outcomes.figures(result):
            yield Line("text", figures, label=result.outcome)
    once = {each.text: each for each in quoted}
    for text, passage in once.items():
        if not any(text in longer for longer in once if longer != text):
            yield from quotations.of(passage, answer.references)
    if study.unreported:
        points = "; ".join(study.unreported)
        yield Line("quiet", say("Not in what was read: {points}", points=points))
