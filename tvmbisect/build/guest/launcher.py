"""The fast profile's compiler launcher: -O0 through ccache, and a way out of every trick.

A file that breaks its unity chunk is moved to a second chunk, then compiled alone, then without
the precompiled header. The pieces are joined into the one object that the build asked for.
It runs under the toolchain's Python, which may be as old as 3.6.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import List, Optional, Set

CCACHE = ["ccache"] if shutil.which("ccache") else []
PRECOMPILED = re.compile(r"cmake_pch\.hxx(\.[gp]ch)?$")


class Refused(Exception):
    """Holds the compiler's complaints."""


class Compiler:
    def __init__(self, command: List[str]) -> None:
        self.source, self.output, self.depfile = (
            command[command.index(flag) + 1] for flag in ("-c", "-o", "-MF")
        )
        self.command = [*command, "-O0", "-g0", "-w"]
        if "clang" in os.path.basename(command[0]):
            self.command += ["-ferror-limit=0", "-Xclang", "-fno-pch-timestamp"]

    def compile(self, source: str, output: str, plain: bool = False) -> None:
        swaps = {self.source: source, self.output: output, self.depfile: output + ".d"}
        command = [swaps.get(word, word) for word in self.command]
        run(CCACHE + (without_precompiled_header(command) if plain else command))

    def compile_alone(self, source: str, output: str) -> str:
        uses_header = without_precompiled_header(self.command) != self.command
        for plain in [False, True] if uses_header else [False]:
            try:
                self.compile(source, output, plain)
                return output
            except Refused as refusal:
                complaints = str(refusal)
        raise Refused(f"{complaints}tvmbisect: cannot compile {source}\n")

    def compile_chunk(self, members: List[str], stem: str) -> List[str]:
        """Return the objects that hold `members` between them."""
        memo = refusals_file(stem)
        refused = set(memo.read_text().splitlines()) if memo.exists() else set()
        while True:
            together = [member for member in members if member not in refused]
            if len(together) < 2:
                objects = [self.compile_alone(m, f"{stem}{n}.o") for n, m in enumerate(members)]
                break
            Path(stem + ".cxx").write_text("".join(f'#include "{m}"\n' for m in together))
            try:
                self.compile(stem + ".cxx", stem + ".o")
            except Refused as refusal:
                refused |= blamed(str(refusal), together) or set(together)
                continue
            rest = [member for member in members if member in refused]
            objects = [stem + ".o", *self.compile_chunk(rest, stem + "r")]
            break
        if refused:  # only now, since a file that is simply broken has refused nothing
            memo.write_text("\n".join(sorted(refused)))
        return objects

    def join(self, objects: List[str]) -> None:
        if len(objects) == 1:
            os.replace(objects[0], self.output)
        else:
            linker = (
                ["mold", "-r"] if shutil.which("mold") else [self.command[0], "-r", "-nostdlib"]
            )
            run([*linker, "-o", self.output, *objects])
        rules = [Path(path + ".d").read_text().partition(": ")[2] for path in objects]
        needs = " \\\n".join(rule.strip() for rule in rules)
        # Our own scratch sources are newer than the command, and would make Ninja run it again.
        needs = re.sub(re.escape(self.output) + r"_r*\.cxx", "", needs)
        Path(self.depfile).write_text(f"{self.output}: {needs}\n")
        for path in filter(os.path.exists, objects):
            os.remove(path)


def refusals_file(stem: str) -> Path:
    """ccache keeps no failures, so who refused a chunk is kept beside it."""
    folder = Path(os.environ["CCACHE_DIR"], "refusals")
    folder.mkdir(exist_ok=True)
    return folder / hashlib.sha256(os.path.abspath(stem).encode()).hexdigest()


def run(command: List[str]) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        killed = "tvmbisect: the compiler was killed\n" if done.returncode in (-9, 137) else ""
        raise Refused(done.stdout.decode(errors="replace") + killed)


def without_precompiled_header(command: List[str]) -> List[str]:
    kept: List[str] = []
    for word in command:
        if PRECOMPILED.search(word):
            while kept[-1] in ("-Xclang", "-include", "-include-pch"):
                kept.pop()
        else:
            kept.append(word)
    return kept


def blamed(complaints: str, members: List[str]) -> Set[str]:
    """The members in which errors arose, themselves or in a header that they include."""
    found = set()
    including: Optional[str] = None
    for line in complaints.splitlines():
        member = next((member for member in members if member + ":" in line), None)
        if "included from" in line or line.lstrip().startswith("from "):
            including = member or including
        elif " error: " in line and (member or including):
            found.add(member or including)
    return {member for member in found if member}


def main(command: List[str]) -> None:
    compiler = Compiler(command)
    if PRECOMPILED.search(compiler.output):
        try:
            compiler.compile(compiler.source, compiler.output)
        except Refused:  # every file will refuse an empty header, and be compiled plainly
            Path(compiler.output).write_bytes(b"")
            Path(compiler.depfile).write_text(f"{compiler.output}: {compiler.source}\n")
    elif "/Unity/unity_" in compiler.source:
        members = re.findall(r'#include "(.*)"', Path(compiler.source).read_text())
        compiler.join(compiler.compile_chunk(members, compiler.output + "_"))
    else:
        compiler.compile_alone(compiler.source, compiler.output)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except Refused as refusal:
        sys.exit(str(refusal))
