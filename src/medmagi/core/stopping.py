"""Ends a job's calls on request, so that the job unwinds with what it has so far."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from medmagi.core.language import say
from medmagi.errors import Stopped


class StopSwitch:
    def __init__(self) -> None:
        self.pressed = False
        self._calls: set[asyncio.Timeout] = set()

    def press(self) -> None:
        """Cancel the calls in flight and refuse new ones. Call it on the job's event loop."""
        if not self.pressed:
            self.pressed = True
            for call in self._calls:
                call.reschedule(0)

    def check(self) -> None:
        if self.pressed:
            raise Stopped(say("Stopped on request."))

    @asynccontextmanager
    async def guard(self) -> AsyncIterator[None]:
        """Raise `Stopped` out of the block as soon as the switch is pressed."""
        self.check()
        try:
            async with asyncio.timeout(None) as call:
                self._calls.add(call)
                try:
                    yield
                finally:
                    self._calls.discard(call)
        except TimeoutError:
            self.check()
            raise
