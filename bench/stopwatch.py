"""Run a command on one core and print its seconds and peak memory as JSON.

This is a script of its own because a child's peak memory is counted from its parent's, which must be small.
"""

import json
import os
import subprocess
import sys
import time


def main(command: list[str]) -> int:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    start = time.perf_counter()
    status = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL).returncode
    figures = {"seconds": time.perf_counter() - start}
    if sys.platform != "win32":
        import resource

        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        figures["cpu_seconds"] = usage.ru_utime + usage.ru_stime
        figures["peak_mb"] = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(json.dumps(figures))
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
