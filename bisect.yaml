# How to build each era of TVM. The keys are described in docs/config.md.
format: 1
repo: https://github.com/apache/tvm
releases: apache-tvm

wheels:
  apache-tvm:
    why: tvm.testing imports pytest without declaring it.
    pip: [pytest]
  apache-tvm-ffi:
    why: tvm_ffi.testing imports pytest without declaring it.
    pip: [pytest]

shared:
  toolchain-2025:
    why: C++17 and C++20. LLVM 19 is accepted from 2024-12 on.
    packages: [python=3.12, cmake=3.31, ninja, ccache, make, binutils, gxx=13, clangxx=19, mold]
    pip_as_of: 2026-12-01
    features:
      llvm:
        packages: [llvmdev=19, zlib, libxml2-devel]

  standard-headers:
    why: Nearly every file parses these.
    precompile: [algorithm, functional, memory, sstream, string, unordered_map, unordered_set, vector]

recipes:
  - name: tvm-ffi
    why: The FFI on its own, and as a part of TVM from 2025-08.
    when: {exists: [python/tvm_ffi]}
    use: [toolchain-2025, standard-headers]
    inputs:
      - CMakeLists.txt
      - cmake
      - include
      - src
      - 3rdparty
      - python/tvm_ffi/cython
    build_pip: [cython]
    pip: [typing_extensions]
    cmake: {CMAKE_BUILD_TYPE: Release, TVM_FFI_BUILD_PYTHON_MODULE: ON}
    precompile: [tvm/ffi/container/array.h, tvm/ffi/container/map.h, tvm/ffi/reflection/registry.h]
    fast:
      why: libbacktrace's configure script escapes ccache, and errors name their file without it.
      cmake: {TVM_FFI_USE_LIBBACKTRACE: OFF}
    after:
      # Some releases find their library only through an installed distribution's record.
      - |
        mkdir -p site/apache_tvm_ffi-0.dist-info && cd site/apache_tvm_ffi-0.dist-info
        printf 'Metadata-Version: 2.1\nName: apache-tvm-ffi\nVersion: 0\n' >METADATA
        echo ../lib/libtvm_ffi.so,, >RECORD
    outputs: ["*.so", site]
    links: {python/tvm_ffi: [core*.so, lib]}
    env: {PYTHONPATH: $SRC/python:$BUILD/site}

  - name: tvm
    when: {exists: [python/tvm, 3rdparty/tvm-ffi]}
    use: [toolchain-2025, standard-headers]
    parts: {tvm-ffi: 3rdparty/tvm-ffi}
    inputs: [CMakeLists.txt, cmake, include, src, 3rdparty]
    exclude:
      - 3rdparty/cutlass*
      - 3rdparty/libflash_attn
      - 3rdparty/OpenCL-Headers
    pip: [cloudpickle, ml_dtypes, numpy, packaging, psutil, scipy, tornado, typing_extensions, pytest]
    cmake: {USE_GTEST: OFF, TVM_FFI_USE_LIBBACKTRACE: OFF}
    targets: [tvm_compiler, tvm_runtime]
    ignore_flags: [-fno-rtti]
    precompile:
      - tvm/ffi/reflection/registry.h
      - tvm/ir/module.h
      - tvm/arith/analyzer.h
      - tvm/target/target.h
      - tvm/tirx/analysis.h
      - tvm/tirx/builtin.h
      - tvm/tirx/op.h
      - tvm/tirx/stmt_functor.h
      - tvm/tirx/transform.h
    env: {PYTHONPATH: $SRC/python, TVM_LIBRARY_PATH: $BUILD/lib}
    default_features: [llvm]
    features:
      llvm:
        cmake: {USE_LLVM: llvm-config --link-shared}
        proof: grep -rq --include='libtvm*.so' LLVMInitialize .
