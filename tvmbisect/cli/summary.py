"""Prints the results when a run ends."""

import os
import re
import shlex
from pathlib import Path

import typer

from tvmbisect.cli.output import show, show_table
from tvmbisect.errors import ExitCode
from tvmbisect.history.model import short
from tvmbisect.report import explanation, suite, trial
from tvmbisect.report.document import Code, Line
from tvmbisect.report.wording import (
    VERDICTS,
    cure_sentence,
    headline,
    is_release,
    measurements,
    one_line,
    reason,
    story,
    submodules,
    under_upstreams_flags,
)
from tvmbisect.results.result import Result, Results, Trial
from tvmbisect.util.printable import printable
from tvmbisect.util.units import count, some_of

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_MOST_LINES_OF_CODE = 60
_MOST_RESULTS_IN_FULL = 8
_SUBMODULE_PIN = re.compile(rb"^(?:index \S+|\w+ file mode) 160000$", re.MULTILINE)


def summarise(run: Results, folder: Path, *, as_json: bool) -> None:
    parts = suite.arrange(run.results, run.suites)
    rows = []
    for part in parts:
        if isinstance(part, Result):
            show(f"\n{part.case}: {headline(part)}", style="bold", stderr=as_json)
            _show_result(part, folder, stderr=as_json)
            rows.append([part.case, part.kind, part.status, short(part.culprit or "")])
        elif part.changes or not part.suite.watched:
            _show_suite(part, folder, stderr=as_json)
            is_found = all(group.result and group.result.culprit for group in part.changes)
            status = "found" if is_found and part.changes else "no single answer"
            culprits = {result.culprit for result in part.results if result.culprit}
            rows.append([part.suite.case, "suite", status, count(len(culprits), "culprit")])
    reported = {case for case, *_ in rows}
    rows += [[e.case, "", "error", ""] for e in run.errors if e.case not in reported]
    if len(rows) > 1:
        show("", stderr=as_json)
        show_table(("case", "kind", "status", "culprit"), rows, stderr=as_json)
    if reported:
        show(f"\nReport: {folder / 'report.md'}", stderr=as_json)
    if as_json:
        typer.echo(run.model_dump_json(indent=2))


def _show_suite(overview: suite.Overview, folder: Path, *, stderr: bool) -> None:
    def show_group(group: suite.Group) -> None:
        show(f"\n{group.heading}", style="bold" if group.result else "", stderr=stderr)
        for line in suite.in_brief(group.tests):
            show(f"    {_plain(line)}", stderr=stderr)

    show(f"\n{overview.suite.case}: {overview.headline}", style="bold", stderr=stderr)
    show(f"  {overview.tally}", stderr=stderr)
    has_room = len(overview.results) <= _MOST_RESULTS_IN_FULL
    for group in overview.changes:
        show_group(group)
        if (result := group.result) and (has_room or not result.culprit or result.explanation):
            _show_result(result, folder, stderr=stderr)
    if overview.last_passing:
        show(f"\n{_plain(overview.last_passing)}", stderr=stderr)
    for group in suite.others(overview, only_changes=overview.suite.watched):
        show_group(group)


def _plain(line: Line) -> str:
    texts = (span.text if isinstance(span, Code) else str(span) for span in line)
    return " ".join(one_line(text, 500) for text in texts if text)


def _show_result(result: Result, folder: Path, *, stderr: bool) -> None:
    if result.reason:
        show(f"  {reason(result)}", stderr=stderr)
    if result.next_command:
        show(f"    {result.next_command}", stderr=stderr, wrap=False)
    for line in filter(None, _details(result)):
        show(f"  {line}", stderr=stderr)
    if result.cure and result.cure.patch:
        apply = _command_to_apply(folder.absolute() / result.cure.patch)
        show(f"  to fix {short(result.bad or '')}: {apply}", stderr=stderr, wrap=False)
    if result.ported:
        where = folder / os.path.commonpath(result.ported)
        show(f"  ported to {short(result.bad or '')}: {where}", stderr=stderr, wrap=False)
    if (commits := result.source_range) and commits.command:
        line = f"  to search the commits {commits.old}..{commits.new}: {commits.command}"
        show(line, stderr=stderr, wrap=False)
    _show_explanation(result, folder, stderr=stderr)


