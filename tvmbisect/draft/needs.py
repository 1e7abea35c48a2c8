"""Guesses what a repro needs besides a default build: packages, features and the network."""

import re
import sys
from collections.abc import Collection, Iterator

from tvmbisect.draft.entry import CaseKey
from tvmbisect.spec.load import shipped_config
from tvmbisect.toolchain.pip import package_of

# A frontend imports its framework itself, so a traceback may be the only sign of it.
_FRONTEND = re.compile(r"\bfrom_(keras|mxnet|onnx|paddle|pytorch|tensorflow|tflite)\b")
_FEATURES = {
    "vta_fsim": re.compile(r"\bvta\b"),
    "cuda": re.compile(r"\b(cuda|nvidia|tvm\.gpu)\b"),
}
_DOWNLOADS = re.compile(r"\b(urlretrieve|urlopen|download\w*|from_pretrained)\(|pretrained=True")


def tvm_modules() -> set[str]:
    return set(shipped_config().under_test.packages)


def find_needs(repro: str, imports: Collection[str], report: str) -> Iterator[CaseKey]:
    code = re.sub(r"(^|\s)#.*", "", repro, flags=re.M)
    if features := [name for name, sign in _FEATURES.items() if sign.search(code)]:
        doubt = "Guessed from the repro."
        if "cuda" in features:
            doubt += " Add `gpu: true` if the bug shows only when a kernel runs."
        yield CaseKey("features", ["llvm", *features], doubt)
    if packages := _packages(code, imports, report):
        doubt = "Guessed from import names. Check that each is the package meant, and pin versions."
        yield CaseKey("pip", packages, doubt)
    if _DOWNLOADS.search(code):
        yield CaseKey(
            "network", True, "The repro seems to download files. `downloads` caches them."
        )


def _packages(code: str, imports: Collection[str], report: str) -> list[str]:
    modules = imports or _FRONTEND.findall(report) + re.findall(r"\bpytest\b", code)
    foreign = set(modules) - tvm_modules() - sys.stdlib_module_names
    return sorted({package_of(module) for module in foreign})
