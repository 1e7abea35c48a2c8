"""Finds the folders of tests that a shell command hands to pytest."""

import glob
import os
import re
import shlex
from collections.abc import Iterator
from itertools import groupby, pairwise, takewhile
from pathlib import Path

from tvmbisect.spec.case import Case
from tvmbisect.spec.folders import holds_tests, is_package

_IS_NOT_RUN = {"install", "show", "echo", "which", "command", "--version", "--pyargs"}
_VALUE_IS_NO_TEST = re.compile(
    r"-[lqsvx]*[ckmnoprW]|--(deselect|ignore|ignore-glob|rootdir|confcutdir|basetemp|cov)"
)


def folders_given_to_pytest(case: Case, folder: Path) -> list[Path]:
    """Return the folders in the case's own that the command's runs of pytest need."""
    found = []
    for arguments in _runs_of_pytest(case):
        pairs = pairwise(["", *arguments])
        words = [
            w for before, w in pairs if w[:1] != "-" and not _VALUE_IS_NO_TEST.fullmatch(before)
        ]
        names = [re.sub(r"^\$(WORK|\{WORK\})/|::.*", "", word) for word in words if word]
        # Plugins add options, so a word that is no path is taken for an option's value.
        paths = [n for n in names if re.search(r"[/$*]|\.py$", n) or os.path.lexists(folder / n)]
        found += [one for path in paths or ["."] for one in _folders_for(path, folder)]
    return [one for one in dict.fromkeys(found) if holds_tests(one)]


def _runs_of_pytest(case: Case) -> Iterator[list[str]]:
    """Yield the arguments of each run, until the command leaves the repro's folder."""
    script = f"{(case.run or '').rstrip()} {shlex.join(case.args)}".replace("\\\n", "")
    lexer = shlex.shlex(
        re.sub(r"(?m)(^|\s)#.*", "", script), posix=True, punctuation_chars="();|&\n"
    )
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    try:
        tokens = list(lexer)
    except ValueError:  # the shell will report the unclosed quote
        return
    for _, group in groupby(tokens, lambda word: word and not word.strip(lexer.punctuation_chars)):
        words = list(group)
        if {"cd", "pushd"} & {*words}:
            return
        if "pytest" in words and _IS_NOT_RUN.isdisjoint(words):
            arguments = words[words.index("pytest") + 1 :]
            yield list(takewhile(lambda word: not re.match(r"\d?[<>]", word), arguments))


def _folders_for(name: str, folder: Path) -> Iterator[Path]:
    """Yield the folders that a path names, and that of a test which cannot run as a lone file."""
    name = os.path.normpath(name)
    if name.partition("/")[0] in ("", ".."):
        return
    is_pattern = not os.path.lexists(folder / name)
    for found in sorted(glob.glob(name, root_dir=folder)) if is_pattern else [name]:  # noqa: PTH207
        path = folder / found
        above = [folder / one for one in Path(found).parents[1:]]
        if path.is_dir():
            yield path
        elif is_pattern or (
            above
            and (is_package(path.parent) or any((one / "conftest.py").is_file() for one in above))
        ):
            yield path.parent
