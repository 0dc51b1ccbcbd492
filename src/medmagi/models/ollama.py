"""Ollama's defaults that spoil a run without a word, as `doctor` reports them."""

from typing import TYPE_CHECKING

from medmagi.core.language import say
from medmagi.models.naming import Model

if TYPE_CHECKING:
    import httpx2

# What Ollama gives a model on most machines. It cuts a longer prompt without a word.
ASSUMED_CONTEXT = 4096


async def remarks(model: Model, http: "httpx2.AsyncClient") -> list[str]:
    """For a model that has just answered, and so is loaded."""
    said = []
    real, fitted = await _context(model, http), model.options.context_tokens or ASSUMED_CONTEXT
    if real and real != fitted:
        said.append(
            say(
                "Ollama gives it a context of {real} tokens, but evidence is fitted to {fitted}: "
                "set context_tokens = {real}, or change OLLAMA_CONTEXT_LENGTH.",
                real=real,
                fitted=fitted,
            )
        )
    elif fitted == ASSUMED_CONTEXT:
        said.append(
            say(
                "Evidence is fitted to {fitted} tokens: for more, raise OLLAMA_CONTEXT_LENGTH and "
                "context_tokens.",
                fitted=fitted,
            )
        )
    said.append(
        say(
            "Calls at once: {n}. Keep --concurrency equal to OLLAMA_NUM_PARALLEL.",
            n=model.options.concurrency,
        )
    )
    if model.options.temperature is None:
        said.append(say("With no --temperature, Ollama uses 1.0 in place of the model's own."))
    return said


async def _context(model: Model, http: "httpx2.AsyncClient") -> int | None:
    import httpx2

    try:
        reply = await http.get(f"{model.url.removesuffix('/v1')}/api/ps", timeout=3)
        loaded = {each["name"]: int(each["context_length"]) for each in reply.json()["models"]}
    except (httpx2.HTTPError, ValueError, LookupError, TypeError):
        return None
    return loaded.get(model.name) or loaded.get(f"{model.name}:latest")
