"""The user's own documents as a source."""

from medmagi.evidence.library.source import Library

__all__ = ["Library"]
