"""Screening: one motion, put to the panel for every record of a search export."""

from medmagi.screening.request import Request
from medmagi.screening.screener import Screener
from medmagi.screening.summary import Screening

__all__ = ["Request", "Screener", "Screening"]
