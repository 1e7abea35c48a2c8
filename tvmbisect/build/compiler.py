"""Runs one build in its slot's work folder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from tvmbisect.build.model import GUEST, GUEST_VERSIONS, Build
from tvmbisect.build.script import SETTINGS_FILE, cmake_settings, launcher_settings, script_to_run
from tvmbisect.build.slots import holds, mark
from tvmbisect.errors import BudgetSpent
from tvmbisect.events import Progress
from tvmbisect.sandbox.model import Job, Mount, Sandbox
from tvmbisect.sandbox.trouble import check_build
from tvmbisect.spec.options import Options
from tvmbisect.store.cache import Cache
from tvmbisect.store.relocation import ROOM
from tvmbisect.util.files import empty_folder, remove, write_text
from tvmbisect.verdict.model import Run

_MEMORY_PER_JOB = 2 * 1024**3
_GRACE_SECONDS = 60  # past the budget, so that even a tiny budget makes progress


@dataclass(frozen=True)
class TreeCompiler:
    sandbox: Sandbox
    cache: Cache
    options: Options
    progress: Progress

    def compile(self, build: Build, slot: Path, suspects: Sequence[str] = ()) -> tuple[Run, Path]:
        """Compile a build, `suspects` first, and return the run and its output folder."""
        work_folder = slot / f"{build.part or 'main'}-{build.profile}"
        folder = work_folder / "build"
        build.inputs.check_out(work_folder / "src")
        if build.uses_cmake and holds(folder, build.method_key):
            _keep_only_objects(folder)
        else:
            empty_folder(folder)
        mark(folder, build.method_key)
        home = empty_folder(work_folder / "work")
        if build.uses_cmake:
            write_text(home / SETTINGS_FILE, cmake_settings(build))
        mounts = {
            "SRC": Mount(work_folder / "src", writable=True),
            "BUILD": Mount(folder, writable=True),
            "WORK": Mount(home, writable=True),
            "CCACHE_DIR": Mount(self.cache.folder("ccache"), writable=True),
            "GUEST": Mount(GUEST),
        }
        job = Job(
            script_to_run(build),
            build.toolchain,
            slot,
            mounts,
            env=self._environment(build, work_folder) | {"SUSPECTS": "\n".join(suspects)},
            # Only Ninja can pick up where it was stopped.
            timeout=self.options.seconds_left(_GRACE_SECONDS) if build.uses_cmake else None,
            network=True,
        )
        finished = self.sandbox.run(job, self._watch_ninja)
        if finished.timed_out:
            raise BudgetSpent("the budget is spent; ccache has what was compiled so far")
        check_build(finished, slot)
        return finished, folder

    def _environment(self, build: Build, work_folder: Path) -> dict[str, str]:
        memory_allows = psutil.virtual_memory().total // _MEMORY_PER_JOB
        remote = self.options.ccache_remote
        # A ccache entry is only as sound as the lookups.py that listed its dependencies.
        compiler = f"{build.toolchain.conda_key} {build.machine} {GUEST_VERSIONS['faithful']}"
        is_in_cache = self.sandbox.name == "local" and build.toolchain.layers
        link_flags = f"{build.env.get('LDFLAGS', '')} {ROOM}".strip()
        return {
            "JOBS": str(self.options.jobs or max(1, min(self.options.cores, memory_allows))),
            # With no repository in sight, the compiled-in git hash is the same for every commit.
            "GIT_CEILING_DIRECTORIES": str(work_folder),
            "CCACHE_COMPILERCHECK": f"string:{compiler}",
            # Direct mode misses a header that shadows another. lookups.py turns it on where it can.
            "CCACHE_NODIRECT": "1",
            "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_ctime,include_file_mtime",
            "CCACHE_MAXSIZE": f"{max(1, self.options.cache_limit // 1024**2)}Mi",
            **({"CCACHE_REMOTE_STORAGE": remote} if remote else {}),
            **launcher_settings(build),
            **build.env,
            **({"LDFLAGS": link_flags} if is_in_cache else {}),
        }

    def _watch_ninja(self, chunk: bytes) -> None:
        if counts := re.findall(rb"^\[(\d+)/(\d+)\]", chunk, re.MULTILINE):
            self.progress.built(*map(int, counts[-1]))


def _keep_only_objects(folder: Path) -> None:
    """Delete all but the objects, whose dependencies the compiler and lookups.py track.

    Keeping cmake's cache, generated sources or libraries would mean trusting the tree's rules.
    """
    for path in folder.iterdir():
        is_objects = folder.name == "CMakeFiles" and path.suffix == ".dir"
        if is_objects or path.name in (".ninja_deps", ".ninja_log"):
            continue
        if path.is_dir() and not path.is_symlink() and any(path.glob("**/*.dir")):
            _keep_only_objects(path)
        else:
            remove(path)
