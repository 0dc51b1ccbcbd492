"""About how long an answer takes on a model whose pace has been seen."""

import math
from collections.abc import Sequence

from medmagi.models import Caller

# In tokens: an abstract, a step's instructions, and the reader's notes on one document.
ABSTRACT, _INSTRUCTIONS, READING = 450, 450, 150
# Small models mix up more.
DOCUMENTS_A_CALL = 4
_BEARING = 4
# Weighing, writing and checking each read what bears, and write this much between them.
_LATER_STEPS, _LATER_REPLIES = 3, 1000


def seconds_to_answer(caller: Caller, model: str, sizes: Sequence[int]) -> float | None:
    """From reading hits of these sizes to the checked answer. None until a call has been timed."""
    pace, calls = caller.models.line_to(model).pace, math.ceil(len(sizes) / DOCUMENTS_A_CALL)
    reading = pace.seconds_for(sum(sizes) + calls * _INSTRUCTIONS, READING * len(sizes), calls)
    later = pace.seconds_for(_LATER_STEPS * (sum(sizes[:_BEARING]) + _INSTRUCTIONS), _LATER_REPLIES)
    return reading and later and reading + later
