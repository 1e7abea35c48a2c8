"""`explain` forks its many runs, and its answers do not depend on that."""

import pytest

import tvmbisect
from tests.explaining.test_passes import BUILD, COMPILER, PIPELINE
from tests.support.toy import PACKAGE

IS_FORK = "import os\nPID = os.getpid()\nis_fork = lambda: os.getpid() != PID\n"
REPRO = "import tvm\nvalues = [1]\nvalues.append(-3)\nnote = 1\ntvm.work(values)\n"
SMALL = REPRO.replace("note = 1\n", "")
AGAIN = "starting again with fresh processes"


def explain(toy, files, repro, only):
    commits, events = toy.repo.commits(files), []
    case = toy.case(*commits, repro=repro)
    [result] = tvmbisect.explain(case, only=only, on_event=events.append, **toy.machine)
    assert result.culprit == commits[1]
    return result.explanation, "\n".join(getattr(event, "text", "") for event in events)


def shrink(toy, fails):
    log = f"with open({str(toy.folder / 'forks')!r}, 'a') as log: log.write(str(int(is_fork())))"
    core = f"{IS_FORK}def work(values):\n    {log}\n    if {{}}:\n        raise ValueError('no')\n"
    files = [PACKAGE | {"src/core.py": core.format(one)} for one in (False, fails)]
    explanation, said = explain(toy, files, REPRO, "repro")
    return explanation.repro.source, said, (toy.folder / "forks").read_text()


def test_candidates_are_forked_but_not_verification_or_the_last_check(toy):
    source, said, forks = shrink(toy, "-3 in values")
    assert (source, AGAIN in said) == (SMALL, False)
    assert forks.startswith("0" * 17)
    assert "1111" in forks
    assert forks.endswith("0000")  # the repro and its test, on both builds


@pytest.mark.parametrize("fails", ["-3 in values and not is_fork()", "-3 in values or is_fork()"])
def test_forks_that_hide_the_bug_or_cause_it_are_given_up(toy, fails):
    source, said, _ = shrink(toy, fails)
    assert source == SMALL
    assert AGAIN in said


def test_a_pass_whose_skipping_cures_only_forks_is_not_blamed(toy):
    pipeline = PIPELINE.format(failure="pass", wrong="BROKEN", lowered="'low'")
    # Only in a fork does the wrong word go away with the last pass.
    hiding = "_build = build\ndef build(module):\n    try:\n        return _build(module)\n"
    hiding += "    except AssertionError:\n        return [] if is_fork() else ['wrong'] * BROKEN\n"
    package = {"python/tvm/__init__.py": COMPILER + IS_FORK + pipeline + hiding}
    files = [package | {"src/core.py": f"BROKEN = {broken}"} for broken in (False, True)]
    explanation, said = explain(toy, files, BUILD, "pass")
    assert AGAIN in said
    assert (explanation.pass_.name, "Lower" in explanation.pass_.also_cured_by) == ("Fuse", False)
