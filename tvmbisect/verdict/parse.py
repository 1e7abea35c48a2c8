"""Reads failures out of a run: Python's tracebacks, TVM's C++ ones, crashes and failed builds."""

import ast
import re
import signal
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import pairwise, takewhile
from pathlib import PurePosixPath

from tvmbisect.util.ansi import strip_ansi
from tvmbisect.verdict.build_log import LINKER_ERROR, closing_compiler_error, first_error
from tvmbisect.verdict.failure import TIMEOUT, Failure, Frame, gist
from tvmbisect.verdict.messages import facts_around, with_cause
from tvmbisect.verdict.model import Run
from tvmbisect.verdict.native_stack import native_stack
from tvmbisect.verdict.output import (
    CHAINING,
    TRACEBACK,
    lines_with_echoes,
    printed_lines,
    without_side_errors,
)
from tvmbisect.verdict.pytest_output import collection_error

_CRASH = "Fatal Python error"
_LAST_LINES = 20
_NEXT_TRACEBACK = (TRACEBACK, *CHAINING)
_CRASH_STACK = re.compile(r"(Current thread|Stack|Thread) .*most recent call first")
_FRAME = re.compile(r'\s*File "(.+)", line (\d{1,9})(?:,? in (.+))?')
_EXCEPTION = re.compile(r"(?:[\w<>]+\.)*([A-Za-z_]\w*)(?::\s*(.*))?$")
_NATIVE_PLACE = re.compile(r'(?<![\w.+-])([\w.+-]+\.(?:cc|cpp|cu|c|h|hpp))(?::|", line )\d+')
_OWN_PLACE = re.compile(
    r"(?m)^(?:(?:In file included| +) from )?(?:\$WORK/|\./)?([^:\n]+):(\d{1,9})"
)
_NATIVE_STACK = re.compile(r'\s*(\[bt\]|\d+: |at \S+:\d+|File "|-{5}|Stack trace|\w+Error:\s*$|$)')
_INSTALLED = re.compile(r"\$SITE/([^/]*)")
_PYTHON_ITSELF = re.compile(r"<|\$(TOOLCHAIN|GUEST)/|.*/lib/python3")
_LAST_WORDS = re.compile(r".*what\(\):|(?>.*?Assertion ).* failed")
_WORDS_FOLLOW = re.compile(r"(?:what\(\)|most recent call last\)|\.\w+:\d+):\s*$")
# The second half is for a crash handler of TVM's own, which shows only the C stack.
_IMPORTING = re.compile(r'File "<frozen importlib|\b(?:PyImport_Import\w*|_dl_init|call_init)\b')
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")
_LONGEST_MESSAGE = 200  # lines, since TVM's C++ stack comes before the message
_FARTHEST_CAUSE = 2000  # lines, since a dump of the IR or other tests' output may lie between


