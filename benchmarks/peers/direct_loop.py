"""bare_loop.py through pydantic-ai, the client that medmagi's calls pass through."""

import asyncio
import json
import sys
from pathlib import Path

from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


async def main(rows, url, at_once):
    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="none"))
    turns = asyncio.Semaphore(at_once)

    async def is_right(row):
        request = ModelRequest.user_text_prompt("\n".join([row["question"], *row["choices"]]))
        async with turns:
            reply = await model_request(model, [request])
        return reply.text[-1].lower() == row["answer"]

    print(sum(await asyncio.gather(*map(is_right, rows))))


questions = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
asyncio.run(main(questions, sys.argv[2], int(sys.argv[3])))
