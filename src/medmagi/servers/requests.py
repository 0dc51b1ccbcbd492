"""What a caller may ask for. Everything is chosen by name: no field takes a URL or a path."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from medmagi.answer import jobs
from medmagi.checking.job import check
from medmagi.core import limits
from medmagi.core.language import complaint, say
from medmagi.core.settings import Settings
from medmagi.core.settings.options import Group, options_of
from medmagi.errors import InputError
from medmagi.job import Job
from medmagi.panel.debate import debate
from medmagi.results import Answer, Check, Decision, Language, Result, Search
from medmagi.servers.access import BODY_BYTES

Text = Annotated[str, Field(max_length=limits.QUESTION_CHARS)]
Name = Annotated[str, Field(max_length=200)]
Names = Annotated[list[Name], Field(max_length=64)]
Texts = Annotated[list[str], Field(min_length=1, max_length=1000)]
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


def _listed(texts: object) -> object:
    return [texts] if isinstance(texts, str) else texts


class _Strict(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        # Any constraint makes pydantic refuse half a surrogate pair, which JSON can spell.
        str_max_length=BODY_BYTES,
    )


def _options(group: Group) -> Any:
    """A base class with the group's options that a request may set. Null leaves one unset."""
    fields: dict[str, Any] = {}
    for option in (each for each in options_of(Settings, group) if each.is_remote):
        kind = Names if option.is_a_list else option.kind
        bounded = Annotated[kind, Field(), *option.field.metadata] if kind is int else kind
        fields[option.name] = bounded | None, Field(None, description=option.field.description)
    return create_model(f"{group.title()}Options", __base__=_Strict, **fields)


EvidenceOptions: Any = _options("evidence")
PanelOptions: Any = _options("panel")
WritingOptions: Any = _options("writing")


class SeatChoice(_Strict):
    name: Name = ""
    persona: Text = ""
    """The outlook that this seat speaks from."""
    model: Name | None = None
    """A configured model's name. The first one if left out."""
    weight: float = Field(1.0, ge=0, le=1000)


class JobRequest(_Strict):
    kind: ClassVar[str]
    returns: ClassVar[type[Result]]
    title_field: ClassVar[str]

    models: Names | None = None
    """Configured models, by name. Leave out for the configured panel; [] calls no model."""
    language: Language | None = None
    """The language of the result. That of the question if left out."""
    save: bool = True
    """False keeps the run and its cached calls out of the store."""

    @classmethod
    def read(cls, values: Mapping[str, Any], worded: Callable[[Problem], str] = explain) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(worded(error.errors()[0])) from None

    @property
    def title(self) -> str:
        return str(getattr(self, self.title_field))

    @property
    def inputs(self) -> dict[str, Any]:
        """What its job takes besides its title and settings."""
        return {}

    @abstractmethod
    async def run(self, job: Job, recall: Recall) -> Result: ...


class WithEvidence(JobRequest, EvidenceOptions):  # type: ignore[misc]
    sources: Names | None = None
    """Configured sources, by name."""
    libraries: Names | None = None
    """Configured libraries, by name. Given without sources, no search leaves the machine."""


class WithPanel(JobRequest, PanelOptions):  # type: ignore[misc]
    seats: Annotated[list[SeatChoice], Field(min_length=1, max_length=limits.SEATS)] | None = None
    """Seats of your own, in place of the configured ones."""
    fallback: Name | None = None
    """The seat that decides a lasting split."""


class SearchRequest(WithEvidence):
    """Search the medical literature, the web or the user's own documents."""

    kind = "search"
    returns = Search
    title_field = "query"

    query: Text
    """Words, a question, or a query with AND and [tags]."""

    async def run(self, job: Job, recall: Recall) -> Search:
        return await jobs.search(job, self.query)


class AskRequest(WithEvidence, WithPanel, WritingOptions):  # type: ignore[misc]
    """Answer a medical question from evidence, with every sentence cited and checked."""

    kind = "ask"
    returns = Answer
    title_field = "question"

    question: Text
    """In English or Japanese."""
    follows: Name | None = None
    """The id of an earlier ask, which this question follows up with the same choices."""

    async def run(self, job: Job, recall: Recall) -> Answer:
        earlier = recall(self.follows) if self.follows else None
        if not isinstance(earlier, Answer | None):
            raise InputError(
                say("Run {follows} is not an ask. Follow up an answer.", follows=self.follows)
            )
        return await jobs.ask(job, self.question, earlier)


class CheckRequest(WithPanel):
    """Check a text, sentence by sentence, against source texts that you supply."""

    kind = "check"
    returns = Check
    title_field = "claim"

    claim: str = Field(max_length=limits.CLAIM_CHARS)
    against: Annotated[Texts, BeforeValidator(_listed, json_schema_input_type=str | Texts)]
    """The source text itself, or several. Never read as a path."""
    written_by: Name | None = None
    """The model that wrote the text, which then cannot certify it alone."""
    question: Text | None = None
    """The question that the text answers. Its figures may be used in the text."""

    async def run(self, job: Job, recall: Recall) -> Check:
        return await check(job, self.claim, self.against, self.written_by, self.question)


class VoteRequest(WithEvidence, WithPanel):
    """Put a Yes/No motion to a panel. The seats get evidence only from sources that you name."""

    kind = "vote"
    returns = Decision
    title_field = "topic"

    topic: Text
    """The motion."""
    yes: Text = ""
    """When to vote Yes."""
    no: Text = ""
    """When to vote No."""

    @property
    def with_evidence(self) -> bool:
        return bool(self.sources or self.libraries)

    @property
    def inputs(self) -> dict[str, Any]:
        return {"yes": self.yes, "no": self.no, "with_evidence": self.with_evidence}

    async def run(self, job: Job, recall: Recall) -> Decision:
        return await jobs.vote(job, self.topic, **self.inputs)


class DebateRequest(WithPanel):
    """Have two or more models answer alone, then debate until they agree."""

    kind = "debate"
    returns = Decision
    title_field = "question"

    question: Text
    choices: list[Text] = Field([], max_length=limits.CHOICES)
    """With none, the answer is yes, no, maybe or a number."""
    select: int | None = None
    """How many choices to pick."""

    @property
    def inputs(self) -> dict[str, Any]:
        return {"choices": self.choices, "select": self.select}

    async def run(self, job: Job, recall: Recall) -> Decision:
        return await debate(job, self.question, **self.inputs)


REQUESTS: dict[str, type[JobRequest]] = {
    request.kind: request
    for request in (SearchRequest, AskRequest, CheckRequest, VoteRequest, DebateRequest)
}
