"""Separates what a program printed from echoed source code and from ignored exceptions."""

import re
from collections.abc import Iterator

from tvmbisect.util.ansi import strip_ansi

TRACEBACK = "Traceback (most recent call last):"
CHAINING = ("During handling", "The above exception")
"""The first words of the lines with which Python chains one traceback to another."""

_GUTTER = re.compile(r"^(?:E {3}| {2,}\| )")  # pytest's and exception groups'
_PYTHON_FRAME = re.compile(r'( *)File "(?:.*", line \d+, in .*|.*\.py", line \d+)$')
_WARNING = re.compile(r"()\S.*:\d+: \w*Warning: ")
_SHORT_PYTEST_FRAME = re.compile(r"()\S+:\d+: in \S+$")
_PYTEST_SECTION = re.compile(r"_{3,} .+ _{3,}$|(?:_ ){10}")
_ECHO = re.compile(r" +\d+ \| |PASSED \S+::")  # a compiler's, and pytest's of a test's name
# Each of the above needs one of these, and most output has none.
_CLUES = ('File "', "Warning: ", ": in ", "___", "_ _ ", "| ", "E   ", "PASSED ")

_ONE = r"(?:Traceback .*\n)?(?: .*\n)*.*\n?"
_CHAIN = rf".*\n{_ONE}(?:\n(?:{'|'.join(CHAINING)}).*\n\n{_ONE})*"
_IGNORED = re.compile(rf"^(?:Exception ignored |Error in atexit\.){_CHAIN}", re.MULTILINE)
_IN_THREAD = re.compile(rf"^Exception in thread {_CHAIN}", re.MULTILINE)
_ANY = re.compile(f"^{re.escape(TRACEBACK)}", re.MULTILINE)


def printed_lines(output: str) -> list[str]:
    """Return the lines of a program's output, without source code that was only echoed."""
    return EchoFilter().read(output)


def lines_with_echoes(output: str) -> Iterator[tuple[str, bool]]:
    """Yield each line of output, with False if it is only echoed source code."""
    return map(EchoFilter().classify, strip_ansi(output).splitlines())


class EchoFilter:
    """Drops the source code that Python, pytest and compilers echo, from output read in pieces."""

    def __init__(self) -> None:
        self.was_printed = True
        """Whether the last line read was real output, and not echoed source code."""
        self._echo_indent: int | None = None
        self._in_pytest_listing = False

    def read(self, text: str) -> list[str]:
        plain = strip_ansi(text)
        may_echo = self._in_pytest_listing or self._echo_indent is not None
        if may_echo or any(clue in plain for clue in _CLUES):
            return [
                line for line, is_printed in map(self.classify, plain.splitlines()) if is_printed
            ]
        self.was_printed = True
        return plain.splitlines()

    def classify(self, raw: str) -> tuple[str, bool]:
        line = _GUTTER.sub("", raw)
        self.was_printed = not (
            self._is_listed(raw) or self._is_under_heading(line) or _ECHO.match(raw)
        )
        return line, self.was_printed

    def _is_listed(self, raw: str) -> bool:
        if _PYTEST_SECTION.match(raw):
            self._in_pytest_listing = True
        elif raw.startswith(("E ", "Traceback", "===", "---")):
            self._in_pytest_listing = False
        return self._in_pytest_listing and raw.startswith(("    ", ">"))

    def _is_under_heading(self, line: str) -> bool:
        heading = (
            _PYTHON_FRAME.match(line) or _WARNING.match(line) or _SHORT_PYTEST_FRAME.match(line)
        )
        indent = self._echo_indent
        if not heading and indent is not None and line[: indent + 1].isspace():
            return True
        self._echo_indent = len(heading[1]) if heading else None
        return False


def without_side_errors(output: str) -> str:
    """Remove the tracebacks that Python prints without exiting, as at shutdown or in a thread.

    A thread's traceback stays if it is the only one, since it may be why the program exited.
    """
    output = _IGNORED.sub("", output)
    main_thread = _IN_THREAD.sub("", output)
    return main_thread if _ANY.search(main_thread) else output
