"""The marks that readers leave in a text: for what was not read, and for an unconfirmed table."""

import re

UNKNOWN = "\ufffd"
"""Stands for one character that could not be read."""
LAID_OUT = "│"
"""Begins each line of text that is spaced as on its page, as its rows and columns are unproved."""
LAYOUT = re.compile(rf"^{LAID_OUT}.*(?:\n{LAID_OUT}.*)*", re.M)
"""A run of such lines. It is one sentence, since no line of it can be read alone."""
GAP = re.compile(r"\[unread: [^\[\]\n]*\]")


def gap(what: str) -> str:
    """Stands for something that may carry text and was not read, such as a picture."""
    return f"[unread: {what}]"


PICTURE, PICTURED_TABLE, FORMULA = gap("picture"), gap("picture of a table"), gap("formula")


def has_a_gap(text: str) -> bool:
    return UNKNOWN in text or GAP.search(text) is not None
