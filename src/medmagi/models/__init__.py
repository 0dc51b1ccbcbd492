"""The one door to language models: deadlines, retries, limits, cache, spend and context."""

from medmagi.models.caller import Caller, Failover, Reply
from medmagi.models.gateway import Gateway
from medmagi.models.naming import Model, model_named
from medmagi.models.prompt import Prompt, estimate_tokens
from medmagi.models.replies import Unreadable, json_object

__all__ = [
    "Caller",
    "Failover",
    "Gateway",
    "Model",
    "Prompt",
    "Reply",
    "Unreadable",
    "estimate_tokens",
    "json_object",
    "model_named",
]
