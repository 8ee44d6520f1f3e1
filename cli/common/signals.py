"""Being told to stop: Ctrl-C, `kill`, or a terminal that closes."""

import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

INTERRUPTED = 130  # as a shell reports Ctrl-C
ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def unwinding_at_any_ending() -> Iterator[None]:
    """Make every request to stop unwind like Ctrl-C, which finishes recordings and removes unfinished files."""
    heeded = [ending for ending in ENDINGS if signal.getsignal(ending) != signal.SIG_IGN]  # as under nohup

    def unwind(*_: object) -> None:
        for ending in heeded:  # a closing terminal hangs up twice, and the second would cut the unwinding short
            signal.signal(ending, signal.SIG_IGN)
        raise KeyboardInterrupt

    previous = {ending: signal.signal(ending, unwind) for ending in heeded}
    try:
        yield
    finally:
        for ending, handler in previous.items():
            signal.signal(ending, handler)


def ending_at_ctrl_c(live: bool) -> AbstractContextManager[None]:
    """Ctrl-C is how a live recording ends, so there it only ends the block."""
    return suppress(KeyboardInterrupt) if live else nullcontext()
