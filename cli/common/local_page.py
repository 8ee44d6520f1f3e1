"""A page served on loopback that no other site open in the same browser can read or operate."""

import asyncio
import json
import queue
import socket
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web
from aiohttp.helpers import content_disposition_header

MAX_REQUEST_BYTES = 65536
MAX_MESSAGE_BYTES = 4 << 20
_THREADS = 32  # each open socket holds one
_MAX_UNREAD = 32
_CLOSING_SECONDS = 1.0
_TEXT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; img-src 'self' data: blob:; media-src 'self' blob:; "
    "connect-src 'self'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Reply:
    body: bytes
    content_type: str = "text/html; charset=utf-8"
    status: HTTPStatus = HTTPStatus.OK
    download: str | None = None  # the name under which the browser saves it


class Socket:
    """A page's WebSocket, for a thread to use. Once either end has closed it, both methods raise ConnectionError."""

    def __init__(self, stream: web.WebSocketResponse) -> None:
        self._stream, self._loop = stream, asyncio.get_running_loop()
        self._inbox: queue.SimpleQueue[str | bytes | None] = queue.SimpleQueue()  # None once it is closed

    def send(self, message: str | bytes) -> None:
        step = self._stream.send_str(message) if isinstance(message, str) else self._stream.send_bytes(message)
        asyncio.run_coroutine_threadsafe(step, self._loop).result()

    def receive(self, timeout: float) -> str | bytes | None:
        """None if nothing comes in time. This is also how a closed tab is noticed."""
        try:
            message = self._inbox.get(timeout=timeout)
        except queue.Empty:
            return None
        if message is None:
            self._inbox.put(None)
            raise ConnectionError("the page is closed")
        return message

    async def listen(self) -> None:
        """Runs in the server's loop, so that a thread that waits for messages wakes no other."""
        try:
            while (message := await self._stream.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
                self._inbox.put(message.data)
                while self._inbox.qsize() > _MAX_UNREAD:
                    await asyncio.sleep(0.05)
        finally:
            self._inbox.put(None)


Views = Mapping[str, Callable[..., Reply]]
Actions = Mapping[str, Callable[[dict[str, Any]], Reply]]
Sockets = Mapping[str, Callable[[Socket], None]]


def json_reply(value: object) -> Reply:
    return Reply(json.dumps(value).encode(), "application/json")


def packaged(package: str | None, name: str) -> Callable[[], Reply]:
    """A view of an HTML, CSS or JavaScript file that lies in a package."""
    content_type = f"{_TEXT_TYPES[PurePath(name).suffix]}; charset=utf-8"
    return partial(Reply, files(str(package)).joinpath(name).read_bytes(), content_type)


@contextmanager
def serve_page(
    views: Views, actions: Actions | None = None, port: int = 0, *, sockets: Sockets | None = None
) -> Iterator[str]:
    """Serve `views` (GET), `actions` (POST of a JSON object) and `sockets` by path, in threads, and yield the URL.

    A view's path may hold a `{name}`, which it gets as a keyword. A ValueError from a view or an action becomes status
    400 with its message, and a FileNotFoundError 404. Port 0 takes a free port.
    """
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise OSError(f"cannot serve the page on port {port}: {error.strerror}") from error
    site = _Site(listener.getsockname()[1], views, actions or {}, sockets or {})
    stop: Future[None] = Future()
    with listener, ThreadPoolExecutor(1) as pool:
        serving = pool.submit(asyncio.run, site.serve(listener, stop))
        try:
            yield site.url
        finally:
            stop.set_result(None)
            serving.result()


class _Site:
    def __init__(self, port: int, views: Views, actions: Actions, sockets: Sockets) -> None:
        self.url = f"http://127.0.0.1:{port}/"
        self._hosts = f"127.0.0.1:{port}", f"localhost:{port}"
        self._streams: set[web.WebSocketResponse] = set()
        app = web.Application(middlewares=[self._guard], client_max_size=MAX_REQUEST_BYTES)
        app.add_routes(web.get(path, partial(_view, view)) for path, view in views.items())
        app.add_routes(web.post(path, partial(_act, action)) for path, action in actions.items())
        app.add_routes(web.get(path, partial(self._converse, talk)) for path, talk in sockets.items())
        app.on_shutdown.append(self._close_streams)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=_CLOSING_SECONDS)

    async def serve(self, listener: socket.socket, stop: Future[None]) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()
        await asyncio.wrap_future(stop)
        await self._runner.cleanup()

    def _admits(self, request: web.Request) -> bool:
        # Host stops DNS rebinding, Origin stops scripts, sockets and forms, and Sec-Fetch-Site stops <img> and
        # <script> tags. A link to the front page may be followed: the site that holds the link cannot see into it.
        headers = request.headers
        is_link = (request.method, request.path, headers.get("Sec-Fetch-Dest")) == ("GET", "/", "document")
        return (
            headers.get("Host") in self._hosts
            and headers.get("Origin") in (None, f"http://{request.host}")
            and (is_link or headers.get("Sec-Fetch-Site") in (None, "none", "same-origin"))
        )

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        if not self._admits(request):
            return _refusal(HTTPStatus.FORBIDDEN, f"this page answers only its own address: open {self.url}")
        try:
            return await handler(request)
        except (ValueError, RecursionError) as error:
            return _refusal(HTTPStatus.BAD_REQUEST, str(error))
        except (web.HTTPNotFound, web.HTTPMethodNotAllowed, FileNotFoundError):
            return _refusal(HTTPStatus.NOT_FOUND, "no such page")

    async def _converse(self, talk: Callable[[Socket], None], request: web.Request) -> web.StreamResponse:
        stream = web.WebSocketResponse(timeout=_CLOSING_SECONDS, compress=False, max_msg_size=MAX_MESSAGE_BYTES)
        await stream.prepare(request)
        self._streams.add(stream)
        listening = asyncio.create_task((ours := Socket(stream)).listen())
        try:
            with suppress(ConnectionError):
                await asyncio.to_thread(talk, ours)
        except (ValueError, RecursionError):
            await stream.close(code=WSCloseCode.INVALID_TEXT)
        finally:
            self._streams.discard(stream)
            listening.cancel()
            await asyncio.wait([listening])
        return stream

    async def _close_streams(self, app: web.Application) -> None:
        await asyncio.gather(*(stream.close(code=WSCloseCode.GOING_AWAY, drain=False) for stream in self._streams))


async def _view(view: Callable[..., Reply], request: web.Request) -> web.Response:
    return _response(await asyncio.to_thread(view, **request.match_info))


async def _act(action: Callable[[dict[str, Any]], Reply], request: web.Request) -> web.Response:
    # A form on another site cannot send this content type.
    if request.content_type == "application/json" and (request.content_length or 0) <= MAX_REQUEST_BYTES:
        value = json.loads(await request.read())
        if isinstance(value, dict):
            return _response(await asyncio.to_thread(action, value))
    raise ValueError(f"send a JSON object of at most {MAX_REQUEST_BYTES} bytes as application/json")


def _refusal(status: HTTPStatus, reason: str) -> web.Response:
    return _response(Reply(reason.encode(), "text/plain; charset=utf-8", status))


def _response(reply: Reply) -> web.Response:
    headers = {**_HEADERS, "Content-Type": reply.content_type}
    if reply.download:
        headers["Content-Disposition"] = content_disposition_header("attachment", filename=reply.download)
    return web.Response(body=reply.body, status=reply.status, headers=headers)
