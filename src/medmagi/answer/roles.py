"""Which model does which step. None means the step runs without one, or not at all."""

from dataclasses import dataclass
from typing import Self

from medmagi.errors import InputError
from medmagi.job import Job


@dataclass(frozen=True)
class Roles:
    refiner: str | None
    summarizer: str | None
    writer: str | None

    @classmethod
    def of(cls, job: Job) -> Self:
        """Refuses a bad model before any call is made."""
        settings = job.settings
        seated = [seat.model for seat in settings.seats]
        first = next(filter(None, [*settings.models, *seated, settings.writer]), None)
        roles = cls(
            refiner=(settings.refiner or first) if settings.refine else None,
            summarizer=(settings.summarizer or first) if settings.summarize else None,
            writer=settings.writer or first,
        )
        if settings.summarize and not roles.summarizer:
            raise InputError("Summarising needs a model. Add --summarizer MODEL, or -m MODEL.")
        for model in filter(None, (roles.refiner, roles.writer)):
            job.models.model(model)
        if roles.summarizer:
            job.models.model(roles.summarizer, must_chat=False)
        return roles
