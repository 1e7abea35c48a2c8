"""Helps to compile one source of a fast build as upstream does, for verification.

The command comes from a second build folder, which has the faithful profile and is only configured.

Of several copies of an inline function the linker keeps the first, which would be an unoptimised
one. Moving the object to the front would reorder static initialisers. So functions with code from
the headers under test are made strong instead, which beats a weak copy wherever that is linked.

It runs under the toolchain's Python, which may be as old as 3.6.
"""

import os
import re
import shlex
import subprocess
from itertools import dropwhile
from typing import Dict, List, Set

MARKER = "-DTVMBISECT_UPSTREAM="
COMDAT = re.compile(r",([^,\s]+),comdat")


def upstream_command(command: List[str], output: str) -> List[str]:
    """Return the faithful profile's command for a marked object, or else an empty list."""
    folder = os.environ.get("TVMBISECT_UPSTREAM_BUILD")
    if not (folder and any(word.startswith(MARKER) for word in command)):
        return []
    query = ["ninja", "-C", folder, "-t", "commands", "-s", output]
    found = subprocess.run(query, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout
    words = dropwhile(lambda word: word.endswith("ccache"), shlex.split(os.fsdecode(found)))
    # Nothing is generated in that folder, and an option that this build turns off must stay off.
    own = {word.partition("=")[0]: word for word in command if word.startswith("-D")}
    return [own.get(w.partition("=")[0], w.replace(folder, os.environ["BUILD"])) for w in words]


def headers_under_test() -> Set[str]:
    return set(filter(None, os.environ.get("TVMBISECT_UPSTREAM_HEADERS", "").split("/")))


def with_strong_functions(assembly: str, headers: Set[str]) -> str:
    """Make the inline functions strong whose line tables name one of these files.

    Their COMDAT groups are renamed, so that a group is discarded only for another strong copy.
    """
    listed = re.findall(r'(?m)^\s*\.file\s+(\d+) .*"(.*)"', assembly)
    files = {number for number, path in listed if os.path.basename(path) in headers}
    lines = assembly.split("\n")
    group, chosen = "", set()
    group_of: Dict[str, str] = {}
    for line in lines:
        first, second, *_ = [*line.split(None, 2), "", ""]
        if first in (".section", ".text", ".data", ".bss"):
            group = "".join(COMDAT.findall(line))
        elif first == ".loc" and second in files and group:
            chosen.add(group)
        elif first == ".set":  # as for the second name of a constructor
            alias, _, original = "".join(line.split()[1:]).partition(",")
            group_of[alias] = group_of.get(original, "")
        elif first.endswith(":"):
            group_of[first[:-1]] = group
    for number, line in enumerate(lines):
        first, second, *_ = [*line.split(None, 2), "", ""]
        if first == ".weak" and group_of.get(second) in chosen:
            lines[number] = f"\t.globl\t{second}"
        elif first == ".section" and chosen.intersection(COMDAT.findall(line)):
            lines[number] = COMDAT.sub(r",\1.upstream,comdat", line)
    return "\n".join(lines)
