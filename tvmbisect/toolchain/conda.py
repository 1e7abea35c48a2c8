"""Solves conda packages, one layer on top of another."""

import asyncio
import json
import platform
import re
from collections.abc import Iterable, Sequence

from tvmbisect.cache import Cache
from tvmbisect.download import NETWORK_REMEDY
from tvmbisect.errors import MachineTrouble, Unavailable
from tvmbisect.files import digest
from tvmbisect.progress import Progress
from tvmbisect.redact import redact
from tvmbisect.toolchain.model import CondaLock

# Solved for an old glibc rather than this machine's, so that a lock works in any image.
_GLIBC = "2.28"
_SUBDIRS = {"x86_64": "linux-64", "aarch64": "linux-aarch64", "arm64": "linux-aarch64"}


def solve_layers(
    cache: Cache, channel: str, layers: Iterable[Sequence[str]], progress: Progress
) -> tuple[CondaLock, ...]:
    """A later spec for a package replaces an earlier one, in the layer where that stood."""
    layers = [layer for layer in layers if layer]
    final = {_name(spec): spec for layer in layers for spec in layer}
    specs: dict[str, str] = {}
    locks: list[CondaLock] = []
    for layer in layers:
        if added := {_name(spec): final[_name(spec)] for spec in layer if _name(spec) not in specs}:
            specs |= added
            below = locks[-1] if locks else []
            locks.append(_solve_once(cache, channel, sorted(specs.values()), below, progress))
    return tuple(locks)


def channel_url(channel: str) -> str:
    from rattler import Channel

    return Channel(channel).base_url


def _name(spec: str) -> str:
    return re.split(r"[ =<>!~]", spec)[0].lower()


def _solve_once(
    cache: Cache, channel: str, specs: list[str], below: CondaLock, progress: Progress
) -> CondaLock:
    subdir = _SUBDIRS.get(platform.machine(), f"linux-{platform.machine()}")

    def solve() -> CondaLock:
        progress.step(f"resolving {' '.join(specs)}")
        return _solve(channel, subdir, specs, below)

    key = digest(channel, subdir, specs, [record["fn"] for record in below])
    return cache.remember("conda", key, solve)


def _solve(channel: str, subdir: str, specs: list[str], below: CondaLock) -> CondaLock:
    # Imported here: it is slow to load, and a warm cache never needs it.
    import rattler
    from rattler import exceptions

    from tvmbisect.toolchain.guest.install_conda import records_from

    virtual = {"__unix": "0", "__linux": "4.18", "__glibc": _GLIBC}
    solving = rattler.solve(
        [channel],
        specs,
        platforms=[rattler.Subdir(subdir), rattler.Subdir("noarch")],
        locked_packages=records_from(below),
        constraints=[f"sysroot_{subdir}<={_GLIBC}"],
        virtual_packages=[
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
            )
            for name, version in virtual.items()
        ],
    )
    try:
        records = asyncio.run(solving)
    except (exceptions.SolverError, exceptions.InvalidMatchSpecError) as error:
        cause = f"no set of conda packages satisfies {' '.join(specs)}: {error}"
        raise Unavailable(cause.strip(), "Check the recipe's and the case's packages.") from error
    except (exceptions.GatewayError, exceptions.FetchRepoDataError) as error:
        raise MachineTrouble(redact(f"cannot read {channel}: {error}"), NETWORK_REMEDY) from error
    return sorted((json.loads(record.to_json()) for record in records), key=lambda r: r["name"])
