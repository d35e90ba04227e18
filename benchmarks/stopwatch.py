"""Time a call or a command, on a chosen number of cores."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a small process stands between us and it.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
wall = time.perf_counter() - start
used = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
print(status, wall, used.ru_utime + used.ru_stime, megabytes)
"""


class Run(NamedTuple):
    """What a command took."""

    seconds: float
    peak_mb: float
    """Of its largest process."""


class Stopwatch:
    """By the wall clock, or by processor time on a computer that is busy with other work."""

    def __init__(self, *, processor_time: bool) -> None:
        self.processor_time = processor_time

    def call(self, function: Callable[[], object]) -> float:
        """The seconds that one call takes."""
        clock = time.process_time if self.processor_time else time.perf_counter
        start = clock()
        function()
        return clock() - start

    def command(self, *arguments: object, environment: dict[str, str] | None = None) -> Run:
        """Run ``pomograde`` with these arguments, in a new interpreter."""
        command = [sys.executable, "-m", "pomograde", *map(str, arguments)]
        done = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, *command],
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | (environment or {}),
            capture_output=True,
            text=True,
            check=True,
        )
        status, wall, processor, peak_mb = map(float, done.stdout.split())
        # A photo that is not graded costs less, so a run with any would flatter the figure.
        if status:
            raise SystemExit(f"{' '.join(command)} ended with {status:g}:\n{done.stderr}")
        return Run(processor if self.processor_time else wall, peak_mb)


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Hold this process and its children to `count` cores, where the system can."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
