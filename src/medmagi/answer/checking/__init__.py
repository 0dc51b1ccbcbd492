"""Checking each sentence against the text that it cites."""

from medmagi.answer.checking.rules import check_by_rule

__all__ = ["check_by_rule"]
