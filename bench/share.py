"""Holds a process to a share of one core, as Lambda does a function of under 1,769 MB.

It stops and continues the process, which needs no privileges. It runs in a process of its own, so
that the stubs' threads cannot make it late.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

MEGABYTES_OF_A_CORE = 1769
SLICE = 0.0005


@contextlib.contextmanager
def governor(megabytes: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes a process's ID, and holds that process from then on."""
    command = [sys.executable, __file__, str(megabytes / MEGABYTES_OF_A_CORE)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        commands, replies = process.stdin, process.stdout
        assert commands is not None
        assert replies is not None

        def hold(pid: int) -> None:
            os.write(commands.fileno(), f"{pid}\n".encode())
            replies.readline()

        try:
            replies.readline()
            yield hold
        finally:
            process.kill()


def _govern(share: float) -> None:
    print("ready", flush=True)
    pid = int(input())
    # Linux's ID for the clock of a process's processor time.
    clock = (~pid << 3) | 2
    os.kill(pid, signal.SIGSTOP)
    print("held", flush=True)
    used = time.clock_gettime(clock)
    while True:
        began = time.perf_counter()
        os.kill(pid, signal.SIGCONT)
        time.sleep(SLICE)
        os.kill(pid, signal.SIGSTOP)
        earlier, used = used, time.clock_gettime(clock)
        # Time spent waiting earns nothing for later.
        time.sleep(max(0, began + (used - earlier) / share - time.perf_counter()))


if __name__ == "__main__":
    with contextlib.suppress(OSError, EOFError):
        _govern(float(sys.argv[1]))
