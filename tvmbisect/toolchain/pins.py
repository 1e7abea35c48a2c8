"""The exact conda packages with which the shipped toolchains were tested."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml


@dataclass(frozen=True)
class PinnedLayer:
    specs: list[str]
    pins: list[str]
    """The `name=version=build` of each package that the layer's specs add or change."""


@dataclass(frozen=True)
class PinnedToolchain:
    name: str
    subdir: str
    layers: list[PinnedLayer]
    """The toolchain's own packages, then each optional addition to them."""

    def pins_for(self, names: Collection[str], subdir: str) -> set[str]:
        if subdir != self.subdir:
            return set()
        own, *optional = self.layers
        wanted = [x for x in optional if all(package_name(spec) in names for spec in x.specs)]
        by_name = {package_name(pin): pin for layer in [own, *wanted] for pin in layer.pins}
        return set(by_name.values())


def closest_toolchain(file: Path, specs: Collection[str]) -> PinnedToolchain | None:
    """Find the pinned toolchain that `specs` spell out, or are an edited copy of."""

    def likeness(toolchain: PinnedToolchain) -> float:
        own = set(toolchain.layers[0].specs)
        shared = own.intersection(specs)
        return len(shared) / len(own.union(specs)) if 2 * len(shared) > len(own) else 0

    return max(filter(likeness, read_pins(file)), key=likeness, default=None)


@cache
def read_pins(file: Path) -> list[PinnedToolchain]:
    pins = yaml.safe_load(file.read_text())
    return [
        PinnedToolchain(name, pins["subdir"], [PinnedLayer(**layer) for layer in layers])
        for name, layers in pins["toolchains"].items()
    ]


def pin_of(record: Mapping[str, Any]) -> str:
    return "{name}={version}={build}".format_map(record)


def package_name(spec: str) -> str:
    return re.split(r"[ =<>!~]", spec)[0].lower()
