"""Installs every toolchain and every case's packages: several gigabytes. Select with -m slow."""

from textwrap import dedent

import pytest
from packaging.requirements import Requirement

from tests.eras import standins
from tests.support.repos import GitRepo
from tvmbisect.build.script import FEATURE_IS_OFF
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.util import shipped

pytestmark = pytest.mark.slow

CASES = shipped.CONFIG.parent / "cases"
RELAY = {"python/tvm/relay/__init__.py": ""}
COMMON = "numpy, psutil, pytest, scipy.signal, tornado.ioloop"
# For each toolchain: what selects it, its C++, Python and LLVM, and the modules of its time.
ERAS = {
    "2019": (RELAY, "c++14", "3.7", 8, f"{COMMON}, attr, decorator"),
    "2020": (RELAY, "c++14", "3.7", 10, f"{COMMON}, attr, decorator, cloudpickle, typed_ast.ast3"),
    "2022": (RELAY, "c++17", "3.9", 10, f"{COMMON}, attr, decorator, cloudpickle, ml_dtypes"),
    "2025": ({}, "c++20", "3.12", 19, f"{COMMON}, cloudpickle, ml_dtypes, typing_extensions"),
}

# Deriving from a class of LLVM's needs its type information, as the fast profile does.
JIT = """\
#include <llvm/ExecutionEngine/ExecutionEngine.h>
#include <llvm/ExecutionEngine/MCJIT.h>
#include <llvm/ExecutionEngine/SectionMemoryManager.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/TargetSelect.h>
using namespace llvm;
struct Memory : SectionMemoryManager {};

extern "C" int compile_and_run() {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  LLVMContext context;
  auto module = std::make_unique<Module>("m", context);
  IRBuilder<> builder(context);
  auto* type = FunctionType::get(builder.getInt32Ty(), false);
  auto* function = Function::Create(type, Function::ExternalLinkage, "f", module.get());
  builder.SetInsertPoint(BasicBlock::Create(context, "", function));
  builder.CreateRet(builder.getInt32(LLVM_VERSION_MAJOR));
  std::unique_ptr<ExecutionEngine> engine(
      EngineBuilder(std::move(module)).setMCJITMemoryManager(std::make_unique<Memory>()).create());
  return reinterpret_cast<int (*)()>(engine->getFunctionAddress("f"))();
}

extern "C" int standard_library() { return _GLIBCXX_RELEASE; }

extern "C" int built_by_clang() {
#ifdef __clang__
  return __clang_major__;
#else
  return 0;
#endif
}
"""
CUDA_CMAKE = """\
tvm_option(USE_CUDA OFF)
if(USE_CUDA)
  enable_language(CUDA)  # with CMAKE_CUDA_ARCHITECTURES
  find_library(cudart cudart ${USE_CUDA}/lib REQUIRED)
  find_library(nvrtc nvrtc ${USE_CUDA}/lib REQUIRED)
  target_sources(tvm PRIVATE src/cuda.cc)
  target_include_directories(tvm PRIVATE ${USE_CUDA}/include)
  target_link_libraries(tvm PRIVATE ${cudart} ${nvrtc} ${CUDA_CUDA_LIBRARY})
endif()
"""
USES_CUDA = """\
#include <cuda.h>
#include <cuda_runtime.h>
#include <nvrtc.h>
extern "C" int copy() { return cuInit(0) + cudaMemcpyPeerAsync(0, 0, 0, 0, 0); }
extern "C" int nvrtc_major() { int major, minor; nvrtcVersion(&major, &minor); return major; }
"""


def stand_in(folder, era, backend=standins.USES_LLVM, cuda=USES_CUDA):
    markers, standard, *_ = ERAS[era]
    lines = [*standins.RELAY_OPTIONS * bool(markers), "include(cmake/modules/CUDA.cmake)"]
    files = {
        "CMakeLists.txt": standins.compiler(*lines, standard=standard),
        "cmake/modules/CUDA.cmake": CUDA_CMAKE,
        "src/tvm.cc": standins.function("compiler"),
        "src/runtime.cc": standins.function("runtime"),
        "src/cuda.cc": cuda,
        f"src/{'codegen' if era == '2019' else 'target'}/llvm/llvm_module.cc": backend,
        "python/tvm/__init__.py": "from .libinfo import load\nlib = load('libtvm.so')\n",
        "python/tvm/libinfo.py": standins.FIND_LIBRARY,
    }
    repo = GitRepo(folder / "tvm")
    repo.commit(files | markers)
    return repo


