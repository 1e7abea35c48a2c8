"""Scripts from one time of TVM's API, ported to real wheels of another and run there."""

import shutil
from pathlib import Path

import pytest

from tests.support.cli import Cli

SCRIPTS = Path(__file__).with_name("ports")
CASES = Path(__file__).parents[2] / "cases"
slow = pytest.mark.slow  # each wheel is 50 to 100 MB


@pytest.mark.parametrize(
    ("script", "package", "version"),
    [
        (CASES / "tvm_mod_bound.py", "apache-tvm", "0.27.0.post1"),
        (CASES / "tvm_expr_dtype.py", "apache-tvm", "0.27.0.post1"),
        (SCRIPTS / "tir_of_0_25.py", "apache-tvm-tirx", "0.1.0a4"),
        (SCRIPTS / "ir_of_0_25.py", "apache-tvm", "0.27.0.post1"),
        pytest.param(SCRIPTS / "ir_of_0_25.py", "apache-tvm", "0.26.0", marks=slow),
        pytest.param(SCRIPTS / "ir_of_0_27.py", "apache-tvm", "0.25.0", marks=slow),
        pytest.param(SCRIPTS / "tir_of_tirx.py", "apache-tvm", "0.25.0", marks=slow),
        pytest.param(SCRIPTS / "tir_of_2022.py", "apache-tvm", "0.27.0.post1", marks=slow),
        pytest.param(SCRIPTS / "names_of_2020.py", "hhb-tvm", "2.0.20", marks=slow),
        pytest.param(SCRIPTS / "names_of_2020.py", "hhb-tvm", "3.2.3", marks=slow),
        pytest.param(SCRIPTS / "names_of_2022.py", "hhb-tvm", "2.0.20", marks=slow),
        pytest.param(SCRIPTS / "names_of_2022.py", "hhb-tvm", "3.2.3", marks=slow),
    ],
    ids=lambda value: getattr(value, "stem", value),
)
def test_a_ported_script_passes(tmp_path, toolchain_cache, script, package, version):
    cli, copy = Cli(tmp_path, toolchain_cache), Path(shutil.copy(script, tmp_path))
    cli.env["TVMBISECT_FRESH"] = "1"
    ported = cli("port", copy, "--to", version, "--repo", f"pypi:{package}", "--write")
    assert ported.code == 0, ported.stderr
    assert copy.read_text().count("\n") == script.read_text().count("\n")
    checked = cli("check", copy, "--at", version, "--repo", f"pypi:{package}", "--json")
    assert checked.json["verdict"] == "good", checked.stdout
