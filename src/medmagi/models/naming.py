"""From PROVIDER:NAME[@BASE_URL] to an address, a key and options."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import get_close_matches

from medmagi.core.language import say
from medmagi.core.network import checked_url, host_of
from medmagi.core.settings import ModelOptions, Settings
from medmagi.errors import InputError

# Azure's addresses, in each form that its portals show.
_AZURE_VERSION = re.compile(r"\?api-version=([\w.-]+)$")
_DEPLOYMENT = re.compile(r"/openai/deployments/[^/]+$")
_PAST_THE_RESOURCE = re.compile(r"(?:/api/projects/[^/]+)?(?:/openai)?(?:/v1)?$")
# The last dated versions, for an address that needs one and was copied without it.
_CLASSIC_VERSION, _FOUNDRY_VERSION = "2024-10-21", "2024-05-01-preview"


@dataclass(frozen=True)
class Provider:
    url: str | None
    url_variable: str | None
    key_variables: tuple[str, ...]


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",)),
    "azure": Provider(None, "AZURE_OPENAI_ENDPOINT", ("AZURE_OPENAI_API_KEY",)),
    "anthropic": Provider(
        "https://api.anthropic.com", "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY",)
    ),
    "google": Provider(
        "https://generativelanguage.googleapis.com", None, ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    ),
    "hf": Provider(
        "https://router.huggingface.co/v1", "MEDMAGI_HF_URL", ("HF_API_TOKEN", "HF_TOKEN")
    ),
    "ollama": Provider("http://127.0.0.1:11434/v1", "OLLAMA_BASE_URL", ()),
}
_SPEC = re.compile(r"(?P<provider>[^:@/\s]+):(?P<name>\S+?)(?:@(?P<url>\S*[:/]\S*))?")
_ROUTE = re.compile(r"/(?:chat/completions|responses)$")
_HOST_AND_PORT = re.compile(r"(.*?)(?::(\d+))?$")
_SUMMARIZATION_MODEL = re.compile(r"bart|pegasus|\bm?t5|summari[sz]", re.IGNORECASE)


@dataclass(frozen=True)
class Model:
    spec: str
    """As the user wrote it."""
    provider: str
    name: str
    url: str
    options: ModelOptions
    key_variable: str | None = None
    key: str | None = field(default=None, repr=False)
    api_version: str | None = None

    @property
    def host(self) -> str:
        return host_of(self.url)

    @property
    def on_providers_own_service(self) -> bool:
        return self.provider != "ollama" and PROVIDERS[self.provider].url in (self.url, None)

    @property
    def only_summarises(self) -> bool:
        """A summarization model cannot chat; Hugging Face serves it on another route."""
        return self.provider == "hf" and _SUMMARIZATION_MODEL.search(self.name) is not None


def split_spec(spec: str) -> tuple[str, str, str | None]:
    """Provider, bare name and base URL."""
    match = _SPEC.fullmatch(spec.strip())
    if not match or match["name"].startswith("@"):
        raise InputError(
            say(
                "{spec!r} is not a model. Write PROVIDER:NAME, such as ollama:qwen3, or "
                "openai:NAME@http://127.0.0.1:8080/v1 for your own server.",
                spec=spec,
            )
        )
    if "," in match["name"]:
        raise InputError(say("{spec!r} names several models. Give each its own -m.", spec=spec))
    if (provider := match["provider"].lower()) not in PROVIDERS:
        raise InputError(
            say(
                "Unknown provider {provider!r}. Use one of {names}, or openai:NAME@URL for any "
                "compatible server.",
                provider=match["provider"],
                names=", ".join(PROVIDERS),
            )
        )
    return provider, match["name"], match["url"]


def model_named(spec: str, settings: Settings) -> Model:
    """Resolve a model string. Raises InputError, before any call, for what is missing."""
    provider, name, own_url = split_spec(spec)
    options = _options(settings, spec)
    variables = PROVIDERS[provider].key_variables
    if options.key_env:
        variables = (options.key_env,)
    elif provider == "openai" and own_url:
        variables = ()  # OpenAI's key is for OpenAI alone
    url, version = _address(provider, name, own_url, settings)
    key = settings.key(*variables)
    if variables and not key and (options.key_env or PROVIDERS[provider].url in (url, None)):
        # What stands in key_env may be the key itself, pasted by mistake.
        shown = variables[0] if variables[0].isupper() else say("the variable that key_env names")
        raise InputError(
            say(
                "{provider}:{name} needs a key. Set {shown} in the environment or in .env.",
                provider=provider,
                name=name,
                shown=shown,
            )
        )
    key_variable = variables[0] if variables else None
    return Model(spec.strip(), provider, name, url, options, key_variable, key, version)


def _address(
    provider: str, name: str, own_url: str | None, settings: Settings
) -> tuple[str, str | None]:
    """The base URL and Azure's API version, also from an address copied with its route."""
    known = PROVIDERS[provider]
    url = own_url or settings.variable(known.url_variable or "")
    url = url or (_ollama_host(settings) if provider == "ollama" else None) or known.url
    if url is None:
        raise InputError(
            say(
                "{provider}:{name} needs an endpoint. Set {url_variable}, or add @URL.",
                provider=provider,
                name=name,
                url_variable=known.url_variable,
            )
        )
    url, version = _split_azure_version(url) if provider == "azure" else (url, None)
    url = _ROUTE.sub(
        "", checked_url(url, say("The address of {model}", model=f"{provider}:{name}"))
    )
    if provider == "azure":
        # The variable serves every Azure model, so there each one's name picks its deployment.
        url = url if own_url else _DEPLOYMENT.sub("", url)
        return url, version or settings.variable("OPENAI_API_VERSION")
    return f"{url}/v1" if provider == "ollama" and not url.endswith("/v1") else url, None