@pytest.mark.parametrize("profile", ["fast", "faithful"])
@pytest.mark.parametrize("era", ERAS)
def test_the_toolchain_links_its_llvm_and_imports_its_packages(check, tmp_path, era, profile):
    *_, python, llvm, modules = ERAS[era]
    clang = {"2019": 0, "2025": 23}.get(era, 10) if profile == "fast" else 0
    code = dedent(f"""\
        import sys, tvm, {modules}
        assert sys.version.startswith("{python}.")
        assert tvm.lib.compile_and_run() == {llvm}
        assert tvm.lib.standard_library() == {13 if era == "2025" else 9}  # not the machine's
        assert tvm.lib.built_by_clang() == {clang}
        """)
    checked = check(stand_in(tmp_path, era, JIT), "main", code, profile=profile)
    assert checked.probe["verdict"] == "good", checked.logs


@pytest.mark.parametrize("era", ERAS)
def test_cuda_links_imports_and_compiles_a_kernel_without_a_gpu(check, tmp_path, era):
    code = dedent("""\
        import pathlib, subprocess, tvm
        assert tvm.lib.nvrtc_major() == 12
        pathlib.Path("k.cu").write_text("__global__ void k(float* x) { x[threadIdx.x] = 1; }")
        subprocess.run(["nvcc", "--fatbin", "-arch=sm_80", "k.cu"], check=True)
        """)
    checked = check(stand_in(tmp_path, era), "main", code, features=["llvm", "cuda"])
    assert (checked.probe["verdict"], checked.probe["profile"]) == ("good", "fast"), checked.logs


def test_cuda_that_is_silently_off_fails_the_build(check, tmp_path):
    repo = stand_in(tmp_path, "2025", cuda="// compiled out\n")
    checked = check(repo, "main", "import tvm\n", features=["llvm", "cuda"])
    assert f"{FEATURE_IS_OFF} cuda" in checked.logs


MODULES = {
    "matplotlib": "matplotlib.pyplot",
    "opencv-python-headless": "cv2",
    "Pillow": "PIL.Image",
    "protobuf": "google.protobuf",
}


@pytest.mark.parametrize(
    ("name", "era"),
    [
        ("yolo_vta", "2020"),
        ("quantized_sigmoid", "2020"),
        ("quantized_sigmoid", "2022"),
        # With no good end, these two search backwards.
        ("onnx_ssd_mobilenet", "2019"),
        ("onnx_ssd_mobilenet", "2020"),
        ("mxnet_mask_dtype", "2019"),
        ("mxnet_mask_dtype", "2020"),
    ],
)
def test_a_cases_packages_import_throughout_its_range(check, tmp_path, name, era):
    case = load_spec(CASES / f"{name}.yaml", Overrides()).case
    names = [Requirement(requirement).name for requirement in case.pip]
    code = f"import {', '.join(MODULES.get(name, name) for name in names)}, tvm, {COMMON}\n"
    checked = check(stand_in(tmp_path, era), "main", code, pip=case.pip, packages=case.packages)
    assert checked.probe["verdict"] == "good", checked.logs


@pytest.mark.parametrize(
    ("name", "status", "at_newer"),
    [
        ("quantized_sigmoid", "found", "good"),
        ("fold_scale_axis", "found", "good"),
        ("onnx_ssd_mobilenet", "bad_endpoints", "bug"),
        ("mxnet_mask_dtype", "bad_endpoints", "bug"),
    ],
)
def test_the_case_on_a_vendors_wheels_of_relay(cli, name, status, at_newer):
    ends = ["--repo", "pypi:hhb-tvm", "--bad", "2.0.20", "--good", "2.2.35"]
    result = cli.run(CASES / f"{name}.yaml", *ends, "--fresh").result
    verdicts = {probe["commit"]: probe["verdict"] for probe in result["probes"]}
    assert (result["status"], verdicts) == (status, {"2.0.20": "bug", "2.2.35": at_newer})
