"""Reads and writes a shared store's files, on a web server or anywhere that fsspec can reach."""

import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from time import sleep, time

import httpx

from tvmbisect.errors import BadInput, Error, MachineTrouble
from tvmbisect.events import Progress
from tvmbisect.store.downloads import client
from tvmbisect.util.retries import RetryPolicy, Transient, retry_after
from tvmbisect.util.units import show_duration

_ABSENT = (403, 404, 410)  # a bucket that may not be listed answers 403
_BUCKET_SCHEMES = ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss")
_RETRIES = RetryPolicy(pauses=(1, 2, 5, 15), most_seconds=5 * 60, most_tries=8)


class _Busy(Transient):
    def __init__(self, url: str, fault: str, seconds: float | None = None) -> None:
        asked = f", and asks for a wait of {show_duration(seconds)}" if seconds else ""
        cause = f"the store {url} {fault}{asked}"
        super().__init__(cause, "Check its address, or try again later.")
        self.headline = f"the store {fault}"
        self.seconds = seconds


class WebServer:
    """A read-only store that is served as plain files over HTTP."""

    def __init__(self, url: str, progress: Progress) -> None:
        self._url = url
        self._progress = progress
        try:
            self._root = httpx.URL(url)
        except httpx.InvalidURL as error:
            # The URL is not quoted, because a password in a malformed one cannot be masked.
            advice = "Check its port, and percent-encode any / or # in a password."
            raise BadInput("the store's address is not a valid URL", advice) from error
        self._http = client()  # reused, since making one costs more than fetching a small file
        weakref.finalize(self, self._http.close)

    def read(self, name: str) -> bytes | None:
        folder = self._root.raw_path.partition(b"?")[0].decode().rstrip("/")
        address = self._root.copy_with(path=f"{folder}/{name}")
        with _reachable(self._url):
            return _RETRIES.run(lambda: self._get(address), sleep, self._progress)

    def _get(self, address: httpx.URL) -> bytes | None:
        try:
            reply = self._http.get(address)
        except httpx.TransportError as error:
            fault = f"does not answer ({str(error) or type(error).__name__})"
            raise _Busy(self._url, fault) from error
        status, seconds = reply.status_code, retry_after(reply, time())
        if status in (408, 429) or reply.is_server_error or (status == 403 and seconds):
            raise _Busy(self._url, f"answers {status} {reply.reason_phrase}".strip(), seconds)
        return None if status in _ABSENT else reply.raise_for_status().content


class FileSystem:
    def __init__(self, url: str) -> None:
        import fsspec

        self._url = url
        try:
            with _reachable(url, but=(ImportError, ValueError)):  # some connect at once
                self._files, root = fsspec.url_to_fs(url, skip_instance_cache=True)
        except (ImportError, ValueError) as error:
            raise BadInput(
                f"cannot use the store {url}: {error}",
                "Check the URL. For s3://, install tvmbisect with its 'cluster' extra.",
            ) from error
        self._root = root.rstrip("/")

    def read(self, name: str) -> bytes | None:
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
        """Write a file atomically, so that readers never see a part of it."""
        path = f"{self._root}/{name}"
        folder = path.rpartition("/")[0]
        with _reachable(self._url):
            self._files.makedirs(folder, exist_ok=True)
            self._files.pipe_file(scratch := f"{folder}/.{uuid.uuid4().hex}.partial", content)
            self._files.mv(scratch, path)


class Bucket(FileSystem):
    """An object store, whose client library retries failed requests itself.

    It is asked only to get, put and list objects under the store's prefix, so that a key which
    is limited to that is enough.
    """

    def read(self, name: str) -> bytes | None:
        path = f"{self._root}/{name}"
        with _reachable(self._url):
            self._files.invalidate_cache()
            try:
                return bytes(self._files.cat_file(path))
            except FileNotFoundError as error:
                self._check_bucket(error)
            except PermissionError:
                if not self._is_unlisted(path):
                    raise
        return None

    def names_in(self, folder: str) -> set[str]:
        with _reachable(self._url):
            self._files.invalidate_cache()
            try:
                listed = self._files.ls(f"{self._root}/{folder}", detail=False)
            except FileNotFoundError as error:
                self._check_bucket(error)
                return set()
            return {name.rpartition("/")[2] for name in listed}

    def write(self, name: str, content: bytes) -> None:
        """Put the object, which appears whole. Making its folder could create the bucket."""
        with _reachable(self._url):
            self._files.pipe_file(f"{self._root}/{name}", content)

    def _is_unlisted(self, path: str) -> bool:
        """Tell whether "access denied" means "not found", as it does for a restricted S3 key."""
        if not hasattr(self._files, "call_s3"):
            return False
        bucket, _, key = path.partition("/")
        found = self._files.call_s3("list_objects_v2", Bucket=bucket, Prefix=key, MaxKeys=1)
        return all(listed["Key"] != key for listed in found.get("Contents", ()))

    def _check_bucket(self, error: FileNotFoundError) -> None:
        """Raise if what is missing is the bucket. s3fs gives the same error as for an object."""
        reply = getattr(error.__cause__, "response", None)
        if isinstance(reply, dict) and reply.get("Error", {}).get("Code") == "NoSuchBucket":
            raise BadInput(
                f"the store's bucket '{self._root.partition('/')[0]}' does not exist",
                "Check its name and AWS_ENDPOINT_URL, or create it: tvmbisect creates no bucket.",
            ) from error


def locate(url: str, progress: Progress) -> WebServer | FileSystem:
    if url.lower().startswith(("http://", "https://")):
        return WebServer(url, progress)
    # In a chain such as simplecache::s3://..., the last link holds the files.
    scheme, is_url, _ = url.rpartition("::")[2].partition("://")
    return Bucket(url) if is_url and scheme in _BUCKET_SCHEMES else FileSystem(url)


@contextmanager
def _reachable(url: str, but: tuple[type[Exception], ...] = (Error,)) -> Iterator[None]:
    try:
        yield
    except but:
        raise
    except Exception as error:  # each fsspec backend raises its own kinds
        cause = f"the store {url} failed: {error}"
        raise MachineTrouble(cause, "Check its address and credentials.") from error
