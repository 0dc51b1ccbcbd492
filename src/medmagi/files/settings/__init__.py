"""Loads settings from medmagi.toml, .env and the environment."""
