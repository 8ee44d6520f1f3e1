import socket
from contextlib import ExitStack

import numpy as np
import pytest
from made_speech import by_frame, talk

from facewire.models.clip_writer import clip_writer
from facewire.models.clips import open_clip


@pytest.fixture
def call_ends(start):
    """Starts the simulator, and gives a way to start either end of a call through it."""

    def prepared(link, *options):
        with ExitStack() as stack:
            free = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(2)]
            ports = [each.bind(("127.0.0.1", 0)) or each.getsockname()[1] for each in free]
            radio = start("simulate", "--listen", 0, "--to", ports[1], "--link", link, "--loss", 0)
        shared = "--to", radio.port, "--link", link, *options
        return lambda side, *own: start("call", "--listen", ports[side], *shared, *own)

    return prepared


@pytest.fixture
def spoken_clip(talk_path, tmp_path):
    path, sounds = tmp_path / "spoken.mkv", by_frame(talk(4, np.arange(0.2, 3.5, 0.7)), 10)
    with open_clip(talk_path, 10) as clip, path.open("wb") as file, clip_writer(file, ".mkv", 10, sound=True) as append:
        for picture, sound in zip(clip, sounds, strict=False):
            append(picture, sound)
    return path
