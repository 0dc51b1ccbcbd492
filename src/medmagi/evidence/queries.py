"""The query for what a user typed, when no model plans one."""

import re

from medmagi.evidence.source import Query
from medmagi.text.personal import Mention, details, mentions
from medmagi.text.sentences import plain
from medmagi.text.terms import is_general, search_words

_PUBMED_FIELDS = (
    r"ti|tiab|ab|tw|tt|ot|mh|mesh|majr|sh|nm|pa|rn|pt|sb|dp|pdat|edat|crdt|mhda|la|au|1au|fau|auid"
    r"|lastau|cn|ad|ta|jid|pl|vi|ip|pg|gr|si|aid|lid|doi|pmid|uid|pmc|all|title|text word|author"
    r"|journal|affiliation|language|filter|publication|date|supplementary|subheading|substance"
    r"|pharmacological|other term|first author|last author|corporate"
)
# What is written in a service's own syntax, with the words that it governs.
_FIELD = re.compile(
    r"(?<![^\s(])(?:(?!AND |OR |NOT )[^\s()\[\]]{1,60}+ ?){1,3}\)*+ ?"
    rf"\[(?i:{_PUBMED_FIELDS})(?:(?: - |[ /])[A-Za-z]+(?i: topic)?)?(?::[\w~]+)?\]"
    r"|\bAREA\[\w+\]\S*|\b(?:site|cites|cited_by|doi|pmid|[a-z_.]{1,40}\.search|EXT_ID|PMCID|DOI|SRC"
    r"|TITLE|TITLE_ABS|ABSTRACT|AUTH|KW|PUB_TYPE|PUB_YEAR):\S+|\b[A-Z_]{1,30}:\[\S+ TO \S+\]"
)
_PHRASE = re.compile(r'"[^"]*"|“[^”]*”')
_OPERATOR = re.compile(r"\S\s+(?:AND|OR|NOT)\s+\S")
_MORE_THAN_OR = re.compile(r'\b(?:AND|NOT)\b|[*"]')
_ONLY_RECORD_NUMBERS = re.compile(r"\d{1,8}(?:,? (?:OR )?\d{1,8})*")
# No query has a sentence's stops or verbs, or an operator where a noun belongs.
_SENTENCE = re.compile(
    r"[?？。]\s*$|\? (?!AND|OR|NOT)|[a-z]{4}[.!] [A-Z]|[ぁ-ん]{3}"
    r"|(?<![(\w])(?:the|The|to|in|for|from|an?) (?:AND|OR|NOT)\b"
)
_ALTERNATIVES = re.compile(r"\([^()]+ OR [^()]+\)")
_CLAUSE = re.compile(
    r"\b(?:[Ii]s|[Aa]re|[Ww]as|[Hh]as|[Dd]oe?s?"
    r"|[Dd]id|[Cc]an|[Cc]ould|[Ss]hould|[Ww]ould|[Ww]hat|[Ww]hich|[Ww]hen|[Hh]ow|[Ww]hy|[Ss]?[Hh]e"
    r"|[Hh]is|[Hh]er|[Mm]y) (?!AND |OR |NOT )"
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
    """Whether it is a query in a service's syntax. "Going to the OR tomorrow" is not."""
    if _ONLY_RECORD_NUMBERS.fullmatch(text):
        return "OR" in text
    bare = _PHRASE.sub("term", text)
    has_a_field = bool(_FIELD.search(bare))
    if not (has_a_field or _OPERATOR.search(bare)) or _is_prose(bare):
        return False
    # Beside real operators, a lone surname is more likely an eponym than a patient.
    is_plainly_a_query = has_a_field or (bool(_MORE_THAN_OR.search(text)) and "," not in bare)
    # No quotation marks send a record number or a date of birth.
    numbers = details.mentions(re.sub('["“”]', "", _FIELD.sub(" term ", plain(text))))
    if not all(each.is_by_spelling for each in numbers):
        return False
    # A name under a field or in quotation marks is one that the user means to send.
    found = mentions(_FIELD.sub(" term ", bare))
    return all(is_plainly_a_query and each.certainty != "sure" for each in found)


def _is_prose(text: str) -> bool:
    return bool(_SENTENCE.search(text) or (_CLAUSE.search(text) and not _ALTERNATIVES.search(text)))


def mentions_in_terms(text: str) -> list[Mention]:
    """Outside a sentence, quotation marks say that a doubtful name is a term."""
    if _ONLY_RECORD_NUMBERS.fullmatch(text):
        return []
    quoted = "" if _is_prose(text) else " ".join(_PHRASE.findall(text))
    return [each for each in mentions(text) if each.certainty == "sure" or each.text not in quoted]
