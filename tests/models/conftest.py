import asyncio

import pytest

from medmagi.errors import ModelError
from medmagi.files.settings.config import load_settings
from medmagi.job import Job
from medmagi.models import Prompt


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
