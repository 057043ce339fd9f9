"""Visitors' clips, held in memory from their upload until they are analysed.

Gradio would write each upload to a folder named after its content, keep it, and serve it to
whoever knows that name. So uploads end here, and Gradio sees only a random name with no file.
"""

import asyncio
import re
import secrets
from collections.abc import AsyncGenerator
from pathlib import Path

from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from dialect_hub.errors import DialectHubError

MAX_UPLOAD_MB = 25
MAX_UPLOAD_BYTES = MAX_UPLOAD_MB << 20
_MAX_HELD_BYTES = 512 << 20
_HELD_S = 300
_FORM_BYTES = 4096
_TOO_LARGE = f"The file is over the limit of {MAX_UPLOAD_MB} MB."
_FILE_ROUTES = r"/gradio_api/(file[=/]|proxy=|process_recording|component_server)"


class Uploads:
    """The clips that wait. ``folder`` is where Gradio expects their names to lie."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._held: dict[str, bytes] = {}

    def take(self, name: str) -> bytes:
        """A clip's content, once."""
        if (content := self._held.pop(Path(name).name, None)) is None:
            raise DialectHubError("This clip is not here any more. Upload it again.")
        return content

    def __len__(self) -> int:
        return len(self._held)

    def middleware(self, app: ASGIApp) -> ASGIApp:
        """Answer Gradio's upload route in its place, and close its routes for files."""

        async def handle(scope: Scope, receive: Receive, send: Send) -> None:
            path, answer = scope.get("path", "").rstrip("/"), app
            if path.endswith("/gradio_api/upload") and scope.get("method") == "POST":
                answer = await self._receive(Request(scope, receive))
            elif path.endswith("/gradio_api/upload_progress"):
                answer = Response(status_code=204)
            elif re.search(_FILE_ROUTES, path):
                answer = Response(status_code=404)
            await answer(scope, receive, send)

        return handle

    async def _receive(self, request: Request) -> Response:
        if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES + _FORM_BYTES:
            return PlainTextResponse(_TOO_LARGE, 413)
        if sum(map(len, list(self._held.values()))) > _MAX_HELD_BYTES:
            return PlainTextResponse("Too many clips are waiting. Try again in a minute.", 503)
        parser = MultiPartParser(request.headers, _limited(request), max_files=1, max_fields=0)
        parser.spool_max_size = 2 * MAX_UPLOAD_BYTES  # never to the disk
        try:
            (file,) = (await parser.parse()).values()
        except DialectHubError:
            return PlainTextResponse(_TOO_LARGE, 413)
        except (MultiPartException, ClientDisconnect, KeyError, ValueError):
            return PlainTextResponse("Send one file, as a form.", 400)
        assert not isinstance(file, str)
        self._held[name := secrets.token_hex(16)] = await file.read()
        await file.close()
        asyncio.get_running_loop().call_later(_HELD_S, self._held.pop, name, None)
        return JSONResponse([str(self._folder / name)])


async def _limited(request: Request) -> AsyncGenerator[bytes, None]:
    size = 0
    async for block in request.stream():
        if (size := size + len(block)) > MAX_UPLOAD_BYTES + _FORM_BYTES:
            raise DialectHubError(_TOO_LARGE)
        yield block
