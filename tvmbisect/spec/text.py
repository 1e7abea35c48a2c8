"""Reads a text file in UTF-8, UTF-16 or UTF-32."""

import json
import re
from pathlib import Path

from tvmbisect.errors import BadInput
from tvmbisect.util.units import show_size

MAX_BYTES = 1024 * 1024


def read_text(path: Path, most_bytes: int = MAX_BYTES, errors: str = "strict") -> str:
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}", "Check the path.") from error
    if len(data) > most_bytes:
        raise BadInput(f"{path}: larger than the limit of {show_size(most_bytes)}", "Shorten it.")
    try:
        # JSON's rule is YAML's too, and never guesses. Statistical detectors misread short files.
        return _with_plain_line_ends(data.decode(json.detect_encoding(data), errors))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        line = _with_plain_line_ends(before).count("\n") + 1
        cause = f"byte 0x{error.object[error.start]:02x} is not valid {error.encoding.upper()}"
        raise BadInput(f"{path}:{line}: {cause}", "Save the file as UTF-8.") from error


def read_diff(path: Path) -> bytes:
    """Read a diff, undoing the encoding and line ends that PowerShell or an editor gave it."""
    data = path.read_bytes()
    try:
        data = data.decode(json.detect_encoding(data), "surrogateescape").encode(
            errors="surrogateescape"
        )
    except UnicodeError as error:
        raise BadInput(f"{path}: {error}", "Save the file as UTF-8.") from error
    if re.search(rb"^(@@ .* @@|\+\+\+ .*)\r$", data, re.MULTILINE):  # git ends these with LF alone
        data = data.replace(b"\r\n", b"\n")
    return data if data.endswith(b"\n") else data + b"\n"


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
