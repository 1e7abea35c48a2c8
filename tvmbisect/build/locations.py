"""Where a shared store's files are: on a web server, or anywhere that fsspec can write."""

import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from tvmbisect.download import client
from tvmbisect.errors import BadInput, MachineTrouble
from tvmbisect.redact import redact

_ABSENT = (403, 404, 410)  # a bucket that may not be listed answers 403


class WebServer:
    """Plain files, which are only read."""

    def __init__(self, url: str) -> None:
        self._url = url
        try:
            self._root = httpx.URL(url)
        except httpx.InvalidURL as error:
            # Neither is quoted: where a password ends cannot be told, so it cannot be hidden.
            advice = "Check its port, and percent-encode any / or # in a password."
            raise BadInput("the store's address is no valid URL", advice) from error
        self._http = client()  # one for all files: a new one costs more than a small file does
        weakref.finalize(self, self._http.close)

    def read(self, name: str) -> bytes | None:
        """None if there is no such file."""
        folder = self._root.raw_path.partition(b"?")[0].decode().rstrip("/")
        address = self._root.copy_with(path=f"{folder}/{name}")
        with _reachable(self._url):
            response = self._http.get(address)
            return None if response.status_code in _ABSENT else response.raise_for_status().content


class FileSystem:
    def __init__(self, url: str) -> None:
        import fsspec

        self._url = url
        try:
            with _reachable(url, but=(ImportError, ValueError)):  # some connect at once
                self._files, root = fsspec.url_to_fs(url, skip_instance_cache=True)
        except (ImportError, ValueError) as error:
            raise BadInput(
                redact(f"cannot use the store {url}: {error}"),
                "Check the URL. For s3://, install tvmbisect with its 'cluster' extra.",
            ) from error
        self._root = root.rstrip("/")

    def read(self, name: str) -> bytes | None:
        """None if there is no such file."""
        with _reachable(self._url):
            self._files.invalidate_cache()
            path = f"{self._root}/{name}"
            return bytes(self._files.cat_file(path)) if self._files.exists(path) else None

    def names_in(self, folder: str) -> set[str]:
        with _reachable(self._url):
            self._files.invalidate_cache()
            path = f"{self._root}/{folder}"
            listed = self._files.ls(path, detail=False) if self._files.exists(path) else []
            return {name.rpartition("/")[2] for name in listed}

    def write(self, name: str, content: bytes) -> None:
        """Readers see all of it or none."""
        path = f"{self._root}/{name}"
        folder = path.rpartition("/")[0]
        with _reachable(self._url):
            self._files.makedirs(folder, exist_ok=True)
            self._files.pipe_file(scratch := f"{folder}/.{uuid.uuid4().hex}.partial", content)
            self._files.mv(scratch, path)


def locate(url: str) -> WebServer | FileSystem:
    return WebServer(url) if url.lower().startswith(("http://", "https://")) else FileSystem(url)


@contextmanager
def _reachable(url: str, but: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    try:
        yield
    except but:
        raise
    except Exception as error:  # each fsspec backend raises its own kinds
        cause = redact(f"the store {url} failed: {error}")
        raise MachineTrouble(cause, "Check its address and credentials.") from error
