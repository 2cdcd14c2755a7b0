"""The benchmark's `busy` job: what a second thread is worth when another process wants a core."""

import os
import statistics
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from peer import alternate, speedup


@contextmanager
def beside_spinner(cores: list[int], spinner_cores: list[int]) -> Iterator[None]:
    """Confines the processes that are started meanwhile to `cores`."""
    before = os.sched_getaffinity(0)
    spinner = subprocess.Popen(["sh", "-c", "while :; do :; done"])
    try:
        os.sched_setaffinity(spinner.pid, spinner_cores)
        os.sched_setaffinity(0, cores)
        yield
    finally:
        spinner.kill()
        spinner.wait()
        os.sched_setaffinity(0, before)


def race(job: str, tokens: int, seconds_with: Callable[[int], float], rounds: int) -> None:
    """`seconds_with` times exner on that many threads."""
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        print(f"  busy {job}: skipped, as it needs two cores")
        return
    print(f"  busy {job}, {tokens} tokens: 2 threads against 1, on two cores with a spinner")
    for where, spinner_cores in {"free to move": cores, "pinned": cores[:1]}.items():
        with beside_spinner(cores, spinner_cores):
            two, one = alternate([partial(seconds_with, 2), partial(seconds_with, 1)], rounds)
        rates = " against ".join(f"{tokens / statistics.median(s):.0f}" for s in [two, one])
        print(f"    {speedup(two, one)} with the spinner {where}: {rates} tokens/s")
