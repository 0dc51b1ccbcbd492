"""Hugging Face's task route, for models that summarise but cannot chat."""

from urllib.parse import quote

import httpx2

from medmagi.core.language import say
from medmagi.core.network import TooLarge
from medmagi.models import failures, transport
from medmagi.models.dialect import Completion
from medmagi.models.naming import Model


async def send(http: httpx2.AsyncClient, model: Model, text: str) -> Completion:
    try:
        response = await http.post(
            f"{model.url.removesuffix('/v1')}/hf-inference/models/{quote(model.name)}",
            json={"inputs": text, "parameters": {"truncation": "longest_first"}},
            headers={"Authorization": f"Bearer {model.key}"} if model.key else {},
        )
    except (httpx2.HTTPError, TooLarge) as error:
        raise transport.explained(model, error) or failures.failed(model, "unreachable") from None
    if not response.is_success or response.text.lstrip().startswith('{"error"'):
        raise failures.from_http(model, response.status_code, response.text, response.headers)
    try:
        return Completion(str(response.json()[0]["summary_text"]))
    except (ValueError, LookupError, TypeError):
        raise failures.failed(model, "rejected", say("the reply was not a summary")) from None
