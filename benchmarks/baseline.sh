#!/usr/bin/env bash
# What a careful maintainer does without tvmbisect: `git bisect run` with TVM's default flags,
# Ninja, ccache and one incremental build folder, after checking both ends.
#
# Usage, in a clone: baseline.sh tvm|tvm-ffi break|fix OLD NEW REPRO
# The compilers, LLVM and Python come from PATH.
set -euo pipefail

build_ffi() {
  cmake -S "$1" -B build-ffi -G Ninja -DCMAKE_BUILD_TYPE=Release -DTVM_FFI_BUILD_PYTHON_MODULE=ON \
    -DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache &&
    ninja -C build-ffi &&
    rm -rf site && mkdir -p site/apache_tvm_ffi-0.dist-info &&
    cp -r "$1/python/tvm_ffi" site/ &&
    cmake --install build-ffi --prefix site/tvm_ffi >/dev/null &&
    printf 'Name: apache-tvm-ffi\nVersion: 0\n' >site/apache_tvm_ffi-0.dist-info/METADATA &&
    echo tvm_ffi/lib/libtvm_ffi.so,, >site/apache_tvm_ffi-0.dist-info/RECORD
}

build() {
  if [ "$project" = tvm-ffi ]; then
    build_ffi .
  else
    build_ffi 3rdparty/tvm-ffi && cmake -S . -B build -G Ninja -DUSE_LLVM=llvm-config &&
      ninja -C build tvm_compiler tvm_runtime
  fi
}

# Exits 0 where the commit behaves like OLD, 1 like NEW, 125 where it does not build.
probe() {
  build || return 125
  local passed=0
  PYTHONPATH=$PWD/site:$PWD/python:${PYTHONPATH:-} python "$repro" || passed=1
  if [ "$kind" = break ]; then return $passed; else return $((1 - passed)); fi
}

project=$1 kind=$2 repro=$5
if [ "${6:-}" = probe ]; then
  probe || exit
  exit 0
fi

git checkout -q "$3"
probe
git checkout -q "$4"
probe || [ $? = 1 ]
git bisect start "$4" "$3"
git bisect run "$0" "$@" probe
