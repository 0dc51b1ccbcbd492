"""From the names in the settings to sources."""

from pkgutil import iter_modules, resolve_name
from typing import Any

from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.evidence import sources
from medmagi.evidence.outgoing import Guarded, GuardedPaging
from medmagi.evidence.paging import Paging
from medmagi.evidence.source import Context, Source

DEFAULT_SOURCES = ("web", "pubmed")
BUILT_IN = tuple(
    dict.fromkeys([*DEFAULT_SOURCES, *(module.name for module in iter_modules(sources.__path__))])
)
"""In the order that their sections are shown. Each module names its class as SOURCE."""


def source_names(settings: Settings) -> list[str]:
    """A library with no source beside it is searched alone."""
    chosen = [name.strip() if "://" in name else name.strip().lower() for name in settings.sources]
    if settings.library:
        chosen.append("library")
    names = list(dict.fromkeys(chosen or DEFAULT_SOURCES))
    order = [*BUILT_IN, "library"]
    return sorted(names, key=lambda name: order.index(name) if name in order else len(order))


def open_source(job: Context, name: str) -> Source:
    """Only the user's own library is given the question."""
    if name == "library":
        from medmagi.evidence.library import Library

        return Library(job)
    if name.lower().startswith(("http://", "https://")):
        source: Source = resolve_name("medmagi.evidence.toolserver:ToolServer")(job, name)
    elif name in BUILT_IN:
        source = resolve_name(f"{sources.__name__}.{name}:SOURCE")(job)
    else:
        source = _plugin(name)(job)
    if isinstance(source, Paging):
        return GuardedPaging(source)
    return Guarded(source, reads_question=name == "labels")


def _plugin(name: str) -> Any:
    from importlib.metadata import entry_points

    plugins = entry_points(group="medmagi.sources")
    if name not in plugins.names:
        known = ", ".join([*BUILT_IN, *plugins.names])
        raise InputError(
            say(
                "Unknown source {name!r}. Use {known}, a tool server's URL, or --library for your "
                "own files.",
                name=name,
                known=known,
            )
        )
    return plugins[name].load()
