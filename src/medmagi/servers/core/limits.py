"""The limits of every server. docs/servers.md lists them for users."""

from medmagi.core.language import say
from medmagi.errors import MedmagiError

BODY_BYTES = 2_000_000
UPLOAD_BYTES = 500_000_000
JOBS_AT_ONCE = 128
ENDED_RUNS_IN_MEMORY = 200
RETRY_SOON = {"Retry-After": "5"}


def too_large(most: int = BODY_BYTES) -> str:
    return say("The body is over the limit of {n:,} bytes. Send less.", n=most)


TOO_LARGE = too_large()


class Busy(MedmagiError):
    def __init__(self, most: int) -> None:
        super().__init__(
            say("The server is at its limit of {n} jobs at once. Try again shortly.", n=most)
        )
