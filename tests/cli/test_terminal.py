"""What the terminal prints for events, without running anything."""

import pytest

from tvmbisect.cli.terminal import showing_events
from tvmbisect.events import Measured, Narrowed
from tvmbisect.results.events import (
    Probed,
    RangeChosen,
    SearchAdvanced,
    SearchBegan,
    SearchEnded,
    SearchWithdrawn,
)
from tvmbisect.results.result import Probe, Result


def probed(verdict, key="k", search=1, **fields):
    return Probed(key, Probe(commit="1.0", verdict=verdict, **fields), {}, search=search)


@pytest.fixture
def printed(capsys):
    def lines(*events):
        with showing_events(may_redraw=False) as listener:
            for event in events:
                listener(event)
        return [line.strip() for line in capsys.readouterr().err.splitlines()]

    return lines


@pytest.mark.parametrize(
    ("later", "why"),
    [
        (probed("other"), "judged again, and its error is not the bug"),
        (probed("other", runs=3), "run again, and the bug showed in 0 of 3 runs"),
        (probed("good", values=[1]), "judged again with a new threshold"),
        (probed("good", by_person=True), "a person gave this verdict"),
        (probed("good", fallback="a link error"), "now built with upstream's flags"),
        (probed("good", repairs=["pip: x"]), "now built with the repaired recipe"),
        (probed("good", key="2", patches=["fix.diff"]), "now with fix.diff"),
        (probed("good", key="2"), "this is a separate build or run of the commit"),
    ],
)
def test_a_verdict_that_changes_says_why(printed, later, why):
    first, second = printed(probed("bug"), later)
    assert first == "bug  1.0" and second.endswith(f"(was bug; {why})")


def test_runs_that_left_the_verdict_alone_are_not_given_as_the_reason(printed):
    lines = printed(probed("other"), probed("other", runs=2), probed("bug", runs=2))
    assert lines[1:] == ["bug  1.0 (was other; judged again, and its error counts as the bug)"]


def test_searches_in_progress_at_once_are_named_and_kept_separate(printed):
    a, b = Result(case="a"), Result(case="b")
    lines = printed(
        SearchBegan(a, search=1),
        probed("bug"),
        SearchBegan(b, search=2),
        probed("good", search=2),
        probed("bug"),
        SearchEnded(a, search=1),
        probed("good", key="2", search=2),
    )
    assert lines == ["bug  1.0", "good  b: 1.0", "good  1.0"]


def test_a_log_says_how_many_steps_are_left_whenever_that_changes(printed):
    began = SearchBegan(Result(case="a"), search=1)
    lines = printed(began, *(Narrowed(candidates, 30, search=1) for candidates in (21, 20, 2)))
    assert lines == [
        "a: bisecting, 21 candidates left (about 5 steps, 30s)",
        "a: bisecting, 2 candidates left (about 1 step, 30s)",
    ]


def test_a_log_says_now_and_then_how_long_measuring_will_take(printed):
    began = SearchBegan(Result(case="a"), search=1)
    lines = printed(began, *(Measured("1.0", "2.0", done, 5 - done, 12) for done in (2, 3, 4)))
    assert lines == [
        "a: comparing 1.0 with 2.0, 2 rounds done (about 3 more, 12s)",
        "a: comparing 1.0 with 2.0, 4 rounds done (about 1 more, 12s)",
    ]


def test_the_cure_is_not_shown_as_a_verdict_that_changed(printed):
    cured = probed("good", key="2", purpose="with 0.9 reverted")
    lines = printed(probed("bug"), cured, probed("bug", key="3", purpose="run again"))
    assert lines[1:] == ["good  1.0 [with 0.9 reverted]", "bug  1.0 [run again]"]


def test_each_search_of_a_suite_names_its_test_and_none_lingers(printed):
    a, b, c = (Result(case="ops", tests=[f"t.py::test_{name}"]) for name in "abc")
    lines = printed(
        SearchBegan(a, search=1),
        SearchEnded(a, search=1),
        SearchBegan(b, search=2),
        SearchWithdrawn(search=2),
        SearchAdvanced(a, search=1),
        SearchBegan(c, search=3),
        RangeChosen("ops", "fix", 9, search=3),
        probed("good", search=3),
    )
    assert lines == ["ops: looking for the fix of t.py::test_c among 9 candidates", "good  1.0"]
