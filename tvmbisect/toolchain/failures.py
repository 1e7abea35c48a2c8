"""Tells packages that cannot be had from a machine that cannot get them."""

import re

from tvmbisect.download import NETWORK_REMEDY
from tvmbisect.errors import MachineTrouble, Unavailable
from tvmbisect.redact import redact

_UNSATISFIABLE = re.compile(r"No solution found|Failed to build|SolverError|InvalidMatchSpec")
_NETWORK = re.compile(r"error sending request|Failed to (fetch|download)|No space left")


def package_error(output: str) -> MachineTrouble | Unavailable:
    cause = redact(f"cannot get the packages: {output.strip()[-2000:]}")
    if _UNSATISFIABLE.search(output) and not _NETWORK.search(output):
        return Unavailable(cause, "Check the recipe's and the case's packages, pip and python.")
    return MachineTrouble(cause, NETWORK_REMEDY)
