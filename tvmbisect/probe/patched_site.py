"""Runs a wheel with changes to its Python, without writing to the installed files.

Those are hard links that other installations share. So the changed files go in a folder of their
own, which links to everything else in `$SITE`, and then takes its place.
"""

from dataclasses import replace
from pathlib import Path

from tvmbisect.build.plan import PatchedWheel
from tvmbisect.history.graph import Graph
from tvmbisect.probe.bytecode import SOURCES
from tvmbisect.sandbox.model import PATCHED_SITE, Job, Mount
from tvmbisect.util.files import empty_folder

# The job makes the links, since in Docker only it can list $SITE. ln skips the names that exist.
_TAKE_OVER = f"""\
(cd "${PATCHED_SITE}" && find . -type d ! -name __pycache__ | while IFS= read -r folder; do
  ln -st "$folder" "$SITE/$folder"/* 2>/dev/null
done)
export PYTHONPATH="${{PYTHONPATH//"$SITE"/"${PATCHED_SITE}"}}" SITE="${PATCHED_SITE}"
"""


def with_patched_site(job: Job, wheel: PatchedWheel, folder: Path) -> Job:
    """Write a wheel's changed files to a folder, and make a job use that as its `$SITE`."""
    empty_folder(folder)
    repository, files = wheel.patched.repository, wheel.patched.files()
    for path in Graph(repository).changed_paths(wheel.installed.sha, wheel.patched.sha):
        file = folder / path
        # A link to the installed folder would share bytecode with the unchanged file.
        (file.parent / "__pycache__").mkdir(parents=True, exist_ok=True)
        if entry := files.get(path):
            file.write_bytes(repository.read(entry.sha))
        else:
            file.symlink_to("deleted")  # a broken link, which keeps the installed file out
    mounts = {**job.mounts, PATCHED_SITE: Mount(folder, writable=True)}
    sources = {name: paths.replace("$SITE", f"${PATCHED_SITE}") for name, paths in SOURCES.items()}
    return replace(job, mounts=mounts, env={**job.env, **sources}, script=_TAKE_OVER + job.script)
