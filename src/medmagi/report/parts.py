"""Outline parts that several results share: sentences, references, the legend, the footer."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from medmagi.core.language import say
from medmagi.report import cautions, quotations, words
from medmagi.report.lines import MARKS, Cited, Kind, Line, Mark, mark_of
from medmagi.report.quotations import numbered
from medmagi.results import (
    Decision,
    Document,
    Passage,
    Reference,
    Related,
    Result,
    Search,
    Sentence,
    SourceReport,
)

_MARKER = re.compile(r"\[(\d{1,4})\]")
_CLOSING_MARKERS = re.compile(r"(?: ?\[\d{1,4}\]){1,50}([.。]?)$")


def searched(report: SourceReport) -> Iterator[Line]:
    if report.error:
        yield Line("warning", report.error)
    for note in report.notes:
        yield Line("quiet", note)
    yield from queries(report)


def queries(report: SourceReport) -> Iterator[Line]:
    for query in filter(None, report.queries or [report.query]):
        yield Line("quiet", say("Searched for: {query}", query=query))
    if report.translation:
        yield Line("quiet", say("Read by the source as: {query}", query=report.translation))


def source_statuses(result: Search | Decision) -> Iterator[Line]:
    states = {"ok": say("searched"), "empty": say("nothing found"), "error": say("failed")}
    for report in result.sources:
        is_stopped = report.status == "error" and result.was_stopped("search", report.source)
        state = say("stopped") if is_stopped else states[report.status]
        yield Line("heading", f"{words.source_name(report.source)}: {state}", name="source")
        yield from without_a_label([report])
        yield from searched(report)


def without_a_label(reports: Iterable[SourceReport]) -> Iterator[Line]:
    if drugs := ", ".join(dict.fromkeys(drug for each in reports for drug in each.not_found)):
        text = say("No label was found for: {drugs}. What theirs say is not known.", drugs=drugs)
        yield Line("warning", text)


def said(checked: Sentence, references: Sequence[Reference], kind: Kind = "item") -> Line:
    """The sentence alone, with its mark, and citations that open at its passages."""
    source = numbered(references, checked.passage_in)
    return Line(
        kind,
        quotations.with_columns(checked.text, checked.heading, source, checked.start),
        mark=mark_of(checked),
        citations=tuple(checked.citations),
        spans=tuple(Cited(each.reference, each.start, each.end) for each in passages_of(checked)),
    )


def sentence(checked: Sentence, references: Sequence[Reference]) -> Iterator[Line]:
    yield said(checked, references)
    yield from objections(checked)
    yield from grounds(checked, references)


def objections(checked: Sentence) -> Iterator[Line]:
    """What a reader must see beside the sentence. It is never folded away."""
    mark = mark_of(checked)
    if checked.failed:  # a sign alone is easily lost once the text is edited
        why = [words.support_name(checked.support), checked.reason]
        yield Line("detail", ": ".join(filter(None, why)), name="fault")
    if _is_a_quotation(checked):
        yield from _under(checked)
    is_overruled = checked.is_judged and mark in ("supported", "own", "limit")
    for doubt in (each for each in checked.doubts if each != checked.reason or not checked.failed):
        overruled = say("Doubt, overruled: {doubt}", doubt=doubt)
        yield Line("detail", overruled if is_overruled else say("Doubt: {doubt}", doubt=doubt))
    for dissent in checked.minority:
        text = say(
            "Minority report, {seat}: {answer}.", seat=dissent.seat, answer=say(dissent.answer)
        )
        yield Line("detail", f"{text} {dissent.reason}")
        yield from unsourced_doses(dissent.doubts)


def grounds(checked: Sentence, references: Sequence[Reference]) -> Iterator[Line]:
    """What its mark rests on."""
    mark = mark_of(checked)
    if checked.reason and mark in ("unchecked", "limit") and checked.reason not in checked.doubts:
        yield Line("detail", f"{words.support_name(checked.support)}: {checked.reason}")
    for passage in passages_of(checked)[1 if _is_a_quotation(checked) else 0 :]:
        yield from quotations.of(passage, references)
    if not _is_a_quotation(checked):
        yield from _under(checked)
    if mark == "own":
        yield Line("detail", say("Checked by its own model."))
    if checked.certified_by:
        yield Line("detail", say("Certified by {seats}.", seats=", ".join(checked.certified_by)))
    if checked.revised_from:
        yield Line("detail", say("Rewritten once, after the first wording failed the check."))


def passages_of(checked: Sentence) -> list[Passage]:
    if not (checked.passage and checked.passage_in):
        return checked.more_passages
    place = {"reference": checked.passage_in, "start": checked.start or 0, "end": checked.end or 0}
    return [Passage(text=checked.passage, **place), *checked.more_passages]


def _is_a_quotation(checked: Sentence) -> bool:
    """The source's own words mean what they do only under their heading."""
    return checked.passage == checked.text or mark_of(checked) == "quoted"


