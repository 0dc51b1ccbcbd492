from collections.abc import Sequence
from pathlib import Path
from typing import Any

from medmagi.api.arguments import explaining
from medmagi.api.blocking import blocking
from medmagi.api.options import job_for
from medmagi.checking import job as checking
from medmagi.core.paths import names_a_file
from medmagi.results import Check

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
