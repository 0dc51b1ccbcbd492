"""A deduplication in words: the counts for PRISMA, and the pairs that need a person."""

from collections.abc import Iterator

from medmagi.core.language import say
from medmagi.report.lines import Line
from medmagi.review.duplicates.job import Deduplication

RESULT = Deduplication

_PAIRS_SHOWN = 10


def outline(result: Deduplication) -> Iterator[Line]:
    duplicates, possible = len(result.duplicates), len(result.possible)
    yield Line(
        "finding",
        say(
            "Of {read:,} records, {kept:,} are kept. Duplicates: {duplicates:,}",
            read=result.read,
            kept=result.kept,
            duplicates=duplicates,
        ),
    )
    for database, count in result.databases.items():
        yield Line("item", f"{database}: {count:,}")
    if result.dropped:
        yield Line("text", say("Written to {path}, without the duplicates.", path=result.out))
    else:
        marked = say(
            "Written to {path}, with each duplicate marked and its reason. --drop leaves them out.",
            path=result.out,
        )
        yield Line("text", marked)
    if possible:
        yield Line("heading", say("Possible duplicates, kept for you to check: {n:,}", n=possible))
    for pair in result.possible[:_PAIRS_SHOWN]:
        yield Line("item", pair.citations[0], label=f"#{pair.record}")
        yield Line("item", pair.citations[1], label=f"#{pair.of}")
        yield Line("detail", pair.reason)
    if possible > _PAIRS_SHOWN:
        yield Line("text", say("The other {n:,} are in the file.", n=possible - _PAIRS_SHOWN))
    yield Line("heading", say("To correct a record"))
    advice = say(
        "Change its decision in the file to duplicate or distinct (in RIS, its medmagi: keyword), "
        "and run the same command again. With --drop, correct a full output and give it to "
        "--decisions."
    )
    yield Line("text", advice)
    if result.decided:
        yield Line("quiet", say("Your own decisions, which were followed: {n:,}", n=result.decided))
    yield from (Line("quiet", note) for note in result.notes)
