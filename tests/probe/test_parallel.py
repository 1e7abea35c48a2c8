"""Several probes at once on one machine, on synthetic histories whose commits share one build."""

import signal
import threading
import time
from typing import get_args

import psutil
import pytest

import tvmbisect
from tests.probe.test_isolation import wheel
from tests.support.toy import BUG, GOOD, OTHER
from tvmbisect.events import Progress
from tvmbisect.probe.model import Request, Series
from tvmbisect.probe.session import Session
from tvmbisect.sandbox.local import LocalSandbox
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.spec.options import Options
from tvmbisect.workflows.case import open_case

SERIES = get_args(Series)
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
# Two runs that overlap fail as the bug does, since one of them reads the other's weights.
OVERWRITING = """\
def work():
    (weights := shared / "weights").write_text(mine := str(os.getpid()))
    wait_for(lambda: weights.read_text() != mine, 0.2)
    assert weights.read_text() == mine and SERIAL < 30, "wrong result"
"""
WITHOUT_HINT = "def work():\n    assert SERIAL < 30\n"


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


def guess(commit):
    return Request(commit, series="guess")


def passes(runner, commits):
    return [[one.run.exited_cleanly for one in runner.known(guess(c))] for c in commits]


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
    runner.observe(list(map(guess, commits)))
    assert passes(runner, commits) == [[True], [True]]


def test_without_docker_only_guesses_overlap_and_the_answer_lists_none_as_a_probe(toy):
    commits = python_history(toy, *[WITHOUT_HINT] * 80)
    result, elsewhere = search(toy, commits)
    guessed = [check.commit for check in result.checks if "guess" in check.purpose]
    assert result.culprit == commits[30]
    assert len(guessed) == len(elsewhere) == 6
    assert {commits[29], commits[30]} <= {probe.commit for probe in result.probes}
    assert len(result.probes) <= 6


def test_in_docker_the_search_and_repeats_overlap_but_the_pair_takes_turns(toy, docker_engine):
    commits = python_history(toy, *[WITHOUT_HINT] * 40)
    result, elsewhere = search(toy, commits, machine=toy.machine | {"backend": "docker"})
    assert result.culprit == commits[30]
    assert len({step for step in elsewhere if "(" not in step}) >= 6
    assert not any("guess" in check.purpose for check in result.checks)
    # Two rounds of the pair run alone. Then come two more seeds with the bug, and eight without.
    verifying = [step.split()[3] for step in elsewhere if "verification" in step]
    assert verifying == [commits[30][:10]] * 2 + [commits[29][:10]] * 8


def test_commits_that_need_builds_are_probed_one_at_a_time(toy):
    commits = toy.history((30, WITHOUT_HINT + "SERIAL = 0"), (10, WITHOUT_HINT + "SERIAL = 30"))
    result, elsewhere = search(toy, commits)
    assert (result.culprit, elsewhere) == (commits[30], [])


def test_a_probe_that_turns_out_to_need_a_build_gets_it_alone(toy, opened):
    lock = toy.folder / "building"
    toy.configure(build=f'mkdir {lock} && sleep 0.3 && cp src/*.py "$BUILD" && rmdir {lock}')
    commits = toy.history((3, GOOD))
    runner = opened(commits)
    runner.observe(list(map(guess, commits)))
    assert passes(runner, commits) == [[True]] * 3


@pytest.mark.parametrize(
    ("ending", "clashes"),
    [("time.sleep(600)", 1), ("os.kill(os.getpid(), 9)", 3)],  # a killed run gets three tries
)
def test_a_run_that_another_may_have_spoiled_is_made_again_alone(toy, opened, ending, clashes):
    clashing = CLASHING.format(ending=ending, clashes=clashes)
    commits = python_history(toy, clashing, clashing)
    runner = opened(commits, timeout=5)
    assert runner.width(guess(commits[0]), compiling=False) == 2
    runner.observe(list(map(guess, commits)))
    assert passes(runner, commits) == [[True], [True]]
    assert runner.width(guess(commits[0]), compiling=False) == 1


def test_runs_that_overwrite_one_another_s_file_do_not_move_the_blame(toy):
    commits = python_history(toy, *[OVERWRITING] * 40)
    result, elsewhere = search(toy, commits)
    assert elsewhere
    assert (result.culprit, result.failure_rate) == (commits[30], None)
    assert all((commits.index(p.commit) < 30) == (p.verdict == "good") for p in result.probes)


def test_disturbed_runs_do_not_point_at_untestable_commits(toy):
    commits = python_history(toy, *[GOOD] * 4, *[OTHER] * 4, *[OVERWRITING] * 32)
    assert search(toy, commits)[0].culprit == commits[30]


def test_nothing_but_a_guess_overlaps_without_docker(toy, opened):
    commits = python_history(toy, GOOD, BUG)
    runner = opened(commits)
    widths = {s: runner.width(Request(commits[0], series=s), compiling=False) for s in SERIES}
    assert widths == dict.fromkeys(SERIES, 1) | {"guess": 2}


