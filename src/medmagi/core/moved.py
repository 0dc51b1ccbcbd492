"""Keeps the import paths that the released contract uses working, now that their code has moved."""

from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, cast

_MOVED = {
    "medmagi.settings": {
        "Seat": "core.settings:Seat",
        "Settings": "core.settings:Settings",
        "load_settings": "formats.config:load_settings",
    },
    "medmagi.serving": {},
    "medmagi.serving.desk": {"Desk": "servers.core.run_registry:RunRegistry"},
    "medmagi.web": {},
    "medmagi.web.app": {"web_app": "servers.web.app:web_app"},
}


class MovedModules:
    """A finder and loader. It has no base class, since importing those would slow every start."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, cast(Any, self), is_package=True) if name in _MOVED else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for name, home in _MOVED[module.__name__].items():
            place, _, attribute = home.partition(":")
            setattr(module, name, getattr(import_module(f"medmagi.{place}"), attribute))
