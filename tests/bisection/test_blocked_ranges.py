"""Synthetic histories whose culprit lies among commits that cannot be tested."""

import pytest

import tvmbisect
from tests.support.toy import BUG, BUILD, GOOD, version
from tvmbisect.search.minimise import minimise

PADDING = "".join(f"# line {n}\n" for n in range(10))


def helper(state, other="old"):
    """Two hunks, of which only the first can break the build."""
    return f"# {state}\n{PADDING}# {other}\n"


@pytest.fixture(autouse=True)
def breakable(toy):
    refusing = '! grep -q broken src/{0} || {{ echo "src/{0}:1:1: error: no"; exit 1; }}\n'.format
    toy.configure(build=BUILD + refusing("a.h") + refusing("b.h"))


def bisect(toy, good, bad):
    case = toy.case(good, bad, run='! grep -q raise "$BUILD/core.py"')
    [result] = tvmbisect.bisect(case, **toy.machine)
    return result


def history(toy, cores, a, b=()):
    """`a` and `b` are the places at which each header is broken."""

    def header(n, broken):
        is_after = broken and n > max(broken)
        return helper("broken" if n in broken else "fine", "new" if is_after else "old")

    headers = [{"src/a.h": header(n, a), "src/b.h": header(n, b)} for n in range(len(cores))]
    return toy.repo.commits([version(core, n) | headers[n] for n, core in enumerate(cores)])


@pytest.mark.parametrize("kind", ["break", "fix"])
@pytest.mark.parametrize("culprit", [2, 4, 7])
def test_the_smallest_fix_is_backported(toy, kind, culprit):
    old, new = (GOOD, BUG) if kind == "break" else (BUG, GOOD)
    commits = history(toy, [old] * culprit + [new] * (9 - culprit), a=range(2, 7))
    result = bisect(
        toy, *((commits[0], commits[-1]) if kind == "break" else (commits[-1], commits[0]))
    )
    assert (result.culprit, result.parent) == (commits[culprit], commits[culprit - 1])
    hunks = 4 if culprit == 7 else 3
    assert any(f"1 of {hunks} hunks of {commits[7][:10]} (src/a.h)" in n for n in result.notes)
    verdicts = {probe.commit: probe.verdict for probe in result.probes}
    assert {verdicts[result.culprit], verdicts[result.parent]} == {"good", "bug"}
    builds = toy.builds
    assert (bisect(toy, result.good, result.bad).culprit, toy.builds) == (result.culprit, builds)


def test_two_failures_in_a_row_are_both_fixed_by_backports(toy):
    commits = history(toy, [GOOD] * 2 + [BUG] * 6, a=range(1, 4), b=range(4, 7))
    assert bisect(toy, commits[0], commits[-1]).culprit == commits[2]


@pytest.mark.parametrize("at_first", [GOOD, f"{GOOD}# other\n"])
def test_a_fix_that_brings_the_bug_along_is_not_backported(toy, at_first):
    toy.configure(build=f'{BUILD}! grep -q broken src/core.py || {{ echo "error: no"; exit 1; }}')
    commits = toy.history((1, at_first), (4, f"# broken\n{GOOD}"), (1, BUG))
    result = bisect(toy, commits[0], commits[-1])
    assert (result.status, result.candidates) == ("ambiguous", commits[1:])
    assert "may itself change the outcome" in result.notes[0]


def test_a_fix_that_changes_the_verdict_before_the_range_is_not_backported(toy):
    """The mend replaces a line that was fine until the stretch began, and has the bug."""
    toy.configure(build=f"{BUILD}[ ! -e src/strict ] || grep -q raise src/core.py || exit 4")
    strict = {"src/strict": ""}
    changes = [version(GOOD, 0), *(version(GOOD, n) | strict for n in (1, 2, 3)), version(BUG, 4)]
    commits = toy.repo.commits(changes)
    result = bisect(toy, commits[0], commits[-1])
    assert (result.status, result.candidates) == ("ambiguous", commits[1:])


def test_a_fix_that_hides_the_bug_does_not_blame_the_commit_that_moved_it(toy):
    toy.configure(build=f'{BUILD}! grep -q broken src/core.py || {{ echo "error: no"; exit 1; }}')
    commits = toy.history((1, GOOD), (1, f"# broken\n{GOOD}"), (2, f"# broken\n{BUG}"))
    moved = toy.repo.commit(version("from moved import work\n", 4) | {"src/moved.py": BUG})
    case = toy.case(commits[0], moved, run='! grep -q raise "$BUILD"/*.py')
    [result] = tvmbisect.bisect(case, **toy.machine)
    assert (result.status, result.candidates) == ("ambiguous", [*commits[1:], moved])


@pytest.mark.parametrize("side_has_bug", [True, False])
def test_the_merged_side_of_a_blocked_merge_is_searched(toy, side_has_bug):
    toy.configure(build=f'{BUILD}! grep -q broken src/core.py || {{ echo "error: no"; exit 1; }}')
    broken = f"# broken\n{GOOD}"
    main = toy.history((2, GOOD), (1, broken))
    cores = [GOOD, BUG, BUG] if side_has_bug else [GOOD] * 3
    changes = [version(core, f"side {n}") for n, core in enumerate(cores)]
    side = toy.repo.commits(changes, branch="side", parents=[main[0]])
    merged = version(f"# broken\n{cores[-1]}", "merge")
    merge = toy.repo.commit(merged, parents=[main[-1], side[-1]])
    [tip] = toy.history((1, BUG))
    result = bisect(toy, main[0], tip)
    assert result.candidates == ([side[1]] if side_has_bug else [main[2], merge, tip])


@pytest.mark.parametrize("needed", [{0}, {6}, {1, 5}, {0, 2, 3, 6}])
def test_minimising_leaves_only_what_is_needed(needed):
    assert set(minimise(range(7), lambda some: needed <= set(some), most_tries=50)) == needed


def test_minimising_stops_when_its_tries_are_spent():
    tries = []
    assert len(minimise(range(64), lambda some: tries.append(some), most_tries=5)) == 64
    assert len(tries) == 5