@dataclass(frozen=True)
class Reader:
    """Extracts failures from a run's output, and locates them in the repro and in TVM."""

    test_files: tuple[str, ...] = ()
    """Globs for the names of the repro's files, if they are tests in the revision's own tree."""
    packages: tuple[str, ...] = ()
    """The installed Python packages under test. Stack frames in other packages are ignored."""
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False, hash=False)
    """The content of the repro's own files, by their paths in its folder."""
    origins: Mapping[str, Sequence[int]] = field(default_factory=dict, repr=False, hash=False)
    """For each file that is run with lines removed, the original number of each remaining line."""

    def tracebacks(self, run: Run) -> list[Failure]:
        return list(self._tracebacks(run.output))

    def ending(self, run: Run) -> Failure | None:
        """Return the failure of a run that did not build, timed out or was killed by a signal."""
        if not run.built:
            error = first_error(run.output)
            return Failure("build failed", error, files=tuple(_NATIVE_PLACE.findall(error)[:1]))
        if run.timed_out:
            return self._crash(TIMEOUT, run)
        if run.exit_code - 128 in set(signal.Signals):
            return self._crash(signal.Signals(run.exit_code - 128).name, run)
        return None

    def stack_of(self, frames: str) -> tuple[Frame, ...]:
        """Extract the repro's own calls from a stack that is formatted like a traceback."""
        return self.tracebacks(Run(f"{TRACEBACK}\n{frames}Error\n"))[0].stack

    def plain_exit(self, run: Run) -> Failure:
        if error := closing_compiler_error(strip_ansi(run.output)):
            return self._not_compiled(error, run.output)
        last = collection_error(run.output) or _last_words(printed_lines(run.output))
        return Failure(f"exit {run.exit_code}", last, files=tuple(_NATIVE_PLACE.findall(last)))

    def _not_compiled(self, error: str, output: str) -> Failure:
        """Describe a compile error, at the repro's line that has, includes or instantiates it."""
        leading = strip_ansi(output).partition(error)[0] + error
        places = [(path, int(line)) for path, line in _OWN_PLACE.findall(leading)]
        own = [(path, line) for path, line in places if path in self.files][-1:]
        stack = tuple(Frame(PurePosixPath(path).name, "", None, line) for path, line in own)
        site = f"{stack[0].file}:{stack[0].line}" if stack else None
        message, files = re.sub(r"\$(?:WORK|SITE|SRC)/", "", error), _NATIVE_PLACE.findall(error)
        kind = "does not link" if LINKER_ERROR.match(error) else "does not compile"
        return Failure(kind, message, site, tuple(files[:1]), stack)

    def _tracebacks(self, output: str) -> Iterator[Failure]:
        lines: list[str] = []
        echoes: dict[int, str] = {}  # the first line of source under each printed line
        for line, is_printed in lines_with_echoes(output):
            if is_printed:
                lines.append(line)
            else:
                echoes.setdefault(len(lines) - 1, line.strip())
        frames: list[tuple[str, str | None]] | None = None
        last: Failure | None = None
        for number, line in enumerate(lines):
            if frames is not None and (exception := _EXCEPTION.match(line)):
                start = number - len(frames) - 1
                before = lines[max(0, start - _FARTHEST_CAUSE) : start]
                after = lines[number + 1 : number + _FARTHEST_CAUSE]
                last = _chained(self._raised(exception, frames, before, after), last, before[-2:])
                yield last
                frames = None
            elif line.endswith(TRACEBACK):
                frames = []
            elif frames is not None:
                frames.append((line, echoes.get(number)))

    def _raised(
        self,
        exception: re.Match[str],
        frames: Sequence[tuple[str, str | None]],
        before: list[str],
        after: list[str],
    ) -> Failure:
        """Describe an exception. `before` and `after` are the lines around its traceback."""
        following = after[: _LONGEST_MESSAGE - 1]
        message, native = _message(exception[2], following)
        facts = facts_around(message, before, after, self._own_words)
        message = with_cause(message, before, after, self._own_words)
        failure = self._located(exception[1], message, frames, native)
        detail = _introduced(message, [exception.string, *following])
        return replace(failure, detail=detail, facts=tuple(facts.items()))

    def _crash(self, kind: str, run: Run) -> Failure:
        lines = run.output.splitlines()
        starts = [n for n, line in enumerate(lines) if _CRASH_STACK.match(line)]
        current = [n for n in starts if lines[n].startswith("Current")] or starts
        stacks = [list(takewhile(_FRAME.match, lines[n + 1 :])) for n in current[-2:]]
        stack = stacks[-1] if stacks else []
        if stacks == [stack, stack] and f"{_CRASH}: Segmentation fault" in run.output:
            kind = "SIGSEGV"  # TVM's crash handler may hang or abort on a damaged heap
        message, native = _abort_message(lines)
        frames = [(line, None) for line in reversed(stack)]
        failure = self._located(kind, message, frames, native)
        is_importing = any(map(_IMPORTING.search, stack or lines[-_LONGEST_MESSAGE:]))
        if kind == TIMEOUT:
            # A loop may span several statements, and then only the outer calls stay the same.
            calls = ((f"call {n}", failure.stack[: n + 1]) for n in range(len(failure.stack)))
            return replace(failure, facts=tuple(calls))
        return replace(failure, at_import=is_importing, native_stack=native_stack(lines))

    def _located(
        self,
        kind: str,
        message: str,
        frames: Sequence[tuple[str, str | None]],
        native: Sequence[str],
    ) -> Failure:
        """Locate a failure from its stack lines, given outermost first with their source."""
        site: str | None = None
        files: list[str] = []
        stack: list[Frame] = []
        for heading, echo in frames:
            if not (frame := _FRAME.match(heading)):
                continue
            path, line, function = frame[1], int(frame[2]), frame[3] or ""
            name = PurePosixPath(path).name
            # The line numbers of such a file change from commit to commit.
            if any(fnmatchcase(name, glob) for glob in self.test_files):
                site = f"{name}:{function}"
                stack.append(Frame(name, function, echo, None))
            elif _is_in_work(path) or (path == "<string>" and not (site or files)):
                origins = self.origins.get(path.removeprefix("$WORK/"), ())
                line = origins[line - 1] if 0 < line <= len(origins) else line
                site = f"{name}:{line}"
                stack.append(self._own_frame(path, function, echo, line))
            elif self._is_under_test(path):
                files.append(name)
                # A command may also name a test of the tree, or a script outside the sandbox.
                if path.endswith(".py") and (path.startswith("/") or name.startswith("test_")):
                    stack.append(Frame(name, function, echo, line if path[0] == "/" else None))
        return Failure(kind, message, site, (*files, *native), _in_any_python(stack))

    def _own_frame(self, path: str, function: str, echo: str | None, line: int) -> Frame:
        """Identify a repro's frame by its statement, or by line number if the source is unknown."""
        file = PurePosixPath(path.removeprefix("$WORK/"))
        if statement := self._statements.get(str(file), {}).get(line):
            return Frame(file.name, function, statement, None)
        # A port keeps each line's number, and may change its text, as that of a decorator.
        return Frame(file.name, function, None if self._statements.get(str(file)) else echo, line)

    @cached_property
    def _statements(self) -> dict[str, dict[int, str]]:
        scripts = (path for path in self.files if path.lower().endswith(".py"))
        return {path: statements_by_line(self.files[path]) for path in scripts}

    @cached_property
    def _own_words(self) -> set[str]:
        statements = {one for by_line in self._statements.values() for one in by_line.values()}
        return {word for statement in statements for word in gist(statement)}

    def _is_under_test(self, path: str) -> bool:
        installed = _INSTALLED.match(path)
        return installed[1] in self.packages if installed else not _PYTHON_ITSELF.match(path)


