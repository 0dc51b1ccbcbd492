"""Matches a search of the history against what a run asked and answered."""

import re
import unicodedata

from medmagi.results import Answer, Decision, Result

KINDS = ("ask", "vote", "debate")
"""The runs whose results are searched as well as their titles."""
_QUOTED_OR_BARE = re.compile(r'["“”「]([^"“”「」]+)["“”」]|([^\s"“”「」]+)')
# Latin accents only: a Japanese voicing mark makes another word.
_ACCENT = re.compile("[\u0300-\u036f]")


def words_of(search: str) -> list[str]:
    """What stands in quotation marks is one word."""
    found = _QUOTED_OR_BARE.findall(_folded(search))
    return [word for quoted, bare in found if (word := quoted.strip() or bare.strip("'"))]


def missing_from(text: str, words: list[str]) -> list[str]:
    folded = _folded(text) if words else ""
    return [word for word in words if word not in folded]


def text_of(result: Result) -> str:
    """What the user and the models wrote, but not the sources' own text."""
    said: list[str] = []
    if isinstance(result, Answer):
        sections = (sentence for each in result.sections for sentence in each.sentences)
        findings = (outcome.finding for outcome in result.outcomes)
        said += [result.read_as or "", *(s.text for s in (*result.summary, *sections, *findings))]
    if isinstance(decision := getattr(result, "decision", result), Decision):
        said += [*decision.criteria.values(), *decision.choices.values(), decision.answer or ""]
        said += (ballot.reason for ballots in decision.rounds for ballot in ballots)
    return "\n".join(said)


def _folded(text: str) -> str:
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text.replace("’", "'")))
    return " ".join(unicodedata.normalize("NFC", bare).casefold().split())
