import asyncio

import pytest

from medmagi.errors import ModelError
from medmagi.formats.config import load_settings
from medmagi.job import Job
from medmagi.models import Prompt


@pytest.fixture(autouse=True, params=[8, 32], ids=["few", "bulk"])
def either_transport(request, home, monkeypatch):
    """Many calls at once go through another HTTP library, which must behave the same."""
    monkeypatch.setenv("MEDMAGI_CONCURRENCY", str(request.param))


@pytest.fixture
def call():
    """Send one prompt through the gateway. Returns its text or its ModelError, and the usage."""

    def run(model, prompt=None, **options):
        async def once():
            job = Job(load_settings(save=False, **options))
            try:
                reply = await job.caller.complete(
                    model, prompt or Prompt("Be brief.", "Hi"), str, slot=""
                )
                return reply.value, job.meter.usage()
            except ModelError as error:
                return error, job.meter.usage()
            finally:
                await job.close()

        return asyncio.run(once())

    return run