def _ollama_host(settings: Settings) -> str | None:
    """Ollama's own variable, which may lack its scheme, host or port, or be one to listen on."""
    if not (given := settings.variable("OLLAMA_HOST")) or "://" in given:
        return given and given.replace("//0.0.0.0", "//127.0.0.1")
    address, slash, path = given.partition("/")
    host, port = _HOST_AND_PORT.findall(address)[0]
    host = "127.0.0.1" if host in ("", "0.0.0.0", "[::]") else host
    return f"http://{host}:{port or 11434}{slash}{path}"


def misspelt_options(specs: Collection[str], settings: Settings) -> dict[str, str]:
    """Each [model_options] table that none of these models uses, by the model that it is close to.

    Other digits mean another model, whose table may be there for another day.
    """
    tables = {spec: _table_for(spec, settings) for spec in specs}
    unused = [name for name in settings.model_options if name not in tables.values()]
    return {
        split_spec(spec)[1]: close
        for spec in specs
        if tables[spec] is None
        for name in _names(spec)
        for close in get_close_matches(name, unused, n=1, cutoff=0.8)
        if re.findall(r"\d", close) == re.findall(r"\d", name)
    }


def _names(spec: str) -> list[str]:
    provider, name, _ = split_spec(spec)
    return [spec.strip(), f"{provider}:{name}", name]


def _table_for(spec: str, settings: Settings) -> str | None:
    tables = {name.casefold(): name for name in settings.model_options}
    return next(filter(None, (tables.get(name.casefold()) for name in _names(spec))), None)


def _options(settings: Settings, spec: str) -> ModelOptions:
    """The model's own options over the general ones."""
    table = _table_for(spec, settings)
    own = settings.model_options[table] if table else ModelOptions()
    shared = ("temperature", "max_output_tokens", "context_tokens", "concurrency")
    unset = [name for name in shared if getattr(own, name) is None]
    general = {name: getattr(settings, name) for name in unset}
    is_chosen = own.concurrency or "concurrency" in settings.model_fields_set
    if split_spec(spec)[0] == "ollama" and not is_chosen:
        # Ollama answers one request at a time, and the rest would only wait in its queue.
        parallel = settings.variable("OLLAMA_NUM_PARALLEL") or ""
        general["concurrency"] = max(1, int(parallel)) if parallel.isdecimal() else 1
    return own.model_copy(update=general)


def _split_azure_version(url: str) -> tuple[str, str | None]:
    version = _AZURE_VERSION.search(url)
    return (url[: version.start()], version[1]) if version else (url, None)


def is_foundry(url: str) -> bool:
    """Foundry's own route, which serves other makers' models."""
    return url.endswith("/models")


def azure_route(url: str, deployment: str, version: str | None) -> tuple[str, str | None]:
    """What goes before /chat/completions, and the API version if that route takes one."""
    if is_foundry(url):
        return url, version or _FOUNDRY_VERSION
    if _DEPLOYMENT.search(url):
        return url, version or _CLASSIC_VERSION
    resource = _PAST_THE_RESOURCE.sub("", url, count=1)
    if version and not url.endswith("/v1"):
        return f"{resource}/openai/deployments/{deployment}", version
    return f"{resource}/openai/v1", None
