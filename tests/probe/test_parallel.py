"""Several probes at once on one machine, on synthetic histories whose commits share one build."""

import signal
import threading
import time

import psutil
import pytest

import tvmbisect
from tests.support.toy import BUG, GOOD
from tvmbisect.events import Progress
from tvmbisect.probe.model import Request
from tvmbisect.probe.session import Session
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.spec.options import Options
from tvmbisect.workflows.case import open_case

# What follows is in the library under test, so that nothing in the repro shows what runs share.
SHARING = """\
import fcntl, os, pathlib, time
shared = pathlib.Path({folder!r})
def wait_for(is_done, seconds):
    deadline = time.monotonic() + seconds
    while not is_done() and time.monotonic() < deadline:
        time.sleep(0.01)
    return is_done()
"""
MEETING = """\
def work():
    (shared / str(os.getpid())).touch()
    assert wait_for(lambda: len(list(shared.iterdir())) > 1, 60), "the other run never came"
"""
CLASHING = """\
def work():
    lock = open(shared / "lock", "w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        (shared / f"clash-{{os.getpid()}}").touch()
        {ending}
    wait_for(lambda: len(list(shared.glob("clash-*"))) >= {clashes}, 60)
"""
OVERWRITING = """\
def work():
    (shared / "library").write_text({!r})
    wait_for(lambda: (shared / "library").read_text() == "sound", 0.3)
    assert (shared / "library").read_text() != "broken", "wrong result"
"""


@pytest.fixture(autouse=True)
def enough_memory(monkeypatch):
    monkeypatch.setattr("tvmbisect.probe.parallel._memory_for_a_run", lambda: 1)


def python_history(toy, *cores):
    (toy.folder / "shared").mkdir()
    head = SHARING.format(folder=str(toy.folder / "shared"))
    versions = (f"{head}{core}SERIAL = {n}\n" for n, core in enumerate(cores))
    return toy.repo.commits([{"python/tvm/__init__.py": v, "src/core.py": ""} for v in versions])


@pytest.fixture
def opened(toy):
    """Opens a case with two jobs, and builds its first commit."""
    session = Session(Options(toy.cli.cache, "local", jobs=2), Progress())

    def runner_of(commits, **keys):
        spec = load_spec(toy.case(commits[0], commits[-1], **keys), Overrides())
        runner = open_case(spec, session).runner
        runner.ensure([runner.only_building(Request(commits[0]))])
        return runner

    yield runner_of
    session.close(will_resume=False)


def passes(runner, commits):
    return [[one.run.exited_cleanly for one in runner.known(Request(c))] for c in commits]


def search(toy, commits, *, jobs=3, machine=None, **keys):
    """The result, and the steps that began on another thread than the caller's."""
    elsewhere, own = [], threading.current_thread()

    def listen(event):
        if isinstance(event, tvmbisect.StepBegan) and threading.current_thread() is not own:
            elsewhere.append(event.text)

    case, keywords = toy.case(commits[0], commits[-1], **keys), machine or toy.machine
    [result] = tvmbisect.bisect(case, on_event=listen, **keywords | {"jobs": jobs})
    return result, elsewhere


def test_two_probes_that_need_no_build_run_at_the_same_time(toy, opened):
    commits = python_history(toy, MEETING, MEETING)
    runner = opened(commits)
    runner.observe(list(map(Request, commits)))
    assert passes(runner, commits) == [[True], [True]]


@pytest.mark.parametrize("backend", ["local", "docker"])
def test_a_search_splits_the_range_and_verifies_the_pair_in_turns(toy, backend, request):
    if backend == "docker":
        request.getfixturevalue("docker_engine")
    commits = python_history(toy, *["def work():\n    assert SERIAL < 17\n"] * 30)  # with no hint
    result, elsewhere = search(toy, commits, machine=toy.machine | {"backend": backend})
    assert result.culprit == commits[17]
    assert len({step for step in elsewhere if "(" not in step}) >= 6
    # Two rounds of the pair run alone. Then come two more seeds with the bug, and eight without.
    verifying = [step.split()[3] for step in elsewhere if "verification" in step]
    assert verifying == [commits[17][:10]] * 2 + [commits[16][:10]] * 8


def test_commits_that_need_builds_are_probed_one_at_a_time(toy):
    commits = toy.history((17, GOOD), (13, BUG))
    result, elsewhere = search(toy, commits)
    assert result.culprit == commits[17]
    assert all("repeat" in step for step in elsewhere)
    assert toy.builds <= 8


