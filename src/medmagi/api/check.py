from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from medmagi.answer.checking import job as checking
from medmagi.api.blocking import blocking
from medmagi.api.options import Options, job_for
from medmagi.results import Check


async def check_async(
    claim: str,
    against: str | Path | Sequence[str | Path],
    *,
    written_by: str | None = None,
    **options: Unpack[Options],
) -> Check:
    """Check each sentence of a text. In `against`, a str is text and a Path is a file or folder.

    `written_by` names the model that wrote the text, which then cannot certify it alone.
    """
    several = [against] if isinstance(against, str | Path) else against
    return await checking.check(job_for(options), claim, several, written_by)


check = blocking(check_async)
