"""The settings that say how to run a case. None of them changes an answer."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tvmbisect.errors import BadInput
from tvmbisect.util.units import parse_size

Backend = Literal["auto", "docker", "local"]
DEFAULT_CACHE_LIMIT = "10G"


def variable_for(name: str) -> str:
    return f"TVMBISECT_{name.upper().replace('-', '_')}"


def cache_folder(given: Path | None) -> Path:
    from platformdirs import user_cache_path

    try:
        return (given.expanduser() if given else user_cache_path("tvmbisect")).resolve()
    except RuntimeError as error:  # a uid with no name, and no HOME
        raise BadInput(
            f"there is no home folder for the cache: {error}", "Pass --cache-dir."
        ) from error


@dataclass(frozen=True)
class Options:
    """The machine's flags, parsed for the rest of the code. `spec.flags` describes each."""

    cache_dir: Path
    backend: Backend = "auto"
    deadline: float | None = None
    """When the budget ends, by `time.time()`, so that it means the same on a cluster's workers."""
    jobs: int | None = None
    cache_limit: int = parse_size(DEFAULT_CACHE_LIMIT)
    fresh: bool = False
    cluster: str | None = None
    store: str | None = None
    fills_store: bool = False
    """True if a build that cannot be uploaded to the store is an error, as in `prebuild`."""
    ccache_remote: str | None = None

    @property
    def cores(self) -> int:
        return self.jobs or len(os.sched_getaffinity(0))

    def seconds_left(self, grace: float = 0) -> float | None:
        return None if self.deadline is None else max(self.deadline - time.time(), 0) + grace
