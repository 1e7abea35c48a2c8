"""Stand-ins for TVM: trees of a few lines, written for these tests, that build in seconds.

They copy what the recipes depend on in each era: where files lie, which options and targets
exist, what cmake runs, and how Python finds its libraries. They have none of TVM's code.
"""

from textwrap import dedent

from tests.support.repos import Gitlink, GitRepo, gitmodules

PREAMBLE = """\
cmake_minimum_required(VERSION 3.18)
project(standin C CXX)
macro(tvm_option name default)
  set(${name} ${default} CACHE STRING "")
endmacro()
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


def function(name, result=1):
    return f'extern "C" int {name}() {{ return {result}; }}\n'


def submodule(folder, name, files):
    repo = GitRepo(folder / name)
    return str(repo), Gitlink(repo.commit(files))


def compiler(*lines, standard="c++14"):
    """The top CMakeLists.txt of the eras in which the compiler is libtvm."""
    common = f"""\
        set(CMAKE_CXX_FLAGS "-O2 -std={standard} ${{CMAKE_CXX_FLAGS}}")
        tvm_option(USE_LLVM OFF)
        add_library(tvm SHARED src/tvm.cc)
        add_library(tvm_runtime SHARED src/runtime.cc)
        if(USE_LLVM)
          file(GLOB backend src/*/llvm/*.cc)
          target_sources(tvm PRIVATE ${{backend}})
          link_llvm(tvm ${{USE_LLVM}})
        endif()
        """
    return PREAMBLE + LINK_LLVM + dedent(common) + "".join(f"{line}\n" for line in lines)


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
    return (
        "#include <dmlc/base.h>\n"
        + function("checks_reshape", int(checks_reshape))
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


def _tutorial(imports="util", uses="util", stop=185):
    return dedent(f"""\
        from tvm.contrib import {imports}
        from vta.testing import simulator
        from vta.top import graph_pack

        graph_pack("model", stop_name="cast", stop_name_idx={stop})
        {uses}.tempdir()
        """)


def _graph_pack(stop=185, first="pass", crops=False):
    return dedent(f"""\
        import tvm

        def graph_pack(expr, stop_name, stop_name_idx):
            stop_found = stop_name_idx == {stop}
            assert stop_found
            {first}
            if tvm.lib.checks_reshape() and not {crops}:
                raise RuntimeError("oshape_sum == data_shape_sum (%d vs. %d)" % (172380, 173056))
        """)


def yolo_range(folder):
    """2020-02 to 2021-11, with the reported bug and the slips round it. Commits by name."""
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
            "src/tvm.cc": _libtvm(checks_reshape=False),
            "src/runtime.cc": function("runtime"),
            "src/target/llvm/llvm_module.cc": USES_LLVM,
            "python/tvm/__init__.py": "from .libinfo import load\nlib = load('libtvm.so')\n",
            "python/tvm/libinfo.py": FIND_LIBRARY,
            "python/tvm/relay/__init__.py": "",
            "python/tvm/contrib/__init__.py": "",
            "python/tvm/contrib/util.py": "from tempfile import mkdtemp as tempdir\n",
            "topi/src/topi.cc": function("topi"),
            "topi/python/topi/__init__.py": "import tvm\nlib = tvm.load('libtvm_topi.so')\n",
            "vta/config/vta_config.py": (
                "exec(open(__file__.replace('config/vta_', 'python/vta/pkg_')).read())\n"
            ),
            "vta/src/sim/sim_driver.cc": _SIMULATOR,
            "vta/python/vta/pkg_config.py": "print('sim')\n",
            "vta/python/vta/__init__.py": "",
            "vta/python/vta/testing/__init__.py": "",
            # It ignores TVM_LIBRARY_PATH, and looks in the tree's build folder.
            "vta/python/vta/testing/simulator.py": (
                "import ctypes, pathlib\n"
                "lib = ctypes.CDLL(pathlib.Path(__file__).parents[4] / 'build/libvta_fsim.so')\n"
            ),
            graph_pack: _graph_pack(),
            TUTORIAL: _tutorial(),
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
        "legacy/": {TUTORIAL: None, LEGACY_TUTORIAL: _tutorial()},
        "the stop op moves": {graph_pack: _graph_pack(stop=186)},
        "the import breaks": {
            "python/tvm/contrib/util.py": None,
            "python/tvm/contrib/utils.py": "from tempfile import mkdtemp as tempdir\n",
            LEGACY_TUTORIAL: _tutorial(uses="utils"),
        },
        "the report": {LEGACY_TUTORIAL: _tutorial("utils", "utils", stop=186)},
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
        "nn.pad takes a value": {graph_pack: _graph_pack(186, "(data,) = expr, 0")},
        "the fix": {
            graph_pack: _graph_pack(186, crops=True),
            LEGACY_TUTORIAL: None,
            TUTORIAL: _tutorial("utils", "utils", stop=186),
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


_FFI = {
    "CMakeLists.txt": PREAMBLE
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
        import ctypes, importlib.metadata
        from . import core

        files = importlib.metadata.files("apache-tvm-ffi")
        lib = ctypes.CDLL(next(file.locate() for file in files if file.name == "libtvm_ffi.so"))
        """),
}


def tirx(folder):
    """2026-10: tvm holds tvm-tirx, which holds tvm-ffi."""
    ffi_url, ffi = submodule(folder, "tvm-ffi", _FFI)
    core = {
        ".gitmodules": gitmodules(**{"tvm-ffi": ffi_url}),
        "3rdparty/tvm-ffi": ffi,
        "CMakeLists.txt": PREAMBLE
        + LINK_LLVM
        + dedent("""\
            tvm_option(TVM_TIRX_USE_LLVM ON)
            foreach(option CUDA Z3 RUST)
              tvm_option(TVM_TIRX_USE_${option} AUTO)
              if(TVM_TIRX_USE_${option} STREQUAL AUTO)
                message(FATAL_ERROR "${option} would depend on the machine")
              endif()
            endforeach()
            add_subdirectory(3rdparty/tvm-ffi)
            add_library(tvm_tirx_compiler SHARED src/compiler.cc)
            if(TVM_TIRX_USE_LLVM)  # nothing links this
              add_library(tvm_tirx_llvm_backend SHARED src/codegen/llvm/llvm_module.cc)
              link_llvm(tvm_tirx_llvm_backend ${TVM_TIRX_USE_LLVM})
            endif()
            """),
        "src/compiler.cc": function("tirx"),
        "src/codegen/llvm/llvm_module.cc": USES_LLVM,
        "python/tvm_tirx/libinfo.py": FIND_LIBRARY,
        "python/tvm_tirx/__init__.py": dedent("""\
            import tvm_ffi
            from .libinfo import load

            lib = load("libtvm_tirx_compiler.so", "TVM_TIRX_LIBRARY_PATH")
            try:
                llvm = load("libtvm_tirx_llvm_backend.so", "TVM_TIRX_LIBRARY_PATH")
            except OSError:
                llvm = None
            """),
    }
    core_url, core_link = submodule(folder, "tvm-tirx", core)
    files = {
        # cutlass is not there to fetch, and must not be wanted.
        ".gitmodules": gitmodules(**{"tvm-tirx": core_url, "cutlass": folder / "nowhere"}),
        "3rdparty/tvm-tirx": core_link,
        "3rdparty/cutlass": Gitlink("1" * 40),
        "CMakeLists.txt": PREAMBLE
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
