"""The history of a package's releases: its wheels, or its sources."""

import os
import platform
import re
import tarfile
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache, cached_property, partial
from itertools import takewhile
from pathlib import Path, PurePosixPath

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag, compatible_tags, cpython_tags
from packaging.version import Version

from tvmbisect.errors import BadInput, Unavailable, UnknownRevision
from tvmbisect.events import Progress
from tvmbisect.history.graph import Graph
from tvmbisect.history.index import Upload, list_uploads
from tvmbisect.history.model import Change, Range, Step
from tvmbisect.history.protocol import History, Source, Wheel
from tvmbisect.history.repository import Repository
from tvmbisect.history.revisions import moment_in, version_in
from tvmbisect.history.tree import Tree, tree_of
from tvmbisect.store.cache import Cache
from tvmbisect.store.downloads import download
from tvmbisect.toolchain.pip import say_undated
from tvmbisect.util.files import digest

# Widely supported versions come first, so that a search seldom changes its Python.
_PYTHON_MINORS = (12, 11, 10, 13, 9, 8, 7, 6, 14)
_IN_SITE_TOO = re.compile(r"^[^/]+\.data/(?:pure|plat)lib/")


class Releases(History):
    """A `History` whose revisions are the versions of a package, in one straight line."""

    has_commits = False
    public_address = None

    def __init__(
        self, cache: Cache, index: str, package: str, progress: Progress, *, from_source: bool
    ) -> None:
        self.package = package
        self.from_source = from_source
        self._cache = cache
        self._index = index
        self._progress = progress

    @property
    def versions(self) -> list[str]:
        """The releases that an installer would choose from, oldest first."""
        return _preferring_finals(self._offered)

    def resolve(self, text: str) -> str:
        if moment := moment_in(text):
            matches = self._versions_at(moment, text)
        elif text == "latest":
            matches = self.versions
        elif text == "latest-pre":
            matches = self._offered
        else:
            matches = [v for v in self._uploads if version_in(v) == version_in(text)]
        if not matches:
            kind = "source release" if self.from_source else "wheel for this machine"
            raise UnknownRevision(
                f"unknown revision {text!r}: {self.package} has no such {kind}", self._choices()
            )
        return matches[-1]

    def tip(self) -> str:
        return self.resolve("latest")

    def between(self, good: str, bad: str) -> Range:
        versions = self._versions_with(good, bad)
        start, end = versions.index(good), versions.index(bad)
        if start <= end:
            return Range(tuple(versions[start : end + 1]), 0, "break")
        return Range(tuple(versions[end : start + 1][::-1]), start - end, "fix")

    def before(self, revision: str) -> list[str]:
        return self.releases_around(revision)[0]

    def releases_around(self, revision: str) -> tuple[list[str], list[str]]:
        versions = self._versions_with(revision)
        position = versions.index(revision)
        return versions[:position][::-1], versions[position + 1 :]

    def yanked_within(self, step: Step) -> list[str]:
        versions = _candidates(self._uploads, step.parent, step.child)
        inside = versions[versions.index(step.parent) + 1 : versions.index(step.child)]
        return [version for version in inside if self._is_yanked(version)]

    def yanked_beside(self, revision: str) -> list[str]:
        versions = _candidates(self._uploads, revision)
        position, number = versions.index(revision), Version(revision).base_version
        sides = versions[:position][::-1], versions[position + 1 :]
        adjacent = [version for side in sides for version in takewhile(self._is_yanked, side)]
        # A post-release stands in for a yanked one of its number, even with others in between.
        same_number = [
            version
            for side in sides
            for version in side
            if self._is_yanked(version) and Version(version).base_version == number
        ]
        return list(dict.fromkeys([*same_number, *adjacent]))

    def describe(self, revision: str) -> Change:
        time = self._uploads[revision][0].time
        return Change(
            revision, f"{self.package} {revision}", date=f"{time:%Y-%m-%d}" if time else ""
        )

    def first_release(self, revision: str) -> str:
        return revision

    def content(self, revision: str) -> Source | Wheel:
        uploads = self._uploads[revision]
        # Wheels for other Pythons can follow by hours, and all must count as already there.
        uploaded = max((upload.time for upload in uploads if upload.time), default=None)
        if self.from_source:
            return Source(self._tree(revision), uploaded)
        minors = [m for m in _PYTHON_MINORS if any(_installs(upload, m) for upload in uploads)]
        pythons = tuple(f"3.{minor}" for minor in minors)
        return Wheel(self.package, revision, uploaded, pythons, partial(self._tree, revision))

    def fetch(self, revision: str) -> None:
        """Do nothing, since a release is downloaded when its content is first needed."""

    def stop_processes(self) -> None:
        if "_repository" in vars(self):  # most searches of wheels never make one
            self._repository.stop_processes()

    def is_ancestor(self, ancestor: str, revision: str) -> bool:
        return Version(ancestor) <= Version(revision)

    def diff(self, old: str, new: str, paths: Sequence[str] = ()) -> bytes | None:
        if not self.from_source:
            return None
        return Graph(self._repository).diff(self._tree(old).sha, self._tree(new).sha, paths)

    def proposed(self, text: str) -> bytes:
        remedy = "Give a diff file, or a git repository with --repo."
        raise BadInput(f"{text} is not a file, and releases have no commits", remedy)

    def has_text(self, revision: str, text: str) -> bool:
        return self.from_source and Graph(self._repository).has_text(self._tree(revision).sha, text)

    def texts_in_release(self, revision: str, file: str | None, texts: Collection[str]) -> set[str]:
        upload = self._uploads[revision][0]
        found: set[str] = set()
        for path, content in _files_in(download(self._cache, upload.url, upload.sha256), upload):
            if not file or PurePosixPath(path).name == file or _is_compiled_from(content, file):
                found |= {text for text in {*texts} - found if text.encode() in content}
        return found

    def explain_date(self, moment: datetime, revision: str) -> str:
        return f"is {self.package} {revision}, released {self.describe(revision).date}."

    def source_commit(self, version: str) -> str | None:
        """Return the commit that a version's wheel says it was built from."""
        upload = self._uploads[version][0]
        with zipfile.ZipFile(download(self._cache, upload.url, upload.sha256)) as wheel:
            names = [name for name in wheel.namelist() if re.fullmatch(r"\w+/_version.py", name)]
            text = b"".join(map(wheel.read, names)).decode(errors="replace")
        return commit_named_in(text)

    @property
    def _offered(self) -> list[str]:
        """The releases and pre-releases that are not yanked, oldest first."""
        return [version for version in self._uploads if not self._is_yanked(version)]

    def _is_yanked(self, version: str) -> bool:
        return self._uploads[version][0].is_yanked

    def _versions_with(self, *ends: str) -> list[str]:
        return _candidates(self._offered, *ends)

    def _versions_at(self, moment: datetime, text: str) -> list[str]:
        times = {version: self._uploads[version][0].time for version in self._offered}
        if not all(times[version] for version in self.versions):
            raise UnknownRevision(
                f"{text!r} is a date, but {self._index} gives no upload times",
                f"Give a version: {', '.join(self.versions)}.",
            )
        return _preferring_finals([v for v, time in times.items() if time and time <= moment])

    def _choices(self) -> str:
        """List every version that can be named, for an error's remedy."""
        groups = {
            "Releases": [version for version in self._offered if not _is_pre_release(version)],
            "Pre-releases": list(filter(_is_pre_release, self._offered)),
            "Yanked": list(filter(self._is_yanked, self._uploads)),
        }
        lists = [f"{name}: {', '.join(versions)}." for name, versions in groups.items() if versions]
        other = f"pypi{'' if self.from_source else '-source'}:{self.package}"
        return " ".join(lists) or f"The index lists none. Try --repo {other}."

    def _tree(self, version: str) -> Tree:
        return import_archive(self._repository, self._cache, self._uploads[version][0])

    @cached_property
    def _repository(self) -> Repository:
        return Repository(self._cache, f"pypi{'-source' * self.from_source}:{self.package}")

    @cached_property
    def _uploads(self) -> dict[str, list[Upload]]:
        self._progress.step(f"listing the releases of {self.package}")
        listed = list_uploads(self._index, self.package).items()
        usable = {str(version): list(filter(self._is_usable, files)) for version, files in listed}
        if any(not upload.time for files in usable.values() for upload in files):
            say_undated(self._index, self._cache, self._progress)
        return {
            version: [upload for upload in files if not upload.is_yanked] or files
            for version, files in usable.items()
            if files
        }

    def _is_usable(self, upload: Upload) -> bool:
        if self.from_source:
            return not upload.tags
        return any(_installs(upload, minor) for minor in _PYTHON_MINORS)


