"""The request parsing and the response headers of the routes that redraw charts during a drag."""

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request

from pages.components.server.downloads import UNCOMPRESSED_HEADERS

# On a persistent connection, delayed acknowledgement adds 40 ms to each response.
PREVIEW_HEADERS = {"Connection": "close", **UNCOMPRESSED_HEADERS}

_MAX_BODY_BYTES = 1_000_000


async def read_json_body[T](request: Request, body_type: type[T]) -> T:
    """Return the body of `request` as a `body_type`. Raises HTTPException if it is too large or invalid."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_BODY_BYTES:
            raise HTTPException(413, f"The request is over {_MAX_BODY_BYTES:,} bytes.")
    try:
        return msgspec.json.decode(body, type=body_type)
    except msgspec.DecodeError as error:
        raise HTTPException(400, str(error)) from error
