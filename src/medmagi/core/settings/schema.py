"""Every setting and option, each declared once. docs/reference.md is generated from this."""

import io
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)

from medmagi.core import limits
from medmagi.core.language import complaint, say
from medmagi.core.paths import from_home
from medmagi.core.redaction import remember_key
from medmagi.core.settings.filters import Domain, StudyType, Year
from medmagi.core.settings.options import option, setting
from medmagi.errors import InputError
from medmagi.results import Language, Reliability

T = TypeVar("T")

CONFIG_VERSION = 1
_LANGUAGE_NAMES = {"english": "en", "英語": "en", "japanese": "ja", "jp": "ja", "日本語": "ja"}


def listed(value: object) -> object:
    return [value] if isinstance(value, str | Path) else value


Many = Annotated[list[T], BeforeValidator(listed)]
UserPath = Annotated[Path, AfterValidator(from_home)]
Price = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    if not TYPE_CHECKING:  # type checkers keep the signature that the fields give

        def __init__(self, /, **values):
            try:
                super().__init__(**values)
            except ValidationError as error:
                raise InputError(_explain(error, {}, type(self))) from None

        # Or pydantic would call it for nested values too, and their place would be lost.
        __init__.__pydantic_base_init__ = True


class Seat(_Strict):
    """A place on the panel: a model, and the persona it speaks as."""

    model: str | None = None
    """Leave it out to use the first model in `models`."""
    persona: str = Field("", max_length=limits.QUESTION_CHARS)
    name: str = Field("", max_length=200)
    weight: float = Field(1.0, ge=0)
    debate_model: str | None = None
    """Takes over the seat from round 2."""


