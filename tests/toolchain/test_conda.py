"""The real solver against a channel in a folder, and the shipped pins against conda-forge."""

import json
import platform
from datetime import UTC, date, datetime
from hashlib import sha256

import pytest
import yaml

from tvmbisect.events import Progress
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.conda import solve_layers, spec_as_of
from tvmbisect.toolchain.pins import package_name, pin_of, read_pins
from tvmbisect.util import shipped

OWN = ["cmake", "ninja", "python=3.7"]
TESTED = {"cmake=3.1=a", "ninja=1.0=a", "python=3.7.1=a", "zlib=1.2=a"}
LAYERS = [
    {"specs": OWN, "pins": sorted(TESTED)},
    {"specs": ["nvcc"], "pins": ["nvcc=12.0=a", "zlib=1.1=a"]},
]
PACKAGES = {
    "cmake=3.1=a": {"depends": ["zlib"]},
    "cmake=3.1=b": {"depends": ["zlib"], "build_number": 1},
    "cmake=3.2=a": {"depends": ["zlib"]},
    "ninja=1.0=a": {},
    "ninja=1.1=a": {},
    "python=3.7.1=a": {},
    "python=3.7.2=a": {},
    "python=3.8.0=a": {},
    "zlib=1.0=a": {},
    "zlib=1.1=a": {},
    "zlib=1.2=a": {},
    "zlib=1.3=a": {},
    "nvcc=12.0=a": {"depends": ["zlib <1.2"]},
    "nvcc=12.1=a": {"depends": ["zlib <1.2"]},
    "opencv=4.0=a": {"depends": ["zlib >=1.3"]},
    "jq=1.0=a": {"depends": ["zlib"]},
}


class Listener(Progress):
    def __init__(self):
        self.said = []

    def say(self, text):
        self.said.append(text)


def write_channel(folder, packages):
    for subdir in ("linux-64", "linux-aarch64", "noarch"):
        records = {}
        for pin, fields in packages.items() if subdir != "noarch" else []:
            record = dict(zip(("name", "version", "build"), pin.split("="), strict=True))
            record |= {"build_number": 0, "depends": [], "subdir": subdir}
            record["sha256"] = sha256(pin.encode()).hexdigest()
            records[f"{pin.replace('=', '-')}.conda"] = record | fields
        (folder / subdir).mkdir(parents=True, exist_ok=True)
        (folder / subdir / "repodata.json").write_text(json.dumps({"packages.conda": records}))
    return folder.as_uri()


@pytest.fixture
def solve(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")

    def solve(*layers, lost=(), pinned=LAYERS, pins_name="pins.yaml"):
        kept = {pin: fields for pin, fields in PACKAGES.items() if pin not in lost}
        channel = write_channel(tmp_path / "mirror", kept)
        pins = tmp_path / pins_name
        pins.write_text(yaml.dump({"subdir": "linux-64", "toolchains": {"old": pinned}}))
        heard = Listener()
        locks = solve_layers(Cache(tmp_path / "cache"), channel, layers, heard, pins_file=pins)
        assert all(record["url"].startswith(channel) for record in locks[-1])
        return set(map(pin_of, locks[-1])), heard.said

    return solve


def test_pins_beat_newer_versions_and_builds(solve):
    assert solve(OWN) == (TESTED, [])


def test_a_layer_has_pins_of_its_own_that_may_replace_those_below(solve):
    assert solve(OWN, ["nvcc"]) == (TESTED - {"zlib=1.2=a"} | {"nvcc=12.0=a", "zlib=1.1=a"}, [])


def test_an_added_package_leaves_the_pins_alone(solve):
    assert solve([*OWN, "jq"]) == (TESTED | {"jq=1.0=a"}, [])


@pytest.mark.parametrize(
    ("layers", "old", "new"),
    [
        ([OWN, ["jq"], ["python=3.8"]], "python=3.7.1=a", "python=3.8.0=a"),
        ([["cmake", "ninja", "python=3.8"]], "python=3.7.1=a", "python=3.8.0=a"),
        ([OWN, ["opencv"]], "zlib=1.2=a", "zlib=1.3=a"),
    ],
)
def test_only_conflicting_pins_are_dropped_and_that_is_reported_once(solve, layers, old, new):
    packages, said = solve(*layers)
    assert (TESTED - packages, new in packages) == ({old}, True)
    remark = f"old differs from its tested packages to fit the request: {old} is replaced by {new}"
    assert said == [remark]


def test_a_pin_that_the_channel_lost_is_reported(solve):
    packages, (said,) = solve(OWN, ["jq"], lost=["ninja=1.0=a"])
    assert packages == TESTED - {"ninja=1.0=a"} | {"ninja=1.1=a", "jq=1.0=a"}
    assert said.endswith("that the channel lacks: ninja=1.0=a is replaced by ninja=1.1=a")


def test_another_architecture_solves_without_pins(solve, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    packages, said = solve(OWN, ["jq"])
    assert "cmake=3.2=a" in packages
    assert said == ["old is pinned for linux-64 only, not for linux-aarch64"]


def test_other_toolchains_are_not_pinned(solve):
    assert solve(["python=3.7"]) == ({"python=3.7.2=a"}, [])


def test_refreshed_pins_replace_a_remembered_solution(solve):
    solve(OWN)
    newer = TESTED - {"zlib=1.2=a"} | {"zlib=1.3=a"}
    refreshed = [{"specs": OWN, "pins": sorted(newer)}]
    assert solve(OWN, pinned=refreshed, pins_name="refreshed.yaml") == (newer, [])


def built(*when):
    return {"timestamp": int(datetime(*when, tzinfo=UTC).timestamp() * 1000)}


GITS = {
    "git=2.0=undated": {},
    "git=2.9.0=a": built(2018, 1, 1),
    "git=2.25.0=a": built(2020, 1, 14, 23, 59),
    "git=2.9.5=backport": built(2020, 2, 1),
    "git=2.26.0=a": built(2020, 3, 23),
    "git=2.25.0=rebuilt": built(2021, 1, 1),
}


@pytest.mark.parametrize(
    ("name", "day", "spec"),
    [
        ("git", date(2020, 1, 13), "git<=2.9.0"),
        ("git", date(2020, 1, 14), "git<=2.25.0"),
        ("git", datetime(2020, 3, 1, 12, tzinfo=UTC), "git<=2.25.0"),
        ("git", date(2017, 1, 1), None),
        ("gti", date(2020, 3, 1), None),
        ("git >=2", date(2020, 3, 1), None),
    ],
)
def test_the_newest_version_as_of_a_day_is_found_and_remembered(tmp_path, name, day, spec):
    for packages in (GITS, {"git=9.0=a": built(2016, 1, 1)}):
        channel = write_channel(tmp_path / "mirror", packages)
        assert spec_as_of(Cache(tmp_path / "cache"), channel, name, day, Progress()) == spec


@pytest.mark.slow
@pytest.mark.parametrize("toolchain", read_pins(shipped.PINS), ids=lambda x: x.name)
def test_conda_forge_gives_exactly_the_shipped_pins(tmp_path, toolchain):
    layers = [layer.specs for layer in toolchain.layers]
    heard, names = Listener(), set()
    locks = solve_layers(Cache(tmp_path), "conda-forge", layers, heard)
    for specs, lock in zip(layers, locks, strict=True):
        names |= set(map(package_name, specs))
        assert set(map(pin_of, lock)) == toolchain.pins_for(names, toolchain.subdir)
    assert heard.said == []
