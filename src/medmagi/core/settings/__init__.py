"""Every setting. `files/settings/config.py` gathers their values."""

from medmagi.core.settings.schema import ModelOptions, Seat, Settings

__all__ = ["ModelOptions", "Seat", "Settings"]
