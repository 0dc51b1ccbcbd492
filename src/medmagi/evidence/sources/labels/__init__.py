"""US drug labels as a source."""

from medmagi.evidence.sources.labels.source import SOURCE

__all__ = ["SOURCE"]
