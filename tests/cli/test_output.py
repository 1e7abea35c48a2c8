"""What the commands show, and what they hold while they work."""

import psutil
import pytest

from tests.github.server import Fault, GitHubServer
from tests.support.cli import finish, wait_until
from tests.support.terminal import Terminal
from tests.support.toy import BUG, GOOD, REPRO


@pytest.mark.parametrize("command", ["run", "try", "mark", "watch"])
def test_help_shows_no_python_types(toy, command):
    outcome = toy.cli(command, "--help")
    assert "--fresh" in outcome.stdout
    assert not any(name in outcome.stdout for name in ("<bool>", "<path>", "<str>"))


def test_lines_wrap_between_words(toy):
    script = toy.write("repro.py", REPRO).name
    whole = toy.cli("run", script).stderr
    terminal = Terminal(toy.cli, "run", script, columns=24, env={"TERM": "dumb"})
    shown = terminal.read()
    assert terminal.wait() == 2
    assert whole.split() == shown.split()[: len(whole.split())]
    assert "\n".join(line for line in shown.splitlines() if " " in line.strip() and line[24:]) == ""


def test_plain_output_leaves_out_short_steps(toy, commits):
    case = toy.case(commits[0], commits[-1])
    toy.cli("run", case)
    lines = toy.cli("run", case).stderr.splitlines()
    assert {line.split()[0] for line in lines} - {"fetching"} == {"case:", "good", "bug"}


def test_confirm_applies_a_fix_and_does_not_call_that_reverting(toy):
    commits = toy.history((2, BUG), (2, GOOD))
    outcome = toy.bisect(commits[-1], commits[1], "--confirm")
    for text in (outcome.stderr, (toy.folder / "out/report.md").read_text()):
        assert "Applying the fix to the bad revision fixes the bug" in text
        assert "revert" not in text.lower()


def test_a_wait_for_a_rate_limit_is_announced(toy, commits):
    assert toy.bisect(commits[0], commits[-1]).code == 0
    with GitHubServer() as github:
        github.open_issue("me/tvm#3", body="It fails on v0.7.0.")
        toy.cli.env |= github.environment
        for command in (["post", "out", "--to"], ["new", "draft", "--from"]):
            github.faults.append(Fault("GET", 429, {"retry-after": "1"}, "rate limit"))
            outcome = toy.cli(*command, "me/tvm#3")
            assert "rate limit is reached: waiting" in outcome.stderr, command


def test_doctor_announces_a_wait_for_a_rate_limit(toy, commits, index):
    toy.configure({"index": index.url, "channel": f"{index.url}/channel"})
    with GitHubServer() as github:
        github.faults.append(Fault("GET", 429, {"retry-after": "1"}, "rate limit"))
        outcome = toy.cli("doctor", env=github.environment)
    assert "rate limit is reached: waiting" in outcome.stderr


def test_a_folder_of_cases_does_not_hold_a_process_for_each(toy, commits):
    (toy.folder / "cases").mkdir()
    started, go = toy.folder / "started", toy.folder / "go"
    waits = f"import os\nos.system('touch {started}; until [ -e {go} ]; do sleep 0.1; done')\n"
    toy.write("cases/waits.py", waits + REPRO)
    for number in range(20):
        toy.write(
            f"cases/{number}.yaml", {"good": commits[1], "bad": commits[2], "script": "waits.py"}
        )
    process = toy.cli.start("run", "cases")
    wait_until(started.exists, process)
    children = psutil.Process(process.pid).children()
    go.touch()
    assert finish(process).code == 0
    assert len(children) < 6
