"""Guesses which bytes of an x86-64 library hold addresses and offsets."""

import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from tvmbisect.store.fields import Fields, Places, References, Words, words_of

UNREADABLE = (ELFError, LookupError, ValueError, OverflowError)
"""The exceptions that reading a malformed ELF file may raise."""
_LARGEST = 2**31
_ROW = 24  # bytes in a symbol, and in a relocation
_CALL, _JUMP = 0xE8, 0xE9
_OPERAND_MODE, _FROM_NEXT_INSTRUCTION = 0xC7, 0x05  # in the ModRM byte of a RIP-relative operand
_USUAL_FRAME_TABLE = b"\x01\x1b\x03\x3b"  # version 1, of 32-bit distances from its own start
_CONTENT_FOR_LABEL = 64  # bytes


def fields_of(content: bytes) -> Fields:
    """Locate the address fields of an x86-64 library. Any other file is said to have none."""
    try:
        file = ELFFile(io.BytesIO(content))
        if file["e_machine"] != "EM_X86_64" or file["e_type"] == "ET_REL":
            return Fields()
        headers = {section.name: section.header for section in file.iter_sections()}
        sections = {
            name: _ElfSection(header.sh_addr, header.sh_offset, header.sh_size)
            for name, header in headers.items()
            if header.sh_type == "SHT_NOBITS" or header.sh_offset + header.sh_size <= len(content)
            if max(header.sh_addr, header.sh_offset, header.sh_size) < _LARGEST
        }
        return _Library(content, sections).fields()
    except UNREADABLE:
        return Fields()


@dataclass(frozen=True)
class _ElfSection:
    address: int = 0
    start: int = 0
    size: int = 0

    def rows(self, width: int, skip: int = 0) -> Places:
        return np.arange(self.start + skip, self.start + self.size - width + 1, width)


@dataclass(frozen=True)
class _Library:
    content: bytes
    sections: dict[str, _ElfSection]

    def fields(self) -> Fields:
        text, relocations = self.sections[".text"], self._section(".rela.dyn").rows(_ROW)
        pointers = [self._section(name).rows(8) for name in (".data.rel.ro", ".init_array")]
        addresses = np.concatenate([relocations + 16, self._symbols(".dynsym") + 8, *pointers])
        columns = [
            relocations,
            self._section(".rela.plt").rows(_ROW),
            self._section(".got.plt").rows(8),
            self._symbols(".dynsym"),
            *self._symbol_columns(),
            *self._frame_columns(),
        ]
        references = [
            self._references(self._distances_in(text), text.address - text.start + 4),
            self._references(addresses[self._words[addresses] != 0], None),
        ]
        # Reading each column shows that it lies within the file.
        return Fields(references, [places for places in columns if self._words[places].size])

    @cached_property
    def _words(self) -> Words:
        return words_of(self.content)

    @cached_property
    def _bytes(self) -> np.typing.NDArray[np.uint8]:
        return np.frombuffer(self.content, np.uint8)

    def _section(self, name: str) -> _ElfSection:
        return self.sections.get(name, _ElfSection())

    def _symbols(self, table: str = ".symtab") -> Places:
        return self._section(table).rows(_ROW)

    def _distances_in(self, text: _ElfSection) -> Places:
        """Locate the relative offsets in calls and jumps to symbols, and in operands for data."""
        before = self._bytes[text.start : text.start + max(text.size - 4, 0)]

        def after(is_opcode: np.typing.NDArray[np.bool_]) -> tuple[Places, Words]:
            found = np.flatnonzero(is_opcode) + 1
            ends = (found + text.address + 4).astype(np.uint32)
            return found + text.start, self._words[found + text.start] + ends

        calls, called = after((before == _CALL) | (before == _JUMP))
        operands, read = after(before & _OPERAND_MODE == _FROM_NEXT_INSTRUCTION)
        end = max(section.address + section.size for section in self.sections.values())
        is_data = (read < end) & ((read < text.address) | (read >= text.address + text.size))
        named = np.fromiter(self._names, np.uint32)
        chosen = calls[np.isin(called, named)], operands[is_data | np.isin(read, named)]
        return np.sort(np.concatenate(chosen))

    def _symbol_columns(self) -> Iterator[Places]:
        """Yield the positions of the symbols' name offsets, then of their addresses by section."""
        yield (symbols := self._symbols())
        sections = self._words[symbols + 4] >> 16
        yield from (symbols[sections == section] + 8 for section in np.unique(sections))

    def _frame_columns(self) -> Iterator[Places]:
        """Yield the positions of the unwind index, and of each unwind record's three offsets."""
        index, frames = self._section(".eh_frame_hdr"), self._section(".eh_frame")
        if not self.content.startswith(_USUAL_FRAME_TABLE, index.start):
            return
        entries = index.rows(8, skip=12)
        distances = self._words[entries + 4].view(np.int32).astype(np.int64)
        records = np.sort(distances + index.address - frames.address + frames.start)
        has_handlers = self._bytes[records + 16] == 4
        yield from (entries, entries + 4, records + 8, records[has_handlers] + 17)
        yield from (records[has_handlers] + 4, records[~has_handlers] + 4)

    @cached_property
    def _names(self) -> dict[int, int]:
        """A checksum of each symbol's name, by the symbol's address."""
        symbols, start = self._symbols(), self._section(".strtab").start
        places = (self._words[symbols].astype(np.int64) + start).tolist()
        names = (self.content[place : self.content.find(0, place)] for place in places)
        return dict(zip(self._words[symbols + 8].tolist(), map(zlib.crc32, names), strict=True))

    def _references(self, places: Places, origin: int | None) -> References:
        origins = 0 if origin is None else (places + origin).astype(np.uint32)
        targets = np.unique(self._words[places] + origins).astype(np.uint32)
        labels: dict[int, None] = {}
        repeats: dict[int, int] = {}
        for target in targets.tolist():
            label = first = self._names.get(target) or self._label_by_content(target)
            while label in labels:
                repeats[first] = repeats.get(first, 0) + 1
                label = (first + repeats[first]) % 2**32
            labels[label] = None
        return References(places, origin, targets, np.fromiter(labels, np.uint32))

    def _label_by_content(self, address: int) -> int:
        """Label a string, which has no symbol, by its content. Its address is its file offset."""
        return zlib.crc32(self.content[address : address + _CONTENT_FOR_LABEL].partition(b"\0")[0])
