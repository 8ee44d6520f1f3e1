import queue
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from mesh_nodes import EVERYONE, field, fixed, meshcore_mesh, meshtastic_mesh

from facewire.channel.transports import Route, meshcore, meshtastic, open_transport

WAIT = 30
DATA = bytes(range(255, -1, -1))


class Mesh:
    def __init__(self, way, stack):
        self.way, self._stack, self.notices = way, stack, queue.Queue()
        start = meshtastic_mesh if way == "meshtastic" else meshcore_mesh
        self.ann, self.bob, self.eve = self.nodes = stack.enter_context(start("Ann", "Bob", "Eve"))

    def open(self, node, /, **options):
        route = Route(**{self.way: node.address}, **options)
        transport = self._stack.enter_context(closing(open_transport(route, on_notice=self.notices.put)))
        transport.size = transport.fit(route.default_profile).max_packet
        return transport

    def id(self, node):
        return f"!{node.number:08x}" if self.way == "meshtastic" else node.key[:3].hex()


@pytest.fixture(params=["meshtastic", "meshcore"])
def mesh(request):
    with ExitStack() as stack:
        yield Mesh(request.param, stack)


def only(way):
    return pytest.mark.parametrize("mesh", [way], indirect=True)


def test_a_full_packet_and_its_repeat_reach_the_channel_from_a_known_node(mesh):
    ann, bob, eve = mesh.open(mesh.ann, channel=1), mesh.open(mesh.bob), mesh.open(mesh.eve, channel=0)
    assert ann.size == {"meshtastic": 231, "meshcore": 159}[mesh.way]
    for _ in range(2):
        ann.send(DATA[: ann.size])
        heard = bob.receive(WAIT)
        assert heard[:2] == (DATA[: ann.size], f"Ann ({mesh.id(mesh.ann)})")
    bob.answer(heard, b"got it")
    assert ann.receive(WAIT).data == b"got it"
    bob.send(b"on channel 0")
    assert eve.receive(WAIT).data == b"on channel 0"
    with pytest.raises(ValueError, match=f"packet holds {ann.size} bytes, not {ann.size + 1}"):
        ann.send(DATA[: ann.size + 1])


def test_a_direct_message_and_its_answer_reach_nobody_else(mesh):
    ann, bob, eve = mesh.open(mesh.ann, node=mesh.id(mesh.bob)), mesh.open(mesh.bob), mesh.open(mesh.eve)
    assert ann.size == {"meshtastic": 219, "meshcore": 120}[mesh.way]
    for _ in range(2):
        ann.send(DATA[: ann.size])
        heard = bob.receive(WAIT)
        assert heard[:2] == (DATA[: ann.size], f"Ann ({mesh.id(mesh.ann)})")
    bob.answer(heard, b"got it\0")
    assert ann.receive(WAIT).data == b"got it\0"
    bob.send(b"to all")
    assert eve.receive(WAIT).data == b"to all"


def test_a_node_that_restarts_is_greeted_again(mesh):
    ann, bob = mesh.open(mesh.ann), mesh.open(mesh.bob)
    mesh.bob.restart()
    assert mesh.notices.get(timeout=WAIT).startswith("lost the Mesh")
    assert mesh.notices.get(timeout=WAIT).startswith("reconnected to the Mesh")
    ann.send(b"again")
    assert bob.receive(WAIT).data == b"again"


def test_a_channel_that_the_node_lacks_is_named(mesh):
    with pytest.raises(ValueError, match="refuses to send: it has no such channel"):
        mesh.open(mesh.ann, channel=5).send(b"lost")


def test_a_text_taken_off_the_node_is_shown(mesh):
    mesh.open(mesh.bob)
    if mesh.way == "meshtastic":
        content = field(4, field(1, 1) + field(2, b"help\x1b[2J"))
        mesh.bob.tell(field(2, fixed(1, mesh.ann.number) + fixed(2, EVERYONE) + content))
    else:
        mesh.ann.run(mesh.ann.node.send_text_message(mesh.bob.key, "help\x1b[2J", wait_for_ack=False))
    assert mesh.notices.get(timeout=WAIT) == f"text from Ann ({mesh.id(mesh.ann)}): help [2J"


@pytest.mark.parametrize(("way", "module"), [("meshtastic", meshtastic), ("meshcore", meshcore)])
def test_something_that_is_no_node_is_refused(monkeypatch, way, module):
    monkeypatch.setattr(module, "ANSWER_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(OSError, match="does not answer as a Mesh"):
        open_transport(Route(**{way: str(mute.getsockname()[1])}))


@only("meshtastic")
def test_a_full_queue_is_waited_for_and_the_hop_limit_is_the_nodes_own(mesh, monkeypatch):
    ann = mesh.open(mesh.ann)
    mesh.ann.free = 0
    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(ann.send, b"patient")
        mesh.ann.heartbeats.get(timeout=WAIT)
        assert not sent.done()
        mesh.ann.free = 1
        sent.result(WAIT)
    assert ([packet[9] for packet in mesh.ann.aired], mesh.ann.overflows) == ([5], 1)


@only("meshtastic")
@pytest.mark.parametrize(("node", "size"), [(None, 232), ("!a1b2c301", 220)])
def test_the_firmware_would_drop_one_byte_more(mesh, monkeypatch, node, size):
    monkeypatch.setattr(meshtastic, "MAX_PAYLOAD", 233)
    with pytest.raises(ValueError, match="refuses to send: the packet is too large"):
        mesh.open(mesh.ann, node=node).send(DATA[:size])


@only("meshcore")
def test_the_profile_counts_what_is_on_the_air(mesh):
    for node in (None, "bob"):
        ann = mesh.open(mesh.ann, node=node)
        ann.send(DATA[: ann.size])
        profile = ann.fit(Route(meshcore="any").default_profile)
        assert 0 <= profile.max_packet + profile.overhead - len(mesh.ann.air.aired[-1]) < 16
        ann.close()


@only("meshcore")
def test_a_full_node_is_tried_again(mesh, monkeypatch):
    send, full = mesh.ann.node.send_channel_data, [True]

    async def crowded(*arguments, **keywords):
        return not (full and full.pop()) and await send(*arguments, **keywords)

    monkeypatch.setattr(mesh.ann.node, "send_channel_data", crowded)
    mesh.open(mesh.ann).send(b"patient")
    assert mesh.open(mesh.bob).receive(WAIT).data == b"patient"  # the node kept it for a client that came later


@only("meshcore")
def test_an_unknown_contact_is_named(mesh):
    with pytest.raises(ValueError, match="has no contacts whose name or key's start is 'Zoe'"):
        mesh.open(mesh.ann, node="Zoe")