def commit_named_in(version_file: str) -> str | None:
    """Find the commit hash in the text of a `_version.py` that setuptools-scm wrote."""
    found = re.search(r"""commit_id\w* = ['"]g?([0-9a-f]{7,40})""", version_file)
    return found[1] if found else None


def _is_pre_release(version: str) -> bool:
    return Version(version).is_prerelease


def _preferring_finals(versions: list[str]) -> list[str]:
    """Leave out the pre-releases unless there is nothing else, as pip does."""
    return [version for version in versions if not _is_pre_release(version)] or versions


def _candidates(versions: Iterable[str], *ends: str) -> list[str]:
    """Sort the ends among the versions. Pre-releases take part only if an end is one."""
    takes_all = any(map(_is_pre_release, ends))
    return sorted(
        {*ends, *(v for v in versions if takes_all or not _is_pre_release(v))}, key=Version
    )


def _installs(upload: Upload, minor: int) -> bool:
    linux = re.compile(rf"(many)?linux.*_{platform.machine()}")
    platforms = [tag.platform for tag in upload.tags if linux.fullmatch(tag.platform)] or ["any"]
    is_supported = not upload.tags.isdisjoint(_supported_tags(minor, frozenset(platforms)))
    return is_supported and f"3.{minor}.99" in SpecifierSet(upload.requires_python)


