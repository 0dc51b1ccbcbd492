"""What a route may ask for among its parameters."""

from typing import Annotated

from fastapi import Depends, Request

from medmagi.serving.desk import Desk


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]
