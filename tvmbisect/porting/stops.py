"""Recognises the errors with which a script stops on a change to TVM's API.

Every failed run is read here, so this module must not import LibCST.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

_MISSING_NAME = re.compile(
    r"(?:'(?P<owner>\w+)' (?:object )?has no attribute|has no attribute|cannot import name"
    r"|unexpected keyword argument) '?(?P<name>\w+)|No module named '?(?P<module>[\w.]*\w)"
)
# These name no Python name, and have other causes too. Only a port shows which it is.
_REFUSED_FORM = re.compile(
    r"DiagnosticError|Invalid config option|Cannot (?:parse target|find global function)"
    r"|Operator \S+ is not registered"
    r"|required positional argument|positional arguments? but"
    r"|(?<=fixture ')\w+' not found"
)


@dataclass(frozen=True)
class Stop:
    """An error that a change to the API may have caused."""

    name: str
    """The name that is missing, without its module. For another error, the words that mark it."""
    is_name: bool = True
    owner: str = ""
    """The class of the object that lacks the name, if it is an attribute."""


def stops_in(output: str, words: Collection[str], packages: Collection[str]) -> list[Stop]:
    """List the errors in a run's output. A missing name counts if it is in the script's `words`."""
    stops = []
    for found in _MISSING_NAME.finditer(output):
        path = (found["module"] or "").split(".")
        is_of_module = output.endswith("module ", 0, found.start())
        if (name := found["name"] or path[-1]) in words and (found["name"] or path[0] in packages):
            stops.append(Stop(name, owner="" if is_of_module else found["owner"] or ""))
    stops += [Stop(found[0], is_name=False) for found in _REFUSED_FORM.finditer(output)]
    return list(dict.fromkeys(stops))


def mentions(text: str, names: Iterable[str], packages: Collection[str]) -> bool:
    """Tell whether a description of a change has one of these names as code, not as a word."""
    return any(
        re.search(rf"\b{name}\b(?!\.\w)" if name in packages else rf"\.{name}\b|\b{name}=", text)
        for name in map(re.escape, names)
    )
