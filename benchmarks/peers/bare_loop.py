"""The least that could sit an exam: bare_loop.py QUESTIONS URL AT_ONCE. Prints its score."""

import asyncio
import json
import sys
from pathlib import Path

from openai import AsyncOpenAI


async def main(rows, url, at_once):
    client, turns = AsyncOpenAI(base_url=url, api_key="none"), asyncio.Semaphore(at_once)

    async def is_right(row):
        messages = [{"role": "user", "content": "\n".join([row["question"], *row["choices"]])}]
        async with turns:
            reply = await client.chat.completions.create(model="m", messages=messages)
        return reply.choices[0].message.content[-1].lower() == row["answer"]

    print(sum(await asyncio.gather(*map(is_right, rows))))


questions = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
asyncio.run(main(questions, sys.argv[2], int(sys.argv[3])))