@pytest.mark.parametrize(
    ("keys", "width"),
    [
        ({}, 2),
        ({"repro": "import time"}, 1),
        ({"repro": "vm.time_evaluator('main', device)"}, 1),
        ({"repro": "module.benchmark(device)"}, 1),
        ({"run": "timeout 10 python3 -c 'import tvm'"}, 1),
        ({"metric": r"(\d+) ms"}, 1),
        ({"expect": "kill"}, 1),
        ({"test": "python/tvm/__init__.py"}, 1),
    ],
)
def test_a_repro_that_depends_on_time_or_memory_runs_alone(toy, opened, keys, width):
    commits = python_history(toy, GOOD, BUG)
    assert opened(commits, **keys).width(guess(commits[0]), compiling=False) == width


def test_a_repro_that_edits_its_packages_runs_alone(toy, opened):
    commits = python_history(toy, GOOD, BUG)
    package = wheel(toy.folder / "note-1-py3-none-any.whl", "TEXT = 1\n")
    runner = opened(commits, run="echo 'TEXT = 2' >> $SITE/note.py", pip=[package])
    runner.ensure(list(map(Request, commits)))
    assert runner.width(guess(commits[0]), compiling=False) == 1


def test_a_search_that_starts_again_runs_alone(toy, opened):
    commits = python_history(toy, GOOD, BUG)
    assert opened(commits).width(guess(commits[0]).restarted(), compiling=False) == 1


def test_one_job_runs_everything_on_the_caller_s_thread(toy):
    commits = python_history(toy, *[WITHOUT_HINT] * 40)
    result, elsewhere = search(toy, commits, jobs=1)
    assert (result.culprit, elsewhere) == (commits[30], [])


def test_no_more_runs_start_than_there_is_memory_for(toy, opened, monkeypatch):
    commits = python_history(toy, GOOD, BUG)
    whole = psutil.virtual_memory().total
    monkeypatch.setattr("tvmbisect.probe.parallel._memory_for_a_run", lambda: whole)
    assert opened(commits).width(guess(commits[0]), compiling=False) == 1


@pytest.mark.parametrize("times", [1, 2])
def test_ctrl_c_ends_every_run_and_stores_none_of_them(toy, times):
    waiting = """\
def work():
    if 0 < SERIAL < 29 and not (shared / "go").exists():
        (shared / str(os.getpid())).touch()
        time.sleep(100)
    assert SERIAL < 29
"""
    commits = python_history(toy, *[waiting] * 30)
    case, shared = toy.case(commits[0], commits[-1]), toy.folder / "shared"
    with toy.cli.start("run", case, "--jobs=2", "--out=out") as process:
        while len(pids := [int(path.name) for path in shared.iterdir()]) < 2:
            assert process.poll() is None, process.communicate()
            time.sleep(0.05)
        for _ in range(times):
            process.send_signal(signal.SIGINT)
            time.sleep(0.05)
        process.communicate(timeout=60)
    assert process.returncode in (130, -signal.SIGINT)  # a second may come as it exits
    assert not any(map(psutil.pid_exists, pids))
    (shared / "go").touch()
    outcome = toy.bisect(commits[0], commits[-1])
    assert outcome.culprit == commits[-1]
    assert {probe["verdict"] for probe in outcome.result["probes"]} == {"good", "bug"}


def wheels(toy, index, cores):
    toy.write("bisect.yaml", {"index": index.url})
    for number, core in enumerate(cores):
        index.wheel("toy", f"1.{number}", 1 + number // 2, {"tvm/__init__.py": core})
    return toy.case("1.0", f"1.{len(cores) - 1}", repo="pypi:toy")


def test_a_pass_after_the_first_failure_is_not_taken_for_flakiness(toy, index):
    case = wheels(toy, index, [GOOD, *[BUG] * 5, GOOD, *[BUG] * 3])
    for version in ("1.3", "1.6"):  # as the first round of a search with two jobs would
        tvmbisect.check(case, at=version, **toy.machine)
    [result] = tvmbisect.bisect(case, **toy.machine)
    assert (result.culprit, result.failure_rate) == ("1.7", None)


def test_a_guess_that_passes_after_the_first_failure_is_run_again(toy, index):
    case = wheels(toy, index, [GOOD if number in (0, 39) else BUG for number in range(60)])
    [result] = tvmbisect.bisect(case, **toy.machine | {"jobs": 2})
    assert any(check.commit == "1.39" and "guess" in check.purpose for check in result.checks)
    assert result.culprit == "1.40"


def test_ctrl_c_does_not_wait_for_another_thread_s_download(toy, monkeypatch):
    commits = python_history(toy, *[WITHOUT_HINT] * 40)
    is_stalled, is_over, late, own = (
        threading.Event(),
        threading.Event(),
        [],
        threading.main_thread(),
    )

    def install(sandbox, toolchain):
        """The first other thread stalls, and the second is interrupted."""
        if threading.current_thread() is not own and first.acquire(blocking=False):
            late.append(threading.current_thread())
            is_stalled.set()
            is_over.wait(60)
        elif threading.current_thread() is not own:
            is_stalled.wait(60)
            raise KeyboardInterrupt

    first, steps = threading.Lock(), []
    monkeypatch.setattr(LocalSandbox, "install", install)
    case = toy.case(commits[0], commits[-1])
    with pytest.raises((KeyboardInterrupt, tvmbisect.Error)):
        tvmbisect.bisect(case, on_event=steps.append, **toy.machine | {"jobs": 2})
    assert late[0].is_alive()
    so_far = len(steps)
    is_over.set()
    late[0].join()
    assert len(steps) == so_far, "the stalled thread went on to run the repro"
