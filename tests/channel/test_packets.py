from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facewire.channel.notes import Notes, attach
from facewire.channel.packets import Framing, Kind, Packet, read_body
from facewire.channel.sealing import ReplayLog, SealedFraming, read_key

KEY = bytes(range(32))


@pytest.fixture
def log(tmp_path):
    """Opens the same log again each time, like a receiver that restarts."""
    logs = []
    yield lambda: logs.append(ReplayLog(tmp_path / "seen")) or logs[-1]
    for each in logs:
        each.close()


@settings(derandomize=True, database=None, deadline=None)
@given(st.sampled_from(Kind), st.binary(max_size=300), st.integers(0, 300), st.booleans())
def test_any_payload_survives_zero_padding(kind, payload, padding, sealed):
    framing = SealedFraming(KEY) if sealed else Framing()
    data = framing.pack(kind, payload)
    packet = framing.unpack(data + bytes(padding))
    assert (packet.kind, packet.stream, packet.sequence, packet.payload) == (kind, framing.stream, 0, payload)
    assert packet.sealed == sealed


@pytest.mark.parametrize("callsign", [None, "N0CALL-7", "Équipe 2"])
@pytest.mark.parametrize("make", [Framing, partial(SealedFraming, KEY)], ids=["clear", "sealed"])
def test_a_callsign_rides_within_the_stated_overhead(make, callsign):
    file, call = make(callsign=callsign), make(callsign=callsign)
    whole = file.pack(Kind.WHOLE, b"")
    assert (len(whole), file.unpack(whole).callsign) == (file.overhead, callsign)
    packets = [call.pack(Kind.LIVE, b"") for _ in range(88)]
    named = [number for number, data in enumerate(packets[:20]) if file.unpack(data).callsign]
    assert named == ([0, 1, 2, 8, 16] if callsign else [])
    assert max(map(len, packets)) <= call.max_live_overhead
    assert call.live_overhead - 1 < np.mean([len(data) for data in packets[8:]]) <= call.live_overhead


@pytest.mark.parametrize("callsign", ["", " ", "a\x1b[2J", "x" * 21, "two\nlines"])
def test_a_callsign_is_short_printable_text(callsign):
    with pytest.raises(ValueError, match="a callsign is 1 to 20 bytes of printable text"):
        Framing(callsign=callsign)
    assert read_body(7, 0, 0, attach(Kind.WHOLE, b"x", Notes(callsign.encode())))[0].callsign is None


def test_a_report_rides_on_a_packet_of_the_call():
    framing = Framing()
    data = framing.pack(Kind.LIVE, b"face", b"ok\0")
    assert (len(data), framing.unpack(data)) == (16, Packet(Kind.LIVE, framing.stream, 0, b"face", report=b"ok\0"))


@pytest.mark.parametrize("body", [b"", b"face\x83", b"\x09\x0b", b"\x0b", b"face\x00", b"face\x07"])
def test_unknown_notes_and_kinds_are_from_a_later_version(body):
    assert read_body(7, 0, 0, body)[0].kind == Kind.LATER


def test_the_sequence_number_wraps():
    framing = Framing(0xFFF)
    packets = [framing.unpack(framing.pack(Kind.LIVE, b"")) for _ in range(514)]
    assert [(packet.stream, packet.sequence) for packet in packets[-3:]] == [(0xFFF, 511), (0xFFF, 0), (0xFFF, 1)]


@pytest.mark.parametrize("framing", [Framing(1), SealedFraming(KEY, stream=1)], ids=["clear", "sealed"])
def test_every_flipped_bit_and_every_cut_is_noticed(framing):
    data = framing.pack(Kind.LIVE, np.random.default_rng(0).bytes(100))
    flipped = [(int.from_bytes(data) ^ 1 << bit).to_bytes(len(data)) for bit in range(8 * len(data))]
    assert not any(map(framing.unpack, flipped + [data[:size] for size in range(len(data))]))


def test_a_key_hides_the_payload_and_shuts_out_all_others():
    data = SealedFraming(KEY).pack(Kind.WHOLE, b"a secret face")
    assert b"secret" not in data
    assert SealedFraming(bytes(32)).unpack(data) is None
    assert Framing().unpack(data) is None
    assert SealedFraming(KEY).unpack(Framing().pack(Kind.WHOLE, bytes(range(40)))) is None


def test_no_nonce_repeats_across_restarts():
    runs = [SealedFraming(KEY) for _ in range(1000)]
    assert len({run.pack(Kind.LIVE, b"")[-11:] for run in runs for _ in range(5)}) == 5000


def test_a_spent_counter_starts_a_new_session():
    framing = SealedFraming(KEY, stream=7)
    framing._count = 2**24 - 1
    last, first = (framing.unpack(framing.pack(Kind.LIVE, b"")) for _ in range(2))
    assert last.stream == 7 != first.stream


def test_replays_are_dropped_but_late_packets_are_not(log):
    sender, receiver = SealedFraming(KEY), SealedFraming(KEY, log())
    packets = [sender.pack(Kind.LIVE, b"x") for _ in range(400)]
    order = [0, 2, 1, 2, 1, 0, 399, 398, 3]
    assert [bool(receiver.unpack(packets[number])) for number in order] == [1, 1, 1, 0, 0, 0, 1, 1, 0]


def test_replays_are_dropped_after_either_end_restarts(log):
    first, second = SealedFraming(KEY), SealedFraming(KEY)
    old = [sender.pack(Kind.LIVE, b"x") for sender in (first, first, second)]
    assert all(map(SealedFraming(KEY, log()).unpack, old))
    restarted = SealedFraming(KEY, log())
    assert not any(map(restarted.unpack, old))
    assert restarted.unpack(second.pack(Kind.LIVE, b"x"))
    assert restarted.unpack(SealedFraming(KEY).pack(Kind.LIVE, b"x"))


def test_an_unheard_repeat_of_a_delivered_file_is_dropped_after_a_restart(log):
    sender, receiver = SealedFraming(KEY), SealedFraming(KEY, log())
    receiver.retire(receiver.unpack(sender.pack(Kind.WHOLE, b"x")).stream)
    assert SealedFraming(KEY, log()).unpack(sender.pack(Kind.WHOLE, b"x")) is None


def test_a_log_that_cannot_be_kept_is_an_error(tmp_path):
    with pytest.raises(OSError, match="cannot keep the replay log in .*: unable to open database file"):
        ReplayLog(tmp_path / "missing" / "seen")


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_a_key_file_as_editors_and_shells_save_it(tmp_path, encoding):
    (tmp_path / "key").write_bytes(f" {KEY.hex().upper()}\r\n\r\n".encode(encoding))
    assert read_key(tmp_path / "key") == KEY


@pytest.mark.parametrize("text", ["", "correct horse battery staple", "ab" * 31, "ab" * 33])
def test_anything_else_is_no_key(tmp_path, text):
    (tmp_path / "key").write_text(text)
    with pytest.raises(ValueError, match="key is no key: it must hold 64 hexadecimal digits"):
        read_key(tmp_path / "key")
