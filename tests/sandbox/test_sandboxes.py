"""Two sandboxes, one behaviour."""

import os
import re
import signal
import uuid
from pathlib import Path

import psutil
import pytest

from tests.support.cli import finish, wait_until
from tests.support.toy import BUG, GOOD


@pytest.fixture(params=["local", "docker"])
def flags(request):
    return request.getfixturevalue("docker_flags") if request.param == "docker" else []


def check(toy, flags, command, **keys):
    """The verdict and the output of one shell command."""
    commit = toy.history((1, GOOD))[0]
    case = toy.case(None, None, run=command, **keys)
    outcome = toy.cli("check", case, "--at", commit, "--json", "--out", "out", *flags)
    return outcome.json, (toy.folder / "out" / outcome.json["log"]).read_text()


def sleepers(seconds):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", seconds]]


def unique_seconds():
    return f"600.{uuid.uuid4().int % 10**9}"


def test_a_search_gives_the_same_answer_and_leaves_only_the_users_files(toy, flags):
    commits = toy.history((3, GOOD), (2, BUG))
    outcome = toy.bisect(commits[0], commits[-1], *flags)
    assert outcome.culprit == commits[3]
    assert outcome.result["environment"]["loaded"] == "$SRC/python/tvm/__init__.py"
    assert {path.lstat().st_uid for path in toy.cli.cache.rglob("*")} == {os.getuid()}


def test_a_repro_sees_its_own_settings_and_no_token(toy, flags):
    toy.write("data é.txt", "payload")
    secrets = {"GITHUB_TOKEN": "tok-1", "INNOCENT_NAME": "tok-2"}
    own = {"MINE": "$SRC/x", "COPIED": "$GITHUB_TOKEN"}
    args = ["; echo injected", "$(id)"]
    toy.cli.env |= secrets
    command = "env; cat data*; printf '<%s>'"
    _, output = check(toy, flags, command, env=own, files=["data é.txt"], args=args)
    assert "tok-" not in output
    assert "MINE=$SRC/x\n" in output
    assert output.endswith("payload<; echo injected><$(id)>")


def test_a_timeout_ends_the_whole_process_tree_and_says_where_it_was(toy, flags):
    seconds = unique_seconds()
    daemons = f"setsid sleep {seconds} & env -i sleep {seconds} & (trap '' QUIT; sleep {seconds}) &"
    toy.write("hang.py", "import time\ntime.sleep(600)")
    probe, _ = check(toy, flags, f"{daemons} python3 hang.py", timeout="3s")
    assert probe["summary"] == "timeout (in hang.py:2)"
    assert not sleepers(seconds)


def test_ctrl_c_ends_the_whole_process_tree(toy, flags):
    seconds = unique_seconds()
    commits = toy.history((2, GOOD))
    process = toy.cli.start(
        "run", toy.case(*commits, run=f"setsid sleep {seconds} & sleep {seconds}"), *flags
    )
    wait_until(lambda: len(sleepers(seconds)) == 2, process)
    process.send_signal(signal.SIGINT)
    assert finish(process).code == 130
    assert not sleepers(seconds)


def test_a_flood_of_output_keeps_its_beginning_and_end(toy, flags):
    probe, output = check(
        toy,
        flags,
        "echo first; head -c 30000000 /dev/zero | tr '\\0' x; printf '\\n\\377last'",
        match="last",
    )
    assert (probe["verdict"], output[:6]) == ("bug", "first\n")
    assert len(output) < 9_000_000


def test_the_shell_has_that_tvm_and_the_repro(toy, flags):
    commits = toy.history((1, GOOD), (1, BUG))
    typed = "python3 -c 'import tvm; print(tvm.__name__ * 2)'; repro 2>&1; exit 7\n"
    outcome = toy.cli("shell", toy.case(*commits), "--at", "main", *flags, stdin=typed)
    assert outcome.code == 7
    assert "tvmtvm" in outcome.stdout
    assert "255 vs. 256" in outcome.stdout


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has a GPU")
def test_a_case_that_needs_a_gpu_is_refused_where_there_is_none(toy, flags):
    outcome = toy.bisect(*toy.history((2, GOOD)), *flags, gpu=True)
    assert (outcome.code, toy.builds) == (3, 0)
    assert re.search("(no|cannot provide an) NVIDIA GPU", outcome.stderr)


@pytest.mark.parametrize("gpu", [True, False])
def test_only_a_local_gpu_job_gets_the_callers_driver_and_choice_of_gpus(toy, gpu):
    """The driver's files are stand-ins, in folders that only the caller's variables name."""
    driver, unrelated = toy.folder / "driver", toy.folder / "unrelated"
    for folder in (driver, unrelated):
        folder.mkdir()
    toy.write("driver/libcuda.so.1", "")
    toy.write("driver/nvidia-smi", "#!/bin/sh\necho GPU 0: stand-in\n").chmod(0o755)
    toy.cli.env |= {
        "PATH": f"{driver}:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": f"{unrelated}:{driver}",
        "CUDA_VISIBLE_DEVICES": "3",
    }
    shows = 'echo "[$LD_LIBRARY_PATH] [$CUDA_VISIBLE_DEVICES]"; python3 -c "import tvm"'
    _, output = check(toy, [], shows, gpu=gpu, env={"LD_LIBRARY_PATH": "/own"})
    assert (f"[/own:{driver}] [3]" if gpu else "[/own] []") in output


def test_docker_confines_a_repro(toy, docker_flags):
    toy.configure({"docker": {"memory": "128M", "processes": 40}})
    attempts = """
        touch "$SRC/x" "$BUILD/x"
        echo interfaces: $(ls /sys/class/net)
        python3 -c 'x = b"x" * 300_000_000'; echo "allocating: $?"
        python3 -c 'import threading, time
for _ in range(99): threading.Thread(target=time.sleep, args=(1,)).start()'
    """
    _, output = check(toy, docker_flags, attempts)
    assert output.count("Read-only file system") == 2
    assert "interfaces: lo\n" in output
    assert "allocating: 137" in output
    assert "can't start new thread" in output
    assert "interfaces: lo\n" not in check(toy, docker_flags, attempts, network=True)[1]


def test_a_feature_is_a_layer_on_top_and_each_layer_is_made_once(toy, flags):
    toy.configure(packages=["ninja"], features={"more": {"packages": ["jq"]}})
    commit = toy.history((1, GOOD))[0]

    def run(command, **keys):
        case = toy.case(None, None, run=f"$TOOLCHAIN/bin/ninja --version && {command}", **keys)
        outcome = toy.cli("check", case, "--at", commit, "--fresh", *flags)
        assert outcome.code == 0, outcome.stderr
        return len(re.findall(r"installing|building the image", outcome.stderr))

    run("test ! -e $TOOLCHAIN/bin/jq")
    with_more = "$TOOLCHAIN/bin/jq --version && python3 -c 'import six'"
    assert run(with_more, features=["more"], pip=["six"]) <= 2
    assert run(with_more, features=["more"], pip=["six"]) == 0


def test_without_an_engine_auto_says_local_and_docker_is_trouble(toy):
    case = toy.case(*toy.history((1, GOOD), (1, BUG)))
    no_engine = {"DOCKER_HOST": f"unix://{toy.folder}/no.sock"}
    automatic = toy.cli.run(case, "--backend", "auto", env=no_engine)
    assert automatic.code == 0
    assert "backend: local" in automatic.stderr
    assert toy.cli.run(case, "--backend", "docker", env=no_engine).code == 3
