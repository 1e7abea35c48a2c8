"""Real suites on upstream's releases. The answers come from plain pytest on every release."""

import pytest

from tests.support.cli import Cli
from tests.support.ffi_suite import NEWEST, OLDEST, write_suite
from tvmbisect.store.cache import Cache


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["pypi", "pypi-source"])
def test_the_tests_of_an_old_tvm_ffi_give_their_four_culprits(tmp_path, toolchain_cache, kind):
    (suite := tmp_path / "suite").mkdir()
    write_suite(Cache(toolchain_cache), suite)
    ends = f"--repo={kind}:apache-tvm-ffi", f"--good={OLDEST}", f"--bad={NEWEST}"
    outcome = Cli(tmp_path, toolchain_cache).run("suite", *ends, "--pip=numpy", "--fresh")
    found = {result["culprit"]: result["tests"] for result in outcome.results}
    assert {culprit: len(tests) for culprit, tests in found.items()} == {
        "0.1.7": 14,
        "0.1.9": 20,
        "0.1.10": 1,
        "0.1.13.post2": 1,
    }
    assert found["0.1.13.post2"] == ["suite/test_string.py::test_bytes"]
    assert outcome.json["suites"][0]["last_passing"] == OLDEST
