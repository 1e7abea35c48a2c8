"""Solves conda packages, one layer on top of another, and installs them."""

import json
import platform
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from tvmbisect.events import Progress
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.installers import run_installer
from tvmbisect.toolchain.model import CondaLock
from tvmbisect.toolchain.pins import PinnedToolchain, closest_toolchain, package_name, pin_of
from tvmbisect.util import shipped
from tvmbisect.util.files import digest

_SUBDIRS = {"x86_64": "linux-64", "aarch64": "linux-aarch64", "arm64": "linux-aarch64"}
_MOST_PINS_NAMED = 5


def solve_layers(
    cache: Cache,
    channel: str,
    layers: Iterable[Sequence[str]],
    progress: Progress,
    *,
    pins_file: Path | None = shipped.PINS,
) -> tuple[CondaLock, ...]:
    """Solve each layer of conda specs on top of the one before, and return a lock for each.

    A later spec for a package replaces an earlier one, in the earlier one's layer. If the first
    layer is a toolchain of `pins_file`, its pins are kept wherever the specs allow.
    """
    layers = [layer for layer in layers if layer]
    tested = closest_toolchain(pins_file, layers[0]) if pins_file and layers else None
    final = {package_name(spec): spec for layer in layers for spec in layer}
    specs: dict[str, str] = {}
    locks: list[CondaLock] = []
    left: set[str] = set()  # pins that a lower layer gave up, and has reported
    for layer in layers:
        if added := {name: final[name] for name in map(package_name, layer) if name not in specs}:
            specs |= added
            below = locks[-1] if locks else []
            pins = tested.pins_for(specs, this_subdir()) - left if tested else set()
            lock = _solve(cache, channel, sorted(specs.values()), below, tested, pins, progress)
            left |= pins - set(map(pin_of, lock))
            locks.append(lock)
    return tuple(locks)


def spec_as_of(cache: Cache, channel: str, name: str, day: date, progress: Progress) -> str | None:
    """Return a spec such as `git<=2.25.0` for the newest version in the channel on `day`.

    Return None if the channel had no such package then, or does not date its packages.
    """
    if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        return None
    request = {"channel": channel, "subdir": this_subdir(), "name": name, "day": f"{day:%F}"}

    def look_up() -> str | None:
        progress.step(f"looking up {name} as of {day:%F}")
        version = json.loads(_run_tool(cache, request, "newest"))
        return f"{name}<={version}" if version else None

    return cache.remember("dated", digest(request), look_up)


def install_lock(cache: Cache, lock: CondaLock, prefix: Path) -> None:
    _run_tool(cache, lock, "install", str(prefix))


def channel_url(channel: str) -> str:
    from rattler import Channel

    return Channel(channel).base_url


def this_subdir() -> str:
    return _SUBDIRS.get(platform.machine(), f"linux-{platform.machine()}")


def _solve(
    cache: Cache,
    channel: str,
    specs: list[str],
    below: CondaLock,
    tested: PinnedToolchain | None,
    pins: set[str],
    progress: Progress,
) -> CondaLock:
    subdir = this_subdir()

    def solve() -> CondaLock:
        progress.step(f"resolving {' '.join(specs)}")
        request = {"channel": channel, "subdir": subdir, "specs": specs, "below": below}
        answer = json.loads(_run_tool(cache, request | {"pins": sorted(pins)}, "solve"))
        lock: CondaLock = answer["lock"]
        if tested and tested.subdir != subdir and not below:
            progress.say(f"{tested.name} is pinned for {tested.subdir} only, not for {subdir}")
        elif tested:
            for remark in _departures(lock, pins, answer["available"]):
                progress.say(f"{tested.name} differs from its tested packages {remark}")
        return lock

    key = digest(channel, subdir, specs, [record["fn"] for record in below], *sorted(pins))
    return cache.remember("conda", key, solve)


def _departures(lock: CondaLock, pins: set[str], available: list[str]) -> Iterable[str]:
    """Describe the pinned packages that the solver replaced, grouped by the reason."""
    chosen = {record["name"]: pin_of(record) for record in lock}
    by_reason: dict[str, list[str]] = {}
    for pin in sorted(pins):
        name = package_name(pin)
        if chosen.get(name, pin) != pin:
            reason = "to fit the request" if name in available else "that the channel lacks"
            by_reason.setdefault(reason, []).append(f"{pin} is replaced by {chosen[name]}")
    for reason, changes in by_reason.items():
        more = f", and {extra} more" if (extra := len(changes) - _MOST_PINS_NAMED) > 0 else ""
        yield f"{reason}: {', '.join(changes[:_MOST_PINS_NAMED])}{more}"


def _run_tool(cache: Cache, given: object, *args: str) -> str:
    command = [sys.executable, str(shipped.CONDA_TOOL), *args]
    return run_installer(command, json.dumps(given), cache=cache)
