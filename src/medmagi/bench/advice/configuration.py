"""Writes advice as a medmagi.toml."""

import re
from collections.abc import Sequence

import tomli_w

from medmagi.core.settings.schema import CONFIG_VERSION
from medmagi.panel import Member, Rules
from medmagi.results import Reliability

_PROVIDERS = {r"gpt-?\d|o\d|chatgpt": "openai", "claude": "anthropic", "gemini": "google"}
_HEADER = """\
# Written by `medmagi bench advise`. One blind round is what was measured; --rounds 5 adds debate.
"""
_GUESSED = """\
# A recording names a model but not where it is served. Check each model's provider and address.
"""
_ABOUT_RELIABILITY = """\
# How often each level of agreement was right. `debate` shows it for as long as the models,
# weights and rules above stay as they are. Providers and addresses may change.
"""


def likely_model(name: str) -> str:
    """A closed model has one maker. An open one is taken to be local, which sends nothing away."""
    makers = (maker for start, maker in _PROVIDERS.items() if re.match(start, name, re.IGNORECASE))
    return f"{next(makers, 'ollama')}:{re.sub(r'[^A-Za-z0-9_./:-]+', '-', name)}"


def config_text(
    members: Sequence[Member],
    rules: Rules,
    reliability: Sequence[Reliability],
    guessed: Sequence[str],
) -> str:
    top: dict[str, object] = {"version": CONFIG_VERSION, "rounds": 1, "cascade": rules.cascade}
    if rules.fallback:
        top["fallback"] = rules.fallback
    seats = [_table("seats", name=m.name, model=m.model, weight=m.weight) for m in members]
    levels = [_table("reliability", **r.model_dump(exclude_none=True)) for r in reliability]
    head = _HEADER + (_GUESSED if guessed else "") + tomli_w.dumps(top)
    return "\n".join([head, *seats, _ABOUT_RELIABILITY + "\n".join(levels)])


def _table(array: str, /, **values: object) -> str:
    return f"[[{array}]]\n{tomli_w.dumps(values)}"
