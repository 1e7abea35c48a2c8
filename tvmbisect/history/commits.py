"""The history of a git repository."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cached_property, lru_cache, partial
from pathlib import Path

from packaging.version import Version

from tvmbisect.errors import BadInput, Unavailable, UnknownRevision
from tvmbisect.events import Progress
from tvmbisect.history.checkout import changed_files
from tvmbisect.history.clones import PULL_TARGETS, clone_settings, fetch_commit, fetch_pull, mirror
from tvmbisect.history.graph import Graph
from tvmbisect.history.model import Change, Range, Step, short
from tvmbisect.history.protocol import History, ReleaseList, Source
from tvmbisect.history.repository import Repository
from tvmbisect.history.revisions import hash_in, moment_in, name_in, pull_in, version_in
from tvmbisect.history.tree import tree_of
from tvmbisect.spec.messages import did_you_mean
from tvmbisect.store.cache import Cache

_REMOTE_HEAD = "refs/remote-head"
_RELEASE_DELAY = timedelta(days=60)  # from a release's branching to its upload


class Commits(History):
    """The history of a git repository, whose revisions are full hashes."""

    has_commits = True

    def __init__(self, cache: Cache, location: str, progress: Progress) -> None:
        self.repository = Repository(cache, location)
        self.graph = Graph(self.repository)
        self._progress = progress
        self._is_fresh = False
        self._describe = lru_cache(self.graph.describe)

    def resolve(self, text: str) -> str:
        name = re.sub(r"([~^]\d*)+$", "", text)
        suffix = text.removeprefix(name)
        if (commit := self._find(name)) and (commit := self.repository.commit(commit + suffix)):
            return commit
        names = self.repository.git(
            "for-each-ref", "--format=%(refname:short)", "refs/tags", "refs/heads"
        )
        remedy = did_you_mean(
            name, {*names.split()} - {name}, "Give a hash, tag, branch, date or pull request."
        )
        if self.repository.is_shallow:
            remedy += " If the clone is shallow, deepen it: git fetch --unshallow --tags"
        raise UnknownRevision(f"unknown revision {text!r} in {self.repository.location}", remedy)

    def tip(self) -> str:
        self._refresh()
        return self._main()

    def between(self, good: str, bad: str) -> Range:
        return self.graph.between(good, bad, self._main())

    def tags(self) -> dict[Version, str]:
        """Return the commit of each tag that is a version number."""
        fields = "--format=%(refname:strip=2) %(objectname) %(*objectname)"
        rows = map(str.split, self.repository.git("for-each-ref", fields, "refs/tags").splitlines())
        return {version: row[-1] for row in rows if (version := version_in(row[0]))}

    def before(self, revision: str) -> list[str]:
        return self.graph.first_parents(revision)[1:]

    def releases_around(self, revision: str) -> tuple[list[str], list[str]]:
        main = self.tip()
        ages, base = self.graph.ages(main), self.graph.merge_base(revision, main)
        releases = list(self._releases().values())
        if not releases:  # untagged: take commits at doubling distances instead
            line = self.graph.line_through(base or main, main)
            own = line.index(base) if base else len(line)
            offsets = [sign * 2**power for power in range(20) for sign in (1, -1)]
            picks = {min(max(own + offset, 0), len(line) - 1) for offset in offsets}
            releases = [line[at] for at in sorted(picks, reverse=True)]

        def age_of(commit: str) -> int:
            branched = commit if commit in ages else self.graph.merge_base(commit, main)
            return ages[branched] if branched else len(ages)

        own_age = age_of(revision)

        def is_newer(commit: str) -> bool:
            age = age_of(commit)
            return age < own_age or (age == own_age and self.is_ancestor(revision, commit))

        others = [commit for commit in dict.fromkeys([*releases, main]) if commit != revision]
        newer = list(filter(is_newer, others))
        return [commit for commit in others[::-1] if commit not in newer], newer

    def describe(self, revision: str) -> Change:
        change = self._describe(revision)
        if not self.public_address:
            return change
        number = re.search(r"\(#(\d+)\)\s*$|^Merge pull request #(\d+)", change.title)
        pull_request = number and f"{self.public_address}/pull/{number[1] or number[2]}"
        url = f"{self.public_address}/commit/{revision}"
        return replace(change, url=url, pull_request=pull_request)

    def first_release(self, revision: str) -> str | None:
        names = self.repository.git("tag", "--contains", revision).split()
        versions = {version: name for name in names if (version := version_in(name))}
        finals = [version for version in versions if not version.is_prerelease]
        return versions[min(finals)] if finals else None

    def content(self, revision: str) -> Source:
        return Source(tree_of(self.repository, revision))

    def is_ancestor(self, ancestor: str, revision: str) -> bool:
        return self.graph.is_ancestor(ancestor, revision)

    def diff(self, old: str, new: str, paths: Sequence[str] = ()) -> bytes:
        return self.graph.diff(old, new, paths)

    def proposed(self, text: str) -> bytes:
        start, dots, end = text.rpartition("..")
        head = self.resolve(end)
        if dots:
            first = self.resolve(start.removesuffix("."))
            base = self.graph.merge_base(first, head)
            if base == head and not start.endswith("."):  # a reversed range is a revert
                base = first
        elif ((sha := hash_in(text)) and head.startswith(sha)) or re.search(r"[~^]\d*$", text):
            base = self.repository.commit(f"{head}^")
        else:
            base = self._branch_base(head)
        if not base:
            raise BadInput(f"{text} has no earlier commit to compare with", "Give a diff file.")
        return self.graph.diff(base, head)

    def uncommitted_at(self, revision: str) -> list[str]:
        folder = Path(self.repository.location.removeprefix("file://"))
        return changed_files(folder, revision) if folder.is_absolute() else []

    def changing(self, span: Range, paths: Sequence[str], text: str = "") -> set[str]:
        pairs = "".join(f"{step.child} {step.parent}\n" for step in span.steps())
        pickaxe = [f"-S{text}"] if text else []
        listing = self.repository.output(
            "diff-tree", "--stdin", "-r", "-s", *pickaxe, "--", *paths, stdin=pairs.encode()
        )
        return set(listing.decode().split())

    def last_author(self, revision: str, path: str) -> str:
        arguments = "-1", "--format=%an", revision, "--", f":(literal){path}"
        return self.repository.git("log", *arguments).strip()

    def has_text(self, revision: str, text: str) -> bool:
        return self.graph.has_text(revision, text)

    def merged_parents(self, step: Step) -> list[str]:
        parents = self.repository.git("rev-parse", f"{step.child}^@").split()
        return [parent for parent in parents if parent != step.parent]

    def through_merge(self, step: Step, merged: str) -> Range:
        """Return the range from a merge's parent back to the fork, then up the merged side."""
        if self.graph.merge_base(step.parent, merged):
            side = self.graph.between(step.parent, merged)
        else:
            side = Range((step.parent, *self.graph.first_parents(merged)[::-1]), 0, "break")
        commits = (*side.revisions, step.child)
        if step.kind == "break":
            return Range(commits, side.oldest, step.kind, side.branch_points)
        return Range(commits[::-1], len(commits) - 1 - side.oldest, step.kind, side.branch_points)

    def with_merged_sides(self, steps: Sequence[Step], cleared: str) -> list[str]:
        children = "\n".join(step.child for step in steps).encode()
        listing = self.repository.output(
            "rev-list", "--no-walk", "--merges", "--stdin", stdin=children
        )
        merges = set(listing.decode().split())
        commits: list[str] = []
        for step in steps:
            if step.child in merges:
                span = (step.child, "--not", step.parent, cleared)
                side = self.repository.git("rev-list", "--reverse", "--topo-order", *span)
                commits += side.split()
            commits.append(step.child)
        return list(dict.fromkeys(commits))

    def place_releases(self, releases: ReleaseList, span: Range) -> dict[float, str]:
        """Place each release in the range by its tag, or else by the commit its wheel names."""
        positions = {commit: at for at, commit in enumerate(span.revisions)}
        oldest, *_, newest = span.oldest_first()
        start, end = (date.fromisoformat(self.describe(c).date) for c in (oldest, newest))
        forward = 1 if span.kind == "break" else -1
        rising = span.revisions[span.oldest :: forward]
        tags, main = self.tags(), self._main()
        placed: dict[float, str] = {}
        merged: dict[int, list[str]] = defaultdict(list)
        for version in releases.versions:
            commit, day = tags.get(Version(version)), releases.describe(version).date
            if not commit and day and start <= date.fromisoformat(day) <= end + _RELEASE_DELAY:
                commit = self.repository.commit(releases.source_commit(version) or "")
            # Skip later releases, which share the range's commits but branched after it.
            branched = commit and self.graph.merge_base(commit, main)
            if not (commit and branched and self.is_ancestor(branched, newest)):
                continue
            if (base := self.graph.merge_base(commit, newest)) in positions:
                placed[positions[base]] = version
            elif merge := bisect_left(rising, True, key=partial(self.is_ancestor, branched)):
                merged[merge].append(version)
        for merge, versions in merged.items():
            for number, version in enumerate(versions, 1):
                placed[span.oldest + forward * (merge - 1 + number / (len(versions) + 1))] = version
        return placed

    def explain_date(self, moment: datetime, revision: str) -> str:
        said = f"is {self._named(revision)}."
        if not (following := self._next_release(moment)):
            return said
        version, branched = following
        if (other := self._last_by(moment, branched)) in ("", revision):
            return said
        return (
            f"{said} The next release, {version}, came from another branch, which was merged into"
            f" main later. To use that branch as it was then, give {self._named(other)}."
        )

    def fetch(self, revision: str) -> None:
        self._fetch_commit(revision)

    def stop_processes(self) -> None:
        self.repository.stop_processes()

    def _releases(self) -> dict[Version, str]:
        """List the commit of each final release's tag, in version order."""
        return {v: commit for v, commit in sorted(self.tags().items()) if not v.is_prerelease}

    def _next_release(self, moment: datetime) -> tuple[Version, str] | None:
        """Find the first release that branched after the moment, and the commit where it did."""
        main = self._main()
        for version, commit in self._releases().items():
            branched = self.graph.merge_base(commit, main)
            if branched and self._last_by(moment, branched) != branched:
                return version, branched
        return None

    def _last_by(self, moment: datetime, tip: str) -> str:
        """Follow first parents back to the moment. The result is empty if they end before that."""
        before = f"--min-age={moment.timestamp():.0f}"
        return self.repository.git("rev-list", "-1", "--first-parent", before, tip)

    def _named(self, commit: str) -> str:
        change = self._describe(commit)
        return f'{short(commit)} ({change.date}, "{change.title}")'

    def _branch_base(self, head: str) -> str | None:
        """Find where a branch left main. Remotes count too, since a clone's main may lag."""
        base = self.graph.branch_base(head, self.tip())
        names = ("refs/remotes/*/main", "refs/remotes/*/master", PULL_TARGETS)
        for main in self.repository.git("for-each-ref", "--format=%(objectname)", *names).split():
            if head not in self.graph.first_parents(main):
                later = self.graph.branch_base(head, main)
                base = later if base and later and self.is_ancestor(base, later) else base
        return base

    def _fetch_commit(self, sha: str) -> str | None:
        """Fetch a commit by its hash, unless it is here already.

        A shallow clone is always fetched again, because it may have been deepened.
        """
        if self.repository.is_shallow or not self.repository.has_complete(sha):
            self._refresh()
        if len(sha) == 40 and not self.repository.has_complete(sha):
            fetch_commit(self.repository, sha)
        return self.repository.commit(sha)

    def _find(self, text: str) -> str | None:
        if (sha := hash_in(text)) and (commit := self._fetch_commit(sha)):
            return commit
        self._refresh()
        if moment := moment_in(text):
            return self._last_by(moment, self._main())
        name = _REMOTE_HEAD if text == "HEAD" else name_in(text)
        is_ref_name = self.repository.ask("check-ref-format", f"refs/{name}") is not None
        if is_ref_name and (commit := self.repository.commit(name)):
            return commit
        if pull := pull_in(text):
            return fetch_pull(self.repository, *pull)
        if text == "latest":
            return self._main()
        return self.tags().get(version) if (version := version_in(name)) else None

    def _main(self) -> str:
        names = ("refs/heads/main", "refs/heads/master", _REMOTE_HEAD)
        if commit := next(filter(None, map(self.repository.commit, names)), None):
            return commit
        raise BadInput(
            f"{self.repository.location} has no main branch", "Check the repo's address."
        )

    def _refresh(self) -> None:
        if not self._is_fresh:
            self._progress.step(f"fetching {self.repository.location}")
            mirror(self.repository, self._progress)
            with suppress(Unavailable):  # a bare repository's HEAD may name no branch
                self.repository.fetch(self.repository.location, f"+HEAD:{_REMOTE_HEAD}")
            self._is_fresh = True

    @cached_property
    def public_address(self) -> str | None:
        """The repository's address on GitHub, if any. For a local clone it is the origin's."""
        location = self.repository.location
        origin = clone_settings(self.repository).get("remote.origin.url")
        found = re.search(r"github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", origin or location)
        return f"https://github.com/{found[1]}" if found else None
