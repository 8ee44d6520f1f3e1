"""A page served on loopback that no other site open in the same browser can read or operate."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

MAX_REQUEST_BYTES = 65536
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; img-src 'self' data:; connect-src 'self'; "
    "script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Reply:
    body: bytes
    content_type: str = "text/html; charset=utf-8"
    status: HTTPStatus = HTTPStatus.OK


Views = Mapping[str, Callable[[], Reply]]
Actions = Mapping[str, Callable[[dict[str, Any]], Reply]]


def json_reply(value: object) -> Reply:
    return Reply(json.dumps(value).encode(), "application/json")


def _refusal(status: HTTPStatus, reason: str) -> Reply:
    return Reply(reason.encode(), "text/plain; charset=utf-8", status)


class _Server(ThreadingHTTPServer):
    views: Views
    actions: Actions


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):  # a closed tab
            super().handle()

    def do_GET(self) -> None:
        reply = self._route()
        self.send_response(reply.status)
        for name, value in {**_HEADERS, "Content-Type": reply.content_type, "Content-Length": len(reply.body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply.body)

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal belongs to the command."""

    def _is_own_origin(self) -> bool:
        # Host stops DNS rebinding, Origin stops scripts and forms, and Sec-Fetch-Site stops <img> and <script> tags.
        host = self.headers["Host"]
        return (
            host in (f"127.0.0.1:{self.server.server_port}", f"localhost:{self.server.server_port}")
            and self.headers["Origin"] in (None, f"http://{host}")
            and self.headers["Sec-Fetch-Site"] in (None, "none", "same-origin")
        )

    def _route(self) -> Reply:
        if not self._is_own_origin():
            return _refusal(HTTPStatus.FORBIDDEN, "this page answers only its own address")
        path = self.path.partition("?")[0]
        try:
            if self.command == "GET" and path in self.server.views:
                return self.server.views[path]()
            if self.command == "POST" and path in self.server.actions:
                return self.server.actions[path](self._read_object())
        except (ValueError, RecursionError) as error:
            return _refusal(HTTPStatus.BAD_REQUEST, str(error))
        return _refusal(HTTPStatus.NOT_FOUND, "no such page")

    def _read_object(self) -> dict[str, Any]:
        length = int(self.headers.get("Content-Length", 0))
        # A form on another site cannot send this content type.
        if self.headers.get_content_type() == "application/json" and 0 <= length <= MAX_REQUEST_BYTES:
            value = json.loads(self.rfile.read(length))
            if isinstance(value, dict):
                return value
        raise ValueError(f"send a JSON object of at most {MAX_REQUEST_BYTES} bytes as application/json")


@contextmanager
def serve_page(views: Views, actions: Actions | None = None, port: int = 0) -> Iterator[str]:
    """Serve `views` (GET) and `actions` (POST of a JSON object) by path, in threads, and yield the page's URL.

    A ValueError from either becomes status 400 with its message. Port 0 takes a free port.
    """
    try:
        server = _Server(("127.0.0.1", port), _Handler)
    except OSError as error:
        raise OSError(f"cannot serve the page on port {port}: {error.strerror}") from error
    server.views, server.actions = views, actions or {}
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
