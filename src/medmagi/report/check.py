"""The outline of a check: the worst finding first, then each sentence beside its passage."""

from collections.abc import Iterator

from medmagi.core.language import say
from medmagi.report import parts, words
from medmagi.report.lines import Line, mark_of
from medmagi.results import Check, Reference

RESULT = Check


def outline(check: Check) -> Iterator[Line]:
    yield Line("finding", _headline(check))
    yield Line("quiet", parts.checks(check.sentences))
    if check.error:
        yield Line("warning", check.error)
    lines = [line for each in check.sentences for line in parts.sentence(each, check.references)]
    yield from lines
    spans = [span for line in lines for span in line.spans]
    yield from parts.references(given_texts(check), lambda each: [parts.pages(each, spans)])
    yield from parts.footer(check)
    yield from parts.legend(map(mark_of, check.sentences))


def given_texts(check: Check) -> list[Reference]:
    """They were handed over, so no source is named as having found them."""
    return [reference.model_copy(update={"found_in": []}) for reference in check.references]


def _headline(check: Check) -> str:
    supported = sum(sentence.support == "supported" for sentence in check.sentences)
    return say(
        "{finding} — sentences supported: {supported} of {all}",
        finding=words.support_name(check.support).capitalize(),
        supported=supported,
        all=len(check.sentences),
    )
