"""Real TVM source, built by the shipped recipes."""

import shutil
from pathlib import Path

import pytest

import tvmbisect
from benchmarks import histories
from tests.support.cli import Cli
from tests.support.fallbacks import without_fallback
from tvmbisect.store.cache import Cache
from tvmbisect.util import shipped

CASES = Path(__file__).parents[2] / "cases"

CUDA_KERNEL = """\
import subprocess
import tvm
from tvm.script import tirx as T

@T.prim_func
def double(a: T.Buffer((32,), "float32")):
    for i in T.thread_binding(32, "threadIdx.x"):
        a[i] = a[i] * 2

assert tvm.get_global_func("device_api.cuda", allow_missing=True), "no CUDA runtime"
with tvm.target.Target({"kind": "cuda", "arch": "sm_80"}) as target:
    module = tvm.tirx.build(double, target=target)
with open("kernel.cu", "w") as file:
    file.write(module.imports[0].inspect_source("cuda"))
subprocess.check_call(["nvcc", "-arch=sm_80", "-ptx", "kernel.cu"])
print(open("kernel.ptx").read())
"""

CUDA_CODE_OPTION = """\
import tvm

target = tvm.target.Target({"kind": "cuda", "arch": "sm_80", "code": ["sm_80"]})
assert list(target.attrs["code"]) == ["sm_80"]
"""


@pytest.fixture
def cli(tmp_path, toolchain_cache):
    cli = Cli(tmp_path, toolchain_cache)
    cli.env["TVMBISECT_FRESH"] = "1"
    return cli


def passing_output(cli, repo, script, features):
    (cli.folder / "repro.py").write_text(script)
    (cli.folder / "case.yaml").write_text(f"bad: main\nscript: repro.py\nfeatures: {features}")
    outcome = cli("check", "case.yaml", "--repo", repo, "--at", "main", "--json", "--out", "out")
    assert (outcome.json["verdict"], outcome.json["profile"]) == ("good", "fast"), outcome.stderr
    return (cli.folder / "out" / outcome.json["log"]).read_text()


@pytest.mark.parametrize("backend", ["local", "docker"])
def test_tvm_ffi_is_bisected_from_source(cli, request, backend):
    flags = request.getfixturevalue("docker_flags") if backend == "docker" else []
    ends = ["--good", "0.1.7", "--bad", "0.1.8.post1"]  # the next test has the whole range
    outcome = cli.run(CASES / "ffi_contains_float.yaml", *ends, *flags)
    assert (outcome.culprit, outcome.result["parent"]) == ("0.1.8.post0", "0.1.7")
    environment = without_fallback(outcome.result)["environment"]
    assert environment["sandbox"].startswith(backend)
    assert "$BUILD/lib/libtvm_ffi.so" in environment["loaded"]


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["local", "docker"])
def test_the_api_gives_the_same_answer(toolchain_cache, request, backend):
    if backend == "docker":
        request.getfixturevalue("docker_engine")
    case = CASES / "ffi_contains_float.yaml"
    [result] = tvmbisect.bisect(case, backend=backend, cache_dir=toolchain_cache)
    assert (result.status, result.culprit, result.profile) == ("found", "0.1.8.post0", "fast")
    assert without_fallback(result).environment["sandbox"].startswith(backend)


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["local", "docker"])
def test_a_search_that_compiles_again_from_ccache_and_cythons_cache(cli, request, backend):
    """These releases were built with Cython from before 3.2.5 and from after it."""
    flags = request.getfixturevalue("docker_flags") if backend == "docker" else []
    flags = [*flags, "--repo", "pypi-source:apache-tvm-ffi", "--good", "0.1.9", "--bad", "0.1.16"]
    for _ in range(2):
        shutil.rmtree(cli.cache / "v1/builds", ignore_errors=True)
        result = without_fallback(cli.run(CASES / "ffi_list_key.yaml", *flags).result)
        assert result["culprit"] == "0.1.11"
        assert all(probe["build_seconds"] for probe in result["probes"])


@pytest.mark.slow
def test_a_fix_in_the_full_compiler(toolchain_cache):
    repo = histories.full_compiler_fix(Cache(toolchain_cache))
    machine = {"backend": "local", "cache_dir": toolchain_cache, "fresh": True}
    [result] = tvmbisect.bisect(
        CASES / "tvm_mod_bound.py", repo=repo, bad="main~11", good="main", **machine
    )
    assert (result.status, result.change.files) == ("found", ("src/arith/const_int_bound.cc",))
    without_fallback(result)
    assert "bound is [7, 3]" in result.error
    assert "llvmdev" in result.environment


@pytest.mark.slow
def test_the_full_compiler_compiles_a_cuda_kernel_without_a_gpu(cli):
    repo = histories.vendored_tvm(Cache(cli.cache), "0.1.14")
    assert ".entry double_kernel" in passing_output(cli, repo, CUDA_KERNEL, "[llvm, cuda]")


@pytest.mark.slow
def test_a_tree_of_late_2025_builds_and_imports(cli):
    repo = histories.vendored_tvm(Cache(cli.cache), "0.1.7")
    script = "import tvm\nprint('LLVM', tvm.target.codegen.llvm_version_major())"
    assert "LLVM 19" in passing_output(cli, repo, script, "[llvm]")


@pytest.mark.slow
def test_a_recipe_without_an_input_and_a_declared_package_is_mended(tmp_path, toolchain_cache):
    recipes = shipped.CONFIG.read_text()
    for needed in ("      - cmake\n", "    build_pip: [cython]\n"):
        assert recipes.count(needed) == 1
        recipes = recipes.replace(needed, "")
    (config := tmp_path / "bisect.yaml").write_text(recipes)
    machine = {"backend": "local", "cache_dir": toolchain_cache, "fresh": True}
    [result] = tvmbisect.bisect(CASES / "ffi_contains_float.yaml", config=config, **machine)
    assert (result.culprit, result.parent) == ("0.1.8.post0", "0.1.7")
    without_fallback(result)
    assert any("added the input cmake/" in repair for repair in result.repairs)
    assert any("python package cython" in repair.lower() for repair in result.repairs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "place", "error"),
    [
        ("0.1.7.post3", "codegen_x86_64.cc:71", "member"),
        ("0.1.10", "z3_prover_off.cc", "No such file"),
    ],
)
def test_a_tree_that_does_not_compile_is_reported_with_its_error(
    toolchain_cache, version, place, error
):
    repo = histories.vendored_tvm(Cache(toolchain_cache), version)
    case = tvmbisect.Case(bad="main", run="true", repo=str(repo))
    probe = tvmbisect.check(case, at="main", backend="local", cache_dir=toolchain_cache, fresh=True)
    assert probe.verdict == "unbuildable"
    assert place in probe.summary and error in probe.summary


@pytest.mark.slow
def test_a_fix_inside_a_stretch_that_does_not_compile(tmp_path, toolchain_cache):
    (script := tmp_path / "cuda_code.py").write_text(CUDA_CODE_OPTION)
    ends = {"repo": histories.wide_range(Cache(toolchain_cache)), "bad": "main~4", "good": "main"}
    machine = {"backend": "local", "cache_dir": toolchain_cache, "fresh": True}
    [result] = tvmbisect.bisect(script, match="'code'", **ends, **machine)
    assert (result.status, result.change.title) == ("found", "The TVM in tilelang 0.1.12")
    without_fallback(result)
    assert any("was backported" in note and "z3_prover_off.cc" in note for note in result.notes)
