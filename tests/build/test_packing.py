"""Packing, on a synthetic library that gcc and GNU ld really build."""

import ctypes
import os
import random
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tvmbisect.errors import MachineTrouble
from tvmbisect.spec.load import load_config
from tvmbisect.store import packing
from tvmbisect.store.cache import Cache
from tvmbisect.store.elf import fields_of
from tvmbisect.store.fields import Fields, References, joined, separated, words_of
from tvmbisect.store.local import BuildSummary, Store
from tvmbisect.store.packing import select_outputs
from tvmbisect.store.relocation import ROOM, relocate
from tvmbisect.util import shipped


@pytest.fixture
def link(conda_programs):
    gcc = conda_programs(*load_config(shipped.CONFIG).shared["toolchain-2025"].packages) / "gcc"

    def library(path, source, *flags):
        path.parent.mkdir(parents=True, exist_ok=True)
        command = [gcc, "-shared", "-fPIC", "-xc", "-", "-xnone", "-o", path, *flags]
        subprocess.run(command, input=source, text=True, check=True)
        return path

    return library


def calling_functions(extra=""):
    """Each calls some before it. `extra` goes into one in the middle, and moves all after it."""
    luck = random.Random(0)
    functions = ["static int f0(void) { return 0; }"]
    for n in range(1, 1500):
        calls = "+".join(f"f{luck.randrange(n)}()" for _ in range(6))
        functions.append(f"static int f{n}(void) {{ {extra * (n == 700)} return {calls}; }}")
    return "\n".join(functions)


class Builds:
    def __init__(self, folder):
        self.folder, self.store, self.last = folder, Store(Cache(folder / "cache")), None
        (folder / "build").mkdir()

    def add(self, content=None):
        """The bytes that it adds. It must unpack to what was there."""
        root, key = self.folder / "build", f"{len(self.store.records()):x}"
        if content:
            (root / "library").write_bytes(content)
        summary = BuildSummary(
            key=key, succeeded=True, revision="", part="", profile="fast", seconds=1
        )
        self.last = self.store.add(summary, "", root, list(select_outputs(root, ["*"])), self.last)
        self.store.unpack(self.last, self.folder / key)
        assert files_in(self.folder / key) == files_in(root)
        stats = [path.stat() for path in self.store.folder(key).glob("*.zst")]
        return sum(stat.st_size for stat in stats if stat.st_nlink == 1)


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder): (path.read_bytes(), path.is_symlink(), path.stat().st_mode)
        for path in paths
    }


def test_code_that_moves_costs_a_fraction_of_what_it_does_with_zstd_alone(
    tmp_path, link, monkeypatch
):
    old, new = (
        link(tmp_path / "library.so", calling_functions(extra)).read_bytes()
        for extra in ("", "f1();")
    )

    def cost(name):
        (tmp_path / name).mkdir()
        builds = Builds(tmp_path / name)
        return [builds.add(content) for content in (old, new)][1]

    ours = cost("ours")
    monkeypatch.setattr(packing, "fields_of", lambda _: Fields())
    assert ours < cost("plain") / 8


def test_a_library_that_is_cut_or_garbled_comes_back_as_it_was(tmp_path, link):
    whole = link(tmp_path / "library.so", 'const char* f(void) { return "x"; }').read_bytes()
    luck = random.Random(0)
    for _ in range(300):
        content = bytearray(whole[: luck.choice([len(whole)] * 9 + [luck.randrange(len(whole))])])
        headers = [*range(min(len(content), 64)), *range(len(content))[-2000:]]
        for place in luck.sample(headers, min(len(headers), 6)):
            content[place] = luck.randrange(256)
        assert joined(separated(bytes(content), fields_of(bytes(content)))) == content


@given(st.binary(min_size=4, max_size=40), st.data())
def test_no_guess_at_the_fields_loses_anything(content, data):
    def places():
        return np.array(data.draw(st.lists(st.integers(0, len(content) - 4))), np.int64)

    def references(origin):
        at = places()
        targets = np.unique(
            (words_of(content)[at] + (0 if origin is None else at + origin)).astype(np.uint32)
        )
        labels = data.draw(st.permutations(range(len(targets))))
        return References(at, origin, targets, np.array(labels, np.uint32))

    fields = Fields([references(None), references(data.draw(st.integers(-9, 2**33)))], [places()])
    assert joined(separated(content, fields)) == content


def test_a_reader_never_needs_many_frames_or_twice_the_bytes(tmp_path):
    builds, luck = Builds(tmp_path), random.Random(0)
    content, lengths = luck.randbytes(100_000), []
    for changed in [10] * 14 + [40_000] * 4:
        content = content[changed:] + luck.randbytes(changed)
        builds.add(content)
        lengths.append(len(builds.last.packed[0].frames))
    assert lengths == [*range(1, 13), 2, 3, 4, 5, 1, 2]
    assert builds.add(content) < 500


def test_links_modes_and_twins_among_large_outputs_are_kept(tmp_path):
    builds, root = Builds(tmp_path), tmp_path / "build"
    (root / "lib").mkdir()
    for name in ("lib/a.so", "twin.so", "linked"):
        (root / name).write_bytes(bytes(50_000))
    (root / "lib/a.so").chmod(0o755)
    (root / "hard").hardlink_to(root / "linked")
    (root / "soft").symlink_to("lib/a.so")
    builds.add()
    builds.add()
    assert [file.path for file in builds.last.packed] == ["lib/a.so", "twin.so"]


@pytest.mark.parametrize(("cache", "tag"), [("b", "enable"), ("b" * 220, "disable")])
def test_a_library_finds_the_toolchain_of_another_cache(tmp_path, link, cache, tag):
    old, new = (tmp_path / name / "v1/toolchains" / ("a" * 24) for name in ("m" * 200, cache))
    name = f"needed_{tag}"  # this process loads each name once
    for number, toolchain in enumerate((old, new)):
        link(toolchain / f"lib/lib{name}.so", f"int {name}(void) {{ return {number}; }}")
    source = f"int {name}(void); int which(void) {{ return {name}(); }}"
    needs = [f"-L{old}/lib", f"-l{name}", f"-Wl,-rpath,{old}/lib,--{tag}-new-dtags"]
    library = link(tmp_path / "build/lib/library.so", source, *needs, ROOM)
    relocate(tmp_path / "build", str(new))
    assert ctypes.CDLL(os.fspath(library)).which() == 1


def test_a_library_without_room_for_the_path_is_trouble(tmp_path, link):
    link(tmp_path / "build/library.so", "", f"-Wl,-rpath,/c/v1/toolchains/{'a' * 24}/lib")
    with pytest.raises(MachineTrouble, match="no room"):
        relocate(tmp_path / "build", f"/{'long' * 100}")
