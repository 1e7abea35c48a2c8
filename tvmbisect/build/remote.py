"""Shares stored builds between machines, through any fsspec URL."""

from collections.abc import Iterator
from contextlib import contextmanager

from tvmbisect.build.store import RECORD, Store, Stored
from tvmbisect.cache import FORMAT
from tvmbisect.errors import BadInput, MachineTrouble
from tvmbisect.redact import redact


class RemoteStore:
    def __init__(self, url: str) -> None:
        try:
            import fsspec

            self._files, root = fsspec.url_to_fs(url, skip_instance_cache=True)
        except (ImportError, ValueError) as error:
            raise BadInput(
                redact(f"cannot use the store {url}: {error}"),
                "Check the URL, and install tvmbisect with its 'cluster' extra.",
            ) from error
        self._url = url
        self._root = f"{root.rstrip('/')}/v{FORMAT}"

    def pull(self, key: str, store: Store) -> Stored | None:
        with self._reachable():
            self._files.invalidate_cache()
            if not self._files.exists(f"{self._root}/{key}/{RECORD}"):
                return None
            with store.adding(key) as folder:
                for path in self._files.ls(f"{self._root}/{key}", detail=False):
                    self._files.get_file(path, str(folder / path.rpartition("/")[2]))
        return store.verified(key)

    def push(self, stored: Stored, store: Store) -> None:
        with self._reachable():
            self._files.makedirs(f"{self._root}/{stored.key}", exist_ok=True)
            for name in [*stored.checksums, RECORD]:  # the record last: it announces the rest
                source = str(store.folder(stored.key) / name)
                self._files.put_file(source, f"{self._root}/{stored.key}/{name}")

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each fsspec backend raises its own kinds
            cause = redact(f"the store {self._url} failed: {error}")
            raise MachineTrouble(cause, "Check its address and credentials.") from error
