"""Reads the C++ stack that TVM's crash handlers print."""

import re
from collections.abc import Sequence

_HEADING = re.compile(
    r"Segfault encountered|encountered a Segfault|Segmentation fault: \d+|^Stack trace"
)
_FRAME = re.compile(
    r"\s*(?:\[bt\] \((?P<depth>\d{1,9})\) [^(]*(?:\((?P<symbol>.*)\+0x\w+\))?"
    r'|File ".*", line \d+, in (?P<function>.*)'
    r"|(?P<number>\d{1,9}): (?P<numbered>.*))"
)
_BETWEEN_FRAMES = re.compile(r"\s*(?:at \S+|Stack trace.*)?$")
_BRACKETS = re.compile(r"<[^<>]*>|\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")
# These come and go with the compiler's flags, the C library and the version of Python.
_IN_SYSTEM = re.compile(
    r'\.[cS]", line|/(?:libc|libffi|libpthread|(?:lib)?python[\d.]*)(?:[(.-]\S*)? ?[(\[]'
)
_PLUMBING = re.compile(
    r"^(?:std::|_|Py|pymain|ffi_call|0x|dmlc::|(?:gsignal|raise|abort|killpg|pthread_kill|operator)$)"
    r"|(?i:backtrace|traceback|segfault|faulthandler|sigaction)|PackedFunc|ffi::Function"
    r"|\bdetails?::|^TVM(?:FFI)?Func"
)


def native_stack(lines: Sequence[str]) -> tuple[str, ...]:
    """Name the functions in the last stack that a crash handler printed, innermost first."""
    start = max((n for n, line in enumerate(lines) if _HEADING.search(line)), default=len(lines))
    frames = []
    for line in lines[start + 1 :]:
        if _IN_SYSTEM.search(line):
            continue
        if frame := _FRAME.match(line):
            signature = frame["symbol"] or frame["function"] or frame["numbered"] or ""
            frames.append((int(frame["depth"] or frame["number"] or 0), _name(signature)))
        elif not _BETWEEN_FRAMES.match(line):
            break
    names = (name for _, name in sorted(frames, key=lambda frame: frame[0]))
    # Namespaces are renamed more often than classes, and recursion may stop at any depth.
    telling = (name for name in names if name and not _PLUMBING.search(name))
    return tuple(dict.fromkeys("::".join(name.split("::")[-2:]) for name in telling))


def _name(signature: str) -> str:
    """Reduce a C++ signature to the qualified name of its function."""
    removed = 1
    while removed:
        signature, removed = _BRACKETS.subn("", signature)
    names = re.findall(r"\w[\w:~]*", signature.replace("::::", "::"))
    return next((name for name in reversed(names) if name != "const"), "")
