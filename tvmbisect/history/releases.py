"""The history of a package's releases: its wheels, or its sources."""

import platform
import re
import zipfile
from functools import cached_property

from packaging.specifiers import SpecifierSet
from packaging.tags import compatible_tags, cpython_tags

from tvmbisect.cache import Cache
from tvmbisect.download import download
from tvmbisect.errors import BadInput
from tvmbisect.history.archives import import_archive
from tvmbisect.history.index import Upload, list_uploads
from tvmbisect.history.model import Change, Line, Source, Wheel
from tvmbisect.history.repository import Repository
from tvmbisect.history.revisions import moment_in, version_in
from tvmbisect.progress import Progress

# Widely supported versions first, so that a search seldom changes its Python.
_PYTHON_MINORS = (12, 11, 10, 13, 9, 8, 7, 6, 14)


class Releases:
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
        return list(self._uploads)

    def resolve(self, text: str) -> str:
        if moment := moment_in(text):
            matches = [
                v for v, files in self._uploads.items() if (files[0].time or moment) <= moment
            ]
        else:
            matches = [
                v for v in self._uploads if text == "latest" or version_in(v) == version_in(text)
            ]
        if not matches:
            kind = "source release" if self.from_source else "wheel for this machine"
            raise BadInput(
                f"unknown revision {text!r}: {self.package} has no such {kind}",
                f"Less yanked ones and pre-releases, there are: {', '.join(self.versions)}.",
            )
        return matches[-1]

    def tip(self) -> str:
        return self.resolve("latest")

    def line(self, good: str, bad: str) -> Line:
        start, end = self.versions.index(good), self.versions.index(bad)
        if start <= end:
            return Line(tuple(self.versions[start : end + 1]), 0, "break")
        return Line(tuple(self.versions[end : start + 1][::-1]), start - end, "fix")

    def releases_around(self, revision: str) -> tuple[list[str], list[str]]:
        position = self.versions.index(revision)
        return self.versions[:position][::-1], self.versions[position + 1 :]

    def describe(self, revision: str) -> Change:
        time = self._uploads[revision][0].time
        return Change(
            revision, f"{self.package} {revision}", date=f"{time:%Y-%m-%d}" if time else ""
        )

    def content(self, revision: str) -> Source | Wheel:
        uploads = self._uploads[revision]
        # Wheels for other Pythons can follow by hours, and all must count as already there.
        uploaded = max((upload.time for upload in uploads if upload.time), default=None)
        if self.from_source:
            return Source(import_archive(self._repository, self._cache, uploads[0]), uploaded)
        minors = [m for m in _PYTHON_MINORS if any(_installs(upload, m) for upload in uploads)]
        return Wheel(self.package, revision, uploaded, tuple(f"3.{minor}" for minor in minors))

    def source_commit(self, version: str) -> str | None:
        """The commit that a wheel says it was built from."""
        upload = self._uploads[version][0]
        with zipfile.ZipFile(download(self._cache, upload.url, upload.sha256)) as wheel:
            names = [name for name in wheel.namelist() if re.fullmatch(r"\w+/_version.py", name)]
            text = b"".join(map(wheel.read, names)).decode(errors="replace")
        found = re.search(r"""commit_id\w* = ['"]g?([0-9a-f]{7,40})""", text)
        return found[1] if found else None

    @cached_property
    def _repository(self) -> Repository:
        return Repository(self._cache, f"pypi-source:{self.package}")

    @cached_property
    def _uploads(self) -> dict[str, list[Upload]]:
        self._progress.step(f"listing the releases of {self.package}")
        listed = list_uploads(self._index, self.package).items()
        usable = {str(version): list(filter(self._is_usable, files)) for version, files in listed}
        return {version: files for version, files in usable.items() if files}

    def _is_usable(self, upload: Upload) -> bool:
        if self.from_source:
            return not upload.tags
        return any(_installs(upload, minor) for minor in _PYTHON_MINORS)


def _installs(upload: Upload, minor: int) -> bool:
    linux = re.compile(rf"(many)?linux.*_{platform.machine()}")
    platforms = [tag.platform for tag in upload.tags if linux.fullmatch(tag.platform)] or ["any"]
    abi = f"cp3{minor}{'m' if minor < 8 else ''}"
    supported = {
        *cpython_tags((3, minor), [abi], platforms),
        *compatible_tags((3, minor), f"cp3{minor}", platforms),
    }
    return bool(upload.tags & supported) and f"3.{minor}.99" in SpecifierSet(upload.requires_python)
