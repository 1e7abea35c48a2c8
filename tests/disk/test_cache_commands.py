"""`cache ls` and `cache gc`, on caches that real runs have filled."""

import io
import json
import os
import shutil
import subprocess
import tarfile
import time
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import pytest

from tests.disk.commands import contents, gc, sizes
from tests.support.cli import finish, wait_until
from tests.support.machine import on_tmpfs, run_under
from tests.support.toy import BUG, BUILD, GOOD, REPRO
from tvmbisect import api
from tvmbisect.util.files import digest

MEGABYTE = 1024**2
DAY = 86400
REMOVABLE = ("builds", "slots", "toolchains", "sites", "repositories", "downloads")


@pytest.fixture
def offline(toy):
    """No engine, and no package cache of the user's."""
    toy.cli.env["DOCKER_HOST"] = f"unix://{toy.folder}/no.sock"
    for name in ("UV_CACHE_DIR", "RATTLER_CACHE_DIR"):
        toy.cli.env.pop(name, None)
    return toy.cli


@pytest.fixture
def needs(toy, index, offline):
    """A case's keys for a Python package, a local one and a download."""
    index.wheel("helper", "1", 1, {"helper.py": "#" * MEGABYTE})
    index.wheel("mine", "1", 1, {"mine.py": ""})
    wheel = toy.folder / "mine-1-py3-none-any.whl"
    wheel.write_bytes(index.files[f"/files/{wheel.name}"])
    index.files["/model.bin"] = b"weights"
    toy.configure({"index": index.url})
    return {
        "pip": ["helper", f"mine @ {wheel.as_uri()}"],
        "downloads": [{"url": f"{index.root}/model.bin"}],
    }


def du(folder):
    return int(subprocess.check_output(["du", "-sB1", folder]).split()[0])


def put(cli, name, days_ago=0):
    """A megabyte, last touched then."""
    path = cli.cache / "v1" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(os.urandom(MEGABYTE))
    for one in (path, path.parent):
        os.utime(one, (then := time.time() - days_ago * DAY, then))
    return path


def waiting_script(toy):
    return f"touch {toy.folder}/running; until [ -e {toy.folder}/release ]; do sleep 0.1; done"


@contextmanager
def paused(toy, *args):
    """A run that is inside `waiting_script` for the length of the block, and then succeeds."""
    process = toy.cli.start(*args)
    try:
        wait_until((toy.folder / "running").exists, process)
        yield
    finally:
        (toy.folder / "release").touch()
        outcome = finish(process)
    assert outcome.code == 0, outcome.stderr


def test_ls_accounts_for_every_byte_once(toy, needs):
    commits = toy.history((1, GOOD), (1, BUG))
    assert toy.bisect(*commits, **needs).culprit == commits[1]
    put(toy.cli, "../notes.txt")
    listing, by_kind = toy.cli("cache", "ls", "--json").json, sizes(toy.cli)
    assert listing["bytes"] == sum(by_kind.values()) == du(toy.cli.cache)
    assert (listing["engine"], len(listing["builds"])) == (False, 2)
    assert by_kind.keys() >= {"builds", "work folders", "clones", "downloads", "journals"}
    assert by_kind["Python packages"] > MEGABYTE > by_kind["package downloads"] > 0
    assert by_kind["other"] > MEGABYTE
    text = toy.cli("cache", "ls").stdout
    assert all(kind in text for kind in by_kind)
    assert "images are not counted" in text


def test_a_run_recreates_all_that_gc_removed(toy, needs):
    commits = toy.history((1, GOOD), (1, BUG))
    case = needs | {"repro": f"import helper, mine\nopen('model.bin')\n{REPRO}"}
    assert toy.bisect(*commits, **case).culprit == commits[1]
    precious = [put(toy.cli, f"{name}/one", 999) for name in ("marks", "watch", "repairs", "new")]
    precious += contents(toy.cli, "journals", "logs", "resolved")
    said = gc(toy.cli, 0)
    assert "removed clones" in said
    assert "kept marks: 1.0M, never removed" in said
    assert "over the limit of 0B" in said
    assert contents(toy.cli, *REMOVABLE, "local-packages", "package-downloads") == set()
    assert all(path.exists() for path in precious)
    assert toy.bisect(*commits, **case).culprit == commits[1]
    assert toy.builds == 4  # verification needs both builds again
    assert toy.bisect(*commits, "--fresh", **case).culprit == commits[1]
    assert toy.builds == 4


