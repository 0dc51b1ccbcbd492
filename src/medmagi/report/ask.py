"""An answer: the finding first, then the dissent, the references and how it was made."""

from collections.abc import Iterator

from medmagi.language import say
from medmagi.report import decision as panel
from medmagi.report import parts, words
from medmagi.report.lines import Line
from medmagi.results import Answer, Decision, Section

RESULT = Answer


def outline(answer: Answer) -> Iterator[Line]:
    yield Line("title", answer.question)
    if answer.decision:
        yield from panel.verdict(answer.decision, say("Not settled"))
        yield from _support(answer.decision)
    elif finding := headline(answer):
        yield Line("finding", finding)
    for section in answer.sections:
        yield from _section(section, answer)
    if answer.decision:
        yield from _minority_report(answer.decision)
    yield from parts.references(answer.references, answer.related)
    yield from parts.footer(answer)
    yield from parts.legend([each for section in answer.sections for each in section.sentences])
    yield Line("quiet", words.disclaimer())


def headline(answer: Answer) -> str | None:
    """What to say first when there is neither a verdict nor a sentence to show."""
    if any(section.status == "ok" for section in answer.answering_sections):
        return None
    failed = [words.source_name(s.source) for s in answer.sections if s.status == "error"]
    empty = [words.source_name(s.source) for s in answer.sections if s.status == "empty"]
    if not failed:
        return say("No evidence found.")
    if all(section.status == "error" for section in answer.answering_sections):
        return say("No answer could be had. This says nothing about the evidence.")
    return say(
        "Incomplete: {failed} failed, and nothing turned up in {empty}.",
        failed=", ".join(failed),
        empty=", ".join(empty),
    )


def _section(section: Section, answer: Answer) -> Iterator[Line]:
    yield Line("heading", words.source_name(section.source, answer.references))
    if section.status == "empty":
        yield Line("text", say("No evidence found here."))
    if section.disagrees:
        yield Line("warning", disagreement(section))
    for sentence in section.sentences:
        yield from parts.sentence(sentence)
    if section.sentences and section.writer is None:
        yield Line("quiet", say("Quoted from the sources. No model wrote this."))
    yield from parts.searched(section)


def disagreement(section: Section) -> str:
    return say(
        "This section disagrees with the panel's verdict: its writer concluded “{answer}”. "
        "It is shown for comparison, and is not the answer.",
        answer=words.answer_name(section.conclusion, say("Not settled")),
    )


def _support(decision: Decision) -> Iterator[Line]:
    """The reasons for the verdict or, when there is none, those on each side."""
    for side in panel.sides(decision):
        if not side.is_minority:
            if side.answer != decision.answer:
                yield Line("heading", words.answer_name(side.answer, say("Not settled")))
            yield from panel.reasons(side.ballots)


def _minority_report(decision: Decision) -> Iterator[Line]:
    for side in panel.sides(decision):
        if side.is_minority:
            name = words.answer_name(side.answer, say("Not settled"))
            yield Line("heading", say("Minority report: {answer}", answer=name))
            yield from panel.reasons(side.ballots)
    yield from panel.changes(decision, say("Not settled"))
