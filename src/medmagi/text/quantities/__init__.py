"""The numbers in a sentence, with their units and schedules."""

from medmagi.text.quantities.numerals import tidy
from medmagi.text.quantities.quantity import Quantity
from medmagi.text.quantities.reading import quantities_in, row_with_units

__all__ = ["Quantity", "quantities_in", "row_with_units", "tidy"]
