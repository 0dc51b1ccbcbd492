"""The settings and inputs of a run, stored so that it can be repeated or followed up."""

import json
import re
import weakref
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from medmagi import samples
from medmagi.core.settings import Settings
from medmagi.core.settings.options import options_of
from medmagi.results import COMBINED, Document, Result

CHOICES = {
    "models",
    "seats",
    "language",
    "save",
    *(option.name for option in options_of(Settings, "panel", "evidence", "writing")),
}
"""The settings that say who is asked and where to look. Keys, caps and timeouts are not kept."""
# An address with a password or a query is refused when it is called, but a role may never be.
_SECRET_IN_AN_ADDRESS = re.compile(r"(?<=://)(?:[^/]*@)?([^?]*).*")


@dataclass(frozen=True)
class Request:
    settings: dict[str, Any]
    inputs: dict[str, Any] = field(default_factory=dict)
    """What the job took besides its title, such as a vote's criteria."""
    version: int = 1
    is_inferred: bool = False
    """Whether it was worked out from the run's result, and so may lack some choices."""

    @classmethod
    def of(cls, settings: Settings, **inputs: Any) -> Self:
        # Only a limit that was set leaves out a study, so the default must not come back as one.
        chosen = settings.model_dump(include=CHOICES - ({"limit"} - settings.model_fields_set))
        chosen["library"] = [str(path.absolute()) for path in settings.library]
        for role in ("refiner", "summarizer", "writer", "embedder"):
            chosen[role] = chosen[role] and _SECRET_IN_AN_ADDRESS.sub(r"\1", chosen[role])
        return cls(chosen, inputs)

    @classmethod
    def inferred_from(cls, result: Mapping[str, Any]) -> Self:
        """For a result that came without its request: only the models and sources that it shows."""
        models, sources, inputs = [], [], {}
        if (decision := result.get("decision") or result).get("rounds"):
            models = [ballot["model"] for ballot in decision["rounds"][0]]
            sources = [report["source"] for report in decision["sources"]]
            inputs = {"choices": list(decision["choices"].values())}
        references = [Document.model_validate(each) for each in result.get("references", [])]
        if sections := result.get("sections"):
            models += filter(None, (each.get("writer") for each in [result, *sections]))
            sources = [each["source"] for each in sections if each["source"] != COMBINED]
            sources += [name for reference in references for name in reference.found_in]
        settings = {"models": [*dict.fromkeys(models)], "sources": [*dict.fromkeys(sources)]}
        if samples.only_samples(references):
            settings["library"] = [str(samples.LIBRARY)]
        return cls(settings, inputs, is_inferred=True)

    def with_libraries(self, configured: Collection[Path]) -> Self:
        """A result names no library's path, so an inferred request takes the configured ones."""
        if not self.is_inferred:
            return self
        named = self.settings["sources"]
        sources = [name for name in named if name != "library"]
        library = self.settings.get("library", list(configured)) if "library" in named else []
        return replace(
            self,
            settings=self.settings | {"sources": sources, "library": library},
            inputs=self.inputs | {"with_evidence": bool(sources or library)},
        )

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))

    def as_settings(self) -> Settings:
        return Settings.checked({k: v for k, v in self.settings.items() if k in CHOICES}, {})

    def choices(self) -> dict[str, Any]:
        """For `Settings.replaced`, so that a later run is asked as this one was."""
        asked = self.as_settings()
        return {name: getattr(asked, name) for name in CHOICES} | {
            "limit": self.settings.get("limit")
        }

    def to_json(self) -> str:
        return json.dumps(asdict(self))


# By the identity of a result, since one that was not saved has no id.
_behind: dict[int, Request] = {}


def keep_with(result: Result, request: Request) -> None:
    """In memory, for as long as the result lives."""
    _behind[id(result)] = request
    weakref.finalize(result, _behind.pop, id(result), None)


def request_behind(result: Result) -> Request | None:
    return _behind.get(id(result))
