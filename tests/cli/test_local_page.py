from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from facewire.cli.common.local_page import Reply, json_reply, serve_page

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def port():
    with serve_page({"/": lambda: Reply(b"private")}, {"/echo": json_reply}) as url:
        yield urlsplit(url).port


def ask(port, method, path, headers=None, body=None):
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    connection.request(method, path, body, headers or {})
    with connection.getresponse() as response:
        return response.status, response.read()


def test_own_origin_is_answered(port):
    assert ask(port, "GET", "/?fresh=1") == (200, b"private")
    own = {**JSON, "Host": f"localhost:{port}", "Origin": f"http://localhost:{port}", "Sec-Fetch-Site": "same-origin"}
    assert ask(port, "POST", "/echo", own, b'{"a": 1}') == (200, b'{"a": 1}')
    assert ask(port, "GET", "/echo") == (404, b"no such page")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
@pytest.mark.parametrize(("method", "path"), [("GET", "/"), ("POST", "/echo")])
def test_other_origins_are_refused(port, headers, method, path):
    assert ask(port, method, path, {**JSON, **headers}) == (403, b"this page answers only its own address")


@pytest.mark.parametrize(
    ("headers", "body"),
    [({"Content-Type": "text/plain"}, None), (JSON, b"[]"), (JSON, b"{"), ({**JSON, "Content-Length": "99999"}, None)],
)
def test_actions_take_only_small_json_objects(port, headers, body):
    assert ask(port, "POST", "/echo", headers, body)[0] == 400


def test_busy_port_is_named(port):
    with pytest.raises(OSError, match=f"cannot serve the page on port {port}: "), serve_page({}, port=port):
        pass