def summarise_trial(tried: Trial, folder: Path, *, as_json: bool) -> None:
    show(f"\n{tried.case}: {trial.headline(tried)}", style="bold", stderr=as_json)
    sides = {"without": tried.without_patch, "with": tried.with_patch}
    lines = [f"{side} {tried.patch}: {p.verdict}  {p.summary}" for side, p in sides.items()]
    lines += [f"{title}: {some_of(ids, 10)}" for title, ids in trial.groups_of_tests(tried).items()]
    lines += [f"port: {port}" for port in trial.ports_of(tried)]
    for line in [*lines, *tried.notes]:
        show(f"  {line}".rstrip(), stderr=as_json)
    show(f"\nReport: {folder / 'trial.md'}", stderr=as_json)
    if as_json:
        typer.echo(tried.model_dump_json(indent=2))


def exit_code(run: Results) -> ExitCode:
    unanswered = [ExitCode.NO_SINGLE_ANSWER for result in run.results if not _has_answer(result)]
    return ExitCode.worst([*unanswered, *(ExitCode(error.exit_code) for error in run.errors)])


def _has_answer(result: Result) -> bool:
    return result.status == "found" or bool(result.explanation and result.explanation.has_parts)


def _show_explanation(result: Result, folder: Path, *, stderr: bool) -> None:
    for part in explanation.parts(result):
        show(f"\n{part.title}: {' '.join(part.sentences)}", stderr=stderr)
        if part.listing:
            _show_code(part.listing.text, part.listing.language, stderr=stderr)
        for path in part.paths:
            show(f"  {folder / path}", style="dim", stderr=stderr)


def _command_to_apply(patch: Path) -> str:
    """Return a command that also moves submodules, which a plain `git apply` silently skips."""
    if patch.is_file() and _SUBMODULE_PIN.search(patch.read_bytes()):
        apply = shlex.join(["git", "apply", "--index", str(patch)])
        return f"{apply} && git submodule update --init --recursive"
    return shlex.join(["git", "apply", str(patch)])


def _show_code(text: str, language: str, *, stderr: bool) -> None:
    lines = printable(text).splitlines()
    for line in lines[:_MOST_LINES_OF_CODE]:
        style = _DIFF_STYLES.get(line[:1], "") if language == "diff" else ""
        show(f"    {line}".rstrip(), style=style, stderr=stderr, wrap=False)
    if len(lines) > _MOST_LINES_OF_CODE:
        show(f"    and {count(len(lines) - _MOST_LINES_OF_CODE, 'more line')}", stderr=stderr)


def _details(result: Result) -> list[str | None]:
    lines: list[str | None] = [measurements(result)]
    if change := result.change:
        if is_release(change.id):
            lines += [change.date and f"released {change.date}"]
        else:
            lines += [", ".join(filter(None, [change.id, change.author, change.date]))]
            lines += [change.pull_request or change.url]
            lines += [result.first_release and f"first released in {result.first_release}"]
    pair = (probe for probe in result.probes if probe.commit in (result.parent, result.culprit))
    if patches := dict.fromkeys(name for probe in pair for name in probe.patches):
        lines += [f"tested with patches: {', '.join(patches)}"]
    lines += [f"inside {s.path}: {s.culprit} {s.title}" for s in submodules(result) if s.culprit]
    if result.status != "found" and result.candidates:
        ends = " to ".join(map(short, dict.fromkeys([result.candidates[0], result.candidates[-1]])))
        lines += [f"{count(len(result.candidates), 'candidate')}: {ends}"]
    lines += [result.still_fails and f"the repro still fails there: {result.still_fails}"]
    told = story(result)
    lines += ["the outcomes that were seen, oldest first:" if told else None]
    for where, stage in told:
        lines += [f"  {where}: {VERDICTS[stage.verdict]}  {stage.summary}".rstrip()]
    untold = (b for b in result.blockers if all(b.first != stage.first for _, stage in told))
    lines += [f"{short(b.first)} to {short(b.last)}: {b.summary}" for b in untold]
    if result.failure_rate:
        lines += [f"flaky: the bug shows in about {result.failure_rate:.0%} of runs"]
    if confirmed := result.confirmation:
        lines += [under_upstreams_flags(confirmed)]
    lines += [cure_sentence(result), *(f"port: {port}" for port in result.ports)]
    return [*lines, *result.notes, *(f"repair: {repair}" for repair in result.repairs)]
