"""What a source is asked, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from medmagi.core.language import has_japanese
from medmagi.core.settings import Settings
from medmagi.core.stopping import StopSwitch
from medmagi.errors import SourceError
from medmagi.events import Listener
from medmagi.models.spend import Meter
from medmagi.results import Document

if TYPE_CHECKING:
    import httpx2

Concept = tuple[str, ...]
"""Terms for one thing, any of which will do. The first is its usual name."""


@dataclass(frozen=True)
class Query:
    text: str
    """The question, for the library. Any other source finds only the terms here."""
    key_terms: tuple[str, ...]
    """The intervention and the condition. Hits that lack one answer nothing."""
    other_terms: tuple[str, ...] = ()
    """May be dropped to find more."""
    verbatim: bool = False
    """The user wrote operators or field tags, so `text` runs unchanged."""
    synonyms: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """Other names for a term, some of which may be Japanese."""
    standalone: str = ""
    """The question in standard terms, where a model planned the search."""
    drugs: tuple[str, ...] | None = None
    """Those that the plan names. None where nothing has told drugs from other terms."""
    beside: "Query | None" = None
    """Searched as well: the terms of a plan that lost the question's subject."""
    names_nobody: bool = False
    """The plan took whatever looks like a name for a term, such as a country or a brand."""
    is_skimmed: bool = False
    """A model will choose among the hits, and have those opened whole. So a work is one hit, no
    full text is fetched yet, and a small library lists even the works that share no word."""

    @property
    def terms(self) -> tuple[str, ...]:
        return (*self.key_terms, *self.other_terms)

    @property
    def concepts(self) -> list[Concept]:
        return [(term, *self.synonyms.get(term, ())) for term in self.terms]

    @property
    def key_concepts(self) -> list[Concept]:
        return self.concepts[: len(self.key_terms)]

    @property
    def is_untranslated(self) -> bool:
        return any(map(has_japanese, self.terms))


@dataclass(frozen=True)
class Found:
    query: str
    """The query that really ran."""
    documents: list[Document] = field(default_factory=list)
    """Best first."""
    related: list[Document] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    translation: str | None = None
    count: int | None = None
    scores: list[float] | None = None
    """Per document, how well it matches, from a source that gives more than an order."""
    queries: list[str] = field(default_factory=list)
    """Every query that ran, from a source that ran more than one."""
    not_found: list[str] = field(default_factory=list)
    """The drugs of the query that have no label."""


class Context(Protocol):
    """What a source is built from: the part of a job that searching needs."""

    settings: Settings
    stop: StopSwitch
    meter: Meter

    @property
    def emit(self) -> Listener: ...

    def http(self) -> "httpx2.AsyncClient": ...


class Source(Protocol):
    """Built from a Context. No match is an empty Found; an outage raises SourceError."""

    name: str

    async def search(self, query: Query, limit: int) -> Found: ...


@runtime_checkable
class Deepening(Protocol):
    """A source that can read more of a hit, at a cost that is paid only for the chosen ones."""

    async def deepen(self, query: Query, found: Found) -> Found: ...


@runtime_checkable
class Opening(Protocol):
    """A source that can give the whole text of hits that it found."""

    async def whole(self, hits: Sequence[Document]) -> Sequence[Document | SourceError | None]:
        """In their order. None where there is no more to be had, and an error where one failed.

        An outage raises SourceError.
        """
