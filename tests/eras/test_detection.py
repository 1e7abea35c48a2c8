"""The shipped recipes against TVM's history, one change of layout at a time. Nothing is built."""

from dataclasses import dataclass

import pytest

from tests.support.cli import Cli
from tests.support.repos import GitRepo
from tvmbisect.build.recipe import choose_recipe, resolve_recipe
from tvmbisect.events import Progress
from tvmbisect.history.locate import open_history
from tvmbisect.spec.load import load_config
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.pins import closest_toolchain
from tvmbisect.util import shipped

CONFIG = load_config(shipped.CONFIG)
ANTLR = "antlr4-python3-runtime"
ORCJIT = "apache-tvm-ffi-orcjit"
LEXER = "python/tvm/relay/grammar/py3/RelayLexer.py"


@dataclass
class Change:
    """What came and went in the tree, and what the recipe must gain and lose by it.

    `tree` has `+path` or `+path: a line of it`, and the same with `-`. `recipe` has `+fact` and
    `-fact`, as `facts` spells them.
    """

    name: str
    tree: list[str]
    recipe: str


HISTORY = [
    Change(
        "0.6.dev",
        [
            "+CMakeLists.txt: -std=c++11",
            "+CMakeLists.txt: add_library(tvm SHARED",
            "+CMakeLists.txt: add_library(tvm_topi SHARED",
            "+CMakeLists.txt: add_library(nnvm_compiler SHARED",
            "+cmake/modules/VTA.cmake: add_library(vta SHARED",
            "+3rdparty/HalideIR/README.md",
            "+python/tvm/__init__.py",
            "+python/tvm/relay/__init__.py",
            "+python/tvm/relay/grammar/Relay.g4",
            "+src/codegen/llvm/llvm_module.cc",
            "+vta/config/vta_config.py",
            "+vta/python/vta/pkg_config.py",
        ],
        "+python=3.7 +llvmdev=8 +tvm +tvm_runtime +tvm_topi +nnvm_compiler +vta"
        " +USE_LLVM +USE_CUDA +CUDA_CUDA_LIBRARY +USE_SORT +USE_RANDOM +TVM_LIBRARY_PATH=$BUILD"
        " +$SRC/python +$SRC/topi/python +$SRC/nnvm/python +$SRC/vta/python"
        f" +{ANTLR}==4.7.2",
    ),
    Change(
        "a parser from ANTLR 4.7.1",
        [f'+{LEXER}: self.checkVersion("4.7.1")'],
        f"-{ANTLR}==4.7.2 +{ANTLR}==4.7.1",
    ),
    Change(
        "a parser from ANTLR 4.7.2",
        [f'-{LEXER}: self.checkVersion("4.7.1")', f'+{LEXER}: self.checkVersion("4.7.2")'],
        f"-{ANTLR}==4.7.1 +{ANTLR}==4.7.2",
    ),
    Change("HalideIR gone", ["-3rdparty/HalideIR/README.md"], ""),
    Change(
        "vta_fsim",
        ["+cmake/modules/VTA.cmake: if(USE_VTA_FSIM)"],
        "-vta +vta_fsim +USE_VTA_FSIM",
    ),
    Change("C++14 for new LLVMs", ["+CMakeLists.txt: -std=c++14"], ""),
    Change(
        "NNVM gone",
        ["-CMakeLists.txt: add_library(nnvm_compiler SHARED"],
        "-nnvm_compiler -$SRC/nnvm/python",
    ),
    Change(
        "src/target",
        ["-src/codegen/llvm/llvm_module.cc", "+src/target/llvm/llvm_module.cc"],
        "-llvmdev=8 +llvmdev=10",
    ),
    Change("C++14 always", ["-CMakeLists.txt: -std=c++11"], ""),
    Change("vta/vta-hw", ["-vta/config/vta_config.py", "+vta/vta-hw/config/vta_config.py"], ""),
    Change(
        "3rdparty/vta-hw",
        ["-vta/vta-hw/config/vta_config.py", "+3rdparty/vta-hw/config/vta_config.py"],
        "",
    ),
    Change(
        "topi in tvm",
        ["-CMakeLists.txt: add_library(tvm_topi SHARED", "+python/tvm/topi/__init__.py"],
        "-tvm_topi -$SRC/topi/python",
    ),
    Change(
        "ANTLR gone",
        ["-python/tvm/relay/grammar/Relay.g4", f'-{LEXER}: self.checkVersion("4.7.2")'],
        f"-{ANTLR}==4.7.2",
    ),
    Change("synr", ["+python/tvm/script/parser.py"], "+synr<0.4"),
    Change("synr listed", ['+python/gen_requirements.py: ("synr", ">=0.2.1")'], ""),
    Change("libbacktrace", ["+CMakeLists.txt: tvm_option(USE_LIBBACKTRACE"], "+USE_LIBBACKTRACE"),
    Change(
        "synr pinned",
        ['+python/gen_requirements.py: ("synr", "==0.3.0")'],
        "-synr<0.4 +synr==0.3",
    ),
    Change("GoogleTest", ["+CMakeLists.txt: tvm_option(USE_GTEST"], "+USE_GTEST"),
    Change(
        "synr 0.6",
        [
            '-python/gen_requirements.py: ("synr", "==0.3.0")',
            '+python/gen_requirements.py: ("synr", "==0.6.0")',
        ],
        "-synr==0.3 +synr==0.6.0",
    ),
    Change(
        "C++17",
        ["-CMakeLists.txt: -std=c++14", "+CMakeLists.txt: -std=c++17"],
        "-python=3.7 +python=3.9",
    ),
    Change(
        "synr gone",
        [
            '-python/gen_requirements.py: ("synr", "==0.6.0")',
            "-python/tvm/script/parser.py",
            "+python/tvm/script/parser/__init__.py",
        ],
        "-synr==0.6.0",
    ),
    Change(
        "CUDA as a language",
        ["+cmake/modules/CUDA.cmake: set(CMAKE_CUDA_ARCHITECTURES native)"],
        "+CMAKE_CUDA_ARCHITECTURES",
    ),
    Change("unity", ["+python/tvm/relax/__init__.py", "-CMakeLists.txt: -std=c++17"], ""),
    Change(
        "VTA gone",
        ["-vta/python/vta/pkg_config.py"],
        "-vta_fsim -USE_VTA_FSIM -$SRC/vta/python",
    ),
    Change("Cython target", ["+CMakeLists.txt: add_custom_target(tvm_cython"], "+tvm_cython +git"),
    Change(
        "Relay gone",
        ["-python/tvm/relay/__init__.py"],
        "-python=3.9 -llvmdev=10 +python=3.12 +llvmdev=19 -USE_SORT -USE_RANDOM",
    ),
    Change("ffi/", ["+ffi/CMakeLists.txt"], ""),
    Change(
        "ffi/ as a package",
        ["+ffi/pyproject.toml", "-CMakeLists.txt: add_custom_target(tvm_cython"],
        "-tvm_cython -git +part:ffi",
    ),
    Change(
        "tvm-ffi",
        ["-ffi/CMakeLists.txt", "-ffi/pyproject.toml", "+3rdparty/tvm-ffi/CMakeLists.txt"],
        "-part:ffi +part:3rdparty/tvm-ffi +TVM_FFI_USE_LIBBACKTRACE",
    ),
    Change(
        "libbacktrace gone",
        ["-CMakeLists.txt: tvm_option(USE_LIBBACKTRACE"],
        "-USE_LIBBACKTRACE",
    ),
    Change(
        "tvm_compiler",
        ["-CMakeLists.txt: add_library(tvm SHARED", "+CMakeLists.txt: add_library(tvm_compiler"],
        "-tvm +tvm_compiler -TVM_LIBRARY_PATH=$BUILD +TVM_LIBRARY_PATH=$BUILD/lib",
    ),
    Change(
        "a library for each device",
        [
            "+CMakeLists.txt: add_library(tvm_runtime_extra",
            "+cmake/modules/CUDA.cmake: add_library(tvm_runtime_cuda",
        ],
        "+tvm_runtime_extra +tvm_runtime_cuda",
    ),
    Change("C++20", ["+CMakeLists.txt: set(CMAKE_CXX_STANDARD 20)"], ""),
    Change("orcjit", ["+python/tvm/__init__.py: import tvm_ffi_orcjit"], f"+{ORCJIT}"),
    Change("tests/cpp", ["+tests/cpp/CMakeLists.txt"], ""),
    Change(
        "tvm-tirx",
        [
            "-3rdparty/tvm-ffi/CMakeLists.txt",
            "+3rdparty/tvm-tirx/CMakeLists.txt",
            "-python/tvm/__init__.py: import tvm_ffi_orcjit",
        ],
        "-tvm_compiler -tvm_runtime -tvm_runtime_extra -tvm_runtime_cuda"
        " -USE_LLVM -USE_CUDA -USE_GTEST +TVM_USE_GTEST +TVM_USE_INSTALLED_TIRX"
        " +TVM_TIRX_USE_LLVM +TVM_TIRX_USE_CUDA +TVM_TIRX_USE_Z3 +TVM_TIRX_USE_RUST"
        " -part:3rdparty/tvm-ffi +part:3rdparty/tvm-tirx/3rdparty/tvm-ffi"
        " +$SRC/3rdparty/tvm-tirx/python +TVM_TIRX_LIBRARY_PATH=$BUILD/lib",
    ),
]


