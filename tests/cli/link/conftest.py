import queue
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

PATIENCE = 120  # seconds; only a test that fails waits this long


class Running:
    """A face-link command that listens. No wait for it lasts for ever."""

    def __init__(self, process):
        self.process, self.lines, self._unread = process, [], queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        first = self.wait_for("listen")
        self.port = (match := re.search(r"127\.0\.0\.1:(\d+)", first)) and int(match[1])
        self.url = (match := re.search(r"http://\S+/", first)) and match[0]

    def wait_for(self, text):
        try:
            while (line := self._unread.get(timeout=PATIENCE)) is not None:
                if text in line:
                    return line
        except queue.Empty:
            pass
        pytest.fail(f"no line with {text!r} came: {self.lines}")

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        code = self.process.wait(PATIENCE)
        self._reader.join(PATIENCE)
        return code

    def _read(self):
        for line in self.process.stderr:
            self.lines.append(line)
            self._unread.put(line)
        self._unread.put(None)


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def started(*arguments):
            command = [sys.executable, "-c", "from facewire.cli.link import main; main()", *map(str, arguments)]
            popen = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, encoding="utf-8")
            stack.callback(stack.enter_context(popen).kill)
            return Running(popen)

        yield started


@pytest.fixture
def ear():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(PATIENCE)
        yield udp
