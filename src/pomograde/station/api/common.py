"""What all routes use."""

from typing import Annotated, Any

from fastapi import Depends, Request

from pomograde.core.errors import PomogradeError
from pomograde.station.desk import Desk


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


async def _file(request: Request) -> bytes:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise PomogradeError("send the file itself as the body, as curl's --data-binary does")
    return await request.body()


TheDesk = Annotated[Desk, Depends(_desk)]
FileBody = Annotated[bytes, Depends(_file)]


def bytes_of(media_type: str) -> dict[str, Any]:
    """OpenAPI's description of a body that is a file."""
    return {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}
