"""Our own bare copy of a git repository, which also holds its submodules' commits."""

import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterable
from functools import cache, lru_cache
from hashlib import sha256
from io import BytesIO
from typing import Any, NamedTuple

from gitdb import IStream, LooseObjectDB

from tvmbisect.errors import Error, MachineTrouble, Unavailable
from tvmbisect.store.cache import Cache
from tvmbisect.store.downloads import NETWORK_REMEDY
from tvmbisect.util.files import digest, replacing, write_text
from tvmbisect.util.redact import redact

_GIT_REMEDY = "Install git 2.32 or later, and put it first on PATH. conda-forge has one."
try:
    import git
    from git.objects.fun import tree_entries_from_data, tree_to_stream
except ImportError as error:  # GitPython runs git as it is imported
    raise MachineTrouble(f"git cannot be run: {error}".splitlines()[0], _GIT_REMEDY) from error

FOLDER, GITLINK = 0o040000, 0o160000
_OLDEST_GIT = (2, 32)  # before it, `apply --cached --3way` refuses every patch

# Git sets these for hooks and `rebase --exec`. Inherited, they would aim us at the user's checkout.
_REPOSITORY_VARIABLES = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|GRAFT_FILE|SHALLOW_FILE"
    r"|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH)"
)
_ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1"}
_CONFIG = """\
[core]
    hooksPath = /dev/null
    fsmonitor = false
    quotePath = false
[gc]
    auto = 0
[maintenance]
    auto = false
[log]
    showSignature = false
    follow = false
"""
_VERBATIM_FILES = "* -text -filter -ident -working-tree-encoding\n"
_NO_SUCH_REPOSITORY = re.compile(
    r"repository.* not found|does not appear to be a git repository|could not read Username"
    r"|Authentication failed|not our ref|couldn't find remote ref|unadvertised object"
    r"|transport '.*' not allowed|Unable to find remote helper",
    re.IGNORECASE,
)
_FULL_DISK = re.compile(r"No space left on device|Disk quota exceeded|Out of diskspace")
_OWNERSHIP_REMEDY = re.compile(r"git config --global --add safe\.directory .*")
# Asked for a file that it lacks, a partial clone would download it into the user's checkout.
_OFFLINE_UPLOAD_PACK = "--upload-pack=GIT_ALLOW_PROTOCOL=none git upload-pack"


def check_git() -> str:
    said = _version_of(shutil.which("git") or "git")
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _OLDEST_GIT:
        raise MachineTrouble(f"{said} is too old: it cannot apply patches or reverts", _GIT_REMEDY)
    return said


@cache
def _version_of(program: str) -> str:
    return subprocess.run([program, "--version"], capture_output=True, text=True).stdout.strip()


class TreeEntry(NamedTuple):
    sha: str
    mode: int


class Git(git.Git):
    """Runs git without the inherited variables that would point it at another repository."""

    def execute(self, command: Any, *args: Any, **options: Any) -> Any:
        inherited = filter(_REPOSITORY_VARIABLES.fullmatch, os.environ)
        ours = self.environment() | (options.get("env") or {})
        unset = [f"--unset={name}" for name in inherited if name not in ours]
        return super().execute(["env", *unset, *command] if unset else command, *args, **options)

    def attempt(self, *args: str, **options: Any) -> tuple[int, bytes, str]:
        """Run git, and return its exit status, its stdout and its stderr."""
        options |= {"with_extended_output": True, "with_exceptions": False}
        options |= {"stdout_as_string": False, "strip_newline_in_stdout": False}
        status, output, errors = self.execute(["git", *args], **options)
        return status, output, errors


