"""The fast profile's compiler launcher: -O0 through ccache, with fallbacks.

A unity chunk that does not compile is cut between the files that clash. A file that fails by
itself is compiled alone, then without the precompiled header. The pieces are joined into the one
object that the build asked for, in their order, which is that of their static initialisers.
It runs under the toolchain's Python, which may be as old as 3.6.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import takewhile
from pathlib import Path
from typing import Dict, List, Optional, Set

from lookups import launched  # type: ignore[import-not-found]  # beside this script
from upstream import (  # type: ignore[import-not-found]
    headers_under_test,
    upstream_command,
    with_strong_functions,
)
from visibility import hide_inline_functions  # type: ignore[import-not-found]

PRECOMPILED = re.compile(r"cmake_pch\.hxx(\.[gp]ch)?$")
COMMON_HEADER = "/CMakeFiles/tvmbisect.dir/common.h"
COMMON_CODE = "/CMakeFiles/tvmbisect.dir/common.cxx"
MISSING_HEADER = "tvmbisect/no/such/header"
CLANG_FLAGS = ["-Xclang", "-fno-pch-timestamp", "-fno-spell-checking", "-fno-unique-section-names"]
# The compiler's heap in huge pages, where the kernel gives those only on request.
HUGE_PAGES = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864"


class Refused(Exception):
    """Carries the errors of a failed compilation."""


class Compiler:
    def __init__(self, command: List[str]) -> None:
        self.source, self.output, self.depfile = (
            command[command.index(flag) + 1] for flag in ("-c", "-o", "-MF")
        )
        # -fmerge-functions would save 5% of a cold build, but it loses destructors at link time.
        self.command = [*command, "-O0", "-g0", "-w", "-fomit-frame-pointer"]
        # Forced inlining copies code even at -O0. The standard library's own spelling is spared,
        # and so is C, where a function that is not inlined may have no definition.
        if not self.source.endswith(".c"):
            self.command.append("-Dalways_inline=unused")
        self.uses_header = without_precompiled_header(command) != command
        if "clang" in os.path.basename(command[0]):
            self.command += CLANG_FLAGS
            self.to_first_error, self.to_last_error = "-Wfatal-errors", "-ferror-limit=0"
        else:
            self.to_first_error, self.to_last_error = "-fmax-errors=1", "-fmax-errors=0"

    def command_for(self, source: str, output: str, plain: bool) -> List[str]:
        swaps = {self.source: source, self.output: output, self.depfile: output + ".d"}
        command = [swaps.get(word, word) for word in self.command]
        return without_precompiled_header(command) if plain else command

    def compile(self, source: str, output: str, plain: bool = False) -> None:
        run(*launched([*self.command_for(source, output, plain), self.to_first_error]))

    def compile_alone(self, source: str, output: str) -> None:
        for plain in [False, True] if self.uses_header else [False]:
            try:
                self.compile(source, output, plain)
                return
            except Refused as refusal:
                complaints = str(refusal)
        raise cannot_compile(source, complaints)

    def only_parse(self, source: str, members: List[str]) -> None:
        """Raise if a source has the same error alone and after the header and earlier files.

        No fallback can help then. The build itself finds any error that this misses.
        """
        header = [os.environ["BUILD"] + COMMON_HEADER] if self.uses_header else []
        earlier = members[: members.index(source)] if members else []
        alone = self.complaints_about([source])
        errors = {line for line in alone.splitlines() if " error: " in line}
        if errors and errors & set(self.complaints_about([*header, *earlier, source]).splitlines()):
            raise cannot_compile(source, alone)

    def complaints_about(self, files: List[str]) -> str:
        """Return parse errors. A missing last header stops before slow template instantiation."""
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder, "parsed" + Path(self.source).suffix)
            scratch.write_text(including([*files, MISSING_HEADER]))
            command = self.command_for(str(scratch), f"{scratch}.o", plain=True)
            try:
                run([*command, "-fsyntax-only", self.to_last_error])
            except Refused as refusal:
                lines = str(refusal).splitlines(keepends=True)
                return "".join(takewhile(lambda line: MISSING_HEADER not in line, lines))
        return ""

    def compile_chunk(self, members: List[str]) -> List[str]:
        """Return the objects that hold `members` between them, in order."""
        memo = cuts_file(self.output)
        cuts = set(memo.read_text().splitlines()) if memo.exists() else set()
        objects: List[str] = []
        while members:
            end = next((n for n, m in enumerate(members) if n and m in cuts), len(members))
            piece, stem = members[:end], f"{self.output}_{len(objects)}"
            if len(piece) == 1:
                self.compile_alone(piece[0], stem + ".o")
            else:
                Path(stem + ".cxx").write_text(including(piece))
                try:
                    self.compile(stem + ".cxx", stem + ".o")
                except Refused as refusal:
                    cuts |= where_to_cut(str(refusal), piece)
                    continue
            objects.append(stem + ".o")
            members = members[end:]
        if cuts:  # only now, since a file that is simply broken is no reason to cut
            memo.write_text("\n".join(sorted(cuts)))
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
        needs = re.sub(re.escape(self.output) + r"_\d+\.cxx", "", needs)
        Path(self.depfile).write_text(f"{self.output}: {needs}\n")
        for path in filter(os.path.exists, objects):
            os.remove(path)


def compile_as_upstream(command: List[str], source: str, output: str) -> None:
    command = [*without_precompiled_header(command), "-w", "-g0"]
    headers, assembly = headers_under_test(), Path(output + ".s")
    if headers:
        command[command.index("-o") + 1] = str(assembly)
        command += ["-S", "-g1"]
    try:
        run(*launched(command))
    except Refused as refusal:
        raise cannot_compile(source, str(refusal)) from None
    if headers:
        text = with_strong_functions(os.fsdecode(assembly.read_bytes()), headers)
        assembly.write_bytes(os.fsencode(text))
        flags = [word for word in command if word.startswith(("-m", "-Wa,"))]
        run([command[0], *flags, "-c", str(assembly), "-o", output])
        run(["objcopy", "--strip-debug", output])  # line numbers would change backtraces
        assembly.unlink()


def cannot_compile(source: str, complaints: str) -> Refused:
    return Refused(f"{complaints}tvmbisect: cannot compile {source}\n")


def including(files: List[str]) -> str:
    return "".join(f'#include "{file}"\n' for file in files)


def cuts_file(output: str) -> Path:
    """Return the file that records a chunk's cuts, since ccache keeps no failures."""
    folder = Path(os.environ["CCACHE_DIR"], "refusals")
    folder.mkdir(exist_ok=True)
    return folder / hashlib.sha256(os.path.abspath(output).encode()).hexdigest()


