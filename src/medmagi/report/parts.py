"""The pieces that several outlines share."""

from collections.abc import Iterator, Sequence

from medmagi.language import say
from medmagi.report import words
from medmagi.report.lines import MARKS, Line
from medmagi.results import Document, Reference, Result, Sentence, SourceReport


def searched(report: SourceReport) -> Iterator[Line]:
    if report.error:
        yield Line("warning", report.error)
    for note in report.notes:
        yield Line("quiet", note)
    if report.query:
        yield Line("quiet", say("Searched for: {query}", query=report.query))
    if report.translation:
        yield Line("quiet", say("Read by the source as: {query}", query=report.translation))


def source_statuses(reports: Sequence[SourceReport]) -> Iterator[Line]:
    states = {"ok": say("searched"), "empty": say("nothing found"), "error": say("failed")}
    for report in reports:
        yield Line("heading", f"{words.source_name(report.source)}: {states[report.status]}")
        yield from searched(report)


def sentence(checked: Sentence) -> Iterator[Line]:
    yield Line("item", checked.text, support=checked.support, citations=tuple(checked.citations))
    if checked.support != "supported" and checked.reason:
        yield Line("detail", f"{words.support_name(checked.support)}: {checked.reason}")
    is_verbatim = checked.support == "supported" and not checked.certified_by
    if checked.passage and checked.passage_in and not is_verbatim:
        yield Line("detail", f"“{checked.passage}”", citations=(checked.passage_in,))
    if checked.heading:
        yield Line("detail", say("In the source, under “{heading}”.", heading=checked.heading))
    for passage in checked.more_passages:
        yield Line("detail", f"“{passage.text}”", citations=(passage.reference,))
    if checked.certified_by:
        yield Line("detail", say("Certified by {seats}.", seats=", ".join(checked.certified_by)))
    for dissent in checked.minority:
        text = say(
            "Minority report, {seat}: {answer}.", seat=dissent.seat, answer=say(dissent.answer)
        )
        yield Line("detail", f"{text} {dissent.reason}")
    if checked.revised_from:
        yield Line("detail", say("Rewritten once, after the first wording failed the check."))


def legend(sentences: Sequence[Sentence]) -> Iterator[Line]:
    meanings = {
        MARKS["supported"]: say("supported by the cited source"),
        MARKS["unchecked"]: say("unchecked: no fault found, but not confirmed"),
        MARKS["unsupported"]: say("failed the check"),
    }
    used = {MARKS[each.support] for each in sentences}
    if used:
        yield Line("quiet", " · ".join(f"{m} {text}" for m, text in meanings.items() if m in used))


def document(found: Document, label: str = "") -> Iterator[Line]:
    yield Line("item", found.title or found.id, label=label, url=found.url)
    where = ", ".join(words.origins(found))
    own_id = found.id if not found.url and found.title not in ("", found.id) else None
    yield Line(
        "detail", " · ".join(filter(None, [*words.labels(found), found.venue, where, own_id]))
    )


def references(cited: Sequence[Reference], related: Sequence[Document] = ()) -> Iterator[Line]:
    if cited:
        yield Line("heading", say("References"))
    for reference in cited:
        yield from document(reference, f"[{reference.number}]")
    if related:
        yield Line("heading", say("Related, but no answer to this question"))
    for found in related:
        yield from document(found)


def footer(result: Result) -> Iterator[Line]:
    yield Line("heading", say("About this run"))
    for note in result.notes:
        yield Line("quiet", note)
    yield Line("quiet", words.audience(result.usage.hosts))
    saved = say("saved as {id}", id=result.run_id) if result.run_id else say("not saved")
    yield Line("quiet", f"{words.spending(result.usage)} · {saved}")