def last_traceback(output: str) -> str:
    """Return the output from its last traceback or crash report on, or else its last lines."""
    lines = without_side_errors(strip_ansi(output)).splitlines() or output.splitlines()
    starts = [n for n, line in enumerate(lines) if line.startswith((TRACEBACK, _CRASH))]
    shown = lines[starts[-1] :] if starts else lines[-_LAST_LINES:]
    return "\n".join(shown[:_LONGEST_MESSAGE])


def _is_in_work(path: str) -> bool:
    """Tell whether a path is one of the repro's files. Before 3.9, Python shows it as typed."""
    is_relative = path.endswith(".py") and not path.startswith(("/", "$", "<"))
    return is_relative or path.startswith(("$WORK/", "<stdin>"))


def _in_any_python(stack: list[Frame]) -> tuple[Frame, ...]:
    """Normalise a stack: collapse recursion, and inline comprehensions as Python 3.12 does."""
    inlined: list[Frame] = []
    for frame in stack:
        is_inlined = inlined and frame.function in _COMPREHENSIONS
        inlined.append(replace(frame, function=inlined.pop().function) if is_inlined else frame)
    return tuple(dict.fromkeys(inlined))


def _message(first: str | None, following: list[str]) -> tuple[str, list[str]]:
    """Return an exception's message, which may start on a later line, and its C++ files."""
    if first is None or (first and not first.endswith(TRACEBACK)):
        return first or "", _NATIVE_PLACE.findall(first or "")
    block = list(takewhile(lambda line: not line.startswith(_NEXT_TRACEBACK), following))
    said = [n for n, line in enumerate(block) if not _NATIVE_STACK.match(line)]
    if not said:
        return "", []
    checks = [n for n in said if "Check failed" in block[n]]
    number = checks[-1] if checks else said[0]
    places = _NATIVE_PLACE.findall("\n".join(block[: number + 1]))
    return re.sub(r"^\s*(\w+Error: )?", "", block[number]), places


def _abort_message(lines: list[str]) -> tuple[str, list[str]]:
    """Return the words of a failed `assert` or an uncaught C++ exception, and their C++ files."""
    numbers = [n for n, line in enumerate(lines) if _LAST_WORDS.match(line)]
    if not numbers:
        return "", []
    first, *following = lines[numbers[-1] : numbers[-1] + _LONGEST_MESSAGE]
    following = list(takewhile(lambda line: not line.startswith(_CRASH), following))
    message, native = _message("", following) if _WORDS_FOLLOW.search(first) else ("", [])
    return message or first.strip(), [*_NATIVE_PLACE.findall(first), *native]


def _chained(failure: Failure, earlier: Failure | None, between: list[str]) -> Failure:
    """Add a caught error's message to the repro's own, which is the same whatever it caught."""
    is_chained = any(line.startswith(CHAINING) for line in between)
    if not (earlier and is_chained) or failure.files or earlier.message in failure.message:
        return failure
    message = f"{failure.message}, after {earlier.message}".removeprefix(", ")
    facts = tuple(dict(earlier.facts + failure.facts).items())
    return replace(failure, message=message, detail=earlier.detail, facts=facts)


def _introduced(message: str, lines: list[str]) -> str:
    """Return the line after a message that ends in a colon. A bare check, ending ` :`, has none."""
    if not re.search(r"\S:$", message):
        return ""
    shown = next((after for line, after in pairwise(lines) if line.endswith(message)), "")
    # Where a whole object is dumped, its other fields come and go between versions.
    return name[1] if (name := re.search(r'\bname="([^"]*)"', shown)) else shown


def _last_words(lines: list[str]) -> str:
    return next((line.strip() for line in reversed(lines) if line.strip()), "")


def statements_by_line(source: bytes) -> dict[int, str]:
    """Map each line of a Python file to the text of its statement, numbering any duplicates.

    Versions of Python blame different lines of one statement, so all its lines get the same text.
    Source that does not parse gives an empty map.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # such as of an escape in a string
            nodes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]
    except (SyntaxError, ValueError, RecursionError):
        return {}
    lines = source.splitlines()
    seen: Counter[str] = Counter()
    by_line: dict[int, str] = {}
    for node in sorted(nodes, key=lambda node: node.lineno):
        end = node.end_lineno or node.lineno
        if body := getattr(node, "body", None):  # what is inside has names of its own
            end = max(node.lineno, body[0].lineno - 1)
        text = b" ".join(b" ".join(lines[node.lineno - 1 : end]).split()).decode(errors="replace")
        seen[text] += 1
        by_line |= dict.fromkeys(range(node.lineno, end + 1), f"{text} #{seen[text]}")
    return by_line
