"""Declaring a setting as an option, which the command line, Python, HTTP and MCP then offer."""

from dataclasses import dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, Field
from pydantic.fields import FieldInfo

Group = Literal["run", "models", "panel", "evidence", "writing"]
"""Which jobs take it. Those of "writing" are for `ask`."""


@dataclass(frozen=True)
class Option:
    name: str
    field: FieldInfo
    group: Group
    own_flags: str = ""
    metavar: str | None = None
    is_remote: bool = False
    """Whether a request over HTTP or MCP may set it. Paths, addresses and caps are the server's."""

    @property
    def flags(self) -> list[str]:
        flag = self.name.replace("_", "-")
        usual = f"--{flag}/--no-{flag}" if self.kind is bool else f"--{flag}"
        return (self.own_flags or usual).split()

    @property
    def is_a_list(self) -> bool:
        return get_origin(self.field.annotation) is list

    @property
    def kind(self) -> Any:
        """The plain type of its value, or of each of its values."""
        kind: Any = self.field.annotation
        while get_origin(kind) in (list, Union, UnionType, Annotated):
            kind = next(each for each in get_args(kind) if each is not NoneType)
        return kind if kind in (bool, int, float, Path) else str


def setting(default: Any, description: str, **bounds: Any) -> Any:
    """One that only medmagi.toml and the environment set."""
    return Field(default, description=description, **bounds)


def option(
    default: Any,
    group: Group,
    description: str,
    flags: str = "",
    metavar: str | None = None,
    *,
    remote: bool = False,
    **bounds: Any,
) -> Any:
    """`flags` is needed only where the flag is not the setting's own name."""
    offered = {"group": group, "own_flags": flags, "metavar": metavar, "is_remote": remote}
    return setting(default, description, json_schema_extra=offered, **bounds)


def options_of(settings: type[BaseModel], *groups: Group) -> list[Option]:
    """In the order of their declaration. With no group named, all of them."""
    declared: list[tuple[str, FieldInfo, Any]] = [
        (name, field, field.json_schema_extra) for name, field in settings.model_fields.items()
    ]
    every = (Option(name, field, **offered) for name, field, offered in declared if offered)
    return [each for each in every if not groups or each.group in groups]
