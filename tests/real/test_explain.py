"""`explain` on real wheels and source. benchmarks/runs.py has the bugs with known passes."""

from pathlib import Path

import pytest

import tvmbisect
from benchmarks import histories
from tvmbisect.events import Progress
from tvmbisect.explaining.subject import instrumented
from tvmbisect.explaining.trace import FOLDER, Trace, first_difference
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.probe.session import Session
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.spec.options import Options
from tvmbisect.store.cache import Cache

CASES = Path(__file__).parents[2] / "cases"
REPROS = Path(__file__).with_name("repros")
TIRX = {"repo": "pypi:apache-tvm-tirx", "bad": "0.1.0a4"}

RELAY_PASS_RAISES = """\
import tvm
from tvm import relay

x, y = relay.var("x", shape=(2, 3)), relay.var("y", shape=(4, 5))
relay.transform.InferType()(tvm.IRModule.from_expr(x + y))
"""


@pytest.fixture
def explain(toolchain_cache, tmp_path):
    def explained(source, *, only="pass", backend="local", **keys):
        (script := tmp_path / "repro.py").write_text(source)
        machine = {"backend": backend, "cache_dir": toolchain_cache, "fresh": True}
        return tvmbisect.explain(script, only=only, **machine, **keys)[0].explanation

    return explained


def test_a_tirx_pass_that_raises_is_named_and_replayed(explain):
    found = explain((REPROS / "tirx_undefined_variable.py").read_text(), **TIRX).pass_
    assert (found.name, found.evidence) == ("tirx.MakePackedAPI", "raised")
    assert "= stray" in found.before
    assert found.replay == "replay.py"  # which is kept only if it was seen to fail alike


def test_a_tirx_pass_is_skipped_and_replayed_with_its_target_and_config(explain, tmp_path):
    source = (REPROS / "tirx_unrolled_loop.py").read_text()
    found = explain(source, out=tmp_path / "out", **TIRX).pass_
    assert (found.name, found.evidence) == ("tirx.UnrollLoop", "skipping_cures")
    assert "out[3] = 3" in found.after
    assert "with tvm_tirx.target.Target(" in (tmp_path / "out" / found.replay).read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("bad", "good"), [("2.0.20", "2.2.35"), ("2.2.35", "2.0.20")])
def test_a_relay_pass_is_named(explain, bad, good):
    """Both releases fail, so there is no culprit, but there is a pass to be found."""
    found = explain(RELAY_PASS_RAISES, repo="pypi:hhb-tvm", bad=bad, good=good).pass_
    assert (found.name, found.evidence, found.replay) == ("InferType", "raised", "replay.py")


@pytest.mark.slow
def test_a_build_compared_with_itself_shows_no_difference(toolchain_cache):
    spec = load_spec(CASES / "passes/tvm_cast_alias_reuse.yaml", Overrides())
    runner = Runner(spec, Session(Options(toolchain_cache, "local", fresh=True), Progress()))
    request = instrumented(Request("0.26.0"), "trace_passes.py", f"{FOLDER}/*", digests=True)
    for _ in range(2):
        runner.observe([request])
    one, other = (Trace.read(seen.files) for seen in runner.known(request))
    assert len(one.finished) > 50 and first_difference(one, other) is None
    assert [run.after.digest for run in one.finished] == [r.after.digest for r in other.finished]


@pytest.mark.parametrize("backend", ["local", pytest.param("docker", marks=pytest.mark.slow)])
def test_passes_are_traced_on_apache_tvm_wheels(explain, request, backend):
    if backend == "docker":
        request.getfixturevalue("docker_engine")
    source = (CASES / "passes/tvm_concat_rankless.py").read_text()
    ends = {"repo": "pypi:apache-tvm", "bad": "0.26.0", "good": "0.27.0"}
    found = explain(source, backend=backend, **ends).pass_
    assert (found.name, found.evidence) == ("ReorderPermuteDimsAfterConcat", "raised")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "converter", "line"),
    [
        ("tvm_onnx_sign_nan", "Sign", "+        return relax.op.sign(inputs[0])"),
        ("passes/tvm_onnx_lppool_sign", "LpPool", "relax.op.abs(inputs[0])"),
    ],
)
def test_a_hunk_is_found_between_wheels(toolchain_cache, case, converter, line):
    machine = {"backend": "local", "cache_dir": toolchain_cache, "fresh": True}
    [result] = tvmbisect.explain(CASES / f"{case}.yaml", only="hunks", **machine)
    found = result.explanation.hunks
    assert (result.culprit, found.kept, found.is_finished) == ("0.26.0", 1, True)
    assert f"@@ class {converter}(" in found.diff and line in found.diff


@pytest.mark.slow
def test_a_fix_in_a_wheels_library_gets_no_hunks(explain):
    source = (CASES / "ffi_negative_index.py").read_text()
    ends = {"repo": "pypi:apache-tvm-ffi", "bad": "0.1.7", "good": "0.1.8.post0"}
    found = explain(source, only="hunks", **ends)
    assert found.hunks is None and "native libraries" in found.why_not["hunks"]


@pytest.mark.slow
def test_passes_are_traced_on_source(explain, toolchain_cache):
    source = (CASES / "passes/tvm_concat_rankless.py").read_text()
    repo = histories.vendored_tvm(Cache(toolchain_cache), "0.1.14")
    found = explain(source, repo=repo, bad="main").pass_
    assert (found.name, found.evidence) == ("ReorderPermuteDimsAfterConcat", "raised")
