"""Merges in real git repositories, against an oracle in memory."""

import pytest

from tests.support.oracle import MemoryOracle, even_costs
from tests.support.repos import GitRepo
from tvmbisect.bisection.descend import Bisector
from tvmbisect.events import Progress
from tvmbisect.history.commits import Commits
from tvmbisect.probe.model import Request
from tvmbisect.store.cache import Cache


@pytest.fixture
def repo(tmp_path):
    return GitRepo(tmp_path / "repo")


def commits(repo, count, **where):
    return repo.commits([{"n": f"{repo.days} {n}"} for n in range(count)], **where)


def find(repo, good, bad, rule):
    history = Commits(Cache(repo.path.parent / "cache"), str(repo), Progress())
    span = history.between(history.resolve(good), history.resolve(bad))

    def costs(_, candidates):
        return even_costs(len(candidates))

    bisector = Bisector(history, MemoryOracle(rule), costs, lambda _: {}, Progress())
    return bisector.find(span, Request)


def bug_in(*with_bug):
    return lambda request, _: "bug" if request.revision in with_bug else "good"


def test_a_merge_that_restores_old_behaviour_is_the_culprit_and_not_the_fix_it_undid(repo):
    main = commits(repo, 4)  # the bug is old, and main[2] fixed it
    side = commits(repo, 2, branch="side", parents=[main[0]])
    [merge] = commits(repo, 1, parents=[main[-1], side[-1]])
    finding = find(repo, main[3], merge, bug_in(*main[:2], *side, merge))
    assert (finding.kind, finding.step.child, finding.step.parent) == ("break", merge, main[3])
    assert finding.notes == (f"The merge {merge[:10]} restored older behaviour.",)


def test_a_merged_parent_that_passes_by_luck_does_not_get_the_merge_blamed(repo):
    main = commits(repo, 3)
    side = commits(repo, 2, branch="side", parents=[main[0]])
    merged = commits(repo, 2, parents=[main[-1], side[-1]])

    def every_third_run(request, run):
        return "bug" if request.revision in (side[1], *merged) and run % 3 == 2 else "good"

    assert find(repo, main[0], merged[-1], every_third_run).step.child == side[1]


def test_a_merge_inside_a_merged_side_is_entered_too(repo):
    main = commits(repo, 2)
    side = commits(repo, 1, branch="side", parents=[main[0]])
    topic = commits(repo, 3, branch="topic", parents=[main[0]])
    [inner] = commits(repo, 1, branch="side", parents=[side[0], topic[-1]])
    [outer] = commits(repo, 1, parents=[main[-1], inner])
    finding = find(repo, main[1], outer, bug_in(*topic[1:], inner, outer))
    assert finding.step.child == topic[1]
    assert (finding.marks[topic[0]], finding.marks[topic[1]]) == ("old", "new")
    assert len(finding.notes) == 2
