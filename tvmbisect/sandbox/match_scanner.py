"""Looks for texts in all that a job says, in bounded memory."""

import re
from collections.abc import Iterable, Mapping

from tvmbisect.sandbox.model import with_names_for_paths
from tvmbisect.verdict.output import Speech

_BLOCK = 64 * 1024  # bytes searched at a time
_MARGIN = 500  # characters kept on each side of a text
_LINE_END = re.compile(r"\r\n?|\n")


class MatchScanner:
    """Reads the output as a judge will, so that no amount of echoed source hides a spoken line."""

    def __init__(self, wanted: Iterable[str], places: Mapping[str, str]) -> None:
        self.found: list[str] = []
        self._missing = [text.strip("\n") for text in wanted]
        self._places = places
        self._overlap = 8 * (_MARGIN + max(map(len, self._missing), default=0))
        self._speech = Speech()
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
            before = Speech().read(rest_of_line) if self._speech.was_spoken else []
        else:
            before = [self._recent]
        said = "\n".join([*before, *(self._speech.read(text) if text else ())])
        self._recent = said[-self._overlap :]
        self.found += [_lines_with(wanted, said) for wanted in self._missing if wanted in said]
        self._missing = [wanted for wanted in self._missing if wanted not in said]


def _lines_with(wanted: str, text: str) -> str:
    before, _, after = text.partition(wanted) if wanted else ("", "", text)
    return before[-_MARGIN:].rpartition("\n")[2] + wanted + after[:_MARGIN].partition("\n")[0]
