"""Mesh nodes on loopback: openhop-core's for MeshCore, and a stand-in for Meshtastic."""

import asyncio
import queue
import select
import socket
import threading
from contextlib import contextmanager, suppress

EVERYONE = 0xFFFFFFFF


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, bytes):
        return varint(number << 3 | 2) + varint(len(value)) + value
    return varint(number << 3) + varint(value) if value else b""


def fixed(number, value):
    return varint(number << 3 | 5) + value.to_bytes(4, "little")


def fields(data):
    """Protocol buffers read by hand, so that the product's library is checked too."""
    found, stream = {}, iter(data)

    def number(first):
        return first if first < 128 else first & 127 | number(next(stream)) << 7

    for first in stream:
        key = number(first)
        if key & 7 == 5:
            found[key >> 3] = int.from_bytes([next(stream) for _ in range(4)], "little")
        else:
            value = number(next(stream))
            found[key >> 3] = bytes(next(stream) for _ in range(value)) if key & 7 == 2 else value
    return found


class MeshtasticNode:
    """It follows the firmware, 2.5 to 2.7.

    PhoneAPI.cpp: nothing is said before `want_config_id`. StreamAPI.cpp: the framing, with log text between frames.
    Router.cpp: a bit field joins the payload, which with 16 bytes of header, and 12 more in a direct message, must fit
    in 255; the hop limit is left as given. MeshService.cpp: each packet is answered with the state of the queue.
    """

    def __init__(self, mesh, number, name):
        self.mesh, self.number, self.name = mesh, number, name
        self.free, self.aired, self.overflows = 16, [], 0
        self.heartbeats = queue.Queue()
        self._server = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._server.getsockname()[1]}"
        self._client, self._greeted, self._running = None, False, True
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def close(self):
        self._running = False
        self._thread.join()
        self._server.close()

    def restart(self):
        self.tell(field(8, 1))
        self._greeted = False

    def tell(self, message):
        if self._greeted:
            with suppress(OSError):
                self._client.sendall(b"DEBUG | \x94 a log\r\n\x94\xc3" + len(message).to_bytes(2) + message)

    def _serve(self):
        while self._running:
            if select.select([self._server], [], [], 0.02)[0]:
                with self._server.accept()[0] as self._client, suppress(OSError):
                    self._talk()
                self._greeted = False

    def _talk(self):
        unread = b""
        while self._running:
            if select.select([self._client], [], [], 0.02)[0]:
                if not (chunk := self._client.recv(4096)):
                    return
                unread = (unread + chunk).lstrip(b"\xc3")
            while len(unread) >= 4 and len(unread) >= (end := 4 + int.from_bytes(unread[2:4])):
                assert unread[:2] == b"\x94\xc3"
                message, unread = fields(unread[4:end]), unread[end:].lstrip(b"\xc3")
                self._obey(message)

    def _obey(self, message):
        if 3 in message:
            self._greeted = True
            self.tell(field(3, field(1, self.number)))
            for node in self.mesh:
                self.tell(field(4, field(1, node.number) + field(2, field(2, node.name.encode())) + fixed(5, 1)))
            self.tell(field(5, field(6, field(1, 1) + field(8, 5))))
            self.tell(field(7, message[3]))
        elif 7 in message:
            self.heartbeats.put(None)
            self._report(0, 0)
        elif 1 in message:
            packet = fields(message[1])
            self._report(self._route(packet), packet[6])

    def _report(self, result, packet_id):
        self.tell(field(11, field(1, result) + field(2, self.free) + field(3, 16) + field(4, packet_id)))

    def _route(self, packet):
        content, to, channel = fields(packet[4]), packet[2], packet.get(3, 0)
        wrapped = field(1, content[1]) + field(2, content[2]) + b"\x48\0"
        if 16 + len(wrapped) + 12 * (to != EVERYONE) > 255:
            return 7
        if channel > 2:
            return 6
        if not self.free:
            self.overflows += 1
            return 32
        self.aired.append(packet)
        heard = fixed(1, self.number) + fixed(2, to) + field(3, channel) + field(4, wrapped) + fixed(6, packet[6])
        for node in self.mesh:
            if node is not self and to in (EVERYONE, node.number):
                node.tell(field(1, 9) + field(2, heard + fixed(8, 0x40A00000) + field(12, 2**64 - 90)))
        return 0


@contextmanager
def meshtastic_mesh(*names):
    mesh = []
    try:
        mesh.extend(MeshtasticNode(mesh, 0xA1B2C300 + number, name) for number, name in enumerate(names))
        yield mesh
    finally:
        for node in mesh:
            node.close()


class _Air:
    """What openhop-core takes for a LoRa radio."""

    def __init__(self, radios):
        self.radios, self.deliver, self.aired = radios, None, []
        radios.append(self)

    def set_rx_callback(self, callback):
        self.deliver = callback

    async def send(self, data):
        self.aired.append(data)
        for radio in self.radios:
            if radio is not self and radio.deliver:
                asyncio.get_running_loop().call_soon(radio.deliver, bytes(data), -90, 5.0)
        return {}


class MeshCoreNode:
    def __init__(self, radios, name, run):
        from openhop_core import LocalIdentity
        from openhop_core.companion import CompanionFrameServer, CompanionRadio

        self.run, self.air = run, _Air(radios)
        self.node = CompanionRadio(self.air, LocalIdentity(), node_name=name)
        self.key = self.node.get_public_key()
        self.server = CompanionFrameServer(self.node, hex(self.key[0]), port=0, bind_address="127.0.0.1")
        run(self._start())
        self.server.port = self.server._server.sockets[0].getsockname()[1]
        self.address = f"127.0.0.1:{self.server.port}"

    async def _start(self):
        self.node.set_channel(0, "Public", bytes(range(16)))
        self.node.set_channel(1, "Team", bytes(range(16, 32)))
        await self.node.start()
        await self.server.start()

    def restart(self):
        self.run(self.server.stop())
        self.run(self.server.start())


@contextmanager
def meshcore_mesh(*names):
    from openhop_core.companion import Contact

    loop, radios, mesh = asyncio.new_event_loop(), [], []
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def run(work):
        return asyncio.run_coroutine_threadsafe(work, loop).result(60)

    try:
        mesh.extend(MeshCoreNode(radios, name, run) for name in names)
        for node in mesh:
            for other, name in zip(mesh, names, strict=True):
                if other is not node:
                    node.node.contacts.add(Contact(public_key=other.key, name=name, adv_type=1))
        yield mesh
    finally:
        for node in mesh:
            run(node.server.stop())
            run(node.node.stop())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
