"""The models of `suites` in `result.json`: what each test of a pytest run did."""

from typing import ClassVar, Literal

from pydantic import BaseModel

TestStatus = Literal["passes", "broken", "fixed", "fails", "flaky", "not_run"]
PASSED, FAILED, FLAKY, SKIPPED, NOT_RUN = ".", "F", "~", "s", " "
"""The characters of `SuiteRevision.outcomes`."""


class SuiteTest(BaseModel):
    """One test, and how its outcome changed between the ends."""

    free_text: ClassVar = {"id"}  # unlike the id of a commit, it may hold a secret

    id: str
    """The test's id as pytest gives it, such as `suite/test_string.py::test_bytes`."""
    status: TestStatus
    """docs/suites.md describes each status."""
    summary: str = ""
    """One line that says how the test failed, or why it did not run."""


class SuiteRevision(BaseModel):
    """The outcome of each test at one revision."""

    commit: str
    title: str = ""
    outcomes: str
    """One character for each of the suite's tests, in their order."""
    why_no_tests: str = ""
    """The error that kept every test from running, such as a failed build."""


class Suite(BaseModel):
    """Every test of one case. A `Result` of that case lists the broken and fixed ones again."""

    case: str
    case_id: str = ""
    repo: str = ""
    good: str | None = None
    bad: str
    tests: list[SuiteTest] = []
    revisions: list[SuiteRevision] = []
    """The revisions at which tests were run, oldest first."""
    last_passing: str | None = None
    """The newest revision found at which every test passes that passes at the older end."""
    watched: bool = False
    """True if `watch` made it, so that `good` and `bad` are the previous and the new tip."""
