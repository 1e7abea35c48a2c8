"""Stand-ins for TVM: trees of tiny files, written for these tests, that build in seconds.

They copy what the recipes depend on in each era: where files lie, which options and targets
exist, what cmake runs, and how Python finds its libraries. They also copy what is awkward: the
cmake minimum, hundreds of files whose order and names matter, and a tutorial that has rotted.
They have none of TVM's code.
"""

from textwrap import dedent

from tests.support.repos import Gitlink, GitRepo, gitmodules

OPTION_MACRO = """\
macro(tvm_option name default)
  set(${name} ${default} CACHE STRING "")
endmacro()
"""
# Not in the order of the alphabet: the operators must come before whatever looks them up.
LIST_SOURCES = """\
include_directories(include)
file(GLOB_RECURSE core src/ir/*.cc src/arith/*.cc src/te/*.cc src/tir/*.cc)
file(GLOB_RECURSE operators src/*/op/*.cc)
file(GLOB_RECURSE passes src/*/pass/*.cc)
file(GLOB_RECURSE backends src/*/backend/*.cc)
set(sources ${core} ${operators} ${passes} ${backends})
"""
LINK_LLVM = """\
function(link_llvm target command)
  separate_arguments(command)
  execute_process(COMMAND ${command} --includedir OUTPUT_VARIABLE include)
  execute_process(COMMAND ${command} --libfiles --system-libs OUTPUT_VARIABLE libraries)
  string(STRIP "${include}" include)
  separate_arguments(libraries UNIX_COMMAND "${libraries}")
  target_include_directories(${target} PRIVATE ${include})
  target_link_libraries(${target} PRIVATE ${libraries})
endfunction()
"""
USES_LLVM = """\
#include <llvm-c/Target.h>
extern "C" int has_llvm() { LLVMInitializeX86TargetInfo(); return 1; }
"""
FIND_LIBRARY = """\
import ctypes, os, pathlib

def load(name, variable="TVM_LIBRARY_PATH"):
    path = pathlib.Path(os.environ[variable], name)  # one folder, not a list
    return ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
"""
TUTORIAL = "vta/tutorials/frontend/deploy_detection.py"
LEGACY_TUTORIAL = "vta/tutorials/frontend/legacy/deploy_detection.py"
MODEL_FILES = {
    "yolov3-tiny.cfg": b"[net]",
    "yolov3-tiny.weights": b"\0\0\0\0",
    "libdarknet2.0.so": b"\x7fELF",
}
"""What the tutorial needs before `graph_pack`, and how each file must begin."""


def function(name, result=1):
    return f'extern "C" int {name}() {{ return {result}; }}\n'


def preamble(minimum):
    return f"cmake_minimum_required(VERSION {minimum})\nproject(standin C CXX)\n{OPTION_MACRO}"


def submodule(folder, name, files):
    repo = GitRepo(folder / name)
    return str(repo), Gitlink(repo.commit(files))


def compiler(*lines, standard="c++14"):
    """The top CMakeLists.txt of the eras in which the compiler is libtvm."""
    common = f"""\
        set(CMAKE_CXX_FLAGS "-O2 -std={standard} ${{CMAKE_CXX_FLAGS}}")
        tvm_option(USE_LLVM OFF)
        add_library(tvm SHARED src/tvm.cc ${{sources}})
        add_library(tvm_runtime SHARED src/runtime.cc)
        if(USE_LLVM)
          file(GLOB backend src/*/llvm/*.cc)
          set_source_files_properties(${{backend}} PROPERTIES COMPILE_FLAGS -fno-rtti)
          target_sources(tvm PRIVATE ${{backend}})
          link_llvm(tvm ${{USE_LLVM}})
        endif()
        """
    start = preamble("3.2" if standard in ("c++11", "c++14") else "3.18")
    return start + LINK_LLVM + LIST_SOURCES + dedent(common) + "".join(f"{x}\n" for x in lines)


