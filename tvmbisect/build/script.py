"""Writes the shell script that builds a recipe. Its text is part of the build's key."""

import re
import shlex
from collections.abc import Mapping
from pathlib import PurePosixPath

from tvmbisect.build.model import Build
from tvmbisect.build.recipe import ResolvedRecipe
from tvmbisect.spec.case import Profile
from tvmbisect.spec.config import Settings

FEATURE_IS_OFF = "error: the build succeeded, but without the feature"
SETTINGS_FILE = "apart.cmake"
"""This file in `$WORK` keeps settings out of the script, so that builds still share objects."""

_UPSTREAM_BUILD = "$WORK/upstream"
_COMPILER_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS")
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
_NINJA = 'ninja -C "$BUILD" -j "$JOBS" -- "$@"'
# A header that a build step writes without declaring it may shadow one that a kept object used.
_NINJA_UNTIL_CURRENT = f"""\
status=0; {_NINJA} || status=$?
if [ -n "${{TVMBISECT_LISTINGS-}}" ]; then
  outdated=$(python3 -SE "$GUEST/lookups.py" update)
  if [ -n "$outdated" ]; then status=0; {_NINJA} || status=$?; fi
fi
[ "$status" = 0 ] || exit "$status"\
"""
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


def script_to_run(build: Build) -> str:
    """Add the steps that the method key leaves out, since they change no ordinary object."""
    checked = f"if {_CYTHON_CACHE_WORKS}; then\n{_CACHE_CYTHON}\nfi"
    script = build.script.replace(_CACHE_CYTHON, checked)
    if build.uses_cmake:
        script = script.replace(_NINJA, _NINJA_UNTIL_CURRENT, 1)
    return f"{build.upstream.configure}\n{script}" if build.upstream else script


def configure_upstream(faithful: Settings) -> str:
    """Return the command that configures the faithful profile beside a fast build."""
    options = _COMMON_OPTIONS | faithful.cmake | {"CMAKE_CXX_SCAN_FOR_MODULES": "OFF"}
    unset = [f"--unset={name}" for name in _COMPILER_VARIABLES]
    env = [f"{name}={faithful.env[name]}" for name in _COMPILER_VARIABLES if name in faithful.env]
    cmake = ["cmake", "-S", "$SRC", "-B", _UPSTREAM_BUILD, "-G", "Ninja", "-Wno-dev"]
    defines = [f"-D{name}={value}" for name, value in options.items()]
    command = " ".join(map(shell_word, ["env", *unset, *env, *cmake, *defines]))
    log = shell_word(f"{_UPSTREAM_BUILD}.log")
    return f'(cd "$SRC" && {command}) >{log} 2>&1 || {{ cat {log}; exit 1; }}'


def cmake_settings(build: Build) -> str:
    """Return the cmake code that tells fast.cmake which files to treat differently."""
    sources = build.upstream.sources if build.upstream else ()
    # No target can list a name with a stray bracket, and it would swallow the names after it.
    listed = ";".join(path for path in sources if path.count("[") == path.count("]"))
    settings = {
        "APART": re.sub(r'[\\"$]', r"\\\g<0>", listed),
        "UPSTREAM": build.key,
        "NO_UNITY": "ON" if build.without_unity else "OFF",
    }
    return "".join(f'set(TVMBISECT_{k} "{v}" CACHE STRING "")\n' for k, v in settings.items())


def launcher_settings(build: Build) -> dict[str, str]:
    """Return the variables that tell the launcher how to compile a file as upstream does."""
    if not (upstream := build.upstream):
        return {}
    names = sorted({PurePosixPath(path).name for path in upstream.headers})
    return {
        "TVMBISECT_UPSTREAM_BUILD": _UPSTREAM_BUILD,
        "TVMBISECT_UPSTREAM_HEADERS": "/".join(names),
    }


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
        defines += f' -C "$WORK/{SETTINGS_FILE}"'
    return [
        _LAUNCHER,
        *([_CLANG] if profile == "fast" else []),
        f'cmake -S "$SRC" -B "$BUILD" -G Ninja -Wno-dev {defines}',
        *([_CACHE_CYTHON] if profile == "fast" else []),
        f"set -- {shlex.join(settings.targets)}",
        _REFRESH_LISTINGS,
        _NINJA,
        "unset TVMBISECT_LISTINGS",  # they do not cover what later commands may generate
    ]


def _subshell(command: str) -> str:
    return f"bash -ec {shlex.quote(command)}"
