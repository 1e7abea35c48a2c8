# How to build each era of TVM. docs/config.md describes the keys, and docs/eras.md says what
# has been run. The changes fell on different commits, so each rule looks for its own in the tree.
# Dates are approximate, and nothing depends on them.
format: 1
repo: https://github.com/apache/tvm
releases: apache-tvm

under_test:
  packages: [tvm, tvm_ffi, tvm_tirx, topi, nnvm, vta]
  libraries: [libtvm, libnnvm, libvta]
  add_ons: [libtvm_ffi_orcjit] # from apache-tvm-ffi-orcjit, which no recipe builds

# Programs that are installed if a build turns out to need them, each with its conda package.
programs:
  autoconf: autoconf
  automake: automake
  bison: bison
  cargo: rust
  flex: flex
  git: git
  m4: m4
  patch: patch
  perl: perl
  pkg-config: pkg-config

# Every report's script gets these, whatever it imports.
triage:
  pip: [onnx, onnxruntime, scipy]

wheels:
  apache-tvm:
    why: tvm.testing imports pytest without declaring it.
    repo: https://github.com/apache/tvm
    pip: [pytest]
  apache-tvm-ffi:
    why: tvm_ffi.testing imports pytest without declaring it.
    repo: https://github.com/apache/tvm-ffi
    pip: [pytest]
  apache-tvm-tirx:
    why: tvm_tirx.testing imports pytest without declaring it.
    # No repo is given, because no recipe builds apache/tvm-tirx on its own.
    pip: [pytest]
  hhb-tvm:
    why: A vendor's build of Relay-era TVM. It imports these without declaring or pinning them.
    pip: [tflite==2.4.0, tqdm, synr==0.6.0]
    env: {TOPHUB_LOCATION: NONE}

downstream:
  why: A project that has TVM as a submodule keeps its own Python in one of these folders.
  env: {PYTHONPATH: $SRC/python:$SRC/src:$SRC}

