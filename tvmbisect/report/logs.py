"""The logs that the page carries inside it."""

import os
from dataclasses import dataclass
from pathlib import Path

from tvmbisect.report import probes
from tvmbisect.report.document import Log
from tvmbisect.report.wording import excerpt
from tvmbisect.results.result import Probe, Result
from tvmbisect.util.printable import printable
from tvmbisect.util.units import show_size

_HEAD_BYTES = 8_000
_TAIL_BYTES = 32_000
_MARGIN = 300
"""Dropped beside a cut, where half a token would not be recognised as one."""


@dataclass(frozen=True)
class Attachment:
    probe: Probe
    log: Log
    text: str


def attachments(result: Result, folder: Path) -> dict[str, Attachment]:
    """By path, for each log that can be read."""
    found: dict[str, Attachment] = {}
    for probe in (*result.probes, *result.checks):
        for log in probes.logs(probe):
            if log.path not in found and (text := _read(folder, log)) is not None:
                found[log.path] = Attachment(probe, log, text)
    return found


def _read(folder: Path, log: Log) -> str | None:
    if not log.stays_inside:
        return None
    try:
        path = Path(os.path.realpath(folder / log.path, strict=True))
        return (
            _both_ends(path) if path.is_relative_to(folder.resolve()) and path.is_file() else None
        )
    except OSError:
        return None


def _both_ends(path: Path) -> str:
    size = path.stat().st_size
    with path.open("rb") as file:
        if size <= _HEAD_BYTES + _TAIL_BYTES:
            return excerpt(file.read().decode(errors="replace"), _HEAD_BYTES + _TAIL_BYTES)
        head = printable(file.read(_HEAD_BYTES).decode(errors="replace"))
        file.seek(-_TAIL_BYTES, os.SEEK_END)
        tail = printable(file.read(_TAIL_BYTES).decode(errors="replace"))
    return f"{head[:-_MARGIN]}…\n[cut: the whole file has {show_size(size)}]\n…{tail[_MARGIN:]}"
