"""Finds the commit or the wheels that a CI job tested, in what GitHub Actions and Jenkins print."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tvmbisect.draft.entry import CaseKey
from tvmbisect.draft.revisions import VERSION, Stated
from tvmbisect.draft.wheels import all_wheels, default_wheel
from tvmbisect.util.redact import redact

_REMOTE = re.compile(
    r"(?:git(?:\.exe\"?)? remote add origin|Cloning repository|Fetching upstream changes from)"
    r" ((?:https?://|ssh://|git@)\S+)"
)
_COMMIT = re.compile(r"(?:Checking out Revision |git\S* log -1 --format='?%H'?\s+'?)([0-9a-f]{40})")
_INSTALLED = re.compile(r"Successfully installed |^ *\+ [\w.-]+==")  # by pip or by uv
_PULL_HEAD = re.compile(r"(?:HEAD is now at \w+ Merge |into PR head commit )([0-9a-f]{40})")


@dataclass(frozen=True)
class Checkout:
    repo: str | None
    commit: str
    is_pull_request: bool

    @property
    def is_of_tvm(self) -> bool:
        """False for a project that may only use TVM, going by the name of its repository."""
        return not self.repo or "tvm" in self.repo.rpartition("/")[2].lower()

    def entries(self) -> Iterator[CaseKey]:
        if self.repo and self.repo != default_wheel().repo:
            yield CaseKey("repo", self.repo, "The CI job checked out this repository.")
        yield CaseKey("good", None, "Give the commit of the last run that passed.")
        doubt = "The CI job checked out this commit."
        if self.is_pull_request:
            doubt = "The head of the pull request. CI tested a merge of it, which may differ."
        yield CaseKey("bad", self.commit, doubt)


def find_checkout(lines: list[str]) -> Checkout | None:
    """Return the first checkout of TVM, or else the first. Jobs fetch their own scripts too."""
    before, *parts = _REMOTE.split("\n".join(lines))
    found = []
    for repo, text in [(None, before), *zip(parts[::2], parts[1::2], strict=True)]:
        if commit := _PULL_HEAD.search(text) or _COMMIT.search(text):
            address = repo and redact(repo).rstrip("/").removesuffix(".git")
            found.append(Checkout(address, commit[1], commit.re is _PULL_HEAD))
    return max(found, key=lambda checkout: checkout.is_of_tvm, default=None)


def find_installed(lines: list[str]) -> list[Stated]:
    """Return the version of each of TVM's wheels that the job installed last."""
    text = " ".join(line for line in lines if _INSTALLED.search(line)).replace("_", "-")
    return [
        Stated(versions[-1], wheel, "used")
        for wheel in all_wheels()
        if (versions := re.findall(rf"(?<!\S){wheel.name}(?:-|==)({VERSION})", text))
    ]
