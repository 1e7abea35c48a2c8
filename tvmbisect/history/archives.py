"""Turns a source release into a git tree, so that it is built exactly as a commit is."""

import os
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from tvmbisect.errors import Unavailable
from tvmbisect.history.index import Upload
from tvmbisect.history.repository import Repository
from tvmbisect.history.tree import Tree, tree_of
from tvmbisect.store.cache import Cache
from tvmbisect.store.downloads import download
from tvmbisect.util.files import digest


def import_archive(repository: Repository, cache: Cache, upload: Upload) -> Tree:
    ref = f"refs/releases/{upload.sha256 or digest(upload.url)}"
    with repository.lock:
        if not repository.commit(ref):
            header = f"commit {ref}\ncommitter tvmbisect <> 0 +0000\ndata 0\n".encode()
            try:
                files = b"".join(_file_commands(download(cache, upload.url, upload.sha256)))
            except (tarfile.TarError, EOFError) as error:
                raise Unavailable(f"{upload.url} cannot be unpacked: {error}") from error
            repository.output("fast-import", "--quiet", stdin=header + files)
    return tree_of(repository, ref)


def _file_commands(archive: Path) -> Iterator[bytes]:
    """For `git fast-import`: nothing is unpacked to disk, so no member can escape."""
    with tarfile.open(archive) as tar:
        for member in tar:
            parts = PurePosixPath(member.name).parts[1:]
            if not parts or {"..", ".git"} & set(parts):
                continue
            if member.issym():
                mode, data = 0o120000, os.fsencode(member.linkname)
            elif file := tar.extractfile(member):
                mode, data = 0o100755 if member.mode & 0o100 else 0o100644, file.read()
            else:
                continue
            quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode("/".join(parts)))
            yield f'M {mode:o} inline "{quoted}"\ndata {len(data)}\n'.encode() + data + b"\n"
