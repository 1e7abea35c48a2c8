"""What would stop a run later stops it before the first build, and shows in `doctor`."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.machine import on_tmpfs, run_under
from tests.support.toy import BUG, GOOD
from tvmbisect.errors import BadInput, MachineTrouble
from tvmbisect.events import Progress
from tvmbisect.sandbox.local import LocalSandbox
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.spec.options import Options
from tvmbisect.workflows.preflight import check_machine, machine_checks, reach_ccache_servers


@pytest.fixture
def local(cache):
    return LocalSandbox(cache, Progress())


@pytest.fixture
def case(toy, index):
    toy.configure({"index": index.url, "channel": index.url})  # for `doctor`
    toy.cli.env["GITHUB_API_URL"] = index.root
    return toy.case(*toy.history((1, GOOD), (1, BUG)))


def check_ccache(remote, sandbox, cache):
    return machine_checks(sandbox, cache, Options(cache.root, ccache_remote=remote))["ccache"]()


def test_a_git_that_would_ignore_patches_is_refused(toy, case, conda_programs):
    old = toy.folder / "old"
    old.mkdir()
    (old / "git").symlink_to(conda_programs("git=2.30") / "git")
    env = {"PATH": f"{old}:{toy.cli.env['PATH']}"}
    outcome = toy.cli("run", case, env=env)
    assert (outcome.code, toy.builds) == (3, 0)
    assert re.search(r"git version 2\.30\.\d is too old.*\n.*2\.32 or later", outcome.stderr)
    assert re.search(r"FAILED +git +git version 2\.30", toy.cli("doctor", env=env).stdout)


def test_no_git_at_all_is_named(toy, case):
    outcome = toy.cli("run", case, env={"PATH": str(toy.folder)})
    assert (outcome.code, "Install git" in outcome.stderr) == (3, True)


def test_a_cache_where_no_program_may_run_is_refused(toy, case):
    noexec = on_tmpfs(toy.cli.cache, "noexec")
    outcome = run_under(noexec, toy, "run", case)
    assert (outcome.code, toy.builds) == (3, 0)
    assert re.search(r"builds cannot work in .*Permission denied", outcome.stderr)
    assert re.search(r"FAILED +mounts", run_under(noexec, toy, "doctor").stdout)


def test_a_cache_that_the_engine_does_not_see_is_refused(toy, case, docker_flags):
    outcome = run_under(on_tmpfs(toy.cli.cache, "rw"), toy, "run", case, *docker_flags)
    assert outcome.code == 3
    assert "does not see this machine's folders" in outcome.stderr


def test_a_folder_that_the_container_cannot_write_is_refused(open_docker, cache):
    check = machine_checks(open_docker(), cache, Options(cache.root))["mounts"]
    assert check() == f"builds (docker) can work in {cache.root}"
    assert list(cache.folder("ccache").iterdir()) == []
    cache.folder("ccache").chmod(0o555)
    with pytest.raises(MachineTrouble, match=r"CCACHE_DIR/.*Permission denied"):
        check()


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has a GPU")
def test_an_engine_that_ignores_the_request_for_a_gpu_is_detected(open_docker, monkeypatch):
    monkeypatch.setattr("tvmbisect.sandbox.docker._gpus", list)  # what Podman makes of it
    with pytest.raises(MachineTrouble, match="a container sees no NVIDIA GPU"):
        open_docker().check_gpu()


@pytest.mark.parametrize(
    "remote",
    [
        "cache-host:6379",
        "/srv/ccache",
        "https://me:hunter2@127.0.0.1:{port}",
        "s3://bucket",
        "http://",
        "redis://:hunter2@127.0.0.1:six",
        "redis://127.0.0.1:{port} ftp://127.0.0.1",
        "redis://127.0.0.1:{port} request-timeout=1s @header=a:b",
        "redis://:hunter2@127.0.0.1:{port}/1|read-only|connect-timeout=50",
        "http://127.0.0.1:{port}/a read-only  file:{folder}/remote",
        "http://127.0.0.1:{port}/*|shards=a,b",
        "redis://127.0.0.1:*|shards={port}",
        "redis+unix:{folder}/no.sock",
    ],
)
def test_a_ccache_remote_is_refused_exactly_if_the_real_ccache_fails_on_it(
    remote, local, cache, closed_port, tmp_path, conda_programs
):
    remote = remote.format(port=closed_port, folder=tmp_path)
    (tmp_path / "a.c").write_text("int a;")
    compiled = subprocess.run(
        [conda_programs("ccache") / "ccache", "gcc", "-c", "a.c"],
        cwd=tmp_path,
        env=os.environ | {"CCACHE_DIR": str(tmp_path / "ccache"), "CCACHE_REMOTE_STORAGE": remote},
    )
    if compiled.returncode:
        with pytest.raises(BadInput, match="--ccache-remote") as raised:
            check_ccache(remote, local, cache)
        assert "hunter2" not in str(raised.value)
    else:
        assert check_ccache(remote, local, cache) == "ccache accepts --ccache-remote"


def test_a_ccache_folder_is_refused_in_docker(open_docker, cache):
    with pytest.raises(BadInput, match="containers do not see"):
        check_ccache("file:/srv/ccache", open_docker(), cache)


def test_a_ccache_server_that_is_down_shows_in_doctor_and_stops_no_run(
    toy, case, index, closed_port, local, cache
):
    assert reach_ccache_servers(local, cache, Options(cache.root, ccache_remote=index.root))
    down = f"--ccache-remote=redis://127.0.0.1:{closed_port}"
    assert re.search(r"FAILED +remote +builds cannot connect", toy.cli("doctor", down).stdout)
    assert toy.cli("run", case, "--ccache-remote=cache-host:6379").code == 2
    assert toy.builds == 0
    assert toy.cli("run", case, down).code == 0


def test_the_cases_of_a_run_share_one_check_and_a_cluster_needs_none_here(
    case, local, cache, monkeypatch
):
    jobs, run = [], local.run
    monkeypatch.setattr(local, "run", lambda job: jobs.append(job) or run(job))
    spec = load_spec(case, Overrides())
    check_machine(spec, local, cache, Options(cache.root, cluster="tcp://127.0.0.1:1"))
    assert jobs == []
    for _ in range(3):
        check_machine(spec, local, cache, Options(cache.root))
    assert len(jobs) == 1
