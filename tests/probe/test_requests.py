"""What a request can ask for beside a revision, on a synthetic history."""

from dataclasses import replace

import pytest

from tests.support.repos import Gitlink, GitRepo, gitmodules
from tests.support.toy import BUG, GOOD, PACKAGE
from tvmbisect.events import Progress, StepBegan
from tvmbisect.probe.model import Instrumentation, Request
from tvmbisect.probe.repro import File
from tvmbisect.probe.runner import Runner
from tvmbisect.probe.session import Session
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.spec.options import Options


def runner_for(toy, *listeners):
    spec = load_spec(toy.case(None, "main"), Overrides())
    session = Session(Options(toy.cli.cache, "local"), Progress(listeners))
    session.history(spec).tip()
    return Runner(spec, session)


def observe(runner, request):
    runner.ensure([request])
    [observation] = runner.known(request)
    return observation


@pytest.mark.parametrize("folder", ["src", "3rdparty/ffi"])
def test_any_diff_can_be_applied_even_inside_a_submodule(toy, folder):
    ffi = GitRepo(toy.folder / "ffi")
    good, bad = ffi.commits([{"core.py": GOOD}, {"core.py": BUG}])
    pinned = {".gitmodules": gitmodules(ffi=ffi), "3rdparty/ffi": Gitlink(good)}
    commit = toy.repo.commit(PACKAGE | pinned | {"src/core.py": GOOD})
    toy.configure(inputs=[folder], build=f'cp {folder}/core.py "$BUILD"')
    prefixes = [f"--src-prefix=a/{folder}/", f"--dst-prefix=b/{folder}/"]
    diff = (ffi.git("diff", *prefixes, good, bad) + "\n").encode()
    runner = runner_for(toy)
    assert "255 vs. 256" in observe(runner, Request(commit, changes=(diff,))).run.output
    assert observe(runner, Request(commit)).run.exit_code == 0
    stale = diff.replace(b"return 1", b"return 2").replace(b"index ", b"noise ")
    assert "does not apply" in observe(runner, Request(commit, changes=(stale,))).run.output


def test_progress_says_what_each_run_is_for(toy):
    [good, commit], events = toy.history((2, GOOD)), []
    runner = runner_for(toy, events.append)
    verifying = Request(commit, series="verification")
    for request in [Request(commit)] * 2 + [verifying] * 2 + [Request(commit, control=good)]:
        runner.observe([request])
    steps = [event.text for event in events if isinstance(event, StepBegan)]
    assert [step.partition(" (")[2][:-1] for step in steps if step.startswith("running")] == [
        *("", "repeat"),
        *("verification run", "repeated verification run"),
        *("", "control run"),
    ]


def test_a_run_that_fails_has_no_measurement_to_correct(toy):
    [good, commit], events = toy.history((1, GOOD), (1, BUG)), []
    observe(runner_for(toy, events.append), Request(commit, control=good))
    steps = [event.text for event in events if isinstance(event, StepBegan)]
    assert [step for step in steps if step.startswith("running")] == [
        f"running case on {commit[:10]}"
    ]


def test_another_repro_shares_the_build_but_not_the_observations(toy):
    [commit] = toy.history((1, GOOD))
    runner = runner_for(toy)
    other = replace(runner.repro, files={"case.py": File(b"print('the other')", False)})
    assert observe(runner, Request(commit)).run.output == ""
    assert observe(runner, Request(commit, repro=other)).run.output == "the other\n"
    assert toy.builds == 1


def test_instrumentation_runs_first_and_its_files_are_kept(toy):
    [commit] = toy.history((1, GOOD))
    outside = toy.write("outside", "not for the repro")
    python = (
        f"import os\nopen('a.bin', 'wb').write(b'\\xff')\nos.symlink({str(outside)!r}, 'b.bin')"
    )
    request = Request(commit, instrumentation=Instrumentation(python, ("*.bin",)))
    assert observe(runner_for(toy), request).files == {"a.bin": b"\xff"}
    later = runner_for(toy)
    assert [observation.files for observation in later.known(request)] == [{"a.bin": b"\xff"}]
    assert later.known(Request(commit)) == []
    for kept in toy.cli.cache.glob("v1/files/*"):
        kept.write_bytes(b"damaged")
    assert runner_for(toy).known(request) == []


def test_the_python_flag_chooses_the_repros_python(toy, toolchain_cache):
    [commit] = toy.history((1, GOOD))
    case = toy.case(None, commit, run="python3 --version; exit 1")
    flags = ["--python", "3.12", "--cache-dir", toolchain_cache, "--good", toy.repo.commit({})]
    result = toy.cli.run(case, *flags).result
    assert result["error"].startswith("exit 1: Python 3.12.")
    assert "--python=3.12" in result["command"]
    refused = toy.cli("validate", case, "--python", "three")
    assert refused.code == 2 and "--python: 'three' is not valid" in refused.stderr
