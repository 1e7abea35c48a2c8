"""Searches on real wheels whose API differs from the one that the script was written for."""

from pathlib import Path

import pytest

from tvmbisect.events import Progress
from tvmbisect.oracle.calibration import uncalibrated
from tvmbisect.probe.session import Session
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.spec.options import Options
from tvmbisect.workflows.case import open_case

CASES, HERE = Path(__file__).parents[2] / "cases", Path(__file__).parent
ON_WHEELS = [p for p in sorted(CASES.rglob("*.yaml")) if "pypi:apache-tvm\n" in p.read_text()]
LATER = ["0.25.0.post1", "0.26.0", "0.27.0", "0.27.0.post1"]
slow = pytest.mark.slow  # each wheel is 100 MB


@slow
def test_a_bug_that_was_never_fixed_is_in_every_release(cli):
    ends = ["--repo", "pypi:apache-tvm", "--bad", "0.25.0"]
    result = cli.run(HERE / "repros/tvm_maximum_nan.py", *ends).result
    verdicts = {probe["commit"]: probe["verdict"] for probe in result["probes"]}
    assert result["status"] == "no_good_version"
    assert set(verdicts.values()) == {"bug"} and verdicts.keys() >= {*LATER}
    assert any("TensorStructInfo" in port for port in result["ports"])


def test_a_fixed_bug_is_good_beyond_a_rename(cli):
    probe = cli("check", CASES / "tvm_mod_bound.yaml", "--at", "0.27.0.post1", "--json").json
    assert (probe["verdict"], probe["ports"]) == ("good", ["tvm.arith is tvm.sym from 0.27"])


@slow
def test_a_change_that_is_asked_about_keeps_its_answer_and_gets_a_ported_script(cli):
    outcome = cli.run(CASES / "tvm_expr_dtype.yaml", "--out", "out")
    assert outcome.culprit == "0.26.0" and outcome.result["error"].startswith("AttributeError")
    [ported] = outcome.result["ported"]
    flags = ["--repo", "pypi:apache-tvm", "--at", "0.27.0.post1", "--no-port", "--json"]
    assert cli("check", f"out/{ported}", *flags).json["verdict"] == "good"


@slow
@pytest.mark.parametrize("path", ON_WHEELS, ids=lambda path: path.stem)
def test_a_shipped_case_runs_to_its_check_on_each_later_release(toolchain_cache, path):
    session = Session(Options(toolchain_cache, "local", fresh=True), Progress())
    case = open_case(load_spec(path, Overrides()), session)
    runner, start = case.runner, uncalibrated(case.runner, None, case.bad)
    runner.ensure([start.bad_end, *map(start.request, LATER)])
    judge = start.judge.learning([seen.run for seen in runner.known(start.bad_end)])
    runs = {release: runner.known(start.request(release))[-1].run for release in LATER}
    session.close(will_resume=False)
    wrong = {
        release: judge(run).summary
        for release, run in runs.items()
        if runner.stop_in(run) or judge(run).verdict not in ("good", "bug")
    }
    assert wrong == {}


@pytest.mark.parametrize(
    "statement",
    [
        'tvm.target.Target("llvm -mcpu=core-avx2")',
        'tvm.transform.PassContext(config={"tir.disable_vectorize": True})',
        "@T.prim_func\ndef f(A: T.Buffer((1,))):\n    with T.sblock('b'):\n        A[0] = 1.0\n"
        "tvm.s_tir.Schedule(f).get_sblock('b')",
    ],
    ids=["target", "config", "decorator"],
)
def test_a_change_whose_error_has_no_missing_name_is_ported(cli, statement):
    imports = "import tvm\nfrom tvm.script import tirx as T\n"
    (cli.folder / "repro.py").write_text(f"{imports}{statement}\n")
    flags = ["--repo", "pypi:apache-tvm", "--at", "0.27.0.post1", "--json"]
    probe = cli("check", "repro.py", *flags).json
    assert (probe["verdict"], len(probe["ports"])) == ("good", 1)
