"""Builds the opening of a report: the culprit, or why there is none."""

import re
from collections.abc import Sequence
from itertools import chain

from tvmbisect.history.model import Change
from tvmbisect.report import document, probes
from tvmbisect.report.document import Badge, Block, Code, Line, Paragraph, Section, Verbatim
from tvmbisect.report.suite import Overview
from tvmbisect.report.wording import (
    cure_sentence,
    headline,
    is_release,
    one_line,
    reason,
    revision,
    story,
    submodules,
)
from tvmbisect.results.result import Blocker, Result, SourceRange, Submodule
from tvmbisect.spec.values import check_issue
from tvmbisect.util.units import count


def summary(parts: Sequence[Result | Overview]) -> list[Block]:
    rows: list[list[Line]] = [
        [[each.case], [each.kind], [headline(each)]]
        if isinstance(each, Result)
        else [[each.suite.case], ["suite"], [each.headline]]
        for each in parts
    ]
    return document.table(("Case", "Search", "Answer"), rows)


def answer(result: Result) -> list[Section]:
    """Return the sections that give the answer. The first follows the headline, with no title."""
    change = result.change or Change(result.culprit or "", "")
    opening: list[Block] = [Paragraph([reason(result)])] if result.reason else []
    if result.next_command:
        opening.append(Verbatim(result.next_command, len(result.next_command), "sh"))
    opening += document.facts(
        *(_culprit(result, change) if result.culprit else _ends(result)),
        *(("In submodule", _submodule(inner)) for inner in submodules(result)),
        ("Tests" if len(result.tests) > 1 else "Test", _tests(result.tests)),
        ("Still fails with", [Code(result.still_fails)] if result.still_fails else []),
        ("Cure", _cure(result)),
        ("Reported in", [_issue(result.issue)] if result.issue else []),
    )
    opening += _stages(result)
    inside = [document.files_changed(one.files, f" in {one.path}") for one in submodules(result)]
    candidates = [] if result.culprit else [_candidate(result, each) for each in result.candidates]
    return [
        Section("", opening),
        *([Section("Commit message", [Verbatim(change.message)])] if change.message else []),
        *document.files_changed(change.files),
        *chain.from_iterable(inside),
        *_commits_between(result.source_range),
        *document.listing(count(len(candidates), "candidate"), candidates),
        *document.listing(
            "Commits that could not be tested", [_blocker(each) for each in result.blockers]
        ),
    ]


def _commits_between(commits: SourceRange | None) -> list[Section]:
    if not commits:
        return []
    title, old = "The commits between the two releases", Code(commits.old)
    if not commits.command:
        same: Line = ["Both were built from", old, "so their packaging or dependencies differ."]
        return [Section(title, [Paragraph(same)])]
    url = f"{commits.repo}/compare/{commits.old}...{commits.new}"
    span = document.link(Code(f"{commits.old}..{commits.new}"), url if "github" in url else None)
    search = Verbatim(commits.command, language="sh")
    return [Section(title, [Paragraph([span, "To find the culprit among them:"]), search])]


def _culprit(result: Result, change: Change) -> list[tuple[str, Line]]:
    if is_release(change.id):
        return [("Release", [Code(change.id)]), ("Date", [change.date])]
    return [
        ("Commit", [document.link(Code(change.id), change.url)]),
        ("Title", [change.title]),
        ("Author", [change.author]),
        ("Date", [change.date]),
        ("Pull request", [document.address(change.pull_request)] if change.pull_request else []),
        ("First release", [Code(result.first_release)] if result.first_release else []),
    ]


def _tests(tests: Sequence[str]) -> Line:
    return [*map(Code, tests[:1]), f"and {len(tests) - 1:,} more" if len(tests) > 1 else ""]


def _cure(result: Result) -> Line:
    if not (sentence := cure_sentence(result)):
        return []
    patch = result.cure.patch if result.cure else None
    saved: Line = ["The diff is in the run's folder:", Code(patch)] if patch else []
    return [f"{sentence}.", *saved]


def _stages(result: Result) -> list[Block]:
    rows: list[list[Line]] = [
        [
            [where],
            [Code(revision(stage.last))],
            [Badge(stage.verdict)],
            [Code(one_line(stage.summary, 160))] if stage.summary else [],
        ]
        for where, stage in story(result)
    ]
    return document.table(("Stage, oldest first", "Last seen at", "Verdict", "Error"), rows)


def _ends(result: Result) -> list[tuple[str, Line]]:
    if not result.probes:  # a suite's ends are in its grid
        return []
    ends = {"Given as good": result.good, "Given as bad": result.bad}
    return [(label, probes.outcome(result, end)) for label, end in ends.items() if end]


def _submodule(inner: Submodule) -> Line:
    if inner.culprit:
        return [Code(inner.path), "at", Code(inner.culprit), inner.title]
    if not inner.candidates:
        return [Code(inner.path)]
    first, last = (Code(revision(inner.candidates[end])) for end in (0, -1))
    among = f"among {count(len(inner.candidates), 'candidate')} from"
    return [Code(inner.path), among, first, "to", last]


def _candidate(result: Result, commit: str) -> Line:
    probe = probes.find(result, commit)
    known: Line = [Badge(probe.verdict), probe.title] if probe else []
    return [Code(revision(commit)), *known]


def _blocker(blocker: Blocker) -> Line:
    last: Line = ["to", Code(revision(blocker.last))] if blocker.last != blocker.first else []
    why = [Code(blocker.summary)] if blocker.summary else []
    return [Code(revision(blocker.first)), *last, Badge(blocker.verdict), *why]


def _issue(text: str) -> document.Span:
    if re.match(r"https?://", text):
        return document.address(text)
    try:
        name = check_issue(text)
    except ValueError:
        return text
    return document.link(Code(name), f"https://github.com/{name.replace('#', '/issues/')}")
