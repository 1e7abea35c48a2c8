"""Recognises the names that a report uses for TVM's wheels. All come from the shipped config."""

import re
from dataclasses import dataclass
from functools import cache

from tvmbisect.spec.load import shipped_config


@dataclass(frozen=True)
class KnownWheel:
    name: str
    repo: str | None
    """The git repository that the wheel is built from."""
    is_default: bool
    """True if a case without `repo` searches the wheel's repository."""

    @property
    def project(self) -> str:
        """The project's short name, which is also what people import."""
        return self.repo.rpartition("/")[2] if self.repo else self.name

    @property
    def module(self) -> str:
        return self.project.replace("-", "_")


@cache
def all_wheels() -> tuple[KnownWheel, ...]:
    config = shipped_config()
    return tuple(
        KnownWheel(name, w.repo, name == config.releases) for name, w in config.wheels.items()
    )


def default_wheel() -> KnownWheel:
    return next(wheel for wheel in all_wheels() if wheel.is_default)


def wheel_called(name: str) -> KnownWheel:
    plain = re.sub(r"[-_ ]", "-", name.casefold())
    return next(wheel for wheel in all_wheels() if plain in (wheel.name, wheel.project))


def wheels_named(text: str) -> list[KnownWheel]:
    """Return the wheels that a text names in full. A short name may mean a build from source."""
    names = (name.casefold().replace("_", "-") for name in name_pattern().findall(text))
    by_name = {wheel.name: wheel for wheel in all_wheels()}
    return [by_name[name] for name in dict.fromkeys(names) if name in by_name]


@cache
def name_pattern() -> re.Pattern[str]:
    """Match a wheel's or a project's name, but not within a longer name or before an attribute."""
    spellings = {re.escape(w.project).replace(r"\-", "[-_ ]") for w in all_wheels() if w.repo}
    spellings |= {re.escape(w.name).replace(r"\-", "[-_]") for w in all_wheels()}
    names = "|".join(sorted(spellings, key=len, reverse=True))
    return re.compile(rf"(?<![\w-])(?:{names})(?!\w|[-.:]:?[a-z]|/\w+[/.])", re.I | re.ASCII)