_REGISTRY_HEADER = """\
#pragma once
extern "C" int add_name(const char* name);
extern "C" int look_up(const char* name);
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define REGISTER(name) static int JOIN(registered_, __COUNTER__) = add_name(name)
#define LOOK_UP(name) static int JOIN(looked_up_, __COUNTER__) = look_up(name)
"""
_REGISTRY = """\
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tvm/registry.h>
static const char* names[999];
static int known;
extern "C" int registered() { return known; }
int add_name(const char* name) { names[known] = name; return known++; }
int look_up(const char* name) {
  for (int n = 0; n < known; ++n) if (!strcmp(names[n], name)) return n;
  fprintf(stderr, "the operator %s is not registered\\n", name);
  abort();
}
"""
_OPERATORS = ["add", "cast", "nn.conv2d", "nn.max_pool2d", "nn.pad", "nn.relu", "reshape"]
REGISTERED = 218
"""How many names `many_sources` registers."""


def many_sources(ir):
    """They register themselves as the library loads, and some clash if they share a chunk."""
    clash = "namespace { struct Mutator { int visit() { return 1; } }; }\n"
    sizes = {"arith": 15, "ir": 15, "te": 20, "tir": 50}
    sizes |= {f"{ir}/op": 40, f"{ir}/pass": 50, f"{ir}/backend": 20}
    bodies = {
        f"{folder}/file{n:02}": f'REGISTER("{folder}.{n}");\n' + clash * (n % 13 == 5)
        for folder, size in sizes.items()
        for n in range(size)
    }
    bodies |= {
        f"{ir}/op/tensor": "".join(f'REGISTER("{name}");\n' for name in _OPERATORS),
        # It must leave its chunk, and still come before the pass that follows it there.
        f"{ir}/op/vision": 'REGISTER("stop_fusion");\nstatic float div_t;\n' + clash,
        f"{ir}/pass/a_fuse_ops": 'LOOK_UP("stop_fusion");\n',
        f"{ir}/backend/compile_engine": 'LOOK_UP("cast");\n',
    }
    files = {f"src/{name}.cc": f"#include <tvm/registry.h>\n{x}" for name, x in bodies.items()}
    return files | {"include/tvm/registry.h": _REGISTRY_HEADER, "src/ir/op.cc": _REGISTRY}


RELAY_OPTIONS = [
    "tvm_option(USE_SORT OFF)",
    "tvm_option(USE_RANDOM OFF)",
    "target_compile_definitions(tvm PRIVATE SORT_${USE_SORT} RANDOM_${USE_RANDOM})",
]
_WITH_VTA = [
    *RELAY_OPTIONS,
    "include_directories(3rdparty/dmlc-core/include)",
    "include(cmake/modules/VTA.cmake)",
]
_SIMULATOR = 'extern "C" const char* registered() { return "vta.simulator.profiler_status"; }\n'


def _libtvm(checks_reshape):
    condition = "a == b" if checks_reshape else "1"
    return (
        "#include <dmlc/base.h>\n"
        + f'extern "C" int reshapes(int a, int b) {{ return {condition}; }}\n'
        + f"#if defined(SORT_ON) && defined(RANDOM_ON)\n{function('has_contrib')}#endif\n"
    )


def _vta_cmake(config, sources):
    return dedent(f"""\
        find_program(PYTHON NAMES python python3)
        execute_process(COMMAND ${{PYTHON}} ${{CMAKE_SOURCE_DIR}}/{config}/vta_config.py
                        OUTPUT_VARIABLE target COMMAND_ERROR_IS_FATAL ANY)
        message(STATUS "Build VTA runtime with target: ${{target}}")
        if(USE_VTA_FSIM)
          add_library(vta_fsim SHARED {sources})
        endif()
        """)


def _relay(pad_arguments=""):
    return dedent(f"""\
        import types
        from functools import reduce
        import tvm

        class Expr:
            def __init__(self, op, args, shape):
                if op:
                    tvm.lib.look_up(op.encode())
                self.op, self.args, self.shape = op, args, shape

        def var(name, shape=(), dtype="float32"):
            return Expr(None, [], shape)

        def Tuple(fields):
            return Expr(None, fields, None)

        def Function(params, body):
            return Expr(None, [body], None)

        def add(a, b):
            return Expr("add", [a, b], a.shape)

        def cast(data, dtype):
            return Expr("cast", [data], data.shape)

        def reshape(data, shape):
            sizes = [reduce(int.__mul__, each) for each in (shape, data.shape)]
            if not tvm.lib.reshapes(*sizes):
                raise RuntimeError("the sizes of a reshape differ (%d vs. %d)" % tuple(sizes))
            return Expr("reshape", [data], shape)

        def conv2d(data, weight, channels, **attributes):
            return Expr("nn.conv2d", [data, weight], (data.shape[0], channels, *data.shape[2:]))

        def build(function):
            raise RuntimeError("VTA's convolution has no schedule")

        nn = types.SimpleNamespace(
            conv2d=conv2d,
            max_pool2d=lambda data, pool_size: Expr("nn.max_pool2d", [data], data.shape),
            pad=lambda data: Expr("nn.pad", [data, {pad_arguments}], data.shape),
            relu=lambda data: Expr("nn.relu", [data], data.shape),
        )
        """)


