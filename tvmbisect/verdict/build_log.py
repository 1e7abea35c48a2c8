"""Reads a failed build's output: its first real error, and what it claims to be missing.

The code under test writes this output, so every name taken from it is an untrusted hint.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import dropwhile, pairwise, takewhile
from typing import Literal

from tvmbisect.verdict.output import printed_lines


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))


_QUOTED = "['\"`\u2018]([^'\"`\u2018\u2019]+)['\"\u2019]"
_ABSENT = "No such file or directory"
_PLACE = r"[^\s:][^:]*(?::\d+){1,2}"
_LINKER = r"(?:\S*[/-])?(?:ld(?:\.\w+)?|mold|collect2)"
_COMPILER = r"(?:\S*[/-])?(?:gcc|g\+\+|cc|c\+\+|cc1|cc1plus|clang|clang\+\+)(?:-\d+)?"
_SHELL = r"(?:\S+: (?:line )?\d+|\S*sh|g?make(?:\[\d+\])?): "

_Kind = Literal["cmake error", "cmake warning", "failed step", "progress", "plain"]
_HEADINGS: dict[_Kind, str] = {
    "cmake error": r"CMake Error\b",
    "cmake warning": r"CMake (?:Deprecation )?Warning\b",
    "failed step": r"FAILED: ",
    "progress": r"\[\d+/\d+\] |-- |ninja: (?:build stopped|Entering|no work)",
}

# These are matched at the start of a line, because a warning may quote anything further on.
LINKER_ERROR = _any_of(
    rf"{_LINKER}: (?!warning|.*: (?:warning: |in function ))",
    r"[^\s:][^:]*(?::\S+)?: (?:undefined reference to|multiple definition of) [`'\u2018]",
)
_COMPILER_ERROR = _any_of(
    rf"(?:{_PLACE}|[^\s:]+\(\d+\)|<[\w -]+>|{_COMPILER}): "
    r"(?:(?:fatal |catastrophic |internal compiler )?error(?: #\S+)?|sorry, unimplemented):",
    r"(?:fatal )?error: .*(?:'-\w|in backend)",  # clang on its flags, with no name in front
    r"(?:nvcc|ptxas|nvlink) (?:\S+, line \d+; )?(?:fatal|error) *:",
    r"[^\s:]+\.(?:pyx|pxd|pxi):\d+:\d+: ",
    LINKER_ERROR.pattern,
)
_DIAGNOSTIC_ENDING = _any_of(
    r"[ \d+]*\|.*|[ ~]*\^[ ~]*$",  # echoed source, and the carets under it
    rf"(?:{_PLACE}|{_COMPILER}): +(?:note|warning|required)",
    r"compilation terminated|(?:\d+ warnings? and )?\d+ errors? generated",
)
_OTHER_ERROR = _any_of(
    r"(?:[^\s:]+: )?(?i:(?:fatal )?error|fatal):",
    r"[\w.]*(?:Error|Exception)(?::|$)",
    rf"{_SHELL}.*not found$",
)
# A script often goes on after one of these, so they count only where nothing else failed.
_COMPLAINT = _any_of(
    rf"[^\s:]+: (?!warning|note).*(?:{_ABSENT}|No module named)",
    r"g?make(?:\[\d+\])?: \*\*\* ",
)
_CHAINED = ("During handling of the above exception", "The above exception was")
_MACHINE = re.compile(r"Killed|[Oo]ut of memory|Cannot allocate memory|No space left|signal 9")
_DEMANDS_ANOTHER_TOOLCHAIN = _any_of(
    r"CMake \S+ or higher is required|Compatibility with CMake < \S+ has been removed",
    r"requires the language dialect|is not able to compile a simple test program",
    r"(?i:(?:requires?|needs?|unsupported) (?:\w+ ){0,3}(?:LLVM|GCC|Clang|C\+\+)[ >=v]*\d)",
    r"(?i:(?:LLVM|GCC|Clang|compiler)\b.{0,60}(?:or (?:higher|newer|later)|too old|at least))",
    r'"LLVM" that is compatible with requested version|LLVM: Found unsuitable version',
)

# Each alternative captures one name.
_PATH = _any_of(
    rf"^\S+: (?:fatal )?error: (\S+): {_ABSENT}",
    rf"^\S+: (?:fatal )?error: (?:no such file or directory: {_QUOTED}|{_QUOTED} file not found)",
    rf"^\S+: (?:fatal |catastrophic )?error: cannot open source file {_QUOTED}",
    rf"^\S+\.(?:pyx|pxd|pxi):\d+:\d+: {_QUOTED} not found",
    rf"^ninja: error: {_QUOTED}, needed by",
    rf"No rule to make target {_QUOTED}",
    rf"^\S+: (?:can't open file|cannot (?:stat|access|open)) {_QUOTED}.*{_ABSENT}",
    rf"^{_SHELL}(?:cannot open (\S+): No such file$|cd: can't cd to (\S+))",
    rf"^(?:{_SHELL}(?:cd: )?|cat: |grep: )(\S+): {_ABSENT}",
)
_PYTHON_FILE = re.compile(rf"[Ee]rror: \[Errno 2\] {_ABSENT}: {_QUOTED}")
_CMAKE_PATH = _any_of(
    r'add_subdirectory given source "([^"]+)" which is not an existing directory',
    r"The source directory (\S+) does not contain a CMakeLists.txt",
    r"(?:could not find (?:requested|load) file|Cannot find source file): (\S+)",
    rf"failed to open for reading \({_ABSENT}\): (\S+)",
    r'File (\S+) does not exist|file \w+ (?:cannot find|file) "([^"]+)"',
)
_COMMAND = _any_of(
    rf"^{_SHELL}(?:exec: )?(\S+): (?:[Cc]ommand )?not found$",
    rf"^(?:\S*/)?(?:env|xargs|g?make(?:\[\d+\])?): (?:{_QUOTED}|(\S+)): {_ABSENT}",
)
_CMAKE_PROGRAM = _any_of(
    r"Could NOT find (\w+) \(missing: [^()]*(?:_EXECUTABLE|Interpreter)\b",
    r"Could not find \S+ using the following names: ([^\s,]+)",
)
_MODULE = _any_of(
    r"^(?:ModuleNotFound|Import)Error: No module named '(\w+)'",
    r"^\S*python[\d.]*: (?:No module named (\w+)$|.*Error: No module named '(\w+)')",
)


def first_error(output: str) -> str:
    return re.sub(r"\$SRC/|\$TOOLCHAIN/bin/|^error: ", "", _Log.of(output).reason())


def closing_compiler_error(output: str) -> str:
    """Return a compiler's first error if the output ends with its diagnostics, else nothing."""
    last = output.rstrip().rpartition("\n")[2]
    if not (_DIAGNOSTIC_ENDING.match(last) or _COMPILER_ERROR.match(last)):
        return ""
    return next(filter(_COMPILER_ERROR.match, printed_lines(output)), "")


