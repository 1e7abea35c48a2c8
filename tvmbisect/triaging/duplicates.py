"""Finds the reports that show one bug: the same error at the same place, with the same history."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from tvmbisect.spec.scripts import parse
from tvmbisect.triaging.place import frames_in
from tvmbisect.util.files import digest
from tvmbisect.verdict.failure import TIMEOUT, Failure, gist
from tvmbisect.verdict.parse import last_traceback

_INNERMOST_FRAMES = 6
_MOST_WORDS = 100
_SHARED_CODE = (".h", ".hpp")


class Signature(BaseModel):
    """What a failure has in common with those of other scripts that have the same bug."""

    repro: str
    """A digest of the script and its files."""
    place: str = ""
    """A digest of where it fails. It is empty if many bugs would fail there."""
    words: str = ""
    """The words of the error's whole message, since its first line is often the same for many."""
    names: str = ""
    """Those of the words that the script chose, such as the names of its variables."""

    def is_like(self, other: "Signature") -> bool:
        if self.repro == other.repro:
            return True
        differing = set(self.words.split()) ^ set(other.words.split())
        is_worded_alike = differing <= {*self.names.split(), *other.names.split()}
        return bool(self.place) and self.place == other.place and is_worded_alike


@dataclass(frozen=True)
class Candidate:
    name: str
    history: str
    """A digest of the status, the culprit, and what the script did at each revision."""
    signature: Signature


def fingerprint(failure: Failure, output: str, packages: Collection[str]) -> str:
    """Identify a failure by its type and its place in TVM, whatever script led there."""
    # A loop is at another line each time that it is stopped.
    frames = [] if failure.kind == TIMEOUT else frames_in(output, packages)[-_INNERMOST_FRAMES:]
    return digest(failure.kind, frames, failure.native_stack[:_INNERMOST_FRAMES])


def signature_of(
    failure: Failure, output: str, packages: Collection[str], script: str, repro: str, where: str
) -> Signature:
    """Describe a failure. `repro` is the repro's key, and `where` the place in words."""
    if not _is_specific(failure, frames_in(output, packages)):
        return Signature(repro=repro)
    _, _, message = last_traceback(output).partition(failure.message or "\0")
    words = list(dict.fromkeys(gist(f"{failure.message}\n{message}")))[:_MOST_WORDS]
    return Signature(
        repro=repro,
        place=digest(fingerprint(failure, output, packages), where),
        words=" ".join(words),
        names=" ".join(sorted(_names_chosen_by(script).intersection(words))),
    )


def originals_of(candidates: Iterable[Candidate]) -> dict[str, str]:
    """Map each duplicate to the first candidate that has the same bug."""
    originals: dict[str, list[Candidate]] = defaultdict(list)
    found = {}
    for one in candidates:
        earlier = originals[one.history]
        if original := next((e for e in earlier if e.signature.is_like(one.signature)), None):
            found[one.name] = original.name
        else:
            earlier.append(one)
    return found


def _is_specific(failure: Failure, frames: Sequence[tuple[str, int]]) -> bool:
    """Tell whether the place of a failure points at one piece of TVM.

    A wrong result or a hang has no such place, and neither has a check in a header, such as a
    failed downcast, unless the C++ that called it is known.
    """
    if failure.kind == TIMEOUT or not frames:
        return False
    if failure.kind.startswith("SIG"):
        return bool(failure.native_stack)
    native = [path for path, _ in frames[-_INNERMOST_FRAMES:] if not path.endswith(".py")]
    return not native or not all(path.endswith(_SHARED_CODE) for path in native)


def _names_chosen_by(script: str) -> set[str]:
    names = set()
    for node in ast.walk(parse(script.encode())):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                names.add(name)
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names.add(name)
            case ast.Call(args=[ast.Constant(value=str(name)), *_]) if _is_var(node):
                names.add(name)
    return {word for name in names for word in gist(name)}


def _is_var(call: ast.Call) -> bool:
    return ast.unparse(call.func).lower().endswith("var")
