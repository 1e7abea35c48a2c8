"""Reads the uncommitted changes in a user's checkout, without writing to it."""

import shutil
import tempfile
from pathlib import Path

from tvmbisect.errors import BadInput
from tvmbisect.history.repository import Git


def changed_files(folder: Path, revision: str) -> list[str]:
    """List the modified tracked files of a checkout, or none if it is not on `revision`."""
    if not (folder / ".git").exists() or _ask(folder, "rev-parse", "HEAD") != revision:
        return []
    if not _git_path(folder, "index").exists():  # nothing was ever checked out
        return []
    listing = _ask(folder, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
    return [entry[3:] for entry in listing.split("\0") if entry]


def uncommitted_diffs(folder: Path) -> list[bytes]:
    """Return a diff for the checkout and each changed submodule, with new files unless ignored."""
    if not (top := _ask(folder, "rev-parse", "--show-toplevel")):
        raise BadInput(f"{folder} is not a git checkout", "Give a checkout, or a diff file.")
    return _diffs(Path(top), "HEAD", "")


def _diffs(folder: Path, base: str, prefix: str) -> list[bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        env = {
            "GIT_INDEX_FILE": f"{scratch}/index",
            "GIT_OBJECT_DIRECTORY": scratch,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{_git_path(folder, "objects")}"',
        }
        if (index := _git_path(folder, "index")).exists():
            shutil.copy2(index, env["GIT_INDEX_FILE"])
        _git(folder, "-c", "core.splitIndex=false", "add", "--all", env=env)
        options = ["--cached", "-p", "--binary", "--full-index", "--ignore-submodules=all"]
        options += [f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}"]
        diffs = [_git(folder, "diff-index", *options, base, "--", env=env)]
    for entry in _ask(folder, "ls-tree", "-rdz", base).split("\0"):
        about, _, path = entry.partition("\t")
        if " commit " in about and (folder / path / ".git").exists():
            diffs += _diffs(folder / path, about.split()[-1], f"{prefix}{path}/")
    return list(filter(None, diffs))


def _git_path(folder: Path, name: str) -> Path:
    return folder / _ask(folder, "rev-parse", "--git-path", name)


def _ask(folder: Path, *args: str) -> str:
    """Return the output of a git command, or an empty string if it fails."""
    try:
        return _git(folder, *args).decode(errors="replace").removesuffix("\n")
    except BadInput:
        return ""


def _git(folder: Path, *args: str, env: dict[str, str] | None = None) -> bytes:
    status, output, errors = Git(folder).attempt("--no-optional-locks", *args, env=env)
    if status:
        raise BadInput(f"cannot read the checkout {folder}: {errors.strip()}", "Give a diff file.")
    return output
