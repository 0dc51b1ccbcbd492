"""The full-text stage of a screening in words: its numbers, and what a person has still to do."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from medmagi.core.language import joined, say
from medmagi.report.lines import Line
from medmagi.review.full_text.judging import paper_doubt_in_words
from medmagi.review.full_text.results import FullText
from medmagi.review.screening.results import Screening

_MOST_LISTED = 30


def gist(screening: Screening) -> Iterator[Line]:
    result, flow = screening.full_text, screening.flow.reports if screening.flow else None
    if not (result and flow):
        return
    finding = say(
        "Full text: {included:,} included, {excluded:,} excluded, {review:,} to review, "
        "{missing:,} still to get",
        included=flow.included,
        excluded=flow.excluded,
        review=flow.awaiting + flow.not_read,
        missing=flow.not_retrieved,
    )
    yield Line("finding", finding)
    if result.sheet:
        yield Line("text", say("Written to {path}", path=result.sheet))
        advice = say(
            "To decide a report, write include or exclude under human_full_text, and run this "
            "again. Its reason, study and file can be corrected where they stand."
        )
        yield Line("quiet", advice)


def sections(screening: Screening) -> Iterator[Line]:
    result, flow = screening.full_text, screening.flow.reports if screening.flow else None
    if not (result and flow):
        return
    yield Line("heading", say("Full text"))
    yield count_line(say("Reports sought for retrieval"), len(result.reports))
    yield count_line(say("Reports not retrieved"), flow.not_retrieved)
    yield count_line(say("Reports excluded"), flow.excluded)
    for reason, number in flow.reasons.items():
        yield count_line(reason or say("No reason given"), number, nested=True)
    yield count_line(say("For a person to review"), flow.awaiting + flow.not_read)
    for doubt, number in Counter(r.doubt for r in result.reports if r.doubt).most_common():
        yield count_line(paper_doubt_in_words(doubt), number, nested=True)
    yield count_line(say("Reports of included studies"), flow.included)
    yield count_line(say("Studies included in review"), flow.studies)
    yield from _shared_studies(result)
    missing = [
        Line("item", joined(report.title, report.link, between=" "), label=f"#{report.record}")
        for report in result.reports
        if report.decision == "not retrieved"
    ]
    yield from _listed(say("Papers still to get"), missing[:_MOST_LISTED], len(missing))
    unused = [Line("item", joined(name, why, between=": ")) for name, why in result.unused.items()]
    yield from _listed(say("Files that were not read"), unused, len(unused))


def _shared_studies(result: FullText) -> Iterator[Line]:
    numbers = defaultdict(list)
    for report in result.reports:
        for study in report.studies if report.decision == "include" else ():
            numbers[study].append(f"#{report.record}")
    shared = {study: own for study, own in numbers.items() if own[1:]}
    yield from (Line("detail", f"{study}: {', '.join(own)}") for study, own in shared.items())


def _listed(heading: str, lines: Sequence[Line], total: int) -> Iterator[Line]:
    if lines:
        yield Line("heading", heading)
        yield from lines
    if more := total - len(lines):
        yield Line("quiet", say("The workbook lists {n:,} more.", n=more))


def count_line(what: str, number: int, *, nested: bool = False) -> Line:
    return Line("detail" if nested else "item", f"{what}: {number:,}")