def test_what_is_left_works_without_what_it_was_made_from(toy, needs):
    toy.cli.env["UV_LINK_MODE"] = "symlink"
    commits = toy.history((1, GOOD), (1, BUG))
    case = needs | {"repro": f"import helper, mine\n{REPRO}"}
    assert toy.bisect(*commits, **case).culprit == commits[1]
    for path in contents(toy.cli, "toolchains", "package-downloads", "repositories"):
        shutil.rmtree(path)
    assert toy.bisect(*commits, "--fresh", **case).culprit == commits[1]
    assert toy.builds == 2


def test_conda_packages_are_counted_and_removed(toy, index, offline):
    record = {"name": "tool", "version": "1", "build": "0", "build_number": 0, "subdir": "noarch"}
    paths = [{"_path": "share/tool", "path_type": "hardlink"}]
    files = {
        "share/tool": b"#" * MEGABYTE,
        "info/index.json": json.dumps(record).encode(),
        "info/paths.json": json.dumps({"paths_version": 1, "paths": paths}).encode(),
    }
    with tarfile.open(fileobj=(package := io.BytesIO()), mode="w:bz2") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    record["sha256"] = sha256(package.getvalue()).hexdigest()
    listing = {"info": {"subdir": "noarch"}, "packages": {"tool-1-0.tar.bz2": record}}
    index.files["/channel/noarch/repodata.json"] = json.dumps(listing).encode()
    index.files["/channel/noarch/tool-1-0.tar.bz2"] = package.getvalue()
    toy.configure({"channel": f"{index.root}/channel"}, packages=["tool"])
    toy.cli.env["XDG_CACHE_HOME"] = str(toy.folder / "elsewhere")
    [commit] = toy.history((1, GOOD))
    outcome = offline("check", toy.case(None, None), "--at", commit)
    assert outcome.code == 0, outcome.stderr
    assert not (toy.folder / "elsewhere").exists()
    assert sizes(offline)["toolchains"] > MEGABYTE
    assert "removed toolchains" in gc(offline, 0)
    assert du(offline.cache) < MEGABYTE


def test_gc_goes_by_age_and_cost_and_stops_at_the_limit(offline):
    in_order = [
        put(offline, "package-downloads/uv/file"),
        put(offline, f"builds/{digest('forgotten')}/file", 900),
        put(offline, "ccache/a/b/oldR", 100),
        put(offline, f"toolchains/{digest('older')}/file", 2),
        put(offline, "slots/0/file"),
        put(offline, f"toolchains/{digest('newer')}/file"),
        put(offline, "ccache/a/b/newR"),
        put(offline, f"builds/{digest('recent')}/file"),
    ]
    assert "removed nothing" in gc(offline, "1G")
    for gone in range(1, len(in_order) + 1):
        limit = du(offline.cache) - MEGABYTE // 2
        assert "within the limit" in gc(offline, limit)
        assert du(offline.cache) <= limit
        assert [path for path in in_order if path.exists()] == in_order[gone:]


def test_what_someone_else_put_in_our_folders_stays(offline):
    names = ("downloads/model.onnx", "builds/release-3/file", "slots/0-old/file")
    theirs = [put(offline, name, 999) for name in names]
    ours = put(offline, f"downloads/{digest('model')}")
    gc(offline, 0, "--work")
    assert all(path.exists() for path in theirs) and not ours.exists()


