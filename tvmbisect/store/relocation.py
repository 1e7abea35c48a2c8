"""Points a build's libraries at this machine's toolchain, wherever they were built."""

import os
import re
from pathlib import Path

from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile

from tvmbisect.errors import MachineTrouble
from tvmbisect.store.elf import UNREADABLE

_UNUSED_FOLDER = b"/nonexistent"
ROOM = f"-Wl,--disable-new-dtags,-rpath,{_UNUSED_FOLDER.decode()}{'/' * 600}"
"""A linker flag that leaves room in a library's search path, which cannot grow later.

It is an RPATH, since a RUNPATH would hide that of Python, which leads to the toolchain's libstdc++.
"""
_TOOLCHAIN = re.compile(rb"(?<![^:])/[^:]*/v\d+/toolchains/[0-9a-f]{24}")


def relocate(folder: Path, toolchain: str) -> None:
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink():
            for place, old in _search_paths(path):
                if (new := _moved(old, os.fsencode(toolchain), path)) != old:
                    _overwrite(path, place, new)


def _search_paths(path: Path) -> list[tuple[int, bytes]]:
    with path.open("rb") as stream:
        try:
            sections = ELFFile(stream).iter_sections()
            dynamic = [section for section in sections if isinstance(section, DynamicSection)]
            found = []
            for section in dynamic:
                strings = section.elffile.get_section(section["sh_link"])
                for tag in (*section.iter_tags("DT_RPATH"), *section.iter_tags("DT_RUNPATH")):
                    text = strings.data()[tag["d_val"] :].partition(b"\0")[0]
                    found.append((strings["sh_offset"] + tag["d_val"], text))
        except UNREADABLE:
            return []
    return found


def _moved(old: bytes, toolchain: bytes, path: Path) -> bytes:
    """Put this machine's toolchain in an RPATH. Its length and suffix must not change."""
    new = _TOOLCHAIN.sub(lambda _: toolchain, old)
    if (growth := len(new) - len(old)) <= 0:
        return new.replace(toolchain, toolchain + b"/" * -growth, 1)
    if _UNUSED_FOLDER + b"/" * growth not in new:
        raise MachineTrouble(
            f"{path.name} was built in another cache folder, and has no room for this one's path",
            "Pass a shorter --cache-dir, or let the recipe's build command link with $LDFLAGS.",
        )
    return new.replace(_UNUSED_FOLDER + b"/" * growth, _UNUSED_FOLDER, 1)


def _overwrite(path: Path, place: int, text: bytes) -> None:
    path.chmod(path.stat().st_mode | 0o200)
    with path.open("r+b") as file:
        file.seek(place)
        file.write(text)