def _darknet(stop):
    """A frontend whose graph has its `cast` at the index `stop`."""
    return dedent(f"""\
        import cffi, cv2
        from tvm import relay

        def load(*paths):
            for path, start in zip(paths, {list(MODEL_FILES.values())}):
                with open(path, "rb") as file:
                    assert file.read().startswith(start), path + " is not what its name says"
            data = relay.nn.pad(relay.nn.max_pool2d(relay.var("data", (1, 16, 26, 26)), 1))
            for _ in range({stop} - 2):
                data = relay.nn.relu(data)
            head = relay.nn.conv2d(data, relay.var("weight"), channels=255)
            outputs = [relay.cast(data, "int32"), relay.reshape(head, (1, 3, 85, 26, 26))]
            return relay.Function([], relay.Tuple(outputs))
        """)


def _graph_pack(fixed=False):
    return dedent(f"""\
        from tvm import relay

        def calls_in(expr, found):
            if expr not in found:
                for argument in expr.args:
                    calls_in(argument, found)
                found += [expr] if expr.op else []
            return found

        def graph_pack(expr, bfactor, cfactor, weight_bits, start_name, stop_name,
                       start_name_idx=None, stop_name_idx=None):
            calls = calls_in(expr, [])
            start_found, stop_found = (
                any(call.op == name and index in (None, n) for n, call in enumerate(calls))
                for name, index in [(start_name, start_name_idx), (stop_name, stop_name_idx)]
            )
            assert start_found
            assert stop_found
            for call in calls:
                if call.op == "nn.pad":
                    {"data, value" if fixed else "(data,)"} = call.args
                if call.op == "reshape" and len(call.args[0].shape) == 4:
                    batch, channels, *rest = shape = call.args[0].shape
                    channels += {"0" if fixed else "-channels % cfactor"}
                    relay.reshape(relay.var("packed", (batch, channels, *rest)), shape)
            return expr
        """)


# It checks nothing, and keeps whatever it got.
_DOWNLOADER = """\
import os, urllib.request

def download_testdata(url, relpath, module=None):
    path = os.path.join(os.path.expanduser("~/.tvm_test_data"), module or "", relpath)
    if not os.path.isfile(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        urllib.request.urlretrieve(url, path)
    return path
"""


def _tophub(site):
    return dedent(f"""\
        import contextlib, json, os
        from tvm.contrib.download import download_testdata as download

        def context(target):
            if os.environ.get("TOPHUB_LOCATION") != "NONE":
                with open(download("{site}/vta.log", "vta.log", "tophub")) as log:
                    json.load(log)
            return contextlib.ExitStack()
        """)


def _tutorial(site, imports="util", uses="util", stop=185):
    return dedent(f"""\
        import matplotlib.pyplot as plt
        from tvm import relay
        from tvm.autotvm import tophub
        from tvm.contrib import {imports}
        from tvm.contrib.download import download_testdata
        from tvm.relay import darknet
        from vta.testing import simulator
        from vta.top import graph_pack

        model = [download_testdata("{site}/" + name, name, module="darknet")
                 for name in {list(MODEL_FILES)}]
        with open(download_testdata("{site}/coco.names", "coco.names", "data")) as file:
            names = file.readlines()
        font = download_testdata("{site}/arial.ttf", "arial.ttf", module="data")
        with tophub.context("vta"):
            packed = graph_pack(darknet.load(*model), 1, 16, 8, start_name="nn.max_pool2d",
                                stop_name="cast", start_name_idx=0, stop_name_idx={stop})
            relay.build(packed)
        {uses}.tempdir()
        """)


