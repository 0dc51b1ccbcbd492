"""Every setting, and where it comes from: flag, environment, .env, medmagi.toml."""

from medmagi.settings.loading import CONFIG_NAME, load_settings
from medmagi.settings.schema import ModelOptions, Seat, Settings

__all__ = ["CONFIG_NAME", "ModelOptions", "Seat", "Settings", "load_settings"]
