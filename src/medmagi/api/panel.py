from collections.abc import Mapping, Sequence
from typing import Any

from medmagi.answer import jobs
from medmagi.api.arguments import explaining
from medmagi.api.blocking import blocking
from medmagi.api.options import job_for
from medmagi.panel import debate as debating
from medmagi.results import Decision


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