class ModelOptions(_Strict):
    key_env: str | None = Field(None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    temperature: float | None = Field(None, ge=0, le=2)
    max_output_tokens: Count | None = None
    context_tokens: Count | None = None
    concurrency: Count | None = None
    input_price: Price | None = None
    output_price: Price | None = None
    """Both in US dollars per million tokens."""


class Settings(_Strict):
    version: int = setting(CONFIG_VERSION, "The format of medmagi.toml.")

    models: Many[str] = option([], "models", "A model.", "-m --model", "PROVIDER:NAME[@URL]")
    model_options: dict[str, ModelOptions] = setting({}, "Options for one model, by its name.")
    temperature: float | None = option(None, "models", "Sent only when given.", ge=0, le=2)
    max_output_tokens: Count | None = setting(None, "The longest reply of any model.")
    context_tokens: Count | None = setting(None, "The context of any model without its own.")
    concurrency: int = option(8, "models", "Calls at once to one endpoint.", ge=1)
    timeout: float = option(
        120, "models", "Seconds of silence before a model is given up on.", gt=0
    )
    retries: int = option(2, "models", "Further tries after a passing failure.", ge=0, le=10)
    max_calls: int | None = option(None, "models", "Stop after this many model calls.", ge=0)
    max_tokens: int | None = option(None, "models", "Stop before this many tokens in all.", ge=0)
    max_cost: Price | None = option(None, "models", "Stop before spending this many US dollars.")
    cache: bool = option(True, "models", "Reuse earlier replies.")

    seats: list[Seat] = setting([], "The panel's seats.")
    personas: Many[str] = option([], "panel", "A seat, as 'Name: outlook'.", "--persona", "SEAT")
    rounds: int | None = option(
        None,
        "panel",
        "The most rounds, counting the blind one.",
        remote=True,
        ge=1,
        le=limits.ROUNDS,
    )
    fallback: str | None = option(None, "panel", "Who decides a lasting split.", metavar="SEAT")
    cascade: bool = option(
        False, "panel", "Ask two seats, and the rest only if they differ.", remote=True
    )
    rotate: bool = setting(True, "Vary whose argument is shown first.")
    seed: int = option(0, "panel", "Sets the order in which arguments are shown.", remote=True)
    first_prompt: UserPath | None = setting(None, "A file with the prompt for round 1 of an exam.")
    examples: UserPath | None = setting(None, "Solved questions to show in round 1 of an exam.")
    reliability: list[Reliability] = setting([], "What `bench advise` measured of these seats.")

    sources: Many[str] = option(
        [],
        "evidence",
        "A source's name or a tool server's URL, in place of web and pubmed.",
        "--source",
        "SOURCE",
    )
    library: Many[UserPath] = option(
        [], "evidence", "A file or folder of your documents.", "", "PATH"
    )
    embedder: str | None = option(
        None,
        "evidence",
        "Search the library by meaning: local, a hub model, a folder or PROVIDER:NAME[@URL]. "
        "none fetches no model.",
        metavar="NAME",
    )
    limit: int = option(
        6, "evidence", "Documents per source.", remote=True, ge=1, le=limits.RESULTS_PER_SOURCE
    )
    since: Year | None = option(
        None, "evidence", "Only from this year on.", "", "YEAR", remote=True
    )
    types: Many[StudyType] = option(
        [],
        "evidence",
        "Only this design, such as guideline or rct.",
        "--type",
        "DESIGN",
        remote=True,
    )
    trusted_domains: Many[Domain] = option(
        [], "evidence", "Put this site first.", "--trust-domain", "DOMAIN"
    )
    blocked_domains: Many[Domain] = option(
        [], "evidence", "Leave this site out; '*' is all not trusted.", "--block-domain", "DOMAIN"
    )
    source_timeout: float = setting(20, "Seconds to wait for a source's reply.", gt=0)
    refine: bool = option(True, "evidence", "Have a model plan the search.", remote=True)
    refiner: str | None = option(None, "evidence", "The model that plans.", metavar="MODEL")

    combined: bool = option(
        False,
        "writing",
        "Write no section for each source.",
        "--combined/--per-source",
        remote=True,
    )
    per_source: bool = option(
        False, "writing", "Also write a separate answer from each source.", remote=True
    )
    quick: bool = option(False, "writing", "Skip the reading and the panel.", remote=True)
    summarize: bool = option(False, "writing", "Shorten long items for the writer.", remote=True)
    summarizer: str | None = option(None, "writing", "The model that shortens.", metavar="MODEL")
    writer: str | None = option(None, "writing", "The model that writes.", metavar="MODEL")

    language: Language | None = option(
        None, "run", "The language of the result, if not the question's.", "", "en|ja"
    )
    encoding: str | None = option(
        None, "run", "Of files in neither Unicode, Windows-1252 nor Shift-JIS."
    )
    save: bool = option(True, "run", "Keep the run and its cached calls.")
    prompts: UserPath | None = setting(None, "A folder of your own prompts.")
    home: UserPath = Field(
        default_factory=lambda: platformdirs.user_data_path("medmagi"),
        description="Where runs and indexes are kept, if not in the platform's data folder.",
    )

    environment: Mapping[str, str] = Field({}, exclude=True, repr=False)
    """The process's variables over those of .env. Keys are read from here and never stored."""
    unaccepted: Mapping[str, str] = Field({}, exclude=True, repr=False)
    """The variables of a found .env that may not be read yet, each with the refusal."""

    @field_validator("language", mode="before")
    @classmethod
    def _language_code(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        name = value.strip().lower().replace("_", "-").partition("-")[0]
        return _LANGUAGE_NAMES.get(name, name)

    @field_validator("encoding")
    @classmethod
    def _text_encoding(cls, value: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), value or "utf-8")
        except LookupError:
            raise ValueError(
                say("{value!r} is no encoding; try utf-8, cp932 or cp1252", value=value)
            ) from None
        return value

    @classmethod
    def checked(cls, values: Mapping[str, Any], origins: Mapping[str, str]) -> Self:
        """Validate `values`. An error names where the bad one came from, by `origins`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(_explain(error, origins, cls)) from None

    def changed(self, **changes: Any) -> Self:
        """A validated copy with other values. None leaves a setting as it is."""
        given = {name: value for name, value in changes.items() if value is not None}
        return self.checked({**self.chosen(), **given}, {})

    def replaced(self, **changes: Any) -> Self:
        """As `changed`, but None takes a value away."""
        values = self.chosen() | changes
        return self.checked({name: v for name, v in values.items() if v is not None}, {})

    def chosen(self) -> dict[str, Any]:
        """The settings that were given a value, even if it is their default."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def variable(self, *names: str) -> str | None:
        """The first of these environment variables that is set."""
        if refusal := next(filter(None, map(self.unaccepted.get, names)), None):
            raise InputError(refusal)
        return next(filter(None, (self.environment.get(n, "").strip() for n in names)), None)

    def key(self, *names: str) -> str | None:
        """As `variable`, for a secret: from here on it is masked wherever it turns up."""
        if (key := self.variable(*names)) is None:
            return None
        remember_key(key)
        if not (key.isascii() and key.isprintable()):
            raise InputError(
                say(
                    "{variable} holds characters that no key has. Paste the key again.",
                    variable=names[0],
                )
            )
        return key


def _explain(error: ValidationError, origins: Mapping[str, str], model: type[BaseModel]) -> str:
    problem = error.errors()[0]
    path = problem["loc"]
    name = ".".join(str(part + 1 if isinstance(part, int) else part) for part in path)
    where = say(" in {origin}", origin=origins[str(path[0])]) if path[0] in origins else ""
    if problem["type"] != "extra_forbidden":
        cause = complaint(problem)
        return say(
            "Bad value for '{name}'{where}: {cause}. Correct it and try again.",
            name=name,
            where=where,
            cause=cause,
        )
    nested: dict[object, type[BaseModel]] = {"seats": Seat, "model_options": ModelOptions}
    known = list(nested.get(path[0], model).model_fields)
    if close := get_close_matches(str(path[-1]).lower(), known, n=1):
        return say(
            "Unknown setting '{name}'{where}. Did you mean '{close}'?",
            name=name,
            where=where,
            close=close[0],
        )
    if path[0] == "model_options" and isinstance(problem["input"], dict):
        return say(
            "Unknown setting '{name}'{where}. Put quotes around a model's name that has a dot.",
            name=name,
            where=where,
        )
    if model is Settings and str(path[-1]) in Settings.model_fields:
        return say(
            "Unknown setting '{name}'{where}. Move it above the first [table] in the file.",
            name=name,
            where=where,
        )
    return say(
        "Unknown setting '{name}'{where}. Remove it; docs/reference.md lists the settings.",
        name=name,
        where=where,
    )
