"""The shipped cases on upstream's real wheels. The answers come from trying every release."""

from pathlib import Path

import pytest

CASES = Path(__file__).parents[2] / "cases"
REPROS = Path(__file__).with_name("repros")
slow = pytest.mark.slow  # each apache-tvm wheel is 100 MB


@pytest.mark.parametrize(
    ("case", "answers"),
    [
        pytest.param("ffi_negative_index", [("fix", "0.1.8.post0")], marks=slow),
        ("ffi_error_pickle", [("fix", "0.1.14.post0")]),
        pytest.param("ffi_optional_defined", [("break", "0.1.15.post1")], marks=slow),
        ("ffi_list_key", [("break", "0.1.11")]),
        pytest.param("ffi_contains_float", [("break", "0.1.8.post0")], marks=slow),
        pytest.param("ffi_shallow_copy", [("break", "0.1.9"), ("fix", "0.1.11")], marks=slow),
        pytest.param("tvm_dilated_deconv", [("fix", "0.26.0")], marks=slow),
        pytest.param("tvm_empty_matmul", [("fix", "0.26.0")], marks=slow),
        pytest.param("tvm_mod_bound", [("fix", "0.26.0")], marks=slow),
        pytest.param("tvm_expr_dtype", [("break", "0.26.0")], marks=slow),
        pytest.param("tvm_rvv_scalarized", [("fix", "0.25.0rc1")], marks=slow),
        pytest.param("passes/tvm_cast_alias_reuse", [("fix", "0.27.0")], marks=slow),
        pytest.param("passes/tvm_take_mode_lost", [("fix", "0.27.0")], marks=slow),
        ("passes/tvm_concat_rankless", [("fix", "0.27.0")]),
        pytest.param("passes/tvm_kill_twice", [("fix", "0.27.0")], marks=slow),
        pytest.param("passes/tvm_dropout_unlowered", [("fix", "0.26.0")], marks=slow),
        pytest.param("passes/tvm_onnx_lppool_sign", [("fix", "0.26.0")], marks=slow),
    ],
)
def test_a_real_bug_gives_its_known_answer(cli, case, answers):
    package = "apache-tvm-ffi" if case.startswith("ffi") else "apache-tvm"
    outcome = cli.run(CASES / f"{case}.yaml", "--repo", f"pypi:{package}")
    assert [(r["kind"], r["culprit"]) for r in outcome.results] == answers, outcome.stderr
    assert outcome.code == 0


@slow
def test_a_bug_that_was_only_reworded_has_no_fix(cli):
    outcome = cli.run(CASES / "watched/tvm_deconv_nwc.yaml", "--good", "0.27.0.post1")
    assert (outcome.code, outcome.result["status"]) == (1, "bad_endpoints")
    result = cli.run(CASES / "watched/tvm_deconv_nwc.yaml").result
    assert result["status"] == "no_good_version"


@slow
def test_a_scan_shows_a_bug_that_came_and_went(cli):
    ends = ["--repo", "pypi:apache-tvm-ffi", "--good", "0.1.0", "--bad", "0.1.16"]
    stretches = cli("scan", CASES / "ffi_shallow_copy.py", *ends, "--json").json["stretches"]
    found = [(stretch["first"], stretch["verdict"]) for stretch in stretches]
    assert found == [("0.1.0", "good"), ("0.1.9", "bug"), ("0.1.11", "good")]


@slow
def test_two_checks_behind_one_helper_are_two_bugs(cli):
    ends = ["--repo", "pypi:apache-tvm", "--bad", "0.25.0", "--pip", "onnx"]
    result = cli.run(REPROS / "tvm_two_bugs_one_helper.py", *ends, "--good", "latest").result
    assert result["culprit"] is None and "0.26.0" in result["candidates"]


@slow
def test_a_break_in_a_yanked_release(cli):
    (cli.folder / "loads.py").write_text("import tvm\n")
    flags = ["--repo", "pypi:apache-tvm-ffi", "--pip", "apache-tvm==0.25.0.post1", "--good=0.1.12"]
    result = cli.run("loads.py", *flags, "--bad", "0.1.16").result
    assert (result["parent"], result["culprit"]) == ("0.1.12", "0.1.13.post2")
    assert "The break is already in 0.1.13, which was yanked." in result["notes"]