def _under(checked: Sentence) -> Iterator[Line]:
    if heading := quotations.without_columns(checked.heading):
        yield Line("detail", say("In the source, under “{heading}”.", heading=heading))


def with_citations(kind: Kind, text: str, references: Sequence[Reference]) -> Line:
    """Its markers become citations, so that they open their references and bring their warnings."""
    cited = tuple(dict.fromkeys(map(int, _MARKER.findall(text))))
    ending = _CLOSING_MARKERS.search(text)
    if not (ending and all(numbered(references, number) for number in cited)):
        return Line(kind, text)
    return Line(kind, text[: ending.start()] + ending[1], citations=cited)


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


def legend(marks: Iterable[Mark]) -> Iterator[Line]:
    meanings = {
        MARKS["supported"]: say("supported by the cited source"),
        MARKS["quoted"]: words.support_name("quoted"),
        MARKS["own"]: say("checked only by the model that wrote it"),
        MARKS["limit"]: say("what the evidence lacks"),
        MARKS["unchecked"]: say("unchecked: no fault found, but not confirmed"),
        MARKS["unsupported"]: say("failed the check"),
    }
    if used := {MARKS[mark] for mark in marks}:
        key = " · ".join(f"{m} {text}" for m, text in meanings.items() if m in used)
        yield Line("quiet", key, name="legend")


def document(found: Document, number: int | None = None, *more: str) -> Iterator[Line]:
    """With enough to find it again from a pasted note."""
    label, name = f"[{number}]" if number else "", "retracted" if found.retracted else "document"
    yield Line("item", found.title or found.id, label, url=found.url, opens=number, name=name)
    first, *others = found.authors or [""]
    author = say("{author} et al.", author=first) if others else first
    ids = [found.pmid and f"PMID {found.pmid}", found.doi and f"doi:{found.doi}"]
    if not (found.url or any(ids)) and found.title not in ("", found.id):
        ids = [found.id]
    where = ", ".join(words.origins(found))
    facts = [*cautions.plain_labels(found), author, found.venue, where, *ids, *more]
    yield Line("detail", " · ".join(filter(None, facts)))
    yield from cautions.on_reference(found)


def references(
    cited: Sequence[Reference], more: Callable[[Reference], Sequence[str]] = lambda _: ()
) -> Iterator[Line]:
    """`more` gives what else there is to say of each."""
    if cited:
        yield Line("heading", say("References"), name="references")
    for each in cited:
        yield from document(each, each.number, *more(each))


def pages(found: Document, spans: Collection[Cited] = ()) -> str:
    """Of a PDF, the pages that are cited or else, where it is only a part, those that it holds."""
    numbers = quotations.pages_of(found, spans) if isinstance(found, Reference) else []
    numbers = numbers or sorted(found.page_starts) * (found.read == "parts" and not spans)
    if not (numbers and found.page_starts):
        return ""
    listed = ", ".join(map(str, numbers))
    return say("pages {pages}", pages=listed) if numbers[1:] else say("page {page}", page=listed)


def hits(documents: Sequence[Document]) -> Iterator[Line]:
    for found in documents:
        yield from document(found, None, pages(found))
        if isinstance(found, Related) and found.passage:
            yield from quotations.lines(found.passage, found.heading, found)


def footer(result: Result, more: Iterable[str] = ()) -> Iterator[Line]:
    yield Line("heading", say("About this run"), name="about run")
    for note in [*result.notes, *more]:
        yield Line("quiet", note)
    yield Line("quiet", words.audience(result.usage.hosts))
    saved = say("saved as {id}", id=result.run_id) if result.run_id else say("not saved")
    yield Line("quiet", f"{words.spending(result.usage)} · {saved}")