@cache
def _supported_tags(minor: int, platforms: frozenset[str]) -> set[Tag]:
    abi = f"cp3{minor}{'m' if minor < 8 else ''}"
    return {
        *cpython_tags((3, minor), [abi], platforms),
        *compatible_tags((3, minor), f"cp3{minor}", platforms),
    }


@contextmanager
def _unpacking(upload: Upload) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, tarfile.TarError, EOFError) as error:
        raise Unavailable(f"{upload.url} cannot be unpacked: {error}") from error


def _files_in(archive: Path, upload: Upload) -> Iterator[tuple[str, bytes]]:
    with _unpacking(upload):
        if upload.tags:
            with zipfile.ZipFile(archive) as wheel:
                yield from ((name, wheel.read(name)) for name in wheel.namelist())
        else:
            with tarfile.open(archive) as tar:
                files = ((one.name, tar.extractfile(one)) for one in tar if one.isfile())
                yield from ((name, file.read()) for name, file in files if file)


def _is_compiled_from(content: bytes, source: str) -> bool:
    return content.startswith(b"\x7fELF") and f"/{source}\0".encode() in content


def import_archive(repository: Repository, cache: Cache, upload: Upload) -> Tree:
    """Turn a source release, or a wheel's Python, into a git tree like that of a commit."""
    ref = f"refs/releases/{upload.sha256 or digest(upload.url)}"
    with repository.lock:
        if not repository.commit(ref):
            header = f"commit {ref}\ncommitter tvmbisect <> 0 +0000\ndata 0\n".encode()
            read = _python_in_wheel if upload.tags else _files_in_source
            with _unpacking(upload):
                members = read(download(cache, upload.url, upload.sha256))
                files = b"".join(_file_command(*member) for member in members)
            repository.output("fast-import", "--quiet", stdin=header + files)
    return tree_of(repository, ref)


def _files_in_source(archive: Path) -> Iterator[tuple[Sequence[str], int, bytes]]:
    with tarfile.open(archive) as tar:
        for member in tar:
            parts = PurePosixPath(member.name).parts[1:]
            if member.issym():
                yield parts, 0o120000, os.fsencode(member.linkname)
            elif file := tar.extractfile(member):
                yield parts, 0o100755 if member.mode & 0o100 else 0o100644, file.read()


def _python_in_wheel(archive: Path) -> Iterator[tuple[Sequence[str], int, bytes]]:
    with zipfile.ZipFile(archive) as wheel:
        for name in wheel.namelist():
            if name.endswith(".py"):
                parts = PurePosixPath(_IN_SITE_TOO.sub("", name).lstrip("/")).parts
                yield parts, 0o100644, wheel.read(name)


def _file_command(parts: Sequence[str], mode: int, data: bytes) -> bytes:
    """Describe a file for `git fast-import`, so that it need not be unpacked to disk."""
    if not parts or {"..", ".git"} & set(parts):
        return b""
    quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode("/".join(parts)))
    return f'M {mode:o} inline "{quoted}"\ndata {len(data)}\n'.encode() + data + b"\n"
