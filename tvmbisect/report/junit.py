"""Writes junit.xml, in the form that pytest writes and CI systems read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tvmbisect.report.suite import TITLES, is_of, outcomes_at
from tvmbisect.report.wording import excerpt, headline, one_line, revision
from tvmbisect.results.result import Result, Results
from tvmbisect.results.suite import FAILED, FLAKY, PASSED, SKIPPED, Suite, SuiteTest

Outcome = Literal["passed", "failure", "error", "skipped"]
_OUTCOMES: dict[str, Outcome] = {
    PASSED: "passed",
    FAILED: "failure",
    FLAKY: "failure",
    SKIPPED: "skipped",
}
_COUNTERS = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


@dataclass(frozen=True)
class _Entry:
    classname: str
    name: str
    outcome: Outcome
    message: str = ""
    text: str = ""


def render(run: Results) -> str:
    cases: dict[str, list[_Entry]] = {}
    listed = [suite for suite in run.suites if suite.tests]
    for suite in listed:
        results = [result for result in run.results if is_of(suite, result)]
        cases.setdefault(suite.case, []).extend(_of_suite(suite, results))
    for result in run.results:
        is_about_tests = result.tests or result.status == "bad_endpoints"
        if not (is_about_tests and any(is_of(suite, result) for suite in listed)):
            cases.setdefault(result.case, []).append(_of_result(result))
    for problem in run.errors:
        case = one_line(problem.case)
        entry = _Entry(case, "tvmbisect", "error", one_line(problem.cause), problem.remedy)
        cases.setdefault(problem.case, []).append(entry)
    everything = [entry for entries in cases.values() for entry in entries]
    root = Element("testsuites", _counts(everything), name="tvmbisect")
    for case, entries in cases.items():
        parent = SubElement(root, "testsuite", _counts(entries), name=one_line(case))
        parent.extend([_element(entry) for entry in entries])
    indent(root)
    text = _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _of_suite(suite: Suite, results: Sequence[Result]) -> Iterator[_Entry]:
    answers: dict[str, list[tuple[str, str]]] = {}
    for result in results:
        answer = headline(result), _culprit(result)
        for name in result.tests:
            answers.setdefault(name, []).append(answer)
    obstacle = next((one.why_no_tests for one in suite.revisions if one.commit == suite.bad), "")
    for test, cell in zip(suite.tests, outcomes_at(suite, suite.bad), strict=False):
        outcome = _OUTCOMES.get(cell) or ("error" if obstacle else _without_a_run(test))
        own = answers.get(test.id, [])
        said = [title for title, _ in own] or [TITLES[test.status]] * (test.status != "passes")
        why = {"error": obstacle, "passed": ""}.get(outcome, test.summary)
        message = ". ".join([*said, *([one_line(why)] if why else [])])
        yield _Entry(*_names(test.id, suite.case), outcome, message, "\n".join(t for _, t in own))


def _without_a_run(test: SuiteTest) -> Outcome:
    if test.status in ("passes", "fixed"):
        return "passed"
    return "skipped" if test.status == "not_run" else "failure"


def _names(test: str, case: str) -> tuple[str, str]:
    """Split a test's id into a dotted class name and a name, as pytest does."""
    path, bracket, parameters = test.partition("[")
    *outer, name = path.split("::")
    if outer:
        outer[0] = outer[0].removesuffix(".py").replace("/", ".")
    return one_line(".".join(outer) or case), one_line(name + bracket + parameters)


def _of_result(result: Result) -> _Entry:
    outcome: Outcome = "failure"
    if result.status in ("bad_endpoints", "incomplete"):
        outcome = "error"
    elif result.kind == "fix" and result.status != "no_good_version" and not result.still_fails:
        outcome = "passed"
    message = ". ".join(filter(None, [headline(result), one_line(result.error)]))
    text = "\n".join(filter(None, [_culprit(result), result.traceback]))
    return _Entry(one_line(result.case), result.kind, outcome, message, text)


def _culprit(result: Result) -> str:
    if change := result.change:
        facts = [change.id, change.author, change.date, change.pull_request or change.url]
        return ", ".join(filter(None, facts))
    ends = dict.fromkeys(map(revision, result.candidates[:1] + result.candidates[-1:]))
    return result.reason + (f"\nCandidates: {' to '.join(ends)}" if ends else "")


def _element(entry: _Entry) -> Element:
    element = Element("testcase", classname=entry.classname, name=entry.name, time="0")
    # Some CI systems show only the message, and others only the text.
    text = "\n".join(filter(None, [entry.message, entry.text and excerpt(entry.text, 8000)]))
    if entry.outcome != "passed":
        SubElement(element, entry.outcome, message=entry.message).text = text
    elif text:
        SubElement(element, "system-out").text = text
    return element


def _counts(entries: Sequence[_Entry]) -> dict[str, str]:
    counts = {name: sum(e.outcome == kind for e in entries) for name, kind in _COUNTERS.items()}
    return {name: str(number) for name, number in {"tests": len(entries), **counts}.items()}
