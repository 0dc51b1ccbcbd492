"""The Python functions ask, search, check, vote and debate."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from medmagi.answer.follow_up import following
from medmagi.api.calling import blocking, explaining, job_for, settings_for
from medmagi.api.requests import AskRequest, CheckRequest, DebateRequest, SearchRequest, VoteRequest
from medmagi.core.paths import from_home, names_a_file
from medmagi.job import Job
from medmagi.results import Answer, Check, Decision, Search

_LONGEST_PATH = 1000


@explaining
async def ask_async(
    question: str, *, follows: str | Answer | None = None, **options: Any
) -> Answer:
    """Search for evidence, and answer from it with every sentence cited and checked.

    `follows` is an earlier answer, or its run's id, in whose light the question is read.
    Its sources and models are kept, unless others are named.
    """
    settings, earlier = following(settings_for(options), options, follows)
    return await AskRequest(question=question).run(Job(settings, options.get("on_event")), earlier)


@explaining
async def search_async(
    query: str, *, all: bool = False, out: str | Path | None = None, **options: Any
) -> Search:
    """Search the sources, and return what each of them found.

    With `out`, the query runs exactly as given and the hits go to that file: with `all`, every one.
    """
    path = from_home(out) if out else None
    return await SearchRequest(query=query).run(job_for(options), path, every_hit=all)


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
    several = [against] if isinstance(against, str | Path) else list(against)
    request = CheckRequest(claim=claim, against=several, written_by=written_by, question=question)
    job = job_for(options)
    if isinstance(against, str) and len(against) < _LONGEST_PATH and names_a_file(against):
        job.note(f"{against!r} was read as text. To read that file, pass Path({against!r}).")
    return await request.run(job)


@explaining
async def vote_async(topic: str, *, yes: str = "", no: str = "", **options: Any) -> Decision:
    """Put a motion to the panel. Pass `sources` or `library` to give the seats evidence."""
    with_evidence = bool(options.get("sources") or options.get("library"))
    return await VoteRequest(topic=topic, yes=yes, no=no).run(job_for(options), with_evidence)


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
    request = DebateRequest(question=question, choices=choices, select=select)
    return await request.run(job_for(options), recorded)


ask = blocking(ask_async)
search = blocking(search_async)
check = blocking(check_async)
vote = blocking(vote_async)
debate = blocking(debate_async)
