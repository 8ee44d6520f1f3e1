from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
import websocket

from facewire.cli.common.local_page import Reply, json_reply, serve_page

JSON = {"Content-Type": "application/json"}
LINK = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}


def echo(socket):
    while True:
        if message := socket.receive(0.01):
            socket.send(message)


def saved(name):
    if name != "a.png":
        raise FileNotFoundError(name)
    return Reply(b"picture", "image/png", download=name)


@pytest.fixture(scope="module")
def port():
    views = {"/": lambda: Reply(b"private"), "/saved/{name}": saved}
    with serve_page(views, {"/echo": json_reply}, sockets={"/socket": echo}) as url:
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
        {**LINK, "Sec-Fetch-Dest": "iframe"},
        {**LINK, "Host": "other.example"},
    ],
)
@pytest.mark.parametrize(("method", "path"), [("GET", "/"), ("POST", "/echo")])
def test_other_origins_are_refused(port, headers, method, path):
    refusal = f"this page answers only its own address: open http://127.0.0.1:{port}/"
    assert ask(port, method, path, {**JSON, **headers}) == (403, refusal.encode())


def test_a_link_from_another_site_leads_to_the_front_page_only(port):
    assert ask(port, "GET", "/", LINK) == (200, b"private")
    assert ask(port, "GET", "/saved/a.png", LINK)[0] == 403


def test_a_view_gets_the_names_in_its_path(port):
    assert ask(port, "GET", "/saved/a.png") == (200, b"picture")
    assert ask(port, "GET", "/saved/b.png") == (404, b"no such page")


def test_a_socket_streams_both_ways_for_its_own_origin_only(port):
    client = websocket.create_connection(f"ws://127.0.0.1:{port}/socket", 30)
    client.send("text")
    client.send_binary(b"bytes")
    assert [client.recv(), client.recv()] == ["text", b"bytes"]
    client.close()
    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        websocket.create_connection(f"ws://127.0.0.1:{port}/socket", 30, origin="http://other.example")


def test_stopping_closes_open_sockets():
    with serve_page({}, sockets={"/": echo}) as url:
        client = websocket.create_connection(url.replace("http", "ws"), 30)
    assert client.recv_data()[0] == websocket.ABNF.OPCODE_CLOSE
    client.shutdown()


@pytest.mark.parametrize(
    ("headers", "body"),
    [({"Content-Type": "text/plain"}, None), (JSON, b"[]"), (JSON, b"{"), ({**JSON, "Content-Length": "99999"}, None)],
)
def test_actions_take_only_small_json_objects(port, headers, body):
    assert ask(port, "POST", "/echo", headers, body)[0] == 400


def test_busy_port_is_named(port):
    with pytest.raises(OSError, match=f"cannot serve the page on port {port}: "), serve_page({}, port=port):
        pass
