"""The models that this machine could use: Ollama's, and a default for each key that is set."""

from medmagi.core.settings import Settings
from medmagi.models.naming import PROVIDERS, model_named

_DEFAULTS = {
    "openai": "gpt-6-luna",
    "anthropic": "claude-sonnet-4-6",
    "google": "gemini-3.8-flash",
    "hf": "openai/gpt-oss-120b",
    "azure": "gpt-6-luna",
}


async def available_models(settings: Settings) -> tuple[list[str], list[str]]:
    """Local models, and hosted ones. Only Ollama is contacted."""
    hosted = []
    for name, default in _DEFAULTS.items():
        provider = PROVIDERS[name]
        has_address = provider.url or settings.variable(provider.url_variable or "")
        if has_address and settings.key(*provider.key_variables):
            hosted.append(f"{name}:{default}")
    return await _ollama_models(settings), hosted


async def _ollama_models(settings: Settings) -> list[str]:
    import httpx2

    from medmagi.core.http_client import new_client

    try:
        async with new_client() as http:
            reply = await http.get(f"{model_named('ollama:any', settings).url}/models", timeout=3)
        names = [str(model["id"]) for model in reply.json()["data"] or ()]
    except (httpx2.HTTPError, ValueError, LookupError, TypeError):
        return []
    # Embedding models cannot chat, and Ollama's cloud models are not local.
    return [f"ollama:{name}" for name in names if "embed" not in name and "cloud" not in name]
