"""Writes the shell script that builds a recipe. Its text is part of the build's key."""

import re
import shlex
from collections.abc import Mapping, Sequence

from tvmbisect.build.recipe import ResolvedRecipe
from tvmbisect.spec.case import Profile
from tvmbisect.spec.config import Settings

FEATURE_IS_OFF = "error: the build succeeded, but without the feature"
NO_UNITY_FILE = "apart.cmake"
"""This file in `$WORK` keeps the list out of the script, so that builds still share objects."""

_COMMON_OPTIONS = {
    "CMAKE_PREFIX_PATH": "$TOOLCHAIN",
    # Stored builds are unpacked elsewhere, and must not find their siblings in the work folder.
    "CMAKE_BUILD_RPATH_USE_ORIGIN": "ON",
}
_LAUNCHER = """\
launcher=$(command -v ccache || true)
if command -v python3 >/dev/null; then launcher="python3;-SE;$GUEST/lookups.py;launch"; fi
export CMAKE_C_COMPILER_LAUNCHER="$launcher" CMAKE_CXX_COMPILER_LAUNCHER="$launcher"\
"""
# Without the header listings of lookups.py, Ninja must trust no object.
_REFRESH_LISTINGS = """\
if command -v python3 >/dev/null; then
  export TVMBISECT_LISTINGS="$BUILD/CMakeFiles/tvmbisect.dir/listings"
  python3 -SE "$GUEST/lookups.py" refresh
  python3 -SE "$GUEST/suspects.py" "$@"
else
  rm -f "$BUILD/.ninja_deps"
fi"""
# The newest clang is the fastest. The toolchain may also have an older one, for its LLVM.
_CLANG = """\
v=$(printf '%s\\n' "$TOOLCHAIN"/bin/clang++-* | grep -oe '-[0-9][0-9]*$' | sort -V | tail -n 1)
if command -v "clang++$v" >/dev/null; then export CC="${CC:-clang$v}" CXX="${CXX:-clang++$v}"; fi"""
# ccache cannot cache Cython, which has a cache of its own from 3.1. That keeps a failure as an
# empty archive, and would replay it as a success.
_CACHE_CYTHON = """\
if grep -q ' -m cython ' "$BUILD/build.ninja" && python3 -m cython --help | grep -q -e --cache; then
  export CYTHON_CACHE_DIR="$CCACHE_DIR/cython"
  mkdir -p "$CYTHON_CACHE_DIR" && find "$CYTHON_CACHE_DIR" -name '*.zip' -size 22c -delete
  sed -i 's/ -m cython / -m cython --cache /' "$BUILD/build.ninja"
fi"""
# Before 3.2.5, Cython unpacks a hit that has several files into folders named like those files.
_CYTHON_CACHE_WORKS = """\
printf '%s\\n' 3.2.5 "$(python3 -c 'import Cython; print(Cython.__version__)' 2>/dev/null)" \
| sort -V -C"""


def build_script(resolved: ResolvedRecipe, profile: Profile, *, uses_cmake: bool) -> str:
    settings = resolved.settings
    lines = ["set -e", 'cd "$SRC"']
    if uses_cmake:
        lines += _cmake_commands(settings, profile)
    elif settings.build:
        lines.append(_subshell(settings.build))
    lines += ['cd "$BUILD"', *map(_subshell, settings.after)]
    for feature, check in resolved.feature_checks.items():
        lines.append(f"{_subshell(check)} || {{ echo '{FEATURE_IS_OFF} {feature}'; exit 1; }}")
    return "\n".join(lines)


def without_faulty_cython_cache(script: str) -> str:
    """Return the script as it is run. The cache changes no output, so keys leave this check out."""
    return script.replace(_CACHE_CYTHON, f"if {_CYTHON_CACHE_WORKS}; then\n{_CACHE_CYTHON}\nfi")


def no_unity_setting(sources: Sequence[str]) -> str:
    """Return the cmake code that keeps these sources out of unity chunks."""
    # No target can list a name with a stray bracket, and it would swallow the names after it.
    listed = ";".join(path for path in sources if path.count("[") == path.count("]"))
    escaped = re.sub(r'[\\"$]', r"\\\g<0>", listed)
    return f'set(TVMBISECT_APART "{escaped}" CACHE STRING "")\n'


def shell_word(text: str) -> str:
    """Quote text for the shell, except for the variables that name the sandbox's folders."""
    pieces = re.split(r"\$\{?(SRC|BUILD|TOOLCHAIN|SITE|GUEST|WORK)\b\}?", text)
    quoted = (f'"${p}"' if i % 2 else shlex.quote(p) for i, p in enumerate(pieces) if p)
    return "".join(quoted) or "''"


def _cmake_commands(settings: Settings, profile: Profile) -> list[str]:
    options: Mapping[str, str] = _COMMON_OPTIONS | settings.cmake
    if profile == "fast":
        options = {
            **options,
            "CMAKE_PROJECT_INCLUDE": "$GUEST/fast.cmake",
            "TVMBISECT_PRECOMPILE": ";".join(settings.precompile),
            "TVMBISECT_IGNORE_FLAGS": ";".join(settings.ignore_flags),
            "TVMBISECT_CUT_BEFORE": ";".join(settings.cut_before),
        }
    defines = " ".join(shell_word(f"-D{name}={value}") for name, value in options.items())
    if profile == "fast":
        defines += f' -C "$WORK/{NO_UNITY_FILE}"'
    return [
        _LAUNCHER,
        *([_CLANG] if profile == "fast" else []),
        f'cmake -S "$SRC" -B "$BUILD" -G Ninja -Wno-dev {defines}',
        *([_CACHE_CYTHON] if profile == "fast" else []),
        f"set -- {shlex.join(settings.targets)}",
        _REFRESH_LISTINGS,
        'ninja -C "$BUILD" -j "$JOBS" -- "$@"',
        "unset TVMBISECT_LISTINGS",  # they do not cover what later commands may generate
    ]


def _subshell(command: str) -> str:
    return f"bash -ec {shlex.quote(command)}"
