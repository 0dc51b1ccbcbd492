"""An extraction in words: how far it is, what to check first, and the methods."""

from collections.abc import Iterator

from medmagi.core.language import say
from medmagi.report import parts
from medmagi.report.lines import Line
from medmagi.review.extraction.summary import Extraction

RESULT = Extraction


def outline(result: Extraction) -> Iterator[Line]:
    counts, asked = result.counts, "; ".join([*result.outcomes, *result.fields])
    yield Line("title", say("Extraction of: {asked}", asked=asked))
    finding = say(
        "Papers: {papers:,}. Entries: {confirmed:,} confirmed, {left:,} to check. The models "
        "differ on {differ:,}.",
        papers=result.papers,
        confirmed=counts.confirmed,
        left=counts.entries - counts.confirmed,
        differ=counts.differ,
    )
    yield Line("finding", finding)
    if counts.unread:
        yield Line("warning", say("Entries that no model has read: {n:,}.", n=counts.unread))
    yield from (Line("warning", each) for each in result.unopened)
    if result.out:
        yield Line("text", say("Written to {path}.", path=result.out))
    if result.out and counts.entries > counts.confirmed + counts.unread:
        advice = say(
            "Check each row against its paper, correct any cell, and write yes under confirmed. "
            "Then run this again. Only confirmed rows are pooled."
        )
        yield Line("quiet", advice)
    if result.to_check:
        yield Line("heading", say("Check these first"))
    for entry in result.to_check:
        yield Line("item", f"{entry.study}: {entry.question}")
        yield from (Line("detail", why) for why in entry.why)
    yield Line("heading", say("Methods"))
    yield Line("text", result.methods)
    yield from parts.footer(result)