class Repository:
    def __init__(self, cache: Cache, location: str) -> None:
        check_git()
        self.location = location
        self.path = cache.folder("repositories") / digest(redact(location))
        cache.keep(f"repositories-{self.path.name}")
        self.lock = cache.lock(f"repository-{self.path.name}")
        with self.lock:
            if not self.path.exists():
                self._create()
        self._git = Git(self.path)
        self._git.update_environment(GIT_DIR=str(self.path), **_ENVIRONMENT)
        self._reading = threading.Lock()  # every thread asks the same `git cat-file`
        self._loose_objects = LooseObjectDB(str(self.path / "objects"))
        self._applied: dict[tuple[str, bytes], str | None] = {}

    def apply(self, tree: str, diff: bytes) -> str | None:
        """Apply a diff to a tree and return the new tree's hash, or None if it conflicts."""
        if (key := (tree, sha256(diff).digest())) not in self._applied:
            with tempfile.TemporaryDirectory() as scratch:
                env = {"GIT_INDEX_FILE": f"{scratch}/index"}
                self.git("read-tree", tree, env=env)
                apply = ("apply", "--cached", "--3way", "--whitespace=nowarn")
                has_failed = self.attempt(*apply, stdin=diff, env=env)[0]
                self._applied[key] = None if has_failed else self.git("write-tree", env=env)
        return self._applied[key]

    def attempt(
        self, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None
    ) -> tuple[int, bytes, str]:
        """Run git here, and return its exit status, stdout and stderr. A full disk raises."""
        with tempfile.TemporaryFile() as file:
            file.write(stdin)
            file.seek(0)
            status, output, errors = self._git.attempt(*args, istream=file, env=env)
        if _FULL_DISK.search(errors):
            raise self._trouble(args[0], errors)
        return status, output, errors

    def output(self, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
        status, output, errors = self.attempt(*args, stdin=stdin, env=env)
        if status:
            raise self._trouble(args[0], errors)
        return output

    def git(self, *args: str, env: dict[str, str] | None = None) -> str:
        return self.output(*args, env=env).decode(errors="replace").rstrip("\n")

    def ask(self, *args: str) -> str | None:
        """Return the output of a git command, or None if the command fails."""
        status, output, _ = self.attempt(*args)
        return None if status else output.decode(errors="replace").rstrip("\n")

    def commit(self, name: str) -> str | None:
        return self.ask("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")

    def has_complete(self, sha: str) -> bool:
        """Tell whether a ref reaches a commit. If not, a killed fetch may have left it partial."""
        return self.ask("rev-list", "-n1", f"{sha}^{{commit}}", "--not", "--all") == ""

    @property
    def is_shallow(self) -> bool:
        return (self.path / "shallow").exists()

    def settings(self, *source: str) -> dict[str, str]:
        """Read git config from a `--file` or a `--blob`. An unreadable one gives no settings."""
        listing = self.ask("config", "-z", *source, "--list") or ""
        return dict(item.partition("\n")[::2] for item in listing.split("\0") if item)

    def remote_refs(self) -> dict[str, str]:
        status, output, errors = self.attempt("ls-remote", "--refs", "--", self.location)
        if status:
            raise _unreadable(self.location, errors)
        rows = map(str.split, os.fsdecode(output).splitlines())
        return {name: sha for sha, name in rows}

    def fetch(self, url: str, *refspecs: str) -> None:
        options = ["-q", "--force", "--prune", "--no-tags", "--no-recurse-submodules"]
        if url.startswith(("/", "file://")):
            options.append(_OFFLINE_UPLOAD_PACK)
        with self.lock:
            for stale in [*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")]:
                stale.unlink()  # no other fetch is running, so a killed one left it
            # A shallow clone may have been deepened since. This takes as much as it has now.
            options.append("--unshallow" if self.is_shallow else "--update-shallow")
            status, _, errors = self.attempt("fetch", *options, "--", url, *refspecs)
        if status:
            raise _unreadable(url, errors)

    def read(self, sha: str) -> bytes:
        try:
            with self._reading:
                return self._git.get_object_data(sha)[3]
        except ValueError as error:
            raise self._trouble("cat-file", str(error)) from error

    def stop_processes(self) -> None:
        self._git.clear_cache()

    def entries(self, tree: str) -> dict[str, TreeEntry]:
        return dict(_parsed_tree(self.read(f"{tree}^{{tree}}")))

    def write_tree(self, entries: Iterable[tuple[str, TreeEntry]]) -> str:
        # Git sorts a folder as if its name ended in a slash.
        ordered = sorted(entries, key=lambda e: os.fsencode(e[0] + "/" * (e[1].mode == FOLDER)))
        data = BytesIO()
        tree_to_stream([(bytes.fromhex(e.sha), e.mode, name) for name, e in ordered], data.write)
        stream = IStream("tree", data.tell(), BytesIO(data.getvalue()))
        return bytes(self._loose_objects.store(stream).binsha).hex()

    def _create(self) -> None:
        with replacing(self.path) as scratch:
            try:
                Git(scratch.parent).init(scratch, bare=True)
            except git.GitCommandError as error:
                raise self._trouble("init", error.stderr) from error
            with (scratch / "config").open("a") as config:
                config.write(_CONFIG)
            write_text(scratch / "info" / "attributes", _VERBATIM_FILES)

    def _trouble(self, command: str, errors: str) -> MachineTrouble:
        if _FULL_DISK.search(errors):
            return MachineTrouble(
                f"git {command} ran out of disk space in {self.path.parents[1]} or TMPDIR",
                "Free some space (tvmbisect cache gc), or pass another --cache-dir.",
            )
        return MachineTrouble(
            f"git {command} failed: {errors.strip()}",
            f"Check free space. If the clone is damaged, delete {self.path}; it is fetched again.",
        )


@lru_cache(maxsize=4096)
def _parsed_tree(data: bytes) -> dict[str, TreeEntry]:
    """Parse a tree once, since planning reads the same folders of each commit many times."""
    return {name: TreeEntry(sha.hex(), mode) for sha, mode, name in tree_entries_from_data(data)}


def _unreadable(url: str, errors: str) -> Error:
    cause = f"cannot fetch {url}: {errors.strip().partition(chr(10))[0]}"
    if command := _OWNERSHIP_REMEDY.search(errors):
        return MachineTrouble(cause, f"Another user owns it. If you trust them, run: {command[0]}")
    if _NO_SUCH_REPOSITORY.search(errors):
        return Unavailable(cause, "Check the address and your access to it.")
    return MachineTrouble(cause, NETWORK_REMEDY)
