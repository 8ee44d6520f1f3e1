from dataclasses import fields

from fuzz import link_targets
from hypothesis import given, settings
from hypothesis import strategies as st

from facewire.channel.profile import Profile

seeded = settings(derandomize=True, database=None, deadline=None)
KISS_PARTS = [b"\xc0", b"\xc0\0", b"\xdb", b"\xdc", b"\xdd", b"\x8c\x82\x86\x8a@@\xe0", b"\x03\xf0"]
NODE_PARTS = [b"\x94\xc3\0", b"\x94", b">", b"\x05\0", b"\x12\x04", b"\x22\x02", b"\x1b", b"\x10", b"fw:", b"\xff" * 9]
VALUES = st.integers(-1, 70000) | st.floats() | st.floats(0, 1) | st.sampled_from(["true", '"hf-600"', "[1]", "{}"])
FIGURES = st.dictionaries(st.sampled_from(["base", *(figure.name for figure in fields(Profile))]), VALUES, max_size=3)


@seeded
@given(st.lists(st.sampled_from(KISS_PARTS) | st.binary(max_size=9)).map(b"".join))
def test_any_bytes_from_a_tnc(data):
    link_targets.kiss(data)


@seeded
@given(st.lists(st.sampled_from(NODE_PARTS) | st.binary(max_size=9)).map(b"".join))
def test_any_bytes_from_a_mesh_node(data):
    link_targets.nodes(data)


@seeded
@given(st.binary(max_size=40))
def test_any_notes(data):
    link_targets.notes(data)


@seeded
@given(FIGURES, st.just(b"") | st.binary(max_size=9))
def test_any_profile(figures, ending):
    lines = (f"{name} = {value}\n" for name, value in {"bitrate": 1200, **figures}.items())
    link_targets.profiles("".join(lines).encode() + ending)


@seeded
@given(st.lists(st.binary(max_size=40), max_size=40).map(b"\xa5".join))
def test_any_packets(data):
    link_targets.packets(data)