def test_a_probe_that_turns_out_to_need_a_build_gets_it_alone(toy, opened):
    lock = toy.folder / "building"
    toy.configure(build=f'mkdir {lock} && sleep 0.3 && cp src/*.py "$BUILD" && rmdir {lock}')
    commits = toy.history((3, GOOD))
    runner = opened(commits)
    runner.observe(list(map(Request, commits)))
    assert passes(runner, commits) == [[True]] * 3


@pytest.mark.parametrize(
    ("ending", "clashes"),
    [("time.sleep(600)", 1), ("os.kill(os.getpid(), 9)", 3)],  # a killed run gets three tries
)
def test_a_run_that_another_may_have_spoiled_is_made_again_alone(toy, opened, ending, clashes):
    clashing = CLASHING.format(ending=ending, clashes=clashes)
    commits = python_history(toy, clashing, clashing)
    runner = opened(commits, timeout=5)
    assert runner.width(Request(commits[0]), compiling=False) == 2
    runner.observe(list(map(Request, commits)))
    assert passes(runner, commits) == [[True], [True]]
    assert runner.width(Request(commits[0]), compiling=False) == 1


def test_runs_that_overwrite_one_another_s_file_do_not_move_the_blame(toy):
    sound, broken = OVERWRITING.format("sound"), OVERWRITING.format("broken")
    commits = python_history(toy, *[sound] * 6, *[broken] * 7)
    result, elsewhere = search(toy, commits)
    assert elsewhere
    assert result.culprit == commits[6]


@pytest.mark.parametrize(
    ("keys", "width"),
    [
        ({}, 2),
        ({"repro": "#!/usr/bin/env python\n# See https://example.org/1\nx = 4 / len([1])/2"}, 2),
        ({"repro": 'open(f"{folder}/model.so"), open("/dev/null")'}, 2),
        ({"run": "python3 -c 'import tvm' > $WORK/log 2> /dev/null"}, 2),
        ({"repro": 'library.export_library("/tmp/model.so")'}, 1),
        ({"repro": 'open("../model.so", "w")'}, 1),
        ({"repro": "from tvm import rpc"}, 1),
        ({"repro": "import socket"}, 1),
        ({"repro": "import time"}, 1),
        ({"repro": "vm.time_evaluator('main', device)"}, 1),
        ({"args": ["--out=/tmp/x"]}, 1),
        ({"env": {"CACHE": "$WORK:/var/cache/x"}}, 1),
        ({"run": "pip install onnx && python3 -c 'import tvm'"}, 1),
        ({"metric": r"(\d+) ms"}, 1),
        ({"expect": "kill"}, 1),
        ({"test": "python/tvm/__init__.py"}, 1),
    ],
)
def test_a_repro_that_is_timed_or_may_share_a_file_or_port_runs_alone(toy, opened, keys, width):
    commits = python_history(toy, GOOD, BUG)
    assert opened(commits, **keys).width(Request(commits[0]), compiling=False) == width


def test_a_search_that_starts_again_runs_alone(toy, opened):
    commits = python_history(toy, GOOD, BUG)
    assert opened(commits).width(Request(commits[0]).restarted(), compiling=False) == 1


def test_one_job_runs_everything_on_the_caller_s_thread(toy):
    commits = python_history(toy, *[GOOD] * 4, *[BUG] * 4)
    result, elsewhere = search(toy, commits, jobs=1)
    assert (result.culprit, elsewhere) == (commits[4], [])


def test_no_more_runs_start_than_there_is_memory_for(toy, opened, monkeypatch):
    commits = python_history(toy, GOOD, BUG)
    whole = psutil.virtual_memory().total
    monkeypatch.setattr("tvmbisect.probe.parallel._memory_for_a_run", lambda: whole)
    assert opened(commits).width(Request(commits[0]), compiling=False) == 1


def test_ctrl_c_ends_every_run_and_stores_none_of_them(toy):
    waiting = """\
def work():
    if 0 < SERIAL < 9 and not (shared / "go").exists():
        (shared / str(os.getpid())).touch()
        time.sleep(100)
    assert SERIAL < 9
"""
    commits = python_history(toy, *[waiting] * 10)
    case, shared = toy.case(commits[0], commits[-1]), toy.folder / "shared"
    with toy.cli.start("run", case, "--jobs=2", "--out=out") as process:
        while len(pids := [int(path.name) for path in shared.iterdir()]) < 2:
            assert process.poll() is None, process.communicate()
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 130
    assert not any(map(psutil.pid_exists, pids))
    (shared / "go").touch()
    outcome = toy.bisect(commits[0], commits[-1])
    assert outcome.culprit == commits[-1]
    assert {probe["verdict"] for probe in outcome.result["probes"]} == {"good", "bug"}