def test_age_counts_from_the_last_use(toy, needs):
    [commit] = toy.history((1, GOOD))
    case = toy.case(None, None, downloads=needs["downloads"])
    assert toy.cli("check", case, "--at", commit).code == 0
    [used] = contents(toy.cli, "downloads")
    os.utime(used, (0, 0))
    unused = put(toy.cli, f"downloads/{digest('unused')}", 2)
    gc(toy.cli, du(toy.cli.cache) - MEGABYTE // 2)
    assert contents(toy.cli, "downloads") & {used, unused} == {used}


def test_the_limit_may_come_from_the_environment(offline):
    assert "limit of 3.0M" in offline("cache", "gc", env={"TVMBISECT_CACHE_LIMIT": "3M"}).stdout


def test_ccache_keeps_its_settings_and_counters(offline):
    paths = [put(offline, f"ccache/{name}") for name in ("ccache.conf", "a/b/stats", "a/b/entryR")]
    gc(offline, 0)
    assert [path.exists() for path in paths] == [True, True, False]


def test_what_cannot_be_removed_is_reported_and_not_left_half_removed(toy, offline):
    toolchain = put(offline, f"toolchains/{digest('one')}/file").parent
    build = put(offline, f"builds/{digest('one')}/file")
    mounted = on_tmpfs(toolchain / "mounted", "size=4k")
    outcome = run_under(mounted, toy, "cache", "gc", "--cache-limit=0")
    assert outcome.code == 0, outcome.stderr
    assert "kept toolchains: 1.0M, not removable" in outcome.stdout
    assert not toolchain.exists()
    assert not build.exists()


def test_a_file_is_freed_only_with_its_last_link(offline):
    installed = put(offline, f"toolchains/{digest('one')}/file")
    downloaded = put(offline, "package-downloads/rattler/other")
    downloaded.with_name("file").hardlink_to(installed)
    limit = du(offline.cache) - 3 * MEGABYTE // 2
    said = gc(offline, limit)
    assert "removed package downloads: 1.0M\nremoved toolchains: 1.0M\n" in said
    assert du(offline.cache) <= limit


def test_leftovers_go_unless_they_may_still_be_written(offline):
    names = {"downloads/.a.partial": 2, "downloads/.b.partial": 0, "sites/.c.discarded/file": 0}
    paths = [put(offline, name, days) for name, days in names.items()]
    assert "removed leftovers: 2.0M" in gc(offline, 0)
    assert [path.exists() for path in paths] == [False, True, False]


def test_links_out_of_the_cache_are_not_followed(toy, offline):
    (outside := toy.folder / "outside").mkdir()
    (outside / "file").write_bytes(os.urandom(MEGABYTE))
    slot = put(offline, "slots/0/file").parent
    for link in (slot / "link", slot.with_name("1")):
        link.symlink_to(outside)
    sizes(offline)  # makes the folder of locks
    assert sum(sizes(offline).values()) == du(offline.cache)
    gc(offline, "1G", "--work")
    assert contents(offline, "slots") == set()
    assert (outside / "file").exists()


def test_gc_leaves_what_a_build_in_progress_uses(toy, index, needs):
    idle, busy = toy.history((2, GOOD))
    assert toy.cli("check", toy.case(None, None, pip=["mine"]), "--at", idle).code == 0
    unused = contents(toy.cli, "builds", "sites")
    toy.configure({"index": index.url}, build=f"{waiting_script(toy)}\n{BUILD}")
    entry = put(toy.cli, "ccache/a/b/entryR", 9)
    with paused(toy, "check", toy.case(None, None, **needs), "--at", busy):
        said = gc(toy.cli, 0, "--work")
        for kind in ("ccache", "work folders", "toolchains", "clones", "local packages"):
            assert any(f"kept {kind}:" in line and "in use" in line for line in said.splitlines())
        assert entry.exists()
        assert len(unused - contents(toy.cli, "builds", "sites")) == 2


def test_gc_leaves_the_package_downloads_while_an_installer_runs(toy, index, offline):
    pyproject = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    index.wheel("slow", "1", 1, {})
    wheel = index.files["/files/slow-1-py3-none-any.whl"]
    backend = f"""if True:
        import os, pathlib
        def build_wheel(folder, *args, **options):
            os.system({waiting_script(toy)!r})
            pathlib.Path(folder, name := "slow-1-py3-none-any.whl").write_bytes({wheel!r})
            return name
    """
    index.listings.clear()
    index.sdist("slow", "1", 1, {"pyproject.toml": pyproject, "backend.py": backend})
    toy.configure({"index": index.url})
    [commit] = toy.history((1, GOOD))
    with paused(toy, "check", toy.case(None, None, pip=["slow"]), "--at", commit):
        assert "kept package downloads" in gc(offline, 0)


def test_gc_leaves_what_a_running_repro_uses(toy, needs):
    [commit] = toy.history((1, GOOD))
    script = f"{waiting_script(toy)}; python3 -c 'import helper, mine, tvm'"
    with paused(toy, "check", toy.case(None, None, run=script, **needs), "--at", commit):
        before = contents(toy.cli, *REMOVABLE)
        assert "removed package downloads" in gc(toy.cli, 0, "--work")
        assert contents(toy.cli, *REMOVABLE) == before
        assert {path.parent.name for path in before} == set(REMOVABLE)


def test_a_search_survives_gc_at_any_moment(toy, needs):
    commits = toy.history((3, GOOD), (3, BUG))
    case = toy.case(commits[0], commits[-1], repro=f"import helper, mine\n{REPRO}", **needs)
    process = toy.cli.start("run", case, "--json")
    while process.poll() is None:
        gc(toy.cli, 0, "--work")
    assert finish(process).culprit == commits[3]


def test_a_call_of_the_api_keeps_nothing_once_it_returns(toy, offline):
    api.bisect(toy.case(*toy.history((1, GOOD), (1, BUG))), **toy.machine)
    assert "in use" not in gc(offline, 0)


def test_a_version_1_cache_is_listed_and_shrunk(offline):
    shutil.copytree(Path(__file__).parents[1] / "formats/v1/cache", offline.cache)
    before = sizes(offline)
    assert "removed builds" in gc(offline, 0)
    assert offline("cache", "ls", "--json").json["builds"] == []
    assert sizes(offline)["journals"] == before["journals"]
