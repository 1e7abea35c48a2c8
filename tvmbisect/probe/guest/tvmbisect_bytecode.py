"""Gives Python the stored bytecode of its modules. Run as a script, it compiles the missing ones.

Bytecode is named after the content of its source, so it holds at any path and in any commit.
This file runs under the toolchain's Python, which may be as old as 3.6.
"""

import marshal
import os
import sys
from _blake2 import blake2b  # hashlib would load OpenSSL
from _frozen_importlib_external import MAGIC_NUMBER, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDERS = tuple(one + "/" for one in os.environ.get("TVMBISECT_SOURCES", "").split(":") if one)
"""The folders whose modules are stored. The first has the packages that pip would precompile."""
STORE = os.environ.get("TVMBISECT_BYTECODE", "")
HEADER = MAGIC_NUMBER + (bytes(4) if sys.version_info >= (3, 7) else b"")


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def name_for(source: bytes, path: str) -> str:
    kind = "{} {}\n".format(sys.version, path.startswith(FOLDERS[0]))
    return blake2b(kind.encode() + source, digest_size=20).hexdigest()


def compiled(source: bytes, path: str) -> bytes:
    """Return a module's bytecode, or nothing if every run must compile it and see what that says.

    Warnings are dropped for installed packages, as they are when pip compiles those.
    """
    import warnings

    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if path.startswith(FOLDERS[0]) else "error")
        try:
            return marshal.dumps(compile(source, path, "exec", dont_inherit=True))
        except Exception:
            return b""


def bytecode_of(path: str, notes: str) -> bytes:
    source = read(path)
    try:
        return read(os.path.join(STORE, name_for(source, path)))
    except FileNotFoundError:
        with open(notes, "ab") as file:
            file.write(b"%d %s\n" % (len(source), os.fsencode(path)))
    return compiled(source, path) if path.startswith(FOLDERS[0]) else b""


def install(notes: str) -> None:
    """Supply each .pyc file that is not on disk, and list in `notes` those that the store lacks.

    Python itself still compiles and runs the module, so this file is in no traceback.
    """
    get_data, source_to_code = SourceFileLoader.get_data, SourceFileLoader.source_to_code

    def get_data_or_bytecode(loader: "Any", path: str) -> bytes:
        stem = os.path.basename(loader.path).rpartition(".")[0]
        is_bytecode = str(path).endswith("/{}.{}.pyc".format(stem, sys.implementation.cache_tag))
        is_plain = type(loader).source_to_code is source_to_code  # a subclass may rewrite the code
        if is_bytecode and is_plain and str(loader.path).startswith(FOLDERS):
            code = b"" if os.path.exists(path) else bytecode_of(str(loader.path), notes)
            if code:
                stat = os.stat(loader.path)
                stamp = (int(stat.st_mtime) % 2**32, stat.st_size)
                return HEADER + b"".join(one.to_bytes(4, "little") for one in stamp) + code
        return get_data(loader, path)

    SourceFileLoader.get_data = get_data_or_bytecode  # type: ignore[assignment,method-assign]


def main() -> None:
    """Compile the files that stdin lists into the current folder's `compiled`."""
    for path in map(os.fsdecode, sys.stdin.buffer.read().splitlines()):
        if path.startswith(FOLDERS) and os.path.isfile(path):
            source = read(path)
            with open("partial", "wb") as file:
                file.write(compiled(source, path))
            os.rename("partial", os.path.join("compiled", name_for(source, path)))


if __name__ == "__main__":
    main()
