"""The tirx recipe against the apache-tvm-tirx wheel, which is upstream's own build of that core."""

import subprocess
import sys

import pytest

from tvmbisect.spec.load import shipped_config
from tvmbisect.toolchain.pip import run_uv


@pytest.mark.real
def test_the_precompiled_headers_are_in_the_wheel_and_compile_together(tmp_path):
    flags = [f"--python={sys.executable}", f"--target={tmp_path}", "--no-deps"]
    # The wheel runs with a later FFI, but its headers do not compile against 0.1.16's.
    run_uv("pip", "install", *flags, "apache-tvm-tirx==0.1.0a4", "apache-tvm-ffi==0.1.15.post1")
    headers = shipped_config().shared["headers-tirx"].precompile
    assert "tvm/sym/analyzer.h" in headers
    folders = ["-Itvm_tirx/include", "-Itvm_ffi/include"]
    compiled = subprocess.run(
        ["c++", "-std=c++20", "-fsyntax-only", *folders, "-xc++", "-"],
        input="".join(f"#include <{header}>\n" for header in headers),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert compiled.returncode == 0, compiled.stderr
