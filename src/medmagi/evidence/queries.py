"""The query for what a user typed, when no model plans one."""

import re

from medmagi.evidence.source import Query
from medmagi.text.terms import is_general, search_words

_FIELD_TAG = re.compile(
    r"[\w\"*)] ?\[[A-Za-z][A-Za-z /:~0-9-]{1,30}\]|\bsite:\S"
    r"|\b(?:EXT_ID|PMCID|DOI|SRC|TITLE|TITLE_ABS|ABSTRACT|AUTH|KW|PUB_TYPE|PUB_YEAR):\S"
)
_OPERATOR = re.compile(r"\S\s+(?:AND|OR|NOT)\s+\S")
_OPENS_A_QUESTION = re.compile(
    r"(?:is|are|do|does|did|can|could|should|will|would|what|which|when|how|why) (?!AND |OR |NOT )",
    re.I,
)


def query_from(text: str) -> Query:
    """The query for a question when no model writes one."""
    words = search_words(text)
    key = tuple(word for word in words if not is_general(word))
    general = tuple(word for word in words if word not in key)
    if is_verbatim(text):
        return Query(text, key or general, verbatim=True)
    return Query(text, key, general) if key else Query(text, general)


def is_verbatim(text: str) -> bool:
    """In "Should I NOT give aspirin?" the capitals are emphasis, and no operator."""
    is_query = _OPERATOR.search(text) and not _OPENS_A_QUESTION.match(text)
    return bool(is_query or _FIELD_TAG.search(text))
