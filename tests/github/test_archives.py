import io
import stat
import struct
import tarfile
import zipfile
from functools import partial
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tvmbisect.errors import BadInput
from tvmbisect.github.archives import is_archive, unpack
from tvmbisect.util.files import empty_folder


def zipped(files, method=zipfile.ZIP_DEFLATED, kind=stat.S_IFREG):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (kind | 0o6777) << 16
            archive.writestr(info, content, method)
    return data.getvalue()


def tarred(files, compression="gz", kind=tarfile.REGTYPE):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.type = tarfile.DIRTYPE if name.endswith("/") else kind
            info.size, info.mode, info.linkname = len(content), 0o6777, ".."
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


either_kind = pytest.mark.parametrize("pack", [zipped, tarred])
EVERY_KIND = [zipped, *(partial(tarred, compression=each) for each in ("", "gz", "bz2", "xz"))]


@pytest.fixture
def folder(tmp_path):
    return empty_folder(tmp_path / "report")


def add(data, folder):
    (archive := folder.with_name("files.bin")).write_bytes(data)
    unpack(archive, folder)


def contents(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
        if path.name != "files.bin"
    }


def assert_refused(data, folder, cause):
    before = contents(folder.parent)
    with pytest.raises(BadInput, match=rf"cannot unpack files\.bin: .*{cause}"):
        add(data, folder)
    assert contents(folder.parent) == before


@pytest.mark.parametrize("pack", EVERY_KIND)
def test_files_and_folders_are_unpacked_without_their_modes(folder, pack):
    large = bytes(range(256)) * 1000
    add(pack({"./": b"", "a/": b"", "a/b/m.onnx": large, "c\\d.py": b"x", "./e": b""}), folder)
    expected = {"a": False, "a/b": False, "a/b/m.onnx": large, "c": False, "c/d.py": b"x", "e": b""}
    assert contents(folder) == expected
    assert not (folder / "e").stat().st_mode & 0o7111


def test_a_tar_file_is_not_taken_for_a_zip_by_its_first_name(folder):
    add(tarred({"PKG-INFO": b"x"}, compression=""), folder)
    assert contents(folder) == {"PKG-INFO": b"x"}


def test_only_a_name_makes_an_archive():
    names = ("a.ZIP", "a.tar.gz", "a.tgz", "a.npz", "a.pt", "a.log.gz")
    assert [name for name in names if is_archive(Path(name))] == list(names[:3])


@either_kind
@pytest.mark.parametrize("name", ["../out", "a/../../out", "..\\out", "{above}/out", "../out/"])
def test_nothing_is_written_outside_the_folder(folder, pack, name):
    files = {"first/file": b"x", name.format(above=folder.parent): b""}
    assert_refused(pack(files), folder, "leads outside the folder")


@pytest.mark.parametrize(
    "pack",
    [partial(zipped, kind=kind) for kind in (stat.S_IFLNK, stat.S_IFCHR)]
    + [
        partial(tarred, kind=kind)
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE)
    ],
)
def test_links_and_devices_are_refused(folder, pack):
    assert_refused(pack({"odd": b""}), folder, "'odd' is a link or a device")


@either_kind
@pytest.mark.parametrize("name", ["repro.py", "repro.py/x", "link/out", "dangling", "."])
def test_nothing_in_the_folder_is_replaced_or_followed(folder, pack, name):
    (folder / "repro.py").write_text("ours")
    (folder / "link").symlink_to(empty_folder(folder.with_name("outside")))
    (folder / "dangling").symlink_to(folder.with_name("missing"))
    assert_refused(pack({name: b"x"}), folder, "would replace a file")


@either_kind
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a": bytes(100_001)}, "a file may be no larger"),
        (dict.fromkeys("abc", bytes(90_000)), "in all"),
        (dict.fromkeys("abcdef", b""), "more than 5 files"),
        ({"a/b/c/d/e/f": b""}, "more than 5 files"),
        ({"./" * n: b"" for n in range(1, 7)}, "more than 5 files"),
        ({"x" * 300: b""}, "too long"),
        ({"a/.Git/config": b""}, "git repository"),
    ],
)
def test_limits(folder, small_limits, pack, files, cause):
    assert_refused(pack(files), folder, cause)


def test_archives_in_one_folder_share_the_limits(folder, small_limits):
    add(zipped(dict.fromkeys("ab", bytes(100_000))), folder)
    assert_refused(zipped({"c": bytes(100_000)}), folder, "in all")


def test_a_zip_that_understates_a_size_is_refused(folder, small_limits):
    data = zipped({"a": bytes(5_000_000)})
    lying = data.replace(struct.pack("<I", 5_000_000), struct.pack("<I", 10))
    assert_refused(lying, folder, "Bad CRC")


def test_what_could_fill_the_memory_is_refused(folder):
    assert_refused(zipped({"a": b"x"}, zipfile.ZIP_BZIP2), folder, "another method")
    assert_refused(tarred({"x" * 1_000_000: b""}), folder, "header of a file is too long")
    assert_refused(tarred({"a": b"x", "x" * 1_000_000: b""}), folder, "header of a file")
    header = tarfile.TarInfo("pax")
    header.type = tarfile.XHDTYPE
    assert_refused(header.tobuf() * 2000, folder, "header of a file")


def test_a_zip_with_a_password_is_named(folder):
    data = bytearray(zipped({"a": b"x"}))
    data[data.index(b"PK\1\2") + 8] |= 1
    assert_refused(data, folder, "needs a password")


@pytest.mark.parametrize("data", [b"", b"<html>" * 200, b"PK", b"BZh9xx", b"\x1f\x8bxx"])
def test_what_is_no_archive_is_named(folder, data):
    assert_refused(data, folder, "not a readable zip or tar file")


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(EVERY_KIND), st.integers(0, 600), st.binary(max_size=4), st.booleans())
def test_damage_is_bad_input_and_leaves_nothing(folder, pack, place, noise, is_cut):
    data = pack({"a/b": b"text" * 50, "c": b"x"})
    place %= len(data)
    try:
        add(data[:place] + noise + (b"" if is_cut else data[place + len(noise) :]), folder)
    except BadInput:
        assert contents(folder) == {}
    empty_folder(folder)
