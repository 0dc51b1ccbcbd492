"""The numbers in a sentence, with their units and schedules."""

from medmagi.answer.checking.quantities.numerals import tidy
from medmagi.answer.checking.quantities.quantity import Quantity
from medmagi.answer.checking.quantities.reading import quantities_in, row_with_units

__all__ = ["Quantity", "quantities_in", "row_with_units", "tidy"]