def yolo_range(folder, site=None):
    """2020-02 to 2021-11, with the reported bug and the set-up errors near it. Commits by name.

    The tutorial and the tuning logs look for their files at `site`, by default an absent folder.
    """
    site = site or (folder / "gone").as_uri()
    dmlc_url, dmlc = submodule(folder, "dmlc-core", {"include/dmlc/base.h": "#pragma once\n"})
    hardware = {"config/vta_config.py": "print('sim')\n", "src/sim/sim_driver.cc": _SIMULATOR}
    hardware_url, vta_hw = submodule(folder, "tvm-vta", hardware)
    backtrace_url, backtrace = submodule(folder, "libbacktrace", {"configure": "exit 1\n"})
    urls = {"dmlc-core": dmlc_url}
    graph_pack = "vta/python/vta/top.py"
    steps = {
        "2020-02": {
            ".gitmodules": gitmodules(**urls),
            "3rdparty/dmlc-core": dmlc,
            "CMakeLists.txt": compiler(*_WITH_VTA, "add_library(tvm_topi SHARED topi/src/topi.cc)"),
            "cmake/modules/VTA.cmake": _vta_cmake("vta/config", "vta/src/sim/sim_driver.cc"),
            **many_sources("relay"),
            "src/tvm.cc": _libtvm(checks_reshape=False),
            "src/runtime.cc": function("runtime"),
            "src/target/llvm/llvm_module.cc": USES_LLVM,
            "python/tvm/__init__.py": "from .libinfo import load\nlib = load('libtvm.so')\n",
            "python/tvm/libinfo.py": FIND_LIBRARY,
            "python/tvm/relay/__init__.py": _relay(),
            "python/tvm/relay/darknet.py": _darknet(stop=185),
            "python/tvm/autotvm/__init__.py": "",
            "python/tvm/autotvm/tophub.py": _tophub(site),
            "python/tvm/contrib/download.py": _DOWNLOADER,
            "python/tvm/contrib/__init__.py": "",
            "python/tvm/contrib/util.py": "from tempfile import mkdtemp as tempdir\n",
            "topi/src/topi.cc": function("topi"),
            "topi/python/topi/__init__.py": "import tvm\nlib = tvm.load('libtvm_topi.so')\n",
            "vta/config/vta_config.py": (
                "exec(open(__file__.replace('config/vta_', 'python/vta/pkg_')).read())\n"
            ),
            "vta/src/sim/sim_driver.cc": _SIMULATOR,
            "vta/python/vta/pkg_config.py": "print('sim')\n",
            "vta/python/vta/__init__.py": (
                "import sys\nif sys.argv[0] not in ('-c', '-m'):\n    from . import top\n"
            ),
            "vta/python/vta/testing/__init__.py": "",
            # It ignores TVM_LIBRARY_PATH, and looks in the tree's build folder.
            "vta/python/vta/testing/simulator.py": (
                "import ctypes, pathlib\n"
                "lib = ctypes.CDLL(pathlib.Path(__file__).parents[4] / 'build/libvta_fsim.so')\n"
            ),
            graph_pack: _graph_pack(),
            TUTORIAL: _tutorial(site),
        },
        "vta/vta-hw": {
            "vta/config": None,
            "vta/src": None,
            "vta/python/vta/pkg_config.py": None,
            "vta/runtime/runtime.cc": function("vta_runtime"),
            **{f"vta/vta-hw/{path}": text for path, text in hardware.items()},
            "cmake/modules/VTA.cmake": _vta_cmake(
                "vta/vta-hw/config", "vta/runtime/runtime.cc vta/vta-hw/src/sim/sim_driver.cc"
            ),
        },
        "3rdparty/vta-hw": {
            "vta/vta-hw": None,
            ".gitmodules": gitmodules(**(urls := urls | {"vta-hw": hardware_url})),
            "3rdparty/vta-hw": vta_hw,
            "cmake/modules/VTA.cmake": _vta_cmake(
                "3rdparty/vta-hw/config",
                "vta/runtime/runtime.cc 3rdparty/vta-hw/src/sim/sim_driver.cc",
            ),
        },
        "topi in tvm": {
            "topi": None,
            "python/tvm/topi/__init__.py": "",
            "CMakeLists.txt": compiler(*_WITH_VTA),
        },
        "reshape is checked": {"src/tvm.cc": _libtvm(checks_reshape=True)},
        "legacy/": {TUTORIAL: None, LEGACY_TUTORIAL: _tutorial(site)},
        "the stop op moves": {"python/tvm/relay/darknet.py": _darknet(stop=186)},
        "the import breaks": {
            "python/tvm/contrib/util.py": None,
            "python/tvm/contrib/utils.py": "from tempfile import mkdtemp as tempdir\n",
            LEGACY_TUTORIAL: _tutorial(site, uses="utils"),
        },
        "the report": {LEGACY_TUTORIAL: _tutorial(site, "utils", "utils", stop=186)},
        "libbacktrace": {
            ".gitmodules": gitmodules(**urls, libbacktrace=backtrace_url),
            "3rdparty/libbacktrace": backtrace,
            "CMakeLists.txt": compiler(
                *_WITH_VTA,
                "tvm_option(USE_LIBBACKTRACE AUTO)",
                "if(USE_LIBBACKTRACE)",
                '  message(FATAL_ERROR "this would build libbacktrace")',
                "endif()",
            ),
            "python/gen_requirements.py": 'CONSTRAINTS = [("synr", "==0.5.0")]\n',
            "python/tvm/script/__init__.py": "import synr\n",
        },
        "nn.pad takes a value": {"python/tvm/relay/__init__.py": _relay("var('value')")},
        "the fix": {
            graph_pack: _graph_pack(fixed=True),
            LEGACY_TUTORIAL: None,
            TUTORIAL: _tutorial(site, "utils", "utils", stop=186),
        },
        "2021-11": {"NEWS.md": "0.8\n"},
    }
    repo = GitRepo(folder / "tvm")
    return repo, dict(zip(steps, repo.commits(list(steps.values())), strict=True))