def after(era, signed_items):
    """The items that stand once every change up to `era` is made."""
    items = set()
    for change in HISTORY[: [change.name for change in HISTORY].index(era) + 1]:
        for signed in signed_items(change):
            (items.add if signed[0] == "+" else items.remove)(signed[1:])
    return items


def files_of(era):
    files = {}
    for item in sorted(after(era, lambda change: change.tree)):
        path, _, line = item.partition(": ")
        files[path] = files.get(path, "") + f"{line}\n"
    return files


def trees(folder, *changes):
    repo = GitRepo(folder / "tvm")
    commits = repo.commits(changes)
    history = open_history(str(repo), None, Cache(folder / "cache"), Progress())
    return [history.content(history.resolve(commit)).tree for commit in commits]


def resolved(tree):
    features = ["llvm", "cuda", *(["vta_fsim"] if tree.entry("vta") else [])]
    found = resolve_recipe(CONFIG, choose_recipe(CONFIG, tree), tree, features, "faithful")
    assert set(found.feature_checks) == set(features)
    return found


def facts(settings):
    return {
        *(spec for spec in settings.packages if spec.startswith(("python=", "llvmdev=", "git"))),
        *(spec for spec in settings.pip if spec.startswith(("synr", ANTLR, ORCJIT))),
        *settings.targets,
        *settings.cmake,
        *settings.env["PYTHONPATH"].split(":"),
        *(f"{name}={value}" for name, value in settings.env.items() if "LIBRARY_PATH" in name),
        *(f"part:{folder}" for folder in settings.parts.values()),
    }


