"""The keyword arguments that every job takes."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from medmagi.events import Listener
from medmagi.job import Job
from medmagi.settings import Seat, load_settings


class Options(TypedDict, total=False):
    """docs/settings.md describes each; None leaves one unset."""

    config: str | Path | None
    on_event: Listener | None
    models: str | Sequence[str] | None
    seats: Sequence[Seat] | None
    personas: Sequence[str] | None
    refiner: str | None
    summarizer: str | None
    writer: str | None
    rounds: int | None
    fallback: str | None
    cascade: bool | None
    seed: int | None
    sources: str | Sequence[str] | None
    library: str | Path | Sequence[str | Path] | None
    limit: int | None
    since: int | None
    types: str | Sequence[str] | None
    trusted_domains: str | Sequence[str] | None
    blocked_domains: str | Sequence[str] | None
    refine: bool | None
    combined: bool | None
    quick: bool | None
    summarize: bool | None
    language: str | None
    encoding: str | None
    temperature: float | None
    concurrency: int | None
    timeout: float | None
    retries: int | None
    max_calls: int | None
    max_tokens: int | None
    max_cost: float | None
    cache: bool | None
    save: bool | None


def job_for(options: Options) -> Job:
    flags = {name: value for name, value in options.items() if name not in ("config", "on_event")}
    return Job(load_settings(options.get("config"), **flags), options.get("on_event"))
