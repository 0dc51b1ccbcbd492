"""Outline parts that several results share: sentences, references, the legend, the footer."""

from collections import Counter
from collections.abc import Iterator, Sequence

from medmagi.core.language import say
from medmagi.report import cautions, words
from medmagi.report.lines import MARKS, Line, Mark, mark_of
from medmagi.results import Document, Reference, Related, Result, Sentence, SourceReport


def searched(report: SourceReport) -> Iterator[Line]:
    if report.error:
        yield Line("warning", report.error)
    for note in report.notes:
        yield Line("quiet", note)
    for query in filter(None, report.queries or [report.query]):
        yield Line("quiet", say("Searched for: {query}", query=query))
    if report.translation:
        yield Line("quiet", say("Read by the source as: {query}", query=report.translation))


def source_statuses(reports: Sequence[SourceReport]) -> Iterator[Line]:
    states = {"ok": say("searched"), "empty": say("nothing found"), "error": say("failed")}
    for report in reports:
        yield Line("heading", f"{words.source_name(report.source)}: {states[report.status]}")
        yield from searched(report)


def sentence(checked: Sentence, *, with_seats: bool = True) -> Iterator[Line]:
    mark = mark_of(checked)
    yield Line("item", checked.text, mark=mark, citations=tuple(checked.citations))
    if checked.reason and mark not in ("supported", "quoted", "own"):
        yield Line("detail", f"{words.support_name(checked.support)}: {checked.reason}")
    is_verbatim = checked.support == "supported" and checked.passage == checked.text
    if checked.passage and checked.passage_in and not (is_verbatim or mark == "quoted"):
        label = say("Checked by its own model:") if mark == "own" else ""
        yield Line("detail", f"“{checked.passage}”", label, citations=(checked.passage_in,))
    if checked.heading:
        yield Line("detail", say("In the source, under “{heading}”.", heading=checked.heading))
    for passage in checked.more_passages:
        yield Line("detail", f"“{passage.text}”", citations=(passage.reference,))
    if checked.certified_by and with_seats:
        yield Line("detail", say("Certified by {seats}.", seats=", ".join(checked.certified_by)))
    is_overruled = checked.is_judged and mark in ("supported", "own", "limit")
    for doubt in (each for each in checked.doubts if each != checked.reason):
        overruled = say("Doubt, overruled: {doubt}", doubt=doubt)
        yield Line("detail", overruled if is_overruled else say("Doubt: {doubt}", doubt=doubt))
    for dissent in checked.minority:
        text = say(
            "Minority report, {seat}: {answer}.", seat=dissent.seat, answer=say(dissent.answer)
        )
        yield Line("detail", f"{text} {dissent.reason}")
        yield from unsourced_doses(dissent.doubts)
    if checked.revised_from:
        yield Line("detail", say("Rewritten once, after the first wording failed the check."))


def unsourced_doses(doubts: Sequence[str]) -> Iterator[Line]:
    for doubt in doubts:
        yield Line("warning", say("In the reason: {doubt}", doubt=doubt))


def checks(sentences: Sequence[Sentence]) -> str:
    """All of a text's checks, in one line."""
    counts = Counter(map(mark_of, sentences))
    counts["unsupported"] += counts.pop("contradicted", 0)
    forms: dict[Mark, str] = {
        "unsupported": say("{n} failed the check", n=counts["unsupported"]),
        "supported": say("{n} confirmed by another model", n=counts["supported"]),
        "quoted": say("{n} word for word from the source", n=counts["quoted"]),
        "own": say("{n} checked by its own model", n=counts["own"]),
        "limit": say("{n} on the limits of the evidence", n=counts["limit"]),
        "unchecked": say("{n} not confirmed by anything", n=counts["unchecked"]),
    }
    said = ", ".join(text for mark, text in forms.items() if counts[mark])
    return say("Sentences: {counts}.", counts=said) if said else ""


def legend(sentences: Sequence[Sentence]) -> Iterator[Line]:
    meanings = {
        MARKS["supported"]: say("supported by the cited source"),
        MARKS["quoted"]: words.support_name("quoted"),
        MARKS["own"]: say("checked only by the model that wrote it"),
        MARKS["limit"]: say("what the evidence lacks"),
        MARKS["unchecked"]: say("unchecked: no fault found, but not confirmed"),
        MARKS["unsupported"]: say("failed the check"),
    }
    used = {MARKS[mark_of(each)] for each in sentences}
    if used:
        yield Line("quiet", " · ".join(f"{m} {text}" for m, text in meanings.items() if m in used))


def document(found: Document, label: str = "") -> Iterator[Line]:
    yield Line("item", found.title or found.id, label=label, url=found.url)
    where = ", ".join(words.origins(found))
    own_id = found.id if not found.url and found.title not in ("", found.id) else None
    labels = cautions.plain_labels(found)
    yield Line("detail", " · ".join(filter(None, [*labels, found.venue, where, own_id])))
    yield from cautions.on_reference(found)


def references(cited: Sequence[Reference], others: Sequence[Document] = ()) -> Iterator[Line]:
    if cited:
        yield Line("heading", say("References"))
    for reference in cited:
        yield from document(reference, f"[{reference.number}]")
    if others:
        yield Line("heading", say("Also found, but not used"))
    yield from related(others)


def related(documents: Sequence[Document]) -> Iterator[Line]:
    for found in documents:
        yield from document(found)
        if isinstance(found, Related) and found.passage:
            yield from passage(found.passage, found.heading)


def passage(text: str, heading: str | None, citations: Sequence[int] = ()) -> Iterator[Line]:
    """Under its headings, which may say whom it is for. It has no mark, as nothing judged it."""
    if heading:
        yield Line("quote", "", label=heading)
    *lines, last = f"“{text}”".split("\n")
    yield from (Line("quote", line) for line in lines)
    yield Line("quote", last, citations=tuple(citations))


def footer(result: Result) -> Iterator[Line]:
    yield Line("heading", say("About this run"))
    for note in result.notes:
        yield Line("quiet", note)
    yield Line("quiet", words.audience(result.usage.hosts))
    saved = say("saved as {id}", id=result.run_id) if result.run_id else say("not saved")
    yield Line("quiet", f"{words.spending(result.usage)} · {saved}")
