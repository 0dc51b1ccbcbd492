"""From the names in the settings to sources."""

from pkgutil import resolve_name
from typing import Any

from medmagi.errors import InputError
from medmagi.evidence.source import Source
from medmagi.job import Job
from medmagi.settings import Settings

DEFAULT_SOURCES = ("web", "pubmed")
# In the order that their sections are shown.
_BUILT_IN = {
    "web": "medmagi.evidence.web:Web",
    "pubmed": "medmagi.evidence.pubmed:PubMed",
    "europepmc": "medmagi.evidence.europepmc:EuropePMC",
    "trials": "medmagi.evidence.trials:Trials",
    "library": "medmagi.evidence.library:Library",
}


def source_names(settings: Settings) -> list[str]:
    """A library with no source beside it is searched alone."""
    chosen = [name.strip() if "://" in name else name.strip().lower() for name in settings.sources]
    if settings.library:
        chosen.append("library")
    names = list(dict.fromkeys(chosen or DEFAULT_SOURCES))
    order = list(_BUILT_IN)
    return sorted(names, key=lambda name: order.index(name) if name in order else len(order))


def open_source(job: Job, name: str) -> Source:
    if name.lower().startswith(("http://", "https://")):
        server: Source = resolve_name("medmagi.evidence.toolserver:ToolServer")(job, name)
        return server
    source: Source = (resolve_name(_BUILT_IN[name]) if name in _BUILT_IN else _plugin(name))(job)
    return source


def _plugin(name: str) -> Any:
    from importlib.metadata import entry_points

    plugins = entry_points(group="medmagi.sources")
    if name not in plugins.names:
        known = ", ".join([*(n for n in _BUILT_IN if n != "library"), *plugins.names])
        raise InputError(
            f"Unknown source {name!r}. Use {known}, "
            "a tool server's URL, or --library for your own files."
        )
    return plugins[name].load()
