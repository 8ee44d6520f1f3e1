"""The code and docs/format-link.md check each other."""

import binascii
import hashlib
import re
import zlib
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from facewire.channel.packets import Framing, Kind
from facewire.channel.repair import Assembly, plan_layout, split
from facewire.channel.sealing import SealedFraming
from facewire.channel.senders import acknowledgement
from facewire.channel.transports.kiss import pack_kiss, pack_ui

SPEC = (Path(__file__).parents[2] / "docs/format-link.md").read_text("utf-8")
VECTORS = {name: bytes.fromhex(digits) for name, digits in re.findall(r"^(\w+) +([0-9a-f]+)$", SPEC, re.MULTILINE)}
FILE, KEY, CONTEXT = b"a file in pieces", bytes(range(32)), b"facewire link 1"
LAYOUT = plan_layout(len(FILE), 19)


def read_as_specified(packet):
    assert packet[:4] == zlib.crc32(CONTEXT + packet[4:]).to_bytes(4)
    bits = f"{int.from_bytes(packet[-3:]):024b}"
    return packet[4:-3], int(bits[:12], 2), int(bits[12:21], 2), int(bits[21:], 2)


def test_the_code_writes_the_vectors():
    call, file = Framing(0xABC), Framing(0xABC)
    written = {
        "live": call.pack(Kind.LIVE, b"face"),
        "end": call.pack(Kind.END, b""),
        "whole": Framing(0xABC).pack(Kind.WHOLE, b"face\0"),
        **{f"piece{index}": file.pack(Kind.PIECE, piece) for index, piece in enumerate(split(FILE, LAYOUT, 3))},
        "ack": Framing(0x123).pack(Kind.ACK, acknowledgement(FILE, 0xABC)),
        "noted": Framing(0xABC, callsign="Ann").pack(Kind.LIVE, b"face", b"ok"),
        "sealed": SealedFraming(KEY, stream=0x01020304050607).pack(Kind.WHOLE, b"face"),
        "dated": SealedFraming(KEY, stream=0x01020304050607, clock=lambda: 0x70000000).pack(Kind.LIVE, b"face"),
        "kiss": pack_kiss(pack_ui(b"\xc0\xdb", "N0CALL-7")),
    }
    assert written == VECTORS


def test_the_vectors_say_what_the_text_says():
    digest = hashlib.sha256(FILE).digest()[:8]
    assert VECTORS["live"] == binascii.crc_hqx(CONTEXT + b"face\xab\xc0\x06", 0).to_bytes(2) + b"face\xab\xc0\x06"
    assert read_as_specified(VECTORS["noted"]) == (b"faceAnn\3ok\2" + bytes([0b00011_011]), 0xABC, 0, 7)
    assert read_as_specified(VECTORS["end"]) == (b"", 0xABC, 1, 4)
    assert read_as_specified(VECTORS["piece0"]) == (b"\0\1\0" + FILE[:12], 0xABC, 0, 2)
    assert read_as_specified(VECTORS["piece1"]) == (b"\0\1\0" + FILE[12:] + digest, 0xABC, 1, 2)
    assert read_as_specified(VECTORS["ack"]) == (digest + (0xABC).to_bytes(7), 0x123, 0, 5)
    for name, kind, body in [("sealed", 1, b"face"), ("dated", 7, b"face\x70\0\0\0" + bytes([0b00100_011]))]:
        sealed = VECTORS[name]
        assert sealed[-11:].hex() == f"010203040506070000000{kind}"
        assert ChaCha20Poly1305(KEY).decrypt(b"\0" + sealed[-11:], sealed[:-11], CONTEXT) == body


def test_a_call_with_the_long_check_is_read_too():
    assert Framing().unpack(bytes.fromhex("d0a47e8b66616365abc003")) == Framing().unpack(VECTORS["live"])


def test_the_repair_vector_stands_in_for_a_lost_piece():
    assembly = Assembly(LAYOUT)
    assert [assembly.add(Framing().unpack(VECTORS[name])) for name in ("piece2", "piece1")] == [None, FILE]
