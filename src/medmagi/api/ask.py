from pathlib import Path
from typing import Any

from medmagi.answer import jobs
from medmagi.answer.following import following
from medmagi.answer.search_to_file import search_to_file
from medmagi.api.arguments import explaining
from medmagi.api.blocking import blocking
from medmagi.api.options import job_for, settings_for
from medmagi.core.paths import from_home
from medmagi.job import Job
from medmagi.results import Answer, Search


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