def is_compiler_error(output: str) -> bool:
    """Tell whether a compiler or cmake rejected the source, so that another version might not."""
    log = _Log.of(output)
    reason = log.reason()
    if _MACHINE.search(reason):
        return False
    if reason.startswith("CMake Error"):
        return any(_DEMANDS_ANOTHER_TOOLCHAIN.search(error.text) for error in log.cmake_errors)
    return bool(_COMPILER_ERROR.match(reason))


def missing_paths(output: str) -> list[str]:
    """List the headers, files and folders that a build missed. The tree's start with `$SRC/`."""
    log = _Log.of(output)
    programs = _commands(log)
    paths = [
        *(
            posixpath.join(error.folder, path) if not path.startswith("$") else path
            for error in log.cmake_errors
            for path in _captures(_CMAKE_PATH, [error.text])
        ),
        *_captures(_PATH, log.said),
        *_captures(_PYTHON_FILE, log.said),
        *programs,
    ]
    on_path = {name for name in programs if "/" not in name}
    return _once(_normal(path) for path in paths if path not in on_path)


def missing_modules(output: str) -> list[str]:
    """List the top-level Python modules that a build missed. A missing `a.b` is not listed."""
    return _once(_captures(_MODULE, _Log.of(output).said))


def missing_programs(output: str) -> list[str]:
    log = _Log.of(output)
    by_cmake = _captures(_CMAKE_PROGRAM, [error.text for error in log.cmake_errors])
    return _once(name for name in [*map(str.lower, by_cmake), *_commands(log)] if "/" not in name)


