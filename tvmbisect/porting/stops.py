"""Recognises the errors with which a script stops on a change to TVM's API.

Every failed run is read here, so this module must not import LibCST.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import dropwhile, takewhile

_MISSING_NAME = re.compile(
    r"(?:'(?P<owner>\w+)' (?:object )?has no attribute|has no attribute|cannot import name"
    r"|(?:\b(?P<method>\w+\.\w+)\(\) got an )?unexpected keyword argument) '?(?P<name>\w+)"
    r"|No module named '?(?P<module>[\w.]*\w)"
)
# These name no Python name, and have other causes too. Only a port shows which it is.
_REFUSED_FORM = re.compile(
    r"DiagnosticError|Invalid config option|Cannot (?:parse target|find global function)"
    r"|Operator \S+ is not registered"
    r"|required positional argument|positional arguments? but"
    r"|(?<=fixture ')\w+' not found"
)
_PART_OF_STOP = re.compile(
    r"(?:Attribute|Import|ModuleNotFound|Type)Error|no attribute|cannot import|keyword|No module"
)
_OWN_FRAME = re.compile(r'\s*File "(?:\$WORK/|[^$<])')


@dataclass(frozen=True)
class Stop:
    """An error that a change to the API may have caused."""

    name: str
    """The name that is missing, without its module. For another error, the words that mark it."""
    is_name: bool = True
    owner: str = ""
    """The class of the object that lacks the name, if it is an attribute or a method's keyword."""
    method: str = ""
    """The method, with its class, if the name is one of its keywords."""

    def __str__(self) -> str:
        return f"{self.name}= of {self.method}" if self.method else f"{self.owner}.{self.name}"


def stops_in(output: str, words: Collection[str], packages: Collection[str]) -> list[Stop]:
    """List the errors in a run's output. A missing name counts if it is in the script's `words`."""
    stops = []
    for found in _MISSING_NAME.finditer(output):
        path = (found["module"] or "").split(".")
        name, method = found["name"] or path[-1], found["method"] or ""
        is_used = name in words and (found["name"] or path[0] in packages)
        if is_used and not _is_missed_by_library(name, output[: found.start()]):
            is_of_module = output.endswith("module ", 0, found.start())
            owner = "" if is_of_module else found["owner"] or method.partition(".")[0]
            stops.append(Stop(name, owner=owner, method=method))
    stops += [Stop(found[0], is_name=False) for found in _REFUSED_FORM.finditer(output)]
    return list(dict.fromkeys(stops))


def may_describe_stop(text: str) -> bool:
    """Tell whether a text could be part of an error that a change to the API causes."""
    return bool(_PART_OF_STOP.search(text) or _REFUSED_FORM.search(text))


def _is_missed_by_library(name: str, before: str) -> bool:
    """Tell whether the traceback that ends `before` shows the name in code that the script calls.

    Then TVM misses the name itself, which is a bug. Code that only looks a name up for the script,
    such as a `__getattr__` or a decorator, does not spell it.
    """
    upwards = before.split("\n")[-2::-1]
    inner = takewhile(lambda line: line.startswith(" ") and not _OWN_FRAME.match(line), upwards)
    lines = [line.strip() for line in inner][::-1]
    source = dropwhile(lambda line: not line.startswith('File "'), lines)  # the script's own line
    use = re.compile(rf"\.{name}\b|\b{name}=|^(?:from|import) .*\b{name}\b")
    return any(use.search(line) for line in source if not line.startswith(('File "', "raise ")))


def mentions(text: str, names: Iterable[str], packages: Collection[str]) -> bool:
    """Tell whether a description of a change has one of these names as code, not as a word."""
    return any(
        re.search(rf"\b{name}\b(?!\.\w)" if name in packages else rf"\.{name}\b|\b{name}=", text)
        for name in map(re.escape, names)
    )
