"""The FastAPI dependencies of the routes: the run registry and the posted form."""

from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import FormData

from medmagi.servers.access import BODY_BYTES
from medmagi.servers.runs import RunRegistry


async def _registry(request: Request) -> RunRegistry:
    registry: RunRegistry = request.app.state.registry
    return registry


async def _form(request: Request) -> FormData:
    return await request.form(max_files=0, max_part_size=BODY_BYTES)


TheForm = Annotated[FormData, Depends(_form)]
TheRegistry = Annotated[RunRegistry, Depends(_registry)]
