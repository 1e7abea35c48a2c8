"""Limits what a report may bring into its folder, by download or in an archive."""

from collections.abc import Iterable
from pathlib import Path

from tvmbisect.util.files import entries_under
from tvmbisect.util.units import show_size

FILE_BYTES = 100 * 1024**2
TOTAL_BYTES = 200 * 1024**2
MOST_FILES = 100


class Refused(Exception):
    """A file is not taken. The message gives the reason, as a clause."""


class Quota:
    """Counts a folder's files and bytes. What it holds already counts, so archives share limits."""

    def __init__(self, folder: Path) -> None:
        sizes = [entry.stat(follow_symlinks=False).st_size for entry in entries_under(folder)]
        self._files, self._bytes = len(sizes), sum(sizes)

    def count_file(self) -> None:
        self._files += 1
        if self._files > MOST_FILES:
            raise Refused(f"the report would have more than {MOST_FILES} files")

    def write(self, path: Path, chunks: Iterable[bytes], stated_size: int) -> None:
        """Write a new file, or nothing. A stated size can refuse it early, but is not trusted."""
        self._check(stated_size)
        with path.open("xb") as file:
            try:
                for chunk in chunks:
                    self._check(file.tell() + len(chunk))
                    file.write(chunk)
            except BaseException:
                path.unlink()
                raise
            self._bytes += file.tell()

    def _check(self, size: int) -> None:
        if size > FILE_BYTES:
            raise Refused(f"a file may be no larger than {show_size(FILE_BYTES)}")
        if self._bytes + size > TOTAL_BYTES:
            raise Refused(
                f"the report's files would be larger than {show_size(TOTAL_BYTES)} in all"
            )
