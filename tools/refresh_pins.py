"""Rewrites pins.yaml with what the toolchains of bisect.yaml resolve to today."""

import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import yaml

from tvmbisect.events import Progress
from tvmbisect.spec.config import Config, Settings
from tvmbisect.spec.load import load_config
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.conda import solve_layers, this_subdir
from tvmbisect.toolchain.pins import PinnedLayer, pin_of
from tvmbisect.util import shipped

HEADER = """\
# The conda packages of bisect.yaml's toolchains, as name=version=build. Each toolchain has its own
# packages first, then what each optional layer adds or changes. Written by tools/refresh_pins.py.
"""
# The shared layers with conda packages that recipes add to a toolchain. Each maps to the
# toolchains that it is added to, or to None for all of them.
BESIDE = {"every-era": None, "git": ("toolchain-2022", "toolchain-2025")}


def layers_of(config: Config, toolchain: str) -> list[list[str]]:
    """List a toolchain's own specs, then those of each feature or layer that may be added."""

    def with_uses(name: str) -> Iterator[Settings]:
        for used in config.shared[name].use:
            yield from with_uses(used)
        yield config.shared[name]

    own = list(with_uses(toolchain))
    beside = [config.shared[name] for name, only in BESIDE.items() if not only or toolchain in only]
    features = [feature for layer in own + beside for feature in layer.features.values()]
    optional = [layer.packages for layer in features + beside if layer.packages]
    return [[spec for layer in own for spec in layer.packages], *optional]


def pinned(cache: Cache, channel: str, layers: list[list[str]]) -> list[PinnedLayer]:
    def solved(*layers: list[str]) -> set[str]:
        locks = solve_layers(cache, channel, layers, Progress(), pins_file=None)
        return set(map(pin_of, locks[-1]))

    own, *optional = layers
    base = solved(own)
    additions = [PinnedLayer(specs, sorted(solved(own, specs) - base)) for specs in optional]
    return [PinnedLayer(own, sorted(base)), *additions]


def main() -> None:
    config = load_config(shipped.CONFIG)
    with tempfile.TemporaryDirectory() as scratch:  # a cache would remember older answers
        cache = Cache(Path(scratch))
        toolchains = {
            name: [asdict(x) for x in pinned(cache, config.channel, layers_of(config, name))]
            for name in config.shared
            if name.startswith("toolchain-")
        }
    pins = {"subdir": this_subdir(), "toolchains": toolchains}
    shipped.PINS.write_text(HEADER + yaml.safe_dump(pins, sort_keys=False))


if __name__ == "__main__":
    main()
