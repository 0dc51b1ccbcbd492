"""Cited, checked answers to medical questions from a panel of language models."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so `medmagi --help` imports none.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
