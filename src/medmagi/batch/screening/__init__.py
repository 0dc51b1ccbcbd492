"""Screening: one motion, put to the panel for every record of a search export."""

from medmagi.batch.screening.request import Request
from medmagi.batch.screening.screener import Screener
from medmagi.batch.screening.summary import Screening

__all__ = ["Request", "Screener", "Screening"]
