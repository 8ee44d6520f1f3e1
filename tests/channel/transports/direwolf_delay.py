"""Paced video through two real Dire Wolfs, in real time: `python direwolf_delay.py ax25-1200 SECONDS`. Linux only.

One writes its sound into a pipe, which is read at the pace of a sound card and played to the other.
"""

import fcntl
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from facewire.channel.packets import Framing
from facewire.channel.profiles import PROFILES
from facewire.channel.senders import LiveSender
from facewire.channel.transports import Kiss
from facewire.link.plan import plan_video

RATE = 48000
CHUNK_SECONDS = 0.02


@contextmanager
def direwolf(folder, output, bitrate):
    """Its KISS port is a pseudo-terminal, and it listens on no socket."""
    settings = folder / f"{output}.conf"
    settings.write_text(
        f"ADEVICE stdin {output}\nARATE {RATE}\nMYCALL N0CALL\nMODEM {bitrate}\nAGWPORT 0\nKISSPORT 0\n"
    )
    command = ["stdbuf", "-oL", "direwolf", "-c", settings, "-t", "0", "-p", "-q", "hd"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, env={**os.environ, "HOME": str(folder)}, **pipes) as process:
        try:
            port = next(found[0] for line in process.stdout if (found := re.search(rb"/dev/pts/\d+", line)))
            threading.Thread(target=process.stdout.read, daemon=True).start()
            yield process, port.decode()
        finally:
            process.kill()


def play(air, speaker, over):
    size, due = 2 * round(RATE * CHUNK_SECONDS), time.monotonic()
    while not over.wait(max((due := due + CHUNK_SECONDS) - time.monotonic(), 0)):
        with suppress(BlockingIOError):  # no silence is played: on a busy machine it would fall inside packets
            speaker.write(os.read(air, size))


def delays(profile, seconds):
    """From each packet's being ready to its arrival; NaN for one that never came."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.mkfifo(folder / "air")
        (folder / ".asoundrc").write_text(f'pcm.air {{ type file; slave.pcm "null"; file "{folder}/air"; }}\n')
        air = os.open(folder / "air", os.O_RDWR | os.O_NONBLOCK)
        fcntl.fcntl(air, fcntl.F_SETPIPE_SZ, 8192)
        _, near = stack.enter_context(direwolf(folder, "air", int(profile.bitrate)))
        listener, far = stack.enter_context(direwolf(folder, "null", int(profile.bitrate)))
        mouth, ear = (stack.enter_context(closing(Kiss(port, "N0CALL", 115200))) for port in (near, far))
        stack.callback((over := threading.Event()).set)
        threading.Thread(target=play, args=(air, listener.stdin, over), daemon=True).start()

        plan, sender = plan_video(profile), LiveSender(mouth.fit(profile), Framing())
        interval, start = 8 * (plan.max_packet + plan.packet_overhead) / plan.bitrate, time.monotonic()
        found, offered = np.full(int(seconds / interval), np.nan), 0
        while (now := time.monotonic() - start) < seconds + 15 and np.isnan(found[-1]):
            if offered < len(found) and now >= offered * interval:
                sender.offer(offered.to_bytes(2) + os.urandom(plan.max_packet - 2))
                offered += 1
            if data := sender.poll(now):
                mouth.send(data)
            if (heard := ear.receive(0.005)) and (packet := sender.framing.unpack(heard.data)):
                number = int.from_bytes(packet.payload[:2])
                found[number] = time.monotonic() - start - number * interval
        return found


if __name__ == "__main__":
    for fifth in np.array_split(delays(PROFILES[sys.argv[1]], float(sys.argv[2])), 5):
        print(f"median {np.nanmedian(fifth):.2f} s, most {np.nanmax(fifth):.2f} s, {np.isnan(fifth).sum()} lost")
