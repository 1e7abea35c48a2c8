"""Collects a job's output in bounded memory."""

import threading
from collections.abc import Iterable
from contextlib import suppress

from tvmbisect.sandbox.model import OutputListener

KEPT_AT_EACH_END = 4 * 1024 * 1024
_DRAIN_SECONDS = 10


class Transcript:
    def __init__(self, chunks: Iterable[bytes], listener: OutputListener | None) -> None:
        self._kept = bytearray()
        self._dropped = 0
        self._reader = threading.Thread(target=self._read, args=(chunks, listener), daemon=True)
        self._reader.start()

    def ends_within(self, seconds: float | None) -> bool:
        self._reader.join(seconds)
        return not self._reader.is_alive()

    def text(self) -> str:
        self.ends_within(_DRAIN_SECONDS)
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        whole = self._kept[:KEPT_AT_EACH_END] + gap + self._kept[KEPT_AT_EACH_END:]
        return whole.decode(errors="replace")

    def _read(self, chunks: Iterable[bytes], listener: OutputListener | None) -> None:
        with suppress(OSError, ValueError):  # the job was ended, and its stream closed
            for chunk in chunks:
                self._kept += chunk
                if (excess := len(self._kept) - 2 * KEPT_AT_EACH_END) > 0:
                    del self._kept[KEPT_AT_EACH_END : KEPT_AT_EACH_END + excess]
                    self._dropped += excess
                if listener:
                    listener(chunk)
