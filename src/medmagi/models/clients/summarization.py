"""Hugging Face's task route, for models that summarise but cannot chat."""

from collections.abc import AsyncGenerator
from urllib.parse import quote

from medmagi.core.language import say
from medmagi.models import failures
from medmagi.models.clients import Client
from medmagi.models.dialect import Completion, ModelRequest


class Summarization(Client):
    async def stream(self, request: ModelRequest) -> AsyncGenerator[Completion]:
        model = self.model
        response = await self.http.post(
            f"{model.url.removesuffix('/v1')}/hf-inference/models/{quote(model.name)}",
            json={"inputs": request.prompt.task, "parameters": {"truncation": "longest_first"}},
            headers={"Authorization": f"Bearer {model.key}"} if model.key else {},
        )
        if not response.is_success or response.text.lstrip().startswith('{"error"'):
            raise failures.from_http(model, response.status_code, response.text, response.headers)
        try:
            summary = str(response.json()[0]["summary_text"])
        except (ValueError, LookupError, TypeError):
            raise failures.failed(model, "rejected", say("the reply was not a summary")) from None
        yield Completion(summary, finish="stop")


CLIENT = Summarization