def cython_in_tree(folder):
    """2025-03: a cmake target runs setup.py, which leaves the extension in the source tree."""
    repo = GitRepo(folder / "tvm")
    files = {
        "CMakeLists.txt": compiler(
            "find_package(Python COMPONENTS Interpreter)",
            "add_custom_target(tvm_cython ALL ${Python_EXECUTABLE} setup.py build_ext --inplace",
            "                  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/python)",
            standard="c++17",
        ),
        "version.py": "__version__ = '0.20.dev0'\n",
        **many_sources("relax"),
        "src/tvm.cc": function("compiler"),
        "src/runtime.cc": function("runtime"),
        "src/target/llvm/llvm_module.cc": USES_LLVM,
        "python/setup.py": dedent("""\
            from Cython.Build import cythonize
            from setuptools import Extension, setup

            exec(open("../version.py").read())
            core = Extension("tvm._ffi._cy3.core", ["tvm/_ffi/_cython/core.pyx"])
            setup(name="tvm", version=__version__, packages=[], ext_modules=cythonize([core]))
            """),
        "python/tvm/__init__.py": (
            "from ._ffi._cy3 import core\nfrom .libinfo import load\nlib = load('libtvm.so')\n"
        ),
        "python/tvm/libinfo.py": FIND_LIBRARY,
        "python/tvm/_ffi/_cy3/__init__.py": "",
        "python/tvm/_ffi/_cython/core.pyx": "compiled = True\n",
    }
    repo.commit(files)
    return repo


FFI = {
    "CMakeLists.txt": preamble("3.18")
    + dedent("""\
        tvm_option(TVM_FFI_USE_LIBBACKTRACE ON)
        tvm_option(TVM_FFI_BUILD_PYTHON_MODULE OFF)
        add_library(tvm_ffi SHARED src/ffi.cc)
        set_target_properties(tvm_ffi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
        if(TVM_FFI_BUILD_PYTHON_MODULE)
          find_package(Python COMPONENTS Interpreter Development.Module REQUIRED)
          add_custom_command(OUTPUT core.c COMMAND Python::Interpreter -m cython -o core.c
                             ${PROJECT_SOURCE_DIR}/python/tvm_ffi/cython/core.pyx)
          Python_add_library(core MODULE core.c WITH_SOABI)
        endif()
        """),
    "src/ffi.cc": function("ffi"),
    "python/tvm_ffi/cython/core.pyx": "compiled = True\n",
    # It finds its library through the record of the installed distribution.
    "python/tvm_ffi/__init__.py": dedent("""\
        import ctypes, importlib.metadata, mmap
        from . import core

        files = importlib.metadata.files("apache-tvm-ffi")
        lib = ctypes.CDLL(next(file.locate() for file in files if file.name == "libtvm_ffi.so"))
        modules = []

        def load_module(path, **options):
            # A real add-on cannot be linked with this FFI. Mapped, it shows among what is loaded.
            with open(path, "rb") as file:
                modules.append(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        """),
}


