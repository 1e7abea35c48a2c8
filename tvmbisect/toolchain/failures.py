"""Tells packages that cannot be had from a machine that cannot get them."""

import re

from tvmbisect.errors import MachineTrouble, Unavailable
from tvmbisect.store.downloads import NETWORK_REMEDY

_UNSATISFIABLE = re.compile(r"No solution found|Failed to build|SolverError|InvalidMatchSpec")
_NETWORK = re.compile(r"error sending request|Failed to (fetch|download)")
_FULL_DISK = re.compile(r"no space left|quota exceeded|enough free space", re.IGNORECASE)


class UndatedIndex(Unavailable):
    """Packages were asked for as of a date, of an index that does not say when they came."""


def package_error(output: str) -> MachineTrouble | Unavailable:
    cause = f"cannot get the packages: {output.strip()[-2000:]}"
    if _FULL_DISK.search(output):
        return MachineTrouble(cause, "Free some space, in the cache and for the Docker engine.")
    if _UNSATISFIABLE.search(output) and not _NETWORK.search(output):
        kind = UndatedIndex if "is missing an upload date" in output else Unavailable
        return kind(cause, "Check the recipe's and the case's packages, pip and python.")
    return MachineTrouble(cause, NETWORK_REMEDY)
