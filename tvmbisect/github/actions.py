"""Links to, and writes the summary of, the GitHub Actions run that tvmbisect is part of."""

import os
from pathlib import Path

SUMMARY_BYTES = 1024 * 1024
"""The largest summary of a step. Actions drops the whole of a larger one."""
_CUT_NOTICE = b"\nThe rest does not fit here. See report.md in the run's artifact.\n"


def artifact_url() -> str | None:
    """Return the URL of the run's page, since its artifacts have no URL until they are uploaded."""
    names = ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID")
    server, repository, run = (os.environ.get(name, "") for name in names)
    if not (server and repository and run):
        return None
    return f"{server.rstrip('/')}/{repository}/actions/runs/{run}"


def append_step_summary(markdown: str) -> None:
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    with Path(path).open("ab") as summary:
        room = SUMMARY_BYTES - summary.tell()
        text = f"{markdown}\n".encode(errors="replace")
        if len(text) <= room:
            summary.write(text)
        elif room >= len(_CUT_NOTICE):
            summary.write(_whole_lines(text, room - len(_CUT_NOTICE)) + _CUT_NOTICE)


def _whole_lines(text: bytes, room: int) -> bytes:
    """Return the first lines of `text` that fit in `room` bytes and leave no code fence open."""
    size, safe_size, fence = 0, 0, b""
    for line in text[:room].split(b"\n")[:-1]:
        size += len(line) + 1
        if line.startswith(fence or b"```"):
            fence = b"" if fence else line[: len(line) - len(line.lstrip(b"`"))]
        if not fence:
            safe_size = size
    return text[:safe_size]
