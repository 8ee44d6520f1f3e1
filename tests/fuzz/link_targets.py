"""What must hold for any bytes that reach the link's parsers.

Run one under atheris with `python tests/fuzz/link_targets.py packets -max_total_time=600`.
"""

import math
import sys


def kiss(data):
    from facewire.channel.transports.kiss import MAX_FRAME_BYTES, KissReader, pack_kiss, pack_ui, read_ui

    whole, reader, step = KissReader().feed(data), KissReader(), 1 + len(data) % 17
    assert whole == [frame for at in range(0, len(data), step) for frame in reader.feed(data[at : at + step])]
    for frame in whole:
        assert len(frame) <= MAX_FRAME_BYTES
        assert (found := read_ui(frame)) is None or frame.endswith(found[0])
    assert read_ui(reader.feed(pack_kiss(pack_ui(data[:256], "N0CALL")))[-1]) == (data[:256], "N0CALL")


def nodes(data):
    """Any bytes from a mesh node, as a stream and as one frame."""
    from facewire.channel.transports import meshcore, meshtastic
    from facewire.channel.transports.equipment import shown

    for node in (meshcore, meshtastic):
        whole, reader, step = node.frames().feed(data), node.frames(), 1 + len(data) % 17
        assert whole == [frame for at in range(0, len(data), step) for frame in reader.feed(data[at : at + step])]
        assert all(len(frame) <= node.MAX_FRAME_BYTES for frame in whole)
        assert reader.feed(bytes(node.MAX_FRAME_BYTES + 2) + reader.pack(b"next"))[-1] == b"next"
        for frame in (*whole, data[: node.MAX_FRAME_BYTES]):
            node.read_message(frame)
    assert shown(data).isprintable()


def notes(data):
    from facewire.channel.notes import attach, detach
    from facewire.channel.packets import read_body

    assert (found := detach(data)) is None or attach(*found) == data
    assert (read_body(7, 0, 0, data)[0].callsign or "").isprintable()


def profiles(data):
    from facewire.channel.profiles import parse_profile
    from facewire.channel.radio import Radio
    from facewire.link.plan import carries_video, carries_voice

    try:
        profile = parse_profile(data, "fuzz.toml")
    except ValueError as error:
        assert "\n" not in str(error)
        return
    assert 0 < profile.net_rate < math.inf
    assert carries_video(profile) >= carries_voice(profile)
    radio = Radio(profile)
    radio.send(bytes(profile.max_packet), 0)
    assert len(radio.poll(1e12)) == 1


def packets(data):
    """Each part arrives as it is, and also under a valid check."""
    import zlib

    from facewire.channel.sealing import SealedFraming
    from facewire.link.events import FileArrived
    from facewire.link.receiver import MAX_STREAMS, Receiver

    receiver, sealed, now = Receiver(size=32), SealedFraming(bytes(32)), 0.0
    for part in data.split(b"\xa5"):
        assert sealed.unpack(part) is None
        receiver.push(part, now)
        receiver.push(zlib.crc32(b"facewire link 1" + part).to_bytes(4) + part, now)
        now += (len(part) % 5) ** 5 / 10
        # A fuzzer that watches comparisons can forge a still's check; then that very still must be what arrives.
        files = [event for event in receiver.poll(now) if isinstance(event, FileArrived)]
        assert all(event.data in data for event in files if event.stream.has_face)
        assert len(receiver.streams) <= MAX_STREAMS
    receiver.close()


if __name__ == "__main__":
    import atheris

    target = {"kiss": kiss, "nodes": nodes, "notes": notes, "profiles": profiles, "packets": packets}[sys.argv.pop(1)]
    with atheris.instrument_imports(include=["facewire.channel", "facewire.link", "pure_protobuf", "tomllib"]):
        target(b"bitrate = 1")
    atheris.Setup(sys.argv, target)
    atheris.Fuzz()
