"""Parses and formats durations and sizes."""

import re
from collections.abc import Sequence

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_DURATION_PART = r"(\d{1,15}(?:\.\d+)?)\s*(d|days?|h|hours?|m|min|minutes?|s|sec|seconds?)\s*"
_SIZE_UNITS = "BKMGT"


def parse_duration(text: str) -> float:
    """Convert a duration such as `90`, `10m` or `1h30m` to seconds."""
    spelled = re.sub(r"^([\d.]+)$", r"\1s", text.strip().lower())
    if re.fullmatch(f"(?:{_DURATION_PART})+", spelled):
        parts = re.finditer(_DURATION_PART + r"(?![a-z])", spelled)
        if seconds := sum(float(part[1]) * _SECONDS[part[2][0]] for part in parts):
            return seconds
    raise ValueError(f"{text!r} is not a duration above zero, such as 90s, 10m or 1h30m")


def parse_size(text: str) -> int:
    """Convert a size such as `512M` or `20GB` to bytes, in powers of 1024."""
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?)\s*(?:([KMGT])I?)?B?", text.strip().upper())
    if not found:
        raise ValueError(f"{text!r} is not a size, such as 512M or 20G")
    return int(float(found[1]) * 1024 ** _SIZE_UNITS.index(found[2] or "B"))


def show_duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f}s"
    hours, minutes = divmod(round(seconds) // 60, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{round(seconds) % 60:02}s" if minutes else f"{round(seconds)}s"


def show_size(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, len(_SIZE_UNITS) - 1)
    return f"{size / 1024**power:.1f}{_SIZE_UNITS[power]}" if power else f"{size:.0f}B"


def show_measurement(value: float, unit: str) -> str:
    """Format a measured value with no more digits than a timing has, such as `2.15 s`."""
    return f"{value:{'.3g' if abs(value) < 100 else ',.0f'}} {unit}".rstrip()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 3) -> str:
    """Name the first few, and count the rest."""
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def natural_order(name: str) -> list[str]:
    """Return a key that sorts report 99 before report 100."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