def tirx(folder):
    """2026-10: tvm holds tvm-tirx, which holds tvm-ffi.

    The core's libraries and its imports follow the apache-tvm-tirx 0.1.0a4 wheel.
    """
    ffi_url, ffi = submodule(folder, "tvm-ffi", FFI)
    core = {
        ".gitmodules": gitmodules(**{"tvm-ffi": ffi_url}),
        "3rdparty/tvm-ffi": ffi,
        "CMakeLists.txt": preamble("3.26")
        + LINK_LLVM
        + LIST_SOURCES
        + dedent("""\
            tvm_option(TVM_TIRX_USE_LLVM ON)
            foreach(option CUDA Z3 RUST)
              tvm_option(TVM_TIRX_USE_${option} AUTO)
              if(TVM_TIRX_USE_${option} STREQUAL AUTO)
                message(FATAL_ERROR "${option} would depend on the machine")
              endif()
            endforeach()
            add_subdirectory(3rdparty/tvm-ffi)
            add_library(tvm_runtime SHARED src/runtime.cc)
            file(GLOB symbolic src/sym/*.cc)
            add_library(tvm_tirx_objs OBJECT ${sources} ${symbolic})
            set_target_properties(tvm_tirx_objs PROPERTIES POSITION_INDEPENDENT_CODE ON)
            add_library(tvm_tirx_compiler SHARED src/compiler.cc $<TARGET_OBJECTS:tvm_tirx_objs>)
            if(TVM_TIRX_USE_LLVM)  # nothing links this
              add_library(tvm_tirx_llvm_backend SHARED src/codegen/llvm/llvm_module.cc)
              link_llvm(tvm_tirx_llvm_backend ${TVM_TIRX_USE_LLVM})
            endif()
            """),
        **{name.replace("/arith/", "/sym/"): text for name, text in many_sources("tirx").items()},
        # No source includes it, so its function is there only if it was precompiled.
        "include/tvm/sym/analyzer.h": (
            '#pragma once\nextern "C" __attribute__((weak)) int precompiled() { return 1; }\n'
        ),
        "src/runtime.cc": function("runtime"),
        "src/compiler.cc": function("tirx"),
        "src/codegen/llvm/llvm_module.cc": USES_LLVM,
        "python/tvm_tirx/libinfo.py": FIND_LIBRARY,
        "python/tvm_tirx/__init__.py": dedent("""\
            import tvm_ffi
            from .libinfo import load

            runtime = load("libtvm_runtime.so", "TVM_TIRX_LIBRARY_PATH")
            lib = load("libtvm_tirx_compiler.so", "TVM_TIRX_LIBRARY_PATH")
            try:
                llvm = load("libtvm_tirx_llvm_backend.so", "TVM_TIRX_LIBRARY_PATH")
            except OSError:
                llvm = None
            try:
                import tvm_ffi_orcjit
            except Exception:  # it is optional
                pass
            """),
    }
    core_url, core_link = submodule(folder, "tvm-tirx", core)
    files = {
        # cutlass is not there to fetch, and must not be wanted.
        ".gitmodules": gitmodules(**{"tvm-tirx": core_url, "cutlass": folder / "nowhere"}),
        "3rdparty/tvm-tirx": core_link,
        "3rdparty/cutlass": Gitlink("1" * 40),
        "CMakeLists.txt": preamble("3.26")
        + dedent("""\
            set(CMAKE_CXX_STANDARD 20)
            set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
            tvm_option(TVM_USE_INSTALLED_TIRX OFF)
            tvm_option(TVM_USE_GTEST AUTO)
            add_subdirectory(3rdparty/tvm-tirx)
            add_subdirectory(tests/cpp)
            add_library(tvm_compiler SHARED src/relax.cc)
            target_link_libraries(tvm_compiler tvm_tirx_compiler)
            """),
        "tests/cpp/CMakeLists.txt": "if(TVM_USE_GTEST)\nfind_package(GTest REQUIRED)\nendif()\n",
        "src/relax.cc": function("relax"),
        "python/tvm/__init__.py": "import tvm_tirx\nlib = tvm_tirx.load('libtvm_compiler.so')\n",
    }
    repo = GitRepo(folder / "tvm")
    repo.commit(files)
    return repo