@dataclass
class _Section:
    """A line with which cmake or Ninja begins something, and the lines that follow it."""

    kind: _Kind
    heading: str
    body: list[str] = field(default_factory=list)

    def takes(self, line: str) -> bool:
        if self.kind.startswith("cmake"):
            return not line or line.startswith((" ", "Call Stack", "This warning is for"))
        return True

    @property
    def printed(self) -> list[str]:
        if self.kind == "failed step":
            return self.body[1:]  # Ninja echoes the command first
        return [] if self.kind.startswith("cmake") else self.body

    @property
    def text(self) -> str:
        """The section's cmake message, unwrapped into one line."""
        ends = ("Call Stack", "Tried extensions", "It fails with the following output")
        lines = [line.strip() for line in self.body]
        words = takewhile(lambda line: not line.startswith(ends), lines)
        quoted = _first_error_line(list(dropwhile(lambda x: not x.startswith(ends), lines)))
        return " ".join(" ".join([self.heading, *words, quoted or ""]).split())

    @property
    def folder(self) -> str:
        for line in [self.heading, *self.body]:
            if lists := re.search(r"(?:^|\s)(\S*)CMakeLists\.txt:", line):
                return lists[1] if lists[1].startswith("$") else posixpath.join("$SRC", lists[1])
        return "$SRC"


@dataclass(frozen=True)
class _Log:
    sections: list[_Section]

    @classmethod
    def of(cls, output: str) -> "_Log":
        sections = [_Section("plain", "")]
        for line in printed_lines(output):
            kind = next((k for k, start in _HEADINGS.items() if re.match(start, line)), None)
            if kind:
                sections.append(_Section(kind, line))
            elif sections[-1].takes(line):
                sections[-1].body.append(line)
            else:
                sections.append(_Section("plain", "", [line]))
        return cls(sections)

    @property
    def cmake_errors(self) -> list[_Section]:
        return [section for section in self.sections if section.kind == "cmake error"]

    @property
    def said(self) -> list[str]:
        """The lines printed by the programs that cmake, Ninja and the shell started."""
        return [line for section in self.sections for line in section.printed]

    def reason(self) -> str:
        for section in self.sections:
            if section.kind == "cmake error":
                return section.text
            if section.kind == "failed step":
                command = " ".join(section.body[:1]) or section.heading
                return _why(section.printed) or f"this failed without a message: {command}"
        # Whatever came before the last step that Ninja or cmake finished did not stop the build.
        done = r"\[\d+/\d+\] |-- Build files have been written|ninja: no work"
        ends = [n for n, section in enumerate(self.sections) if re.match(done, section.heading)]
        return _why(_Log(self.sections[max(ends, default=0) :]).said) or _why(self.said)


def _why(lines: list[str]) -> str:
    last_words = next(filter(str.strip, reversed(lines)), "")
    return (_first_error_line(lines) or next(filter(_COMPLAINT.match, lines), last_words)).strip()


def _first_error_line(lines: list[str]) -> str | None:
    for line, following in pairwise([*filter(str.strip, lines), ""]):
        is_error = _COMPILER_ERROR.match(line) or _OTHER_ERROR.match(line)
        if is_error and not following.startswith(_CHAINED):
            return line
    return None


def _commands(log: _Log) -> list[str]:
    """List the commands that a shell, env or Python's subprocess could not start."""
    raised = [line for frame, line in pairwise(log.said) if frame.endswith("in _execute_child")]
    return [*_captures(_COMMAND, log.said), *_captures(_PYTHON_FILE, raised)]


def _captures(pattern: re.Pattern[str], lines: Iterable[str]) -> Iterator[str]:
    for match in filter(None, map(pattern.search, lines)):
        yield next(filter(None, match.groups()))


def _normal(path: str) -> str:
    """Normalise a path, so that `$SRC/python/../version.py` becomes `$SRC/version.py`."""
    root, _, rest = path.partition("/")
    return f"{root}/{posixpath.normpath(rest)}" if root.startswith("$") and rest else path


def _once(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
