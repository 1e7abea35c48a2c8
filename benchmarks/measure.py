"""CPU and wall time of a block of code, with the processes that it waits for."""

import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


@contextmanager
def measured(label: str) -> Iterator[None]:
    def clocks() -> tuple[float, float, float]:
        return cpu_seconds(), time.process_time(), time.monotonic()

    start = clocks()
    yield
    cpu, own, wall = (now - then for now, then in zip(clocks(), start, strict=True))
    print(f"{label}: {cpu:.0f} CPU s ({own:.0f} in this process), {wall:.0f} s wall", flush=True)
