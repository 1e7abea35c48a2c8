"""Compiles the sources that failed at nearby commits first, to fail early.

`$SUSPECTS` has their paths in the tree, one on each line, and the arguments are the build's
targets. It runs after cmake, under the toolchain's Python, which may be as old as 3.6.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import List

BUILD = os.environ["BUILD"]


def ask_ninja(*words: str) -> str:
    """Return a Ninja tool's output, which is empty for a file that Ninja does not know."""
    command = ["ninja", "-t", *words]
    done = subprocess.run(command, cwd=BUILD, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    return os.fsdecode(done.stdout)


def objects_with(source: str) -> List[str]:
    """Return the objects of a source, or of the unity chunks that include it."""
    included = os.fsencode(f'"{source}"')
    chunks = (str(c) for c in Path(BUILD).rglob("unity_*.cxx") if included in c.read_bytes())
    users = (ask_ninja("query", unit).partition("outputs:")[2] for unit in [source, *chunks])
    return [path for listed in users for path in re.findall(r"(?m)^ +(.+\.o)$", listed)]


def compile_first(source: str, output: str, targets: List[str]) -> None:
    command = ask_ninja("commands", "-s", output)
    if command not in ask_ninja("commands", "--", *targets):  # the build would never meet it
        return
    if "/launcher.py" in command:  # it can tell without the precompiled header, which is slow
        generated = re.findall(r"(?m)^ +\|\| (.+)$", ask_ninja("query", output))
        if generated:
            subprocess.check_call(["ninja", "--", *generated], cwd=BUILD)
        env = {**os.environ, "TVMBISECT_ONLY_PARSE": source}
        subprocess.check_call(command, shell=True, cwd=BUILD, env=env)
    subprocess.check_call(["ninja", "-j", os.environ["JOBS"], "--", output], cwd=BUILD)


if __name__ == "__main__":
    try:
        for suspect in os.environ.get("SUSPECTS", "").splitlines():
            source = os.path.join(os.environ["SRC"], suspect)
            for output in objects_with(source):
                compile_first(source, output, sys.argv[1:])
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)