def run(command: List[str], env: Optional[Dict[str, str]] = None) -> None:
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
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


def where_to_cut(complaints: str, members: List[str]) -> Set[str]:
    """Return the files before which to cut a chunk, given its first error.

    Cut before the later of two files that clash, or after a first file that fails by itself.
    """
    involved = [n for n, member in enumerate(members) if member + ":" in complaints]
    return {members[max(involved[-1], 1)]} if involved else set(members[1:])


def main(command: List[str]) -> None:
    compiler = Compiler(command)
    is_chunk = "/Unity/unity_" in compiler.source
    members = re.findall(r'#include "(.*)"', Path(compiler.source).read_text()) if is_chunk else []
    upstream = upstream_command(command, compiler.output)
    if "TVMBISECT_ONLY_PARSE" in os.environ:
        if not upstream:  # clang's errors say nothing about another compiler
            compiler.only_parse(os.environ["TVMBISECT_ONLY_PARSE"], members)
    elif upstream:
        compile_as_upstream(upstream, compiler.source, compiler.output)
    elif PRECOMPILED.search(compiler.output):
        try:
            compiler.compile(compiler.source, compiler.output)
        except Refused:  # every file will refuse an empty header, and be compiled plainly
            Path(compiler.output).write_bytes(b"")
            # With no listings among its needs, the next build tries it again.
            Path(compiler.depfile).write_text(f"{compiler.output}: {compiler.source}\n")
    elif compiler.source.endswith(COMMON_CODE):
        header = command[command.index("-include-pch") + 2]
        compiler.command += ["-Xclang", "-building-pch-with-obj"]
        # Unless the header is empty, the other objects count on its code being here.
        compiler.compile(compiler.source, compiler.output, plain=not os.path.getsize(header))
        hide_inline_functions(Path(compiler.output))
    elif is_chunk:
        compiler.join(compiler.compile_chunk(members))
    else:
        compiler.compile_alone(compiler.source, compiler.output)


if __name__ == "__main__":
    os.environ.setdefault("GLIBC_TUNABLES", HUGE_PAGES)
    try:
        main(sys.argv[1:])
    except Refused as refusal:
        sys.exit(str(refusal))
