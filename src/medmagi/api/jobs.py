"""The Python functions ask, search, check, vote and debate."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from medmagi.answer import jobs
from medmagi.answer.following import following
from medmagi.answer.search_to_file import search_to_file
from medmagi.api.calling import blocking, explaining, job_for, settings_for
from medmagi.checking import job as checking
from medmagi.core.paths import from_home, names_a_file
from medmagi.job import Job
from medmagi.panel import debate as debating
from medmagi.results import Answer, Check, Decision, Search


@explaining
async def ask_async(
    question: str, *, follows: str | Answer | None = None, **options: Any
) -> Answer:
    """Search for evidence, and answer from it with every sentence cited and checked.

    `follows` is an earlier answer, or its run's id, in whose light the question is read.
    Its sources and models are kept, unless others are named.
    """
    settings, earlier = following(settings_for(options), options, follows)
    return await jobs.ask(Job(settings, options.get("on_event")), question, earlier)


@explaining
async def search_async(
    query: str, *, all: bool = False, out: str | Path | None = None, **options: Any
) -> Search:
    """Search the sources, and return what each of them found.

    With `out`, the query runs exactly as given and the hits go to that file: with `all`, every one.
    """
    if all or out:
        path = from_home(out) if out else None
        return await search_to_file(job_for(options), query, path, every_hit=all)
    return await jobs.search(job_for(options), query)


ask = blocking(ask_async)
search = blocking(search_async)


_LONGEST_PATH = 1000


@explaining
async def check_async(
    claim: str,
    against: str | Path | Sequence[str | Path],
    *,
    written_by: str | None = None,
    question: str | None = None,
    **options: Any,
) -> Check:
    """Check each sentence of a text. In `against`, a str is text and a Path is a file or folder.

    `written_by` names the model that wrote the text, which then cannot certify it alone.
    `question` is what the text answers; the text may use its figures.
    """
    several = [against] if isinstance(against, str | Path) else against
    job = job_for(options)
    if isinstance(against, str) and len(against) < _LONGEST_PATH and names_a_file(against):
        job.note(f"{against!r} was read as text. To read that file, pass Path({against!r}).")
    return await checking.check(job, claim, several, written_by, question)


check = blocking(check_async)


@explaining
async def vote_async(topic: str, *, yes: str = "", no: str = "", **options: Any) -> Decision:
    """Put a motion to the panel. Pass `sources` or `library` to give the seats evidence."""
    with_evidence = bool(options.get("sources") or options.get("library"))
    return await jobs.vote(job_for(options), topic, yes, no, with_evidence=with_evidence)


@explaining
async def debate_async(
    question: str,
    *,
    choices: Sequence[str] = (),
    select: int | None = None,
    recorded: Mapping[str, str] | None = None,
    **options: Any,
) -> Decision:
    """Have models answer alone, then debate until they agree or the rounds run out.

    `select` is how many choices to pick. `recorded` maps a seat's name to its first-round reply.
    """
    return await debating.debate(job_for(options), question, choices, select, recorded)


vote = blocking(vote_async)
debate = blocking(debate_async)
