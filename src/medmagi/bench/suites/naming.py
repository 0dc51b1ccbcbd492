"""What a user says of a file's columns, where their names do not tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.opening import Column, Table

ROLES = ("question", "choices", "answer", "id", "context", "year", "category", "points", "select")


@dataclass(frozen=True)
class Naming:
    columns: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    """By role. The choices may be in several columns, as a list or parted by commas."""
    key_base: int | None = None
    """What a numbered key calls the first choice."""

    def __post_init__(self) -> None:
        if not isinstance(self.columns, Mapping) or not all(
            role in ROLES and names and isinstance(names, str | list | tuple)
            for role, names in self.columns.items()
        ):
            raise InputError(
                say(
                    "Name a column as ROLE=NAME, such as question=input. The roles are: {roles}.",
                    roles=", ".join(ROLES),
                )
            )
        if self.key_base not in (None, 0, 1):
            raise InputError(say("Keys count from 0 or from 1. Give --key-base one of those."))

    @classmethod
    def typed(cls, pairs: Sequence[str], key_base: int | None) -> "Naming":
        parts = (pair.partition("=") for pair in pairs)
        return cls({role.strip().lower(): name.strip() for role, _, name in parts}, key_base)

    def names(self, role: str) -> list[str]:
        given = self.columns.get(role, ())
        if isinstance(given, str):
            return given.split(",") if role == "choices" else [given]
        return [str(name) for name in given]

    def find(self, table: Table, role: str) -> list[Column]:
        fix = say("Correct the name given for {role}.", role=role)
        return [table.require(repr(name), name, fix=fix)[0] for name in self.names(role)]
