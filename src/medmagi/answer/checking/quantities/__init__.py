"""The numbers in a sentence, with their units and schedules, and whether a source gives them."""

from medmagi.answer.checking.quantities.comparing import agrees, is_derived, is_stated
from medmagi.answer.checking.quantities.numerals import tidy
from medmagi.answer.checking.quantities.quantity import Quantity
from medmagi.answer.checking.quantities.reading import quantities_in

__all__ = ["Quantity", "agrees", "is_derived", "is_stated", "quantities_in", "tidy"]
