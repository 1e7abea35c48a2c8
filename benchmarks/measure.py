"""CPU and wall time of a block of code, with the processes that it waits for."""

import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


@contextmanager
def measured(label: str) -> Iterator[None]:
    cpu, wall = cpu_seconds(), os.times().elapsed
    yield
    cpu, wall = cpu_seconds() - cpu, os.times().elapsed - wall
    print(f"{label}: {cpu:.0f} CPU s, {wall:.0f} s of wall time", flush=True)
