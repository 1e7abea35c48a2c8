"""Builds the opening of a suite's report: each culprit with its tests, then the other tests."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tvmbisect.report import document
from tvmbisect.report.document import Block, Bullets, Code, Folded, Line, Paragraph, Section
from tvmbisect.report.wording import headline, is_release, one_line, reason, revision
from tvmbisect.results.result import Result
from tvmbisect.results.suite import NOT_RUN, Suite, SuiteTest, TestStatus
from tvmbisect.util.units import count

MOST_SHOWN, MOST_FOLDED = 5, 1000
"""The most lines that are shown for one group of tests, and the most folded ones in all groups."""
TITLES: dict[TestStatus, str] = {
    "broken": "Broken, but not searched for yet",
    "fixed": "Fixed, but not searched for yet",
    "fails": "Failing, and never seen to pass",
    "flaky": "Flaky",
    "not_run": "Not run at one end or both",
    "passes": "Passing at both ends",
}
_CHANGED = ("broken", "fixed")


@dataclass(frozen=True)
class Group:
    """The tests of one result, or those of one status that belong to no result."""

    title: str
    tests: Sequence[SuiteTest]
    result: Result | None = None

    @property
    def heading(self) -> str:
        return f"{self.title} ({count(len(self.tests), 'test')})" if self.tests else self.title


@dataclass(frozen=True)
class Overview:
    """A suite with its results, which are in the order of their culprits."""

    suite: Suite
    results: Sequence[Result]

    @cached_property
    def groups(self) -> list[Group]:
        """Every test in its group. Those of the results come first."""
        known = {test.id: test for test in self.suite.tests}
        groups = []
        for result in self.results:
            status: TestStatus = "fixed" if result.kind == "fix" else "broken"
            tests = [known.get(name) or SuiteTest(id=name, status=status) for name in result.tests]
            groups.append(Group(headline(result), tests, result))
        claimed = {name for result in self.results for name in result.tests}
        for status, title in TITLES.items():
            if rest := [t for t in self.suite.tests if t.status == status and t.id not in claimed]:
                groups.append(Group(title, rest))
        return groups

    @property
    def changes(self) -> list[Group]:
        """The results, and then the changed tests that a stopped run did not get to."""
        return [one for one in self.groups if one.result or one.tests[0].status in _CHANGED]

    @property
    def leftovers(self) -> list[Group]:
        """The tests that neither changed nor pass."""
        return [g for g in self.groups[len(self.changes) :] if g.tests[0].status != "passes"]

    @property
    def headline(self) -> str:
        phrases = []
        for kind, status in (("break", "broken"), ("fix", "fixed")):
            tests = {t.id for group in self.groups for t in group.tests if t.status == status}
            found = [one for one in self.results if one.kind == kind and one.culprit]
            explained = {name for result in found for name in result.tests}
            if explained:
                culprits = {result.culprit or "" for result in found}
                noun = "release" if all(map(is_release, culprits)) else "commit"
                by = count(len(culprits), noun)
                phrases.append(f"{count(len(explained), 'test')} {status} by {by}")
            if rest := len(tests - explained):
                phrases.append(f"{count(rest, 'test')} {status} with no culprit found")
        have_run = any(test.status != "not_run" for test in self.suite.tests)
        nothing = "No test was broken or fixed" if have_run else "No test ran at both ends"
        return ", ".join(phrases) or nothing

    @property
    def tally(self) -> str:
        """The range, and how many tests have each status."""
        suite, counted = self.suite, Counter(test.status for test in self.suite.tests)
        words = {"fails": "failing", "not_run": "not run", "passes": "passing"}
        each = ", ".join(f"{counted[s]:,} {words.get(s, s)}" for s in TITLES if counted[s])
        ends = f"{revision(suite.good)} (good) and " if suite.good else ""
        return f"{count(len(suite.tests), 'test')} at {ends}{revision(suite.bad)} (bad): {each}"

    @property
    def last_passing(self) -> Line:
        if not (commit := self.suite.last_passing):
            return []
        title = next((one.title for one in self.suite.revisions if one.commit == commit), "")
        has_others = any(test.status in ("fails", "flaky", "fixed") for test in self.suite.tests)
        what = "no test is broken" if has_others or self.suite.watched else "everything passes"
        about = "" if is_release(commit) else one_line(title, 100)
        return [f"The newest revision found at which {what} is", Code(revision(commit)), about]


def arrange(results: Sequence[Result], suites: Sequence[Suite]) -> list[Result | Overview]:
    """Gather the results of each suite. A suite of one test is reported as any other repro is."""
    parts: dict[int, Result | Overview] = dict(enumerate(results))
    for number, suite in enumerate(one for one in suites if len(one.tests) > 1):
        own = [at for at, part in parts.items() if isinstance(part, Result) and is_of(suite, part)]
        for at in own:
            del parts[at]
        ordered = _oldest_first(suite, [results[at] for at in own])
        parts[own[0] if own else len(results) + number] = Overview(suite, ordered)
    return [parts[at] for at in sorted(parts)]


def is_of(suite: Suite, result: Result) -> bool:
    return suite.case == result.case and suite.case_id in ("", result.case_id)


def _oldest_first(suite: Suite, results: Iterable[Result]) -> list[Result]:
    places = {one.commit: at for at, one in enumerate(suite.revisions)}
    return sorted(results, key=lambda r: (places.get(r.culprit or "", len(places)), r.tests[:1]))


def outcomes_at(suite: Suite, commit: str | None) -> str:
    """Return one character for each test, even if they did not run at this revision."""
    found = next((one.outcomes for one in suite.revisions if one.commit == commit), "")
    return found.ljust(len(suite.tests), NOT_RUN)


def by_file(tests: Iterable[SuiteTest]) -> dict[str, list[SuiteTest]]:
    files = defaultdict(list)
    for test in tests:
        files[test.id.partition("::")[0]].append(test)
    return files


def sections(
    overview: Overview,
    shown: int = MOST_SHOWN,
    folded: int = MOST_FOLDED,
    *,
    only_changes: bool = False,
) -> list[Section]:
    def section(group: Group) -> Section:
        return Section(group.heading, blocks(group, overview, shown, folded))

    return [
        Section("", [] if only_changes else [Paragraph([overview.tally])]),
        *map(section, overview.changes),
        Section("Where it passes", [Paragraph(line) for line in [overview.last_passing] if line]),
        *map(section, others(overview, only_changes=only_changes)),
    ]


def blocks(
    group: Group, overview: Overview, shown: int = MOST_SHOWN, folded: int = MOST_FOLDED
) -> list[Block]:
    """Describe a group: its culprit, a few lines about its tests, and a folded list of them."""
    about = _about(group.result) if group.result else []
    found: list[Block] = [Paragraph(about)] if any(about) else []
    if group.tests:
        found.append(Bullets(in_brief(group.tests, shown)))
    folded //= len(overview.groups)
    if min(len(group.tests), folded) > shown:
        left_out = len(group.tests) - folded
        lines = [_line(test.id, [test]) for test in group.tests[:folded]]
        more = [[f"and {left_out:,} more, which the grid in report.html lists"]] * (left_out > 0)
        found.append(Folded("Show the tests", [Bullets([*lines, *more])]))
    return found


def in_brief(tests: Sequence[SuiteTest], most: int = MOST_SHOWN) -> list[Line]:
    """Name a few tests, or else count those of the files that have the most."""
    if len(tests) <= most:
        return [_line(test.id, [test]) for test in tests]
    files = sorted(by_file(tests).items(), key=lambda pair: -len(pair[1]))
    lines = [_line(path if len(own) > 1 else own[0].id, own) for path, own in files[:most]]
    if rest := files[most:]:
        more = count(sum(len(own) for _, own in rest), "more test")
        lines.append([f"and {more} in {count(len(rest), 'file')}"])
    return lines


def _line(name: str, tests: Sequence[SuiteTest]) -> Line:
    summary, times = Counter(test.summary for test in tests).most_common(1)[0]
    amount = f"{count(len(tests), 'test')} in" if len(tests) > 1 else ""
    why: Line = ["·", Code(one_line(summary, 160))] if summary else []
    if why and times < len(tests):
        why = [f"· {times:,} of them with", *why[1:]]
    return [amount, Code(name), *why]


def _about(result: Result) -> Line:
    if not (change := result.change):
        return [one_line(reason(result), 400)]
    if is_release(change.id):
        return [change.date and f"Released {change.date}"]
    request = [document.address(change.pull_request)] if change.pull_request else []
    who = ", ".join(filter(None, [one_line(change.author, 60), one_line(change.date, 30)]))
    return [document.link(Code(revision(change.id)), change.url), *request, who]


def others(overview: Overview, *, only_changes: bool) -> list[Group]:
    """Return the tests that blame nobody. Of those, one that ran at only one end has changed."""
    suite = overview.suite
    if not only_changes:
        return overview.leftovers
    if not {suite.good, suite.bad} <= {one.commit for one in suite.revisions}:
        return []
    ends = zip(
        suite.tests, outcomes_at(suite, suite.good), outcomes_at(suite, suite.bad), strict=False
    )
    tests = [test for test, old, new in ends if test.status == "not_run" and old != new]
    return [Group("Run at only one of the two tips", tests)] if tests else []
