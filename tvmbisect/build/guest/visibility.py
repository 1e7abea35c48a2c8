"""Lets the linker drop the code of a precompiled header that nothing uses.

That code has every inline function of the header. An ordinary build has only those that are
called, so another may well refer to what nobody defines. The linker keeps whatever is exported,
and no tool of the toolchain can unexport a symbol, so the object's symbol table is edited here.

It runs under the toolchain's Python, which may be as old as 3.6.
"""

import struct
from pathlib import Path

SECTION = struct.Struct("<4xI16xQQI20x")  # type, offset, size, link
SYMBOL = struct.Struct("<IBxH16x")  # name, binding and type, section
SYMBOL_TABLE, WEAK, FUNCTION, HIDDEN = 2, 2, 2, 2
VISIBILITY_OFFSET = 5


def hide_inline_functions(path: Path) -> None:
    """Hide inline functions and vtables. Variables stay visible, since libraries share them."""
    data = bytearray(path.read_bytes())
    if not data.startswith(b"\x7fELF\x02\x01"):  # 64 bits, little-endian
        return
    start, count = struct.unpack_from("<Q12xH", data, 40)
    count = count or SECTION.unpack_from(data, start)[2]  # too many for the file's header
    sections = [SECTION.unpack_from(data, start + n * SECTION.size) for n in range(count)]
    for _, offset, size, link in (one for one in sections if one[0] == SYMBOL_TABLE):
        names = sections[link][1]
        for place in range(offset, offset + size, SYMBOL.size):
            name, info, section = SYMBOL.unpack_from(data, place)
            prefix = b"_Z" if info & 15 == FUNCTION else b"_ZTV"
            if section and info >> 4 == WEAK and data.startswith(prefix, names + name):
                data[place + VISIBILITY_OFFSET] = HIDDEN
    path.write_bytes(data)
