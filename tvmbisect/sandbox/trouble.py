"""Tells a failure of the machine from a failure of the commit."""

import re
import shutil
import signal
from pathlib import Path

from tvmbisect.errors import MachineTrouble
from tvmbisect.store.downloads import NETWORK_REMEDY
from tvmbisect.verdict.model import Run

KILLED = "killed, most likely for memory"

_LEAST_FREE_BYTES = 16 * 1024**2
_FULL_DISK = re.compile(r"No space left on device|Disk quota exceeded")
_NO_NETWORK = re.compile(
    r"Temporary failure in name resolution|Could not resolve host|Name or service not known"
    r"|Network is unreachable"
)
_KILLED = re.compile(
    r"Killed signal terminated program|unable to execute command: Killed|the compiler was killed"
    r"|virtual memory exhausted|LLVM ERROR: out of memory|terminated with signal 9"
    r"|internal compiler error: Killed|Cannot allocate memory|fork: .*Resource temporarily"
)
_NO_CONNECTION = re.compile(
    r"Connection refused|Connection timed out|No route to host|Failed to connect to"
)
_LAST_LINES = 5
_MISSING_TOOL = re.compile(
    r"\b(cmake|ninja): command not found|No CMAKE_\w+_COMPILER could be found"
)


class MissingTool(MachineTrouble):
    """A build could not start, because cmake, Ninja or the compiler is missing."""

    def __init__(self, cause: str, remedy: str = "", output: str = "") -> None:
        super().__init__(cause, remedy)
        self.output = output


def check_repro(finished: Run, folder: Path, *, network: bool, is_bug: bool = False) -> None:
    """Raise if a run met a full disk or no network, unless `is_bug` says that this is the bug."""
    is_full = shutil.disk_usage(folder).free < _LEAST_FREE_BYTES
    output = "" if is_bug else finished.output
    if is_full or _FULL_DISK.search(output):
        raise MachineTrouble(
            f"the disk that holds {folder} is full",
            "Free some space (tvmbisect cache gc), or pass another --cache-dir.",
        )
    if network and finished.exit_code and (found := _NO_NETWORK.search(output)):
        raise MachineTrouble(f"the network is down: {found[0]}", NETWORK_REMEDY)


def trouble_in_repro(finished: Run) -> str:
    """Say what ended a run if the machine is the likely cause, or else return an empty string."""
    if finished.timed_out or finished.exit_code == 0:
        return ""
    if finished.exit_code == 128 + signal.SIGKILL:
        return KILLED
    ending = _ending(finished)
    return next((m[0] for m in (_KILLED.search(ending), _NO_CONNECTION.search(ending)) if m), "")


def check_build(finished: Run, folder: Path) -> None:
    if finished.exit_code == 0:
        return
    check_repro(finished, folder, network=True)
    if finished.exit_code == 128 + signal.SIGKILL or _KILLED.search(finished.output):
        raise MachineTrouble("the build was killed, most likely for memory", "Try fewer --jobs.")
    if found := _NO_CONNECTION.search(_ending(finished)):
        raise MachineTrouble(f"the build could not connect: {found[0]}", NETWORK_REMEDY)
    if found := _MISSING_TOOL.search(finished.output):
        cause = f"the build lacks a tool: {found[0]}"
        raise MissingTool(cause, "Install it, or add it to the recipe's packages.", finished.output)


def _ending(finished: Run) -> str:
    """Return the last lines of a run's output. An earlier error may not have been fatal."""
    return "\n".join(finished.output.rstrip().rsplit("\n", _LAST_LINES)[-_LAST_LINES:])
