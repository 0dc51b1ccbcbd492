"""The settings themselves. docs/settings.md describes each one."""

import io
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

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

from medmagi import limits
from medmagi.errors import InputError
from medmagi.language import Language
from medmagi.redaction import remember_key
from medmagi.results import Reliability
from medmagi.settings.filters import Domain, StudyType, Year
from medmagi.textfiles import from_home

T = TypeVar("T")

CONFIG_VERSION = 1
_LANGUAGE_NAMES = {"english": "en", "英語": "en", "japanese": "ja", "jp": "ja", "日本語": "ja"}

Many = Annotated[
    list[T], BeforeValidator(lambda value: [value] if isinstance(value, str | Path) else value)
]
UserPath = Annotated[Path, AfterValidator(from_home)]
Price = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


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
    version: int = CONFIG_VERSION

    # Models
    models: Many[str] = []
    refiner: str | None = None
    summarizer: str | None = None
    writer: str | None = None
    model_options: dict[str, ModelOptions] = {}
    temperature: float | None = Field(None, ge=0, le=2)
    max_output_tokens: Count | None = None
    context_tokens: Count | None = None
    concurrency: Count = 8
    timeout: float = Field(120, gt=0)
    retries: int = Field(2, ge=0, le=10)
    max_calls: int | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, ge=0)
    max_cost: Price | None = None

    # The panel
    seats: list[Seat] = []
    personas: Many[str] = []
    rounds: int | None = Field(None, ge=1, le=limits.ROUNDS)
    fallback: str | None = None
    cascade: bool = False
    rotate: bool = True
    seed: int = 0
    reliability: list[Reliability] = []

    # Evidence
    sources: Many[str] = []
    library: Many[UserPath] = []
    limit: int = Field(6, ge=1, le=limits.RESULTS_PER_SOURCE)
    since: Year | None = None
    types: Many[StudyType] = []
    trusted_domains: Many[Domain] = []
    blocked_domains: Many[Domain] = []
    source_timeout: float = Field(20, gt=0)
    refine: bool = True
    combined: bool = False
    quick: bool = False
    summarize: bool = False

    # Everything else
    language: Language | None = None
    encoding: str | None = None
    prompts: UserPath | None = None
    home: UserPath = Field(default_factory=lambda: platformdirs.user_data_path("medmagi"))
    cache: bool = True
    save: bool = True

    environment: Mapping[str, str] = Field({}, exclude=True, repr=False)
    """The process's variables over those of .env. Keys are read from here and never stored."""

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
            raise ValueError(f"{value!r} is no encoding; try utf-8, cp932 or cp1252") from None
        return value

    @classmethod
    def checked(cls, values: Mapping[str, Any], origins: Mapping[str, str]) -> Self:
        """Validate `values`. An error names where the bad one came from, by `origins`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(_explain(error, origins)) from None

    def changed(self, **changes: Any) -> Self:
        """A validated copy with other values. None leaves a setting as it is."""
        given = {name: value for name, value in changes.items() if value is not None}
        return self.checked({**dict(self), **given}, {})

    def variable(self, *names: str) -> str | None:
        """The first of these environment variables that is set."""
        return next(filter(None, (self.environment.get(n, "").strip() for n in names)), None)

    def key(self, *names: str) -> str | None:
        """As `variable`, for a secret: from here on it is masked wherever it turns up."""
        if (key := self.variable(*names)) is None:
            return None
        remember_key(key)
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{names[0]} holds characters that no key has. Paste the key again.")
        return key


def _explain(error: ValidationError, origins: Mapping[str, str]) -> str:
    problem = error.errors()[0]
    path = problem["loc"]
    name = ".".join(str(part + 1 if isinstance(part, int) else part) for part in path)
    where = f" in {origins[str(path[0])]}" if path[0] in origins else ""
    if problem["type"] != "extra_forbidden":
        cause = problem["msg"].removeprefix("Value error, ")
        return f"Bad value for '{name}'{where}: {cause}. Correct it and try again."
    nested: dict[object, type[BaseModel]] = {"seats": Seat, "model_options": ModelOptions}
    known = list(nested.get(path[0], Settings).model_fields)
    if close := get_close_matches(str(path[-1]).lower(), known, n=1):
        return f"Unknown setting '{name}'{where}. Did you mean '{close[0]}'?"
    if path[0] == "model_options" and isinstance(problem["input"], dict):
        return f"Unknown setting '{name}'{where}. Put quotes around a model's name that has a dot."
    if str(path[-1]) in Settings.model_fields:
        return f"Unknown setting '{name}'{where}. Move it above the first [table] in the file."
    return f"Unknown setting '{name}'{where}. Remove it; docs/settings.md lists the settings."
