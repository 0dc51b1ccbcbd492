"""A job's connections to its models, under one set of caps."""

from typing import Protocol

from medmagi.core.connections import Connections
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError, ModelError
from medmagi.events import Listener
from medmagi.models import dialect
from medmagi.models.caps import Caps
from medmagi.models.connection import Connection
from medmagi.models.dialect import Completion
from medmagi.models.naming import Model, misspelt_options, model_named
from medmagi.models.prompt import Prompt
from medmagi.models.spend import Meter


class Relay(Protocol):
    """Takes the requests in place of the network, as batch files do."""

    def complete(self, model: Model, prompt: Prompt, slot: str, meter: Meter) -> Completion: ...


class Gateway:
    def __init__(
        self, settings: Settings, spent: Meter, connections: Connections, emit: Listener
    ) -> None:
        """`emit` hears of long waits, also those of steps and items that have no listener."""
        self._settings, self._caps = settings, Caps(settings, spent)
        self._connections, self._emit = connections, emit
        self._by_spec: dict[str, Connection] = {}
        self.relay: Relay | None = None

    def model(self, spec: str, *, must_chat: bool = True) -> Model:
        """Resolve a model, so that a bad one is refused before any call is paid for."""
        if spec not in self._by_spec:
            model = model_named(spec, self._settings)
            self._caps.require_price(model)
            self._by_spec[spec] = Connection(
                model, self._settings, self._caps, self._connections, self._emit
            )
        model = self._by_spec[spec].model
        if must_chat and model.only_summarises:
            raise InputError(
                say("{name} can only summarise. Give it to --summarizer instead.", name=model.name)
            )
        return model

    @property
    def shut_out(self) -> bool:
        """Whether a model has refused in a way that every later call would meet too."""
        return any(connection.fatal for connection in self._by_spec.values())

    def line_to(self, spec: str) -> Connection:
        """For what has been learnt of it: its context, its pace and what it refuses."""
        return self._by_spec[spec]

    def holds(self, spec: str, prompt: Prompt) -> bool:
        """Whether all of the prompt fits, as far as the model's context is known."""
        try:
            return self._by_spec[spec].fitted(prompt) is prompt
        except ModelError:
            return False

    def notes_on(self, spec: str) -> list[str]:
        connection = self._by_spec[spec]
        name = connection.model.name
        notes = [
            say("{model} refused {feature}, so it was left out.", model=name, feature=feature)
            for feature in sorted(connection.dropped - {dialect.NEW_OUTPUT_CAP})
        ]
        if connection.silence.is_given_up:
            notes.append(say("{model} fell silent, so the job went on without it.", model=name))
        return notes

    def notes(self) -> list[str]:
        own = [note for spec in self._by_spec for note in self.notes_on(spec)]
        misspelt = [
            say('The options under "{table}" were not used for {model}.', table=table, model=model)
            for model, table in misspelt_options(self._by_spec, self._settings).items()
        ]
        return [*own, *misspelt, *self._caps.notes()]
