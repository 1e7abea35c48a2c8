"""How far a change touches what a repro executes.

Line numbers drift from one commit to the next, so changes are matched by the function they lie in.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from tvmbisect.executed.outline import Function, native_functions, python_functions
from tvmbisect.executed.record import Executed
from tvmbisect.history import hunks
from tvmbisect.history.hunks import Hunk
from tvmbisect.history.model import Range
from tvmbisect.history.repository import GITLINK, Repository

EXECUTED = 1.0
"""A function that ran, or a submodule, whose one bump holds many commits."""
UNSEEN = 0.25
"""What no record can show: build files, constants, and whatever runs on import."""
NEARBY = 0.1
"""Another function of a file in which some ran. It may have been inlined, or renamed since."""

_HEADERS = {".h", ".hh", ".hpp"}
_NATIVE = {".c", ".cc", ".cpp", ".cxx", *_HEADERS}
_BLOBS = re.compile(rb"^index (\w+)\.\.(\w+)", re.MULTILINE)
_NO_PYTHON = re.compile(rb"\s*(#|$)")
_NO_NATIVE_CODE = re.compile(rb"\s*(//|/\*(?!.*\*/\s*\S)|\*(\s|/|$)|$)")


class Relevance:
    """From 0, for a change that cannot have mattered if the record is whole, to `EXECUTED`."""

    def __init__(self, executed: Executed, repository: Repository) -> None:
        self._executed = executed
        self._repository = repository
        self._functions = lru_cache(maxsize=4096)(self._read_functions)

    def of_steps(self, span: Range, built: Sequence[str]) -> list[float]:
        """`built` are the pathspecs of what the builds read."""
        ran = {PurePosixPath(path) for path, _ in self._executed.python}
        packages = {folder / "__init__.py" for path in ran for folder in path.parents}
        python = [f":(literal){path}" for path in sorted(ran | packages)]
        # Two walks, since what the builds exclude may still be Python that runs.
        walks = [self._diffs(span, paths) for paths in (python, built) if paths]
        return [
            self._of_all(h for diffs in walks for h in hunks.split(diffs.get(step.child, b"")))
            for step in span.steps()
        ]

    def of_hunk(self, hunk: Hunk) -> float:
        """Its diff must name blobs in full, and its file be one that is built or imported."""
        path, blobs = PurePosixPath(hunk.path), _BLOBS.search(hunk.header)
        if b" %o\n" % GITLINK in hunk.header:
            return EXECUTED
        is_python = path.suffix == ".py"
        is_recorded = is_python or (path.suffix in _NATIVE and self._knows_native)
        if not (blobs and is_recorded):
            return UNSEEN
        no_code = _NO_PYTHON if is_python else _NO_NATIVE_CODE
        sides = [
            (blobs[1], list(_changed_lines(hunk, b"-", no_code))),
            (blobs[2], list(_changed_lines(hunk, b"+", no_code))),
        ]
        return max((self._of_lines(path, *side) for side in sides if side[1]), default=0)

    @property
    def _knows_native(self) -> bool:
        return bool(self._executed.native) and not self._executed.problem

    def _of_all(self, some: Iterable[Hunk]) -> float:
        highest = 0.0
        for hunk in some:
            if (highest := max(highest, self.of_hunk(hunk))) == EXECUTED:
                break
        return highest

    def _of_lines(self, path: PurePosixPath, blob: bytes, lines: Sequence[int]) -> float:
        ran, others = self._functions(path, blob)
        if any(line in function.lines for function in ran for line in lines):
            return EXECUTED
        if all(any(line in function.lines for function in others) for line in lines):
            return NEARBY if ran else 0
        is_shared = path.suffix in _HEADERS or path.name == "__init__.py"
        return UNSEEN if ran or is_shared else 0

    def _read_functions(
        self, path: PurePosixPath, blob: bytes
    ) -> tuple[list[Function], list[Function]]:
        """Those that ran, and the others."""
        source = self._repository.read(blob.decode()).decode(errors="replace")
        if path.suffix == ".py":
            functions = python_functions(source)
            names = frozenset(name for file, name in self._executed.python if file == str(path))
            ran = [one for one in functions if names & {one.name, *one.inner}]
        else:
            functions = native_functions(source)
            # A function with C linkage has no namespace in its symbol.
            names = self._executed.native
            ran = [f for f in functions if f.name in names or f.name.rpartition(":")[2] in names]
        return ran, [one for one in functions if one not in ran]

    def _diffs(self, span: Range, paths: Sequence[str]) -> dict[str, bytes]:
        """By commit. A moved file shows as removed and added, so moving what ran counts."""
        pairs = "".join(f"{step.child} {step.parent}\n" for step in span.steps())
        command = "diff-tree", "--stdin", "-p", "--unified=0", "--full-index", "--", *paths
        listing = self._repository.output(*command, stdin=pairs.encode())
        _, *parts = re.split(rb"^([0-9a-f]{40,})\n", listing, flags=re.MULTILINE)
        return dict(zip(map(bytes.decode, parts[::2]), parts[1::2], strict=True))


def _changed_lines(hunk: Hunk, sign: bytes, no_code: re.Pattern[bytes]) -> Iterator[int]:
    """The numbers of those that are removed, or of those that are added."""
    side = [line for line in hunk.body.split(b"\n")[1:] if line[:1] in (b" ", b"", sign)]
    numbers = hunk.old_lines if sign == b"-" else hunk.new_lines
    for number, line in zip(numbers, side, strict=False):
        if line.startswith(sign) and not no_code.match(line, 1):
            yield number
