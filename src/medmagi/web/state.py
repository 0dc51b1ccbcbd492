"""What a route may ask for among its parameters."""

from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import FormData

from medmagi.serving.desk import Desk
from medmagi.serving.limits import BODY_BYTES


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


async def _form(request: Request) -> FormData:
    return await request.form(max_files=0, max_part_size=BODY_BYTES)


TheForm = Annotated[FormData, Depends(_form)]
TheDesk = Annotated[Desk, Depends(_desk)]