shared:
  # Toolchains. gxx builds the faithful profile and the newest clang the fast one. pins.yaml has the
  # exact packages; after changing any here, run tools/refresh_pins.py.
  tools-for-relay:
    why: cmake 4 refuses the older trees. Relay uses aliases that numpy 1.24 removed.
    packages: [cmake=3.26, ninja, ccache, make, binutils, gxx=9, mold]
    pip: [attrs, decorator, numpy<1.24, psutil, pytest, scipy, tornado]

  llvm-10:
    why: Some later LLVMs, 16 among them, crash `import tvm` from 2024-03 to 2024-11.
    packages: [clangxx=10] # conda-forge wants clangxx and llvmdev of one version
    features:
      llvm:
        packages: [llvmdev=10, zlib]
    fast:
      why: By default, a clang this old takes the machine's headers and libraries, not gxx's.
      cmake:
        CMAKE_C_COMPILER_TARGET: x86_64-conda-linux-gnu
        CMAKE_CXX_COMPILER_TARGET: x86_64-conda-linux-gnu
        CMAKE_C_COMPILER_EXTERNAL_TOOLCHAIN: $TOOLCHAIN
        CMAKE_CXX_COMPILER_EXTERNAL_TOOLCHAIN: $TOOLCHAIN
        CMAKE_SYSROOT: $TOOLCHAIN/x86_64-conda-linux-gnu/sysroot
        CMAKE_BUILD_RPATH: $TOOLCHAIN/lib

  toolchain-2019:
    why: LLVM 8 dates from TVM 0.6.dev. No clangxx installs beside it, so gxx builds both profiles.
    use: [tools-for-relay]
    neighbours: [toolchain-2020]
    packages: [python=3.7]
    pip_as_of: 2019-12-31
    env: {CC: gcc, CXX: g++}
    features:
      llvm:
        packages: [llvmdev=8, zlib]

  toolchain-2020:
    why: For TVM from 2020-01 until it moves to C++17 in 2022-08.
    neighbours: [toolchain-2019] # toolchain-2022 has the same compilers
    use: [tools-for-relay, llvm-10]
    packages: [python=3.7]
    pip: [cloudpickle, typed_ast]
    pip_as_of: 2022-08-01

  toolchain-2022:
    why: toolchain-2020's compilers with a later Python, until Relay is removed in 2025-02.
    neighbours: [toolchain-2025]
    use: [tools-for-relay, llvm-10]
    packages: [python=3.9]
    pip: [cloudpickle, ml_dtypes, packaging, typing_extensions]
    pip_as_of: 2024-12-01

  toolchain-2025:
    why: For C++17 and C++20. TVM accepts LLVM 19 from 2024-12. clang 23 compiles faster than 19.
    neighbours: [toolchain-2022]
    packages: [python=3.12, cmake=3.31, ninja, ccache, make, binutils, gxx=13, clangxx=19, clang-23, mold]
    pip_as_of: 2026-12-01
    features:
      llvm:
        packages: [llvmdev=19, zlib, libxml2-devel]

  # Headers for the fast profile to precompile. Those that a tree lacks are skipped. They are
  # listed, since a choice made from each commit's includes could differ between a culprit and its
  # parent. TVM's private ones would save 4.5% of a cold build, but an edit of one would redo it all.
  standard-headers:
    why: Nearly every source file includes these standard headers.
    precompile: [algorithm, functional, memory, sstream, string, unordered_map, unordered_set, vector]

  headers-2020:
    why: The core IR headers, from when tir got its name until it became tirx.
    when: {exists: [include/tvm/tir]}
    precompile: [tvm/ffi/reflection/registry.h, tvm/ir/module.h, tvm/tir/op.h, tvm/tir/stmt_functor.h]

  headers-2026:
    why: The core IR headers, once tir has become tirx.
    when: {missing: [include/tvm/tir, python/tvm/relay]}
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

  headers-tirx:
    why: >-
      The core's headers once it is a submodule, as the apache-tvm-tirx wheel has them. arith/ is
      now sym/, and tirx/op.h and tirx/builtin.h are divided among ir/prim/op.h and tirx/op/.
    precompile:
      - tvm/ffi/reflection/registry.h
      - tvm/codegen/codegen.h
      - tvm/ir/module.h
      - tvm/ir/prim/op.h
      - tvm/script/ir_builder/ir.h
      - tvm/sym/analyzer.h
      - tvm/sym/iter_affine_map.h
      - tvm/target/target.h
      - tvm/tirx/analysis.h
      - tvm/tirx/op/abi.h
      - tvm/tirx/op/gpu.h
      - tvm/tirx/op/math.h
      - tvm/tirx/op/memory.h
      - tvm/tirx/op/region.h
      - tvm/tirx/stmt_functor.h
      - tvm/tirx/transform.h

  headers-after-relay:
    why: >-
      Public headers that several unity chunks include. Their reflection code costs more to
      instantiate in each chunk than to load in all of them. topi's are left out, since they clash.
    when: {missing: [python/tvm/relay]}
    precompile:
      - array
      - cmath
      - deque
      - filesystem
      - future
      - list
      - map
      - numeric
      - random
      - set
      - stack
      - variant
      - tvm/arith/int_solver.h
      - tvm/arith/iter_affine_map.h
      - tvm/ffi/extra/serialization.h
      - tvm/ir/scope_stack.h
      - tvm/relax/analysis.h
      - tvm/relax/attrs/create.h
      - tvm/relax/attrs/datatype.h
      - tvm/relax/attrs/image.h
      - tvm/relax/attrs/index.h
      - tvm/relax/attrs/linear_algebra.h
      - tvm/relax/attrs/manipulate.h
      - tvm/relax/attrs/nn.h
      - tvm/relax/attrs/op.h
      - tvm/relax/attrs/search.h
      - tvm/relax/attrs/statistical.h
      - tvm/relax/dataflow_matcher.h
      - tvm/relax/expr_functor.h
      - tvm/relax/nested_msg.h
      - tvm/relax/op_attr_types.h
      - tvm/relax/transform.h
      - tvm/script/ir_builder/ir/ir.h
      - tvm/script/printer/ir_docsifier.h
      - tvm/target/codegen.h
      - tvm/te/operation.h
      # Before tir is divided, and after.
      - tvm/meta_schedule/task_scheduler.h
      - tvm/tir/analysis.h
      - tvm/tir/builtin.h
      - tvm/tir/data_layout.h
      - tvm/tir/transform.h
      - tvm/s_tir/data_layout.h
      - tvm/s_tir/meta_schedule/task_scheduler.h
      - tvm/s_tir/stmt.h
      - tvm/s_tir/transform.h

  clashes-after-relay:
    why: Each file clashes with an earlier one in its unity chunk. Listing it saves a failed compile.
    when: {missing: [python/tvm/relay]}
    cut_before:
      - src/relax/analysis/layout_transformation.cc
      - src/relax/analysis/shape_analysis.cc
      - src/relax/transform/expand_matmul_of_sum.cc
      - src/relax/transform/remove_unused_parameters.cc
      - src/relax/transform/reorder_take_after_matmul.cc
      - src/target/llvm/llvm_instance.cc
      - src/topi/einsum.cc
      - src/topi/nn.cc
      - src/topi/transform.cc
      - src/topi/vision.cc
    rules:
      - when: {missing: [src/s_tir]}
        cut_before:
          - src/meta_schedule/schedule/cuda/winograd.cc
          - src/relax/backend/vm/codegen_vm.cc
          - src/target/opt/build_rocm_off.cc
          - src/tir/transforms/make_unpacked_api.cc
      - when: {exists: [src/s_tir]}
        cut_before:
          - src/relax/ir/block_builder.cc
          - src/s_tir/meta_schedule/schedule/cuda/winograd.cc
          - src/s_tir/transform/hoist_expression.cc
          - src/s_tir/transform/inject_virtual_thread.cc
          - src/target/llvm/codegen_aarch64.cc

  every-era:
    use: [standard-headers]
    inputs: [CMakeLists.txt, cmake, include, src, 3rdparty]
    outputs: ["*.so"]
    exclude:
      # Large submodules, read only under options that are off.
      - 3rdparty/cutlass*
      - 3rdparty/flashinfer
      - 3rdparty/libflash_attn
      - 3rdparty/OpenCL-Headers
      # The FFI's Python is built separately, so a bump that changes no C++ shares a build.
      - 3rdparty/*tvm-ffi/python
      - 3rdparty/*tvm-ffi/pyproject.toml
      - 3rdparty/*tvm-ffi/addons
      - 3rdparty/*tvm-ffi/docs
      - 3rdparty/*tvm-ffi/examples
      - 3rdparty/*tvm-ffi/rust
      - 3rdparty/*tvm-ffi/tests
      - 3rdparty/*tvm-ffi/*.md
      - 3rdparty/*tvm-ffi/.*
    ignore_flags: [-fno-rtti, -DDMLC_ENABLE_RTTI=0]
    env: {PYTHONPATH: $SRC/python}
    smoke: [python3 -c 'import tvm']
    default_features: [llvm]
    features:
      llvm:
        proof: grep -rq --include='libtvm*.so' LLVMInitialize .
      cuda:
        why: CUDA 12.8 accepts every gxx here as its host compiler, but not every clangxx.
        packages: [cuda-version=12.8, cuda-nvcc, cuda-cudart-dev, cuda-driver-dev, cuda-nvrtc-dev]
        env: {CUDAHOSTCXX: $TOOLCHAIN/bin/g++}
        # TVM links the driver's library. Where there is no driver, the toolkit's stub stands in.
        after:
          - mkdir no-gpu && cp "$TOOLCHAIN"/targets/*/lib/stubs/libcuda.so no-gpu/libcuda.so.1
        outputs: [no-gpu]
        env_without_gpu: {LD_LIBRARY_PATH: $BUILD/no-gpu}
        proof: grep -rq --include='libtvm*.so' cudaMemcpyPeerAsync .
      vta_fsim:
        when: {missing: [vta/python]}
        refuse: VTA was removed from TVM in 2024-11, and this tree does not have it

  python-2025:
    why: Once Relay is gone, `import tvm` needs these packages.
    pip: [cloudpickle, ml_dtypes, numpy, packaging, psutil, pytest, scipy, tornado, typing_extensions]

  orcjit:
    why: This JIT runs what LLVM compiles. Without it TVM imports, but calling a function fails.
    features:
      llvm:
        pip: [apache-tvm-ffi-orcjit]

  synr:
    why: TVMScript parses with synr from 2020-10 to 2022. Releases differ, so follow TVM's pin.
    rules:
      - why: TVM does not pin synr until 2021-08.
        when:
          exists: [python/tvm/relay, python/tvm/script]
          missing: [python/tvm/script/parser]
          lacks: {python/gen_requirements.py: '"synr", "=='}
        pip: [synr<0.4]
      - {when: {contains: {python/gen_requirements.py: '"synr", "==0.3'}}, pip: [synr==0.3]}
      - {when: {contains: {python/gen_requirements.py: '"synr", "==0.4.0'}}, pip: [synr==0.4.0]}
      - {when: {contains: {python/gen_requirements.py: '"synr", "==0.4.1'}}, pip: [synr==0.4.1]}
      - {when: {contains: {python/gen_requirements.py: '"synr", "==0.5'}}, pip: [synr==0.5.0]}
      - {when: {contains: {python/gen_requirements.py: '"synr", "==0.6'}}, pip: [synr==0.6.0]}

  vta:
    why: Until VTA is removed in 2024-11, cmake runs vta_config.py even with no simulator.
    when: {exists: [vta/python]}
    inputs:
      - vta/config # moved to vta/vta-hw, then 3rdparty/vta-hw, in 2020-03
      - vta/vta-hw
      - vta/include
      - vta/src
      - vta/runtime
      - vta/python/vta/pkg_config.py # read by the early vta_config.py
    env: {PYTHONPATH: $SRC/vta/python}
    features:
      vta_fsim:
        # cmake's status line about VTA is the same with and without the simulator.
        proof: grep -q vta.simulator.profiler_status libvta*.so
        # Under `python3 -c`, vta leaves out vta.top, and with it topi.
        smoke: [echo 'import vta' | python3 -]
        rules:
          - why: Until 2019-08 there is one library, and vta_config.json makes it the simulator.
            when: {lacks: {cmake/modules/VTA.cmake: USE_VTA_FSIM}}
            targets: [vta]
          - when: {contains: {cmake/modules/VTA.cmake: USE_VTA_FSIM}}
            cmake: {USE_VTA_FSIM: ON}
            targets: [vta_fsim]

  antlr:
    why: Until 2020-08 Relay's text parser, which also reads the prelude, is generated by ANTLR.
    when: {exists: [python/tvm/relay/grammar]}
    rules:
      - why: A runtime other than the generator's prints a warning, and 4.10 cannot load the parser.
        when: {lacks: {python/tvm/relay/grammar/py3/RelayLexer.py: checkVersion("4.7.1")}}
        pip: [antlr4-python3-runtime==4.7.2]
      - why: The parser in some commits was generated with ANTLR 4.7.1.
        when: {contains: {python/tvm/relay/grammar/py3/RelayLexer.py: checkVersion("4.7.1")}}
        pip: [antlr4-python3-runtime==4.7.1]

  git:
    why: setup.py runs version.py, which needs git even where there is no repository.
    packages: [git]

  cython-in-tree:
    why: From 2025-02 to 2025-08, cmake runs setup.py, which writes an extension into the tree.
    when: {contains: {CMakeLists.txt: tvm_cython}}
    use: [git]
    inputs:
      - README.md
      - version.py
      - python/setup.py
      - python/gen_requirements.py
      - python/tvm/libinfo.py
      - python/tvm/_ffi/libinfo.py
      - python/tvm/_ffi/_cython
      - python/tvm/_ffi/_cy3
      - python/tvm/ffi/cython
    build_pip: [cython<3.1, setuptools]
    pip: [attrs, decorator]
    targets: [tvm_cython]
    after:
      - cd "$SRC" && find python -name 'core*.so' -not -path '*/build/*' | xargs cp --parents -t "$BUILD"
    links:
      python/tvm/_ffi/_cy3: [python/tvm/_ffi/_cy3/*.so]
      python/tvm/ffi: [python/tvm/ffi/*.so]

recipes:
  - name: tvm-ffi
    why: Builds the FFI on its own, and as a part of TVM from 2025-08.
    when: {exists: [python/tvm_ffi]}
    provides: {apache-tvm-ffi: tvm_ffi}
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
      why: ccache cannot cache libbacktrace's configure script, and errors name their file anyway.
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
    smoke: [python3 -c 'import tvm_ffi']

  - name: tvm-tirx
    why: From 2026-10 the core is a submodule, with the FFI nested in it and every option renamed.
    when: {exists: [3rdparty/tvm-tirx]}
    use: [toolchain-2025, every-era, headers-tirx, headers-after-relay, python-2025, orcjit]
    parts: {tvm-ffi: 3rdparty/tvm-tirx/3rdparty/tvm-ffi}
    inputs: [tests/cpp/CMakeLists.txt] # read even with the tests off
    exclude: [3rdparty/tvm-tirx/python, 3rdparty/tvm-tirx/docs]
    # No targets: nothing links the LLVM backend, and Python does not miss it, so build them all.
    cmake:
      TVM_USE_INSTALLED_TIRX: OFF
      TVM_USE_GTEST: OFF
      TVM_TIRX_USE_LLVM: OFF # the features decide, not what happens to be installed
      TVM_TIRX_USE_CUDA: OFF
      TVM_TIRX_USE_Z3: OFF
      TVM_TIRX_USE_RUST: OFF # or configuring runs `cargo fetch`
      TVM_FFI_USE_LIBBACKTRACE: OFF
    env:
      PYTHONPATH: $SRC/3rdparty/tvm-tirx/python
      TVM_LIBRARY_PATH: $BUILD/lib
      TVM_TIRX_LIBRARY_PATH: $BUILD/lib
    features:
      llvm:
        cmake: {TVM_TIRX_USE_LLVM: llvm-config}
      cuda:
        cmake:
          TVM_TIRX_USE_CUDA: $TOOLCHAIN/targets/x86_64-linux
          CUDA_CUDA_LIBRARY: $TOOLCHAIN/targets/x86_64-linux/lib/stubs/libcuda.so
          CMAKE_CUDA_ARCHITECTURES: 80 # the default, native, needs a GPU to query

  - name: tvm
    why: Builds TVM from 0.6.dev until its core moves to a submodule.
    when: {exists: [python/tvm]}
    use:
      - every-era
      - headers-2020
      - headers-2026
      - headers-after-relay
      - clashes-after-relay
      - vta
      - antlr
      - synr
      - cython-in-tree
    targets: [tvm_runtime]
    features:
      llvm:
        cmake: {USE_LLVM: llvm-config}
      cuda:
        cmake:
          USE_CUDA: $TOOLCHAIN/targets/x86_64-linux
          # TVM's own search does not look in lib/stubs.
          CUDA_CUDA_LIBRARY: $TOOLCHAIN/targets/x86_64-linux/lib/stubs/libcuda.so
        rules:
          - why: The default CUDA architecture, native, needs a GPU to query.
            when: {contains: {cmake/modules/CUDA.cmake: CMAKE_CUDA_ARCHITECTURES}}
            cmake: {CMAKE_CUDA_ARCHITECTURES: 80}
          - why: From 2026-05 each device has a library, and Python skips a missing one silently.
            when: {contains: {cmake/modules/CUDA.cmake: tvm_runtime_cuda}}
            targets: [tvm_runtime_cuda]
    rules:
      # The toolchain. Exactly one of these fits.
      - why: The LLVM backend left src/codegen in 2020-01, just after LLVM 10's API had settled.
        when: {exists: [python/tvm/relay, src/codegen/llvm]}
        use: [toolchain-2019]
      - when: {exists: [python/tvm/relay], missing: [src/codegen/llvm]}
        rules:
          - {when: {contains: {CMakeLists.txt: c++14}}, use: [toolchain-2020]}
          - {when: {lacks: {CMakeLists.txt: c++14}}, use: [toolchain-2022]}
      - when: {missing: [python/tvm/relay]}
        use: [toolchain-2025, python-2025]

      # Libraries.
      - why: NNVM's compiler is a library of its own until 2019-12.
        when: {contains: {CMakeLists.txt: add_library(nnvm_compiler}}
        inputs: [nnvm/include, nnvm/src]
        targets: [nnvm_compiler]
        env: {PYTHONPATH: $SRC/nnvm/python}
      - why: topi is a library and a package of its own until 2020-08.
        when: {contains: {CMakeLists.txt: add_library(tvm_topi}}
        inputs: [topi/include, topi/src]
        targets: [tvm_topi]
        env: {PYTHONPATH: $SRC/topi/python}
      - why: The compiler is libtvm until 2026-04.
        when: {lacks: {CMakeLists.txt: add_library(tvm_compiler}}
        targets: [tvm]
        env: {TVM_LIBRARY_PATH: $BUILD}
      - why: From 2026-04 the compiler is libtvm_compiler, and every library lands in lib/.
        when: {contains: {CMakeLists.txt: add_library(tvm_compiler}}
        targets: [tvm_compiler]
        env: {TVM_LIBRARY_PATH: $BUILD/lib}
      - why: From 2026-05 the contrib runtimes have a library of their own.
        when: {contains: {CMakeLists.txt: tvm_runtime_extra}}
        targets: [tvm_runtime_extra]

      # Options.
      - why: Relay's vision and random operators need these options, which are off until 2020.
        when: {exists: [python/tvm/relay]}
        cmake: {USE_SORT: ON, USE_RANDOM: ON}
        env: {TOPHUB_LOCATION: NONE} # tuning logs fetched at run time would vary the result
      - why: TVM has libbacktrace from 2021-03, and ccache cannot cache its configure script.
        when: {contains: {CMakeLists.txt: tvm_option(USE_LIBBACKTRACE}}
        cmake: {USE_LIBBACKTRACE: OFF}
      - why: Otherwise a GoogleTest that happens to be installed brings in tests/cpp.
        when: {contains: {CMakeLists.txt: tvm_option(USE_GTEST}}
        cmake: {USE_GTEST: OFF}
      - why: Shortly before the tirx split, cmake enters tests/cpp even with the tests off.
        when: {exists: [tests/cpp/CMakeLists.txt]}
        inputs: [tests/cpp/CMakeLists.txt]

      # The FFI.
      - why: From 2025-05 the FFI is in ffi/.
        when: {exists: [ffi/CMakeLists.txt]}
        inputs: [ffi/CMakeLists.txt, ffi/cmake, ffi/include, ffi/src, ffi/3rdparty]
      - why: From 2025-08 the FFI is a Python package too.
        when: {exists: [ffi/pyproject.toml]}
        parts: {tvm-ffi: ffi}
      - why: From 2025-09 the FFI is a submodule, with a libbacktrace of its own.
        when: {exists: [3rdparty/tvm-ffi]}
        parts: {tvm-ffi: 3rdparty/tvm-ffi}
        cmake: {TVM_FFI_USE_LIBBACKTRACE: OFF}
      - why: Shortly before the tirx split, the JIT becomes an add-on of the FFI.
        when: {contains: {python/tvm/__init__.py: tvm_ffi_orcjit}}
        use: [orcjit]

# What `tvmbisect selftest` builds. A date means main's last commit by that day.
selftest:
  eras:
    - {name: HalideIR and NNVM, at: 2019-06-01, features: [llvm, vta_fsim]}
    - {name: vta_fsim and NNVM, at: v0.6.0, features: [llvm, vta_fsim]}
    - {name: vta/config, at: 09c55fd1f3354d2280bb792a252590ac6bd68e58, features: [llvm, vta_fsim]}
    - {name: vta-hw submodule, at: 2020-05-01, features: [llvm, vta_fsim]}
    - {name: topi in tvm, at: c9474639dd3761b78a457ab274603d87a3dcf9b8, features: [llvm, vta_fsim]}
    - {name: libbacktrace, at: v0.8.0, features: [llvm, vta_fsim]}
    - {name: C++17, at: v0.10.0, features: [llvm, vta_fsim]}
    - {name: unity, at: 2024-06-01, features: [llvm, vta_fsim]}
    - {name: VTA gone, at: 2025-01-01, features: [llvm]}
    - {name: Relay gone, at: 2025-04-01, features: [llvm]}
    - {name: FFI in the tree, at: 2025-07-01, features: [llvm]}
    - {name: FFI as a package, at: 2025-09-01, features: [llvm]}
    - {name: tvm-ffi submodule, at: 2025-12-01, features: [llvm]}
    - {name: tvm_compiler, at: 2026-05-01, features: [llvm]}
    - {name: C++20, at: 2026-08-01, features: [llvm]}
    - {name: tvm-tirx, at: 2026-11-01, features: [llvm]}
  run: |
    python3 - $FEATURES <<'END'
    import importlib.util, sys
    for feature in sys.argv[1:]:
        import tvm
        if feature == "vta_fsim":
            from vta.testing import simulator
            is_on = simulator.enabled()
        elif importlib.util.find_spec("tvm_tirx"):
            is_on = importlib.import_module("tvm_tirx.runtime").enabled(feature)
        else:  # tvm.module became tvm.runtime in 2020-02
            is_on = (getattr(tvm, "module", None) or tvm.runtime).enabled(feature)
        assert is_on, feature + " is off"
    END