@pytest.mark.parametrize("era", [change.name for change in HISTORY])
def test_the_recipe_follows_each_change(tmp_path, era):
    (tree,) = trees(tmp_path, files_of(era))
    recipe = resolved(tree)
    assert facts(recipe.settings) == after(era, lambda change: change.recipe.split())
    toolchain = closest_toolchain(shipped.PINS, recipe.package_layers[0])
    pinned = {spec for layer in toolchain.layers for spec in layer.specs}
    assert set(recipe.settings.packages) - pinned == set(), "run tools/refresh_pins.py"


@pytest.mark.parametrize(
    ("era", "path", "is_read"),
    [
        ("0.6.dev", "nnvm/src/core/op.cc", True),
        ("0.6.dev", "topi/include/topi/nn.h", True),
        ("0.6.dev", "topi/python/topi/nn.py", False),
        ("0.6.dev", "vta/config/vta_config.json", True),
        ("0.6.dev", "vta/python/vta/pkg_config.py", True),
        ("vta/vta-hw", "vta/vta-hw/config/vta_config.json", True),
        ("topi in tvm", "vta/runtime/runtime.cc", True),
        ("topi in tvm", "vta/python/vta/top/graphpack.py", False),
        ("topi in tvm", "python/tvm/_ffi/_cython/core.pyx", False),
        ("unity", "3rdparty/cutlass_fpA_intB_gemm/CMakeLists.txt", False),
        ("Relay gone", "python/tvm/_ffi/_cython/core.pyx", True),
        ("Relay gone", "python/tvm/relax/expr.py", False),
        ("ffi/", "ffi/src/ffi/object.cc", True),
        ("ffi/ as a package", "ffi/python/tvm_ffi/container.py", False),
        ("tvm-ffi", "3rdparty/tvm-ffi/include/tvm/ffi/any.h", True),
        ("tvm-ffi", "3rdparty/tvm-ffi/3rdparty/dlpack/include/dlpack/dlpack.h", True),
        ("tvm-ffi", "3rdparty/tvm-ffi/python/tvm_ffi/container.py", False),
        ("tvm-ffi", "3rdparty/tvm-ffi/README.md", False),
        ("C++20", "tests/cpp/expr_test.cc", False),
        ("tests/cpp", "tests/cpp/CMakeLists.txt", True),
        ("tests/cpp", "tests/cpp/expr_test.cc", False),
        ("tvm-tirx", "tests/cpp/CMakeLists.txt", True),
        ("tvm-tirx", "3rdparty/tvm-tirx/src/ir/expr.cc", True),
        ("tvm-tirx", "3rdparty/tvm-tirx/python/tvm_tirx/expr.py", False),
        ("tvm-tirx", "3rdparty/tvm-tirx/3rdparty/tvm-ffi/rust/Cargo.toml", False),
    ],
)
def test_only_what_the_main_build_reads_changes_it(tmp_path, era, path, is_read):
    pair = trees(tmp_path, files_of(era), {path: "changed\n"})
    old, new = (tree.only(resolved(tree).inputs).sha for tree in pair)
    assert (old != new) == is_read


@pytest.mark.parametrize("era", ["VTA gone", "tvm-ffi", "tvm-tirx"])
def test_vta_after_its_removal_is_bad_input(tmp_path, era):
    repo = GitRepo(tmp_path / "tvm")
    repo.commit(files_of(era))
    (tmp_path / "case.yaml").write_text("bad: main\nrun: 'true'\nfeatures: [llvm, vta_fsim]\n")
    cli = Cli(tmp_path, tmp_path / "cache")
    outcome = cli("run", "case.yaml", "--config", shipped.CONFIG, "--repo", repo)
    assert outcome.code == 2
    assert "VTA was removed" in " ".join(outcome.stderr.split())
