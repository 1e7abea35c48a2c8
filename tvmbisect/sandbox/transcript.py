"""Collects a job's output in bounded memory."""

import re
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress

from tvmbisect.sandbox.model import OutputListener, with_names_for_paths
from tvmbisect.verdict.model import Run
from tvmbisect.verdict.output import EchoFilter

KEPT_AT_EACH_END = 4 * 1024 * 1024
_DRAIN_SECONDS = 10
_UNINDENTED_LINE = re.compile(rb"(?<=\n)[^\s>]")
_WANTED_HEADING = "--- a line that was looked for ---"  # dashes also end a listing of pytest's

_BLOCK = 64 * 1024  # bytes searched at a time
_MARGIN = 500  # characters kept on each side of a text
_LINE_END = re.compile(r"\r\n?|\n")


class Transcript:
    """Keeps the start and the end of a job's output, and any lines that have a `wanted` text."""

    def __init__(
        self,
        chunks: Iterable[bytes],
        listener: OutputListener | None,
        wanted: Iterable[str],
        places: Mapping[str, str],
    ) -> None:
        self._head, self._tail = bytearray(), bytearray()
        self._dropped = 0
        self._texts = tuple(wanted)
        self._wanted = MatchScanner(self._texts, places)
        self._places = places
        self._lock = threading.Lock()
        self._reader = threading.Thread(target=self._read, args=(chunks, listener), daemon=True)
        self._reader.start()

    @property
    def is_cut(self) -> bool:
        return self._dropped > 0

    def ends_within(self, seconds: float | None) -> bool:
        self._reader.join(seconds)
        return not self._reader.is_alive()

    def text(self) -> str:
        self.ends_within(_DRAIN_SECONDS)
        with self._lock:
            whole = self._with_gap() if self.is_cut else self._head + self._tail
        return with_names_for_paths(whole.decode(errors="replace"), self._places)

    def as_run(self, exit_code: int, timed_out: bool, seconds: float) -> Run:
        output = self.text()
        searched_for = self._texts if self.is_cut else None
        return Run(output, exit_code, timed_out, searched_for=searched_for, seconds=seconds)

    def _with_gap(self) -> bytearray:
        self._wanted.finish()
        found = "".join(f"{_WANTED_HEADING}\n{line}\n" for line in self._wanted.found)
        # Without the line above it, echoed source would look like real output.
        start = line.start() if (line := _UNINDENTED_LINE.search(self._tail)) else 0
        gap = f"\n{found}[{self._dropped + start:,} bytes left out]\n"
        return self._head + gap.encode() + self._tail[start:]

    def _read(self, chunks: Iterable[bytes], listener: OutputListener | None) -> None:
        with suppress(OSError, ValueError):  # the job was ended, and its stream closed
            for chunk in chunks:
                with self._lock:
                    self._keep(chunk)
                if listener:
                    listener(chunk)

    def _keep(self, chunk: bytes) -> None:
        room = KEPT_AT_EACH_END - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        if (excess := len(self._tail) - KEPT_AT_EACH_END) > 0:
            # Output that is kept whole needs no search, so the first cut has to catch up.
            self._wanted.add(chunk if self.is_cut else self._head + self._tail)
            del self._tail[:excess]
            self._dropped += excess


class MatchScanner:
    """Searches a stream of output for texts, ignoring echoed source code as a verdict does."""

    def __init__(self, wanted: Iterable[str], places: Mapping[str, str]) -> None:
        self.found: list[str] = []
        self._missing = [text.strip("\n") for text in wanted]
        self._places = places
        self._overlap = 8 * (_MARGIN + max(map(len, self._missing), default=0))
        self._filter = EchoFilter()
        self._unread = bytearray()
        self._recent = ""  # a text of several lines may begin in the block before
        self._is_inside_line = False

    def add(self, data: bytes | bytearray) -> None:
        for start in range(0, len(data) if self._missing else 0, _BLOCK):
            self._unread += data[start : start + _BLOCK]
            if len(self._unread) >= _BLOCK + self._overlap:
                self._read_block()

    def finish(self) -> None:
        self._search(self._unread)

    def _read_block(self) -> None:
        # A carriage return at the very end may be half of a line end.
        end = max(self._unread.rfind(b"\n"), self._unread.rfind(b"\r", 0, -1)) + 1
        self._search(self._unread[: end or None])
        # The end of an unfinished line is read again, since a text may lie across the cut.
        del self._unread[: end or -self._overlap]
        self._is_inside_line = not end

    def _search(self, data: bytearray) -> None:
        text = with_names_for_paths(data.decode(errors="replace"), self._places)
        if self._is_inside_line:
            rest_of_line, text, *_ = *_LINE_END.split(text, maxsplit=1), ""
            before = EchoFilter().read(rest_of_line) if self._filter.was_printed else []
        else:
            before = [self._recent]
        said = "\n".join([*before, *(self._filter.read(text) if text else ())])
        self._recent = said[-self._overlap :]
        self.found += [_lines_with(wanted, said) for wanted in self._missing if wanted in said]
        self._missing = [wanted for wanted in self._missing if wanted not in said]


def _lines_with(wanted: str, text: str) -> str:
    before, _, after = text.partition(wanted) if wanted else ("", "", text)
    return before[-_MARGIN:].rpartition("\n")[2] + wanted + after[:_MARGIN].partition("\n")[0]
