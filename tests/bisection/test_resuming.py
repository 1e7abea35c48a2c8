"""Stopping, going on, and sharing a cache."""

import signal

import psutil
import pytest

from tests.support.cli import finish, wait_until
from tests.support.toy import BUG, BUILD, GOOD, REPRO, UNBUILDABLE


@pytest.fixture
def commits(toy):
    return toy.history((4, GOOD), (3, UNBUILDABLE), (2, GOOD), (5, BUG))


def counting(toy):
    """A repro that notes each of its runs, and how many there have been."""
    path = toy.folder / "runs"
    path.touch()
    return f"open({str(path)!r}, 'a').write('.')\n{REPRO}", lambda: len(path.read_text())


def is_running(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def test_the_same_case_again_builds_nothing_and_only_verifies(toy, commits):
    repro, runs = counting(toy)
    first = toy.bisect(commits[0], commits[-1], repro=repro, match="compatible")
    builds, earlier_runs = toy.builds, runs()
    again = toy.bisect(commits[0], commits[-1], repro=repro, match="255 vs. 256")
    assert again.culprit == first.culprit == commits[9]
    # With the hash seeds, the culprit runs four times and its parent ten. The bad end runs without
    # and with the cure.
    assert (toy.builds, runs() - earlier_runs) == (builds, 4 + 10 + 2)


def test_a_change_invalidates_only_what_depends_on_it(toy):
    commits = toy.history((2, GOOD), (1, BUG))
    repro, runs = counting(toy)
    toy.bisect(commits[0], commits[-1], repro=repro)
    once = runs()
    toy.bisect(commits[0], commits[-1], repro=f"{repro}# edited\n")
    assert (toy.builds, runs()) == (3, 2 * once)
    toy.configure(build=f"{BUILD}true")
    toy.bisect(commits[0], commits[-1], repro=repro)
    assert (toy.builds, runs()) == (6, 3 * once)


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 130)]
)
def test_resumes_after_being_stopped_and_repeats_only_that_step(toy, commits, number, code):
    stuck = toy.folder / "stuck"
    hang_once = f'[ "$(wc -l < "$LEDGER")" != 3 ] || {{ echo $$ > {stuck}; exec sleep 600; }}'
    toy.configure(build=f"{BUILD.replace('|| true', '')}".replace("\n", f"\n{hang_once}\n", 1))
    case = toy.case(commits[0], commits[-1])
    process = toy.cli.start("run", case, "--json")
    wait_until(lambda: stuck.exists() and stuck.read_text(), process)
    process.send_signal(number)
    stopped = finish(process)
    assert stopped.code == code
    if code == 130:
        assert stopped.result["status"] == "incomplete"
        assert commits[9] in stopped.result["candidates"]
        assert not is_running(int(stuck.read_text()))
    resumed = toy.cli.run(case)
    assert resumed.culprit == commits[9]
    assert toy.builds == len(resumed.result["probes"]) + 2  # the stopped one, and the cure
    assert not is_running(int(stuck.read_text()))


def test_a_spent_budget_always_gets_further(toy):
    commits = toy.history((1, GOOD), (2, BUG))
    codes = []
    while not codes or (codes[-1] == 75 and len(codes) < 30):
        outcome = toy.bisect(commits[0], commits[-1], "--budget", "0.001s")
        codes.append(outcome.code)
    assert (codes[0], outcome.culprit, toy.builds) == (75, commits[1], 4)


def test_two_runs_share_a_cache_and_build_nothing_twice(toy, commits):
    cases = [toy.case(commits[0], commits[-1], name=n, repro=f"{REPRO}# {n}") for n in "ab"]
    outcomes = list(map(finish, [toy.cli.start("run", case, "--json") for case in cases]))
    assert [outcome.culprit for outcome in outcomes] == [commits[9]] * 2
    probed = {probe["commit"] for one in outcomes for probe in one.result["probes"]}
    assert toy.builds == len(probed) + 1  # the cure


@pytest.mark.parametrize("damaged", ["journals/*", "logs/*", "builds/*/*.zst", "builds/*/*.json"])
def test_damage_in_the_cache_is_noticed_and_redone(toy, damaged):
    commits = toy.history((2, GOOD), (1, BUG))
    repro, runs = counting(toy)
    toy.bisect(commits[0], commits[-1], repro=repro)
    before = toy.builds + runs()
    for path in toy.cli.cache.glob(f"v1/{damaged}"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2] + b"?")
    flags = ["--fresh"] * damaged.startswith("builds")
    assert toy.bisect(commits[0], commits[-1], *flags, repro=repro).culprit == commits[2]
    assert toy.builds + runs() > before
    assert toy.builds == (6 if flags else 3)


@pytest.mark.parametrize(
    "symptom",
    [
        "echo 'ld: No space left on device'; exit 1",
        "kill -9 $$",
        "echo 'Could not resolve host: x'; exit 1",
    ],
)
def test_trouble_with_the_machine_is_no_verdict_and_is_not_cached(toy, symptom):
    trouble = toy.write("trouble", "")
    toy.configure(build=f"if [ -e {trouble} ]; then {symptom}; fi\n{BUILD}")
    commits = toy.history((1, GOOD), (1, BUG))
    outcome = toy.bisect(*commits)
    assert (outcome.code, outcome.result["status"], outcome.result["probes"]) == (
        3,
        "incomplete",
        [],
    )
    trouble.unlink()
    assert toy.bisect(*commits).culprit == commits[1]
