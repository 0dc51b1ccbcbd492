"""The requests of HTTP and MCP. They choose by name: no field takes a URL or a path."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from medmagi.api.requests import (
    AskRequest,
    CheckRequest,
    DebateRequest,
    JobRequest,
    SearchRequest,
    VoteRequest,
)
from medmagi.core import limits
from medmagi.core.language import complaint, say
from medmagi.core.settings import Settings
from medmagi.core.settings.options import Group, options_of
from medmagi.core.settings.schema import listed
from medmagi.errors import InputError
from medmagi.job import Job
from medmagi.results import Answer, Language, Result
from medmagi.servers.access import BODY_BYTES

Name = Annotated[str, Field(max_length=200)]
Names = Annotated[list[Name], Field(max_length=64)]
Source = Annotated[str, Field(max_length=BODY_BYTES)]
Texts = Annotated[list[Source], Field(min_length=1, max_length=1000)]
Problem = Mapping[str, Any]
Recall = Callable[[str], Result]
"""From a run's id to its result."""


def explain(problem: Problem) -> str:
    """One of pydantic's complaints, in a line that does not repeat the input."""
    place = ".".join(map(str, problem["loc"]))
    field = ascii(place[:80])
    if problem["type"] == "json_invalid" or not place:
        return say("The body is not a JSON object. Send one, with Content-Type: application/json.")
    if problem["type"] == "extra_forbidden":
        return say("Unknown field {field}. Remove it; the schema lists the fields.", field=field)
    if problem["type"] == "missing":
        return say("The field {field} is missing. Add it.", field=field)
    cause = complaint(problem)
    return say(
        "Bad value for {field}: {cause}. Correct it and try again.", field=field, cause=cause
    )


class _Bounded(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=False,
        # Any constraint also makes pydantic refuse half a surrogate pair, which JSON can spell.
        str_max_length=limits.QUESTION_CHARS,
    )


def _options(group: Group) -> Any:
    """A base class with the group's options that a request may set. Null leaves one unset."""
    fields: dict[str, Any] = {}
    for option in (each for each in options_of(Settings, group) if each.is_remote):
        kind = Names if option.is_a_list else option.kind
        if kind is int:
            kind = Annotated[option.field.annotation, Field(), *option.field.metadata]
        fields[option.name] = kind | None, Field(None, description=option.field.description)
    return create_model(f"{group.title()}Options", __base__=_Bounded, **fields)


EvidenceOptions: Any = _options("evidence")
PanelOptions: Any = _options("panel")
WritingOptions: Any = _options("writing")


class SeatChoice(_Bounded):
    name: Name = ""
    persona: str = Field("", description="The outlook that this seat speaks from.")
    model: Name | None = Field(
        None, description="A configured model's name. The first one if left out."
    )
    weight: float = Field(1.0, ge=0, le=1000)


class RemoteRequest(JobRequest, _Bounded):
    models: Names | None = Field(
        None, description="By name. Leave out for the configured panel; [] calls no model."
    )
    language: Language | None = Field(
        None, description="The language of the result. That of the question if left out."
    )
    save: bool = Field(
        True, description="False keeps the run and its cached calls out of the store."
    )

    @classmethod
    def read(cls, values: Mapping[str, Any], worded: Callable[[Problem], str] = explain) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(worded(error.errors()[0])) from None

    @property
    def with_evidence(self) -> bool:
        """Whether it names where to search, which a vote needs in order to search at all."""
        return bool(getattr(self, "sources", None) or getattr(self, "libraries", None))

    @property
    def inputs(self) -> dict[str, Any]:
        """What a saved run keeps of it, besides its title and settings."""
        inputs = self.model_dump(include={"yes", "no", "choices", "select"})
        return inputs | ({"with_evidence": self.with_evidence} if self.kind == "vote" else {})

    async def start(self, job: Job, recall: Recall) -> Result:
        if self.kind == "vote":
            return await self.run(job, self.with_evidence)
        if not (follows := getattr(self, "follows", None)):
            return await self.run(job)
        if not isinstance(earlier := recall(follows), Answer):
            raise InputError(
                say("Run {follows} is not an ask. Follow up an answer.", follows=follows)
            )
        return await self.run(job, earlier)


class WithEvidence(RemoteRequest, EvidenceOptions):  # type: ignore[misc]
    sources: Names | None = Field(None, description="Configured sources, by name.")
    libraries: Names | None = Field(
        None, description="By name. Given without sources, no search leaves the machine."
    )


class WithPanel(RemoteRequest, PanelOptions):  # type: ignore[misc]
    seats: list[SeatChoice] | None = Field(
        None,
        min_length=1,
        max_length=limits.SEATS,
        description="Seats of your own, in place of the configured ones.",
    )
    fallback: Name | None = Field(None, description="The seat that decides a lasting split.")


def _remote(request: type[JobRequest], *choices: Any, **fields: Any) -> Any:
    """A job's request with the choices that it takes. `fields` add to its own, or narrow them."""
    bases = (request, *choices)
    return create_model(request.__name__, __base__=bases, __doc__=request.__doc__, **fields)


_Follows = Annotated[
    Name | None,
    Field(description="The id of an earlier ask, which this follows up with the same choices."),
]
_Against = Annotated[
    Texts,
    BeforeValidator(listed, json_schema_input_type=Source | Texts),
    Field(description="The source text itself, or several. Never read as a path."),
]
_Claim = Annotated[
    str, Field(max_length=limits.CLAIM_CHARS, description=CheckRequest.help("claim"))
]
_WrittenBy = Annotated[Name | None, Field(description=CheckRequest.help("written_by"))]
_Choices = Annotated[list[str], Field(max_length=limits.CHOICES)]

REQUESTS: dict[str, type[RemoteRequest]] = {
    "search": _remote(SearchRequest, WithEvidence),
    "ask": _remote(AskRequest, WithEvidence, WithPanel, WritingOptions, follows=(_Follows, None)),
    "check": _remote(
        CheckRequest, WithPanel, claim=_Claim, against=_Against, written_by=(_WrittenBy, None)
    ),
    "vote": _remote(VoteRequest, WithEvidence, WithPanel),
    "debate": _remote(DebateRequest, WithPanel, choices=(_Choices, [])),
}
