"""Lists the hosts that would see a question, before it is sent."""

from collections.abc import Iterator

from medmagi.answer.roles import Roles, Seats, expected_calls, in_words
from medmagi.core.language import say
from medmagi.core.network import host_of
from medmagi.core.settings import Settings
from medmagi.evidence.library import Library
from medmagi.evidence.outgoing import Guarded
from medmagi.evidence.registry import open_source, source_names
from medmagi.evidence.service import Service
from medmagi.evidence.source import Source
from medmagi.evidence.sources.web import ENGINES, Web
from medmagi.evidence.toolserver import ToolServer
from medmagi.job import Job
from medmagi.panel import seat_panel
from medmagi.servers.requests import RemoteRequest


def audience(request: RemoteRequest, settings: Settings) -> list[str]:
    """Every host that may be sent the question or words from it. Nothing is called."""
    job = Job(settings)
    members = seat_panel(job.caller) if settings.models or settings.seats else []
    specs = [spec for member in members for spec in (member.model, member.debate_model)]
    hosts = []
    is_ask = request.kind == "ask"
    if is_ask or (request.kind == "vote" and request.with_evidence):
        roles = Roles.of(job.caller)
        specs += [*roles.planner.models, *([roles.summarizer, *roles.writer.models] * is_ask)]
        hosts = [h for name in source_names(settings) for h in _hosts(open_source(job, name))]
    hosts += [job.models.model(spec, must_chat=False).host for spec in specs if spec]
    return list(dict.fromkeys(hosts))


def calls_expected(request: RemoteRequest, settings: Settings) -> str | None:
    if request.kind != "ask":
        return None
    job = Job(settings)
    calls = expected_calls(settings, Roles.of(job.caller), Seats.of(job.caller))
    return in_words(calls) if calls else None


def _hosts(source: Source) -> list[str]:
    source = source.source if isinstance(source, Guarded) else source
    hosts = [host_of(service.url) for service in _services(source)]
    if isinstance(source, ToolServer):
        return [say("{host} and the services behind it", host=hosts[0])]
    if hosts or isinstance(source, Library):
        return hosts
    if isinstance(source, Web):
        return list(ENGINES.values())
    return [say("whatever the source {name} contacts", name=source.name)]


def _services(holder: object, depth: int = 2) -> Iterator[Service]:
    """A source's own, and those of its clients and its embedder."""
    for part in getattr(holder, "__dict__", {}).values():
        if isinstance(part, Service):
            yield part
        elif depth > 1:
            yield from _services(part, depth - 1)
