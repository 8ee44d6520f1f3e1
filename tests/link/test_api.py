import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import pytest
from made_speech import by_frame, talk

from facewire.link import FileArrived, Link, LiveSource, PacketArrived, Profile, Route, StreamEnded

FAST = Profile(bitrate=9600)
SHOTS = [(np.zeros((64, 64, 3), np.uint8), sound) for sound in by_frame(talk(1, [0.2]), 10)]


@pytest.fixture
def ports():
    with ExitStack() as stack:
        free = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(2)]
        return [str(each.bind(("127.0.0.1", 0)) or each.getsockname()[1]) for each in free]


def first_while(events, wanted, repeat):
    """The first event that is wanted, while another thread does something over and over."""
    done = threading.Event()

    def repeating():
        while not done.is_set():
            repeat()

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(repeating)
        try:
            with closing(events(job.done)) as arriving:
                return next(filter(wanted, arriving), None)
        finally:
            done.set()
            job.result()


def is_speech(event):
    return isinstance(event, PacketArrived) and any(frame.sound.any() for frame in event.frames)


def test_a_photo_goes_under_a_key(ports, portrait, tmp_path):
    (key := tmp_path / "team.key").write_text("5a" * 32)
    sender = Link(Route(to=ports[0]), "vhf-9600", callsign="ANN", key_file=key)
    event = first_while(
        lambda stopped: Link(Route(listen=ports[0]), key_file=key).receive(64, stopped=stopped),
        lambda event: isinstance(event, FileArrived),
        lambda: sender.send_photo(portrait, caption="Grace"),
    )
    assert (event.stream.sender, event.stream.caption, event.picture.shape) == ("ANN", "Grace", (64, 64, 3))


def test_a_file_that_is_no_stream_is_not_sent(ports):
    with pytest.raises(ValueError, match="not a facewire stream"):
        Link(Route(to=ports[0])).send_file(b"plain text")


def test_video_goes_one_way_with_voice(ports):
    assert first_while(
        lambda stopped: Link(Route(listen=ports[0])).receive(16, stopped=stopped),
        is_speech,
        lambda: Link(Route(to=ports[0]), FAST).send_video(SHOTS, voice=True),
    )


def test_a_call_takes_live_frames_and_hears_the_far_end(ports):
    near, far = (Link(Route(listen=ours, to=theirs), FAST) for ours, theirs in (ports, ports[::-1]))
    source, heard = LiveSource(), set()

    def answer():
        for event in far.call(SHOTS * 1000, size=16):
            if is_speech(event):
                heard.add("there")
            if isinstance(event, StreamEnded):
                return event.stream.outcome

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(answer)
        for event in near.call(source, size=16, stopped=lambda: job.done() or len(heard) == 2):
            if is_speech(event):
                heard.add("here")
            source.put(*SHOTS[3])
        assert job.result() == "ended" and len(heard) == 2
