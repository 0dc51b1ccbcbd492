"""The query for what a user typed, when no model plans one."""

import re

from medmagi.evidence.source import Query
from medmagi.text.terms import is_general, search_words, tokens

_FIELD_TAG = re.compile(
    r"[\w\"*)] ?\[[A-Za-z][A-Za-z /:~0-9-]{1,30}\]|\bsite:\S"
    r"|\b(?:EXT_ID|PMCID|DOI|SRC|TITLE|TITLE_ABS|ABSTRACT|AUTH|KW|PUB_TYPE|PUB_YEAR):\S"
)
_OPERATOR = re.compile(r"\S\s+(?:AND|OR|NOT)\s+\S")
_OPENS_A_QUESTION = re.compile(
    r"(?:is|are|do|does|did|can|could|should|will|would|what|which|when|how|why) (?!AND |OR |NOT )",
    re.I,
)
_STEM = 4


def query_from(text: str) -> Query:
    """The query for a question when no model writes one."""
    words = search_words(text)
    key = tuple(word for word in words if not is_general(word))
    general = tuple(word for word in words if word not in key)
    if is_verbatim(text):
        return Query(text, key or general, verbatim=True)
    return Query(text, key, general) if key else Query(text, general)


def keeps_subject(own: Query, text: str) -> bool:
    """Whether a model's text has any of the question's key words, or the start of one."""
    asked, said = ({t[:_STEM] for t in tokens(each)} for each in (" ".join(own.key_terms), text))
    return own.is_untranslated or not asked or bool(asked & said)


def is_verbatim(text: str) -> bool:
    """In "Should I NOT give aspirin?" the capitals are emphasis, and no operator."""
    is_query = _OPERATOR.search(text) and not _OPENS_A_QUESTION.match(text)
    return bool(is_query or _FIELD_TAG.search(text))
