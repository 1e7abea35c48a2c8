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

from tvmbisect.errors import Unavailable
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
    installed: Sequence[str] = ()
    """These packages are there already. They are left out, and so is what only they need."""
    under_test: str = ""
    """The pin of the wheel under test. It holds, whatever the other packages require."""
    only_wheels: bool = False
    """If true, no source release is considered, since even reading its metadata runs its code."""

    def pins(
        self, requirements: Sequence[str], as_of: datetime | None, extra: Sequence[str] = ()
    ) -> tuple[str, ...]:
        """Pin `requirements` as of a date, and `extra` at versions that do not depend on it."""
        dated = self._resolve(requirements, as_of)
        if not extra:
            return dated
        extra = [self._at_version_under_test(requirement) for requirement in extra]
        own = self._resolve(extra, None)
        named = {project_of(requirement) for requirement in extra}
        fixed = [pin for pin in own if project_of(pin) in named]
        rest = [requirement for requirement in requirements if project_of(requirement) not in named]
        preferred = sorted({project_of(pin): pin for pin in (*own, *dated)}.values())
        try:
            return self._resolve([*rest, *extra, *fixed], None, preferred)
        except Unavailable:
            if not self.under_test:
                raise
        pins = self._resolve([*rest, *extra, *fixed], None, preferred, [self.under_test])
        if (mark := f"overridden-{self.under_test}") not in self.cache.recalled:
            self.cache.recalled[mark] = True
            self.progress.say(
                f"The case's pip packages do not allow {self.under_test}. It is tested anyway."
            )
        return pins

    def _at_version_under_test(self, requirement: str) -> str:
        """Keep only the extras of a requirement for the package under test."""
        if not self.under_test or project_of(requirement) != project_of(self.under_test):
            return requirement
        pinned = Requirement(self.under_test)
        pinned.extras = Requirement(requirement).extras
        return str(pinned)

    def _resolve(
        self,
        requirements: Sequence[str],
        as_of: datetime | None,
        preferred: Sequence[str] = (),
        overrides: Sequence[str] = (),
    ) -> tuple[str, ...]:
        if not requirements:
            return ()
        options = [
            f"--default-index={self.index}",
            f"--python-version={self.python}",
            f"--python-platform={platform.machine()}-manylinux_2_28",
            *([f"--exclude-newer={as_of.isoformat()}"] if as_of else []),
            *(["--only-binary=:all:"] if self.only_wheels else []),
        ]

        lists = {"overrides": overrides, "excludes": self.installed}
        lists = {option: lines for option, lines in lists.items() if lines}

        def compile_pins() -> list[str] | None:
            self.progress.step(f"resolving {' '.join(requirements)}")
            with tempfile.TemporaryDirectory() as scratch:
                output = Path(scratch, "pins.txt")
                output.write_text("\n".join(preferred))  # uv keeps the versions it finds here
                here = f"--python={sys.executable}"  # only to read the metadata of source releases
                plain = [here, "--no-header", "--no-annotate", f"--output-file={output}"]
                for option, lines in lists.items():
                    (file := Path(scratch, f"{option}.txt")).write_text("\n".join(lines))
                    plain.append(f"--{option}={file}")
                asked = "\n".join(requirements)
                try:
                    run_uv("pip", "compile", "-", *options, *plain, stdin=asked, cache=self.cache)
                except UndatedIndex:
                    if not as_of:  # the date is the user's own, from UV_EXCLUDE_NEWER
                        raise
                    return None
                return output.read_text().splitlines()

        key = digest(options, sorted(requirements), preferred, *lists.items())
        if (pins := self.cache.remember("pip", key, compile_pins)) is not None:
            return tuple(pins)
        say_undated(self.index, self.cache, self.progress)
        return self._resolve(requirements, None, preferred, overrides)


def project_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def package_of(module: str) -> str:
    """Guess which Python package provides a module."""
    return _PIP_NAMES.get(module, module.strip("_"))
