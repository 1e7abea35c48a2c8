"""Resolves Python packages with uv, optionally as of a date."""

import platform
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from tvmbisect.events import Progress
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.installers import UndatedIndex, run_installer
from tvmbisect.util.files import digest

_PIP_NAMES = {
    "antlr4": "antlr4-python3-runtime",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "google": "protobuf",
    "mpl_toolkits": "matplotlib",
    "paddle": "paddlepaddle",
    "pkg_resources": "setuptools",
    "PIL": "pillow",
    "pytorch": "torch",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


def run_uv(*args: str, stdin: str = "", cache: Cache | None = None) -> str:
    command = [find_uv_bin(), "--no-config", "--no-python-downloads", "--color=never", *args]
    return run_installer(command, stdin, {"UV_SYSTEM_CERTS": "1", "UV_HTTP_TIMEOUT": "180"}, cache)


def say_undated(index: str, cache: Cache, progress: Progress) -> None:
    if (mark := f"undated-{digest(index)}") not in cache.recalled:
        cache.recalled[mark] = True
        progress.say(
            f"{index} gives no upload times, so Python packages are the newest that fit,"
            " not those of each revision's date. Old revisions may fail with them: if so, pin them"
            " with the case's pip, or set the config's index to one that gives times."
        )


@dataclass(frozen=True)
class PipResolver:
    cache: Cache
    index: str
    python: str
    progress: Progress

    def pins(
        self, requirements: Sequence[str], as_of: datetime | None, extra: Sequence[str] = ()
    ) -> tuple[str, ...]:
        """Pin `requirements` as of a date, and `extra` at versions that do not depend on it."""
        dated = self._resolve(requirements, as_of)
        if not extra:
            return dated
        own = self._resolve(extra, None)
        named = {_name(requirement) for requirement in extra}
        fixed = [pin for pin in own if _name(pin) in named]
        rest = [requirement for requirement in requirements if _name(requirement) not in named]
        preferred = {_name(pin): pin for pin in (*own, *dated)}
        return self._resolve([*rest, *extra, *fixed], None, sorted(preferred.values()))

    def _resolve(
        self, requirements: Sequence[str], as_of: datetime | None, preferred: Sequence[str] = ()
    ) -> tuple[str, ...]:
        if not requirements:
            return ()
        options = [
            f"--default-index={self.index}",
            f"--python-version={self.python}",
            f"--python-platform={platform.machine()}-manylinux_2_28",
            *([f"--exclude-newer={as_of.isoformat()}"] if as_of else []),
        ]

        def compile_pins() -> list[str] | None:
            self.progress.step(f"resolving {' '.join(requirements)}")
            with tempfile.TemporaryDirectory() as scratch:
                output = Path(scratch, "pins.txt")
                output.write_text("\n".join(preferred))  # uv keeps the versions it finds here
                here = f"--python={sys.executable}"  # only to read the metadata of source releases
                plain = [here, "--no-header", "--no-annotate", f"--output-file={output}"]
                asked = "\n".join(requirements)
                try:
                    run_uv("pip", "compile", "-", *options, *plain, stdin=asked, cache=self.cache)
                except UndatedIndex:
                    if not as_of:  # the date is the user's own, from UV_EXCLUDE_NEWER
                        raise
                    return None
                return output.read_text().splitlines()

        key = digest(options, sorted(requirements), preferred)
        if (pins := self.cache.remember("pip", key, compile_pins)) is not None:
            return tuple(pins)
        say_undated(self.index, self.cache, self.progress)
        return self._resolve(requirements, None, preferred)


def _name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def package_of(module: str) -> str:
    """Guess which Python package provides a module."""
    return _PIP_NAMES.get(module, module.strip("_"))
