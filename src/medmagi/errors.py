"""Every error that medmagi raises. A message gives the cause and then the next step.

MedmagiError
├── InputError        bad input or settings: the only kind that reaches a caller
│   ├── BadArgument   a Python argument of the wrong type
│   └── StoreError    saved runs cannot be read or written
└── CallError         a call gave nothing usable: it becomes part of the result
    ├── SourceError
    ├── ModelError
    └── Stopped       the user or a spending cap ended the job
"""

from typing import Literal

from medmagi.core.redaction import redact

Failure = Literal[
    "auth",
    "credit",
    "not_found",
    "filtered",
    "rejected",
    "too_long",
    "rate_limit",
    "loading",
    "server",
    "unreachable",
    "timeout",
    "truncated",
    "unreadable",
    "stopped",
]

# Asking again may help.
PASSING: frozenset[Failure] = frozenset({"rate_limit", "loading", "server", "unreachable"})
# Every later call to the same model would fail too, so a batch ends early.
FATAL: frozenset[Failure] = frozenset({"auth", "credit", "not_found"})
# These are what a model made of one request, so they are results. Others are asked again.
SETTLED: frozenset[Failure] = frozenset({"unreadable", "truncated", "filtered", "too_long"})


class MedmagiError(Exception):
    """The base of all medmagi errors."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class InputError(MedmagiError):
    """The input or the settings cannot be used."""


class BadArgument(InputError, TypeError):
    """A Python argument is of the wrong type."""


class StoreError(InputError):
    """The store of runs cannot be used."""


class CallError(MedmagiError):
    def __init__(self, failure: Failure, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.failure: Failure = failure
        self.retry_after = retry_after


class SourceError(CallError):
    """A source could not be searched, which is never the same as finding nothing."""


class ModelError(CallError):
    """A model gave no usable reply."""

    reply = ""
    """The model's text, when it was cut off or unreadable."""
    body = ""
    """The server's whole refusal. It may echo a key, so it is never shown or stored."""
    is_free = False
    """Whether the call is known to have cost nothing."""


class Stopped(CallError):
    def __init__(self, message: str) -> None:
        super().__init__("stopped", message)
