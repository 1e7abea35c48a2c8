"""A branch forks from main, merges it now and then, and becomes main, as TVM's unity did."""

from types import SimpleNamespace

import pytest

from tests.support.toy import BUG, GOOD, version
from tvmbisect.events import Progress
from tvmbisect.history.commits import Commits
from tvmbisect.history.locate import open_history
from tvmbisect.history.revisions import moment_in
from tvmbisect.store.cache import Cache

CORES = {12: GOOD, 13: BUG, 14: BUG, 15: GOOD}


def build(toy, *, merges_after=tuple(CORES), tagged=True):
    """Each release has a commit on the old main, one on its own branch, and then one on unity."""
    repo, made = toy.repo, SimpleNamespace(old={}, tags={}, unity={})

    def commit(core, branch, *parents):
        title = f"On {branch}"
        return repo.commit(version(core, repo.days), title, branch=branch, parents=parents)

    made.fork = old = unity = commit(GOOD, "main")
    for number, core in CORES.items():
        made.old[number] = old = commit(core, "old", old)
        made.tags[number] = commit(core, f"release-{number}", old)
        made.unity[number] = unity = commit(core, "main", unity, *[old] * (number in merges_after))
        if tagged:
            repo.git("tag", f"v0.{number}.0", made.tags[number])
    made.tip = commit(GOOD, "main", unity)
    made.history = Commits(Cache(toy.folder / "cache"), str(repo), Progress())
    made.history.tip()
    return made


@pytest.fixture(params=[tuple(CORES), (15,)], ids=["merged_often", "merged_once"])
def made(toy, request):
    return build(toy, merges_after=request.param)


def test_releases_are_ordered_around_any_revision(made):
    tags = made.tags
    around_13 = [tags[13], tags[12]], [tags[14], tags[15], made.tip]
    assert made.history.releases_around(made.unity[13]) == around_13
    assert made.history.releases_around(tags[13]) == ([tags[12]], around_13[1])
    assert made.history.releases_around(made.old[14]) == around_13


def test_a_patch_release_is_newer_than_the_release_that_it_patches(toy):
    first = toy.repo.commit({"a": "1"})
    tags = toy.repo.commits([{"a": "2"}, {"a": "3"}], branch="release", parents=[first])
    for number, commit in enumerate(tags):
        toy.repo.git("tag", f"v1.0.{number}", commit)
    tip = toy.repo.commit({"a": "4"})
    history = Commits(Cache(toy.folder / "cache"), str(toy.repo), Progress())
    assert history.releases_around(history.resolve("v1.0.0")) == ([], [tags[1], tip])


def test_without_tags_the_commits_around_one_on_the_old_main_lead_through_it(toy):
    made = build(toy, merges_after=[15], tagged=False)
    older, newer = made.history.releases_around(made.old[13])
    assert (older, newer) == ([made.old[12], made.fork], [made.old[14], made.old[15], made.tip])


def test_ends_on_either_side_are_ordered_by_time(made):
    kinds = [made.history.between(made.tags[n], made.unity[13]).kind for n in (12, 15)]
    swapped = [made.history.between(made.unity[13], made.tags[n]).kind for n in (12, 15)]
    assert (kinds, swapped) == (["break", "fix"], ["fix", "break"])


def test_the_bad_end_alone_finds_the_break_and_the_fix(toy):
    made = build(toy)
    found = [(r["kind"], r["culprit"]) for r in toy.bisect(None, "v0.13.0").results]
    assert found == [("break", made.old[13]), ("fix", made.old[15])]


def test_a_scan_lists_the_releases_in_order(toy):
    made = build(toy)
    ranges = toy.cli("scan", toy.case(None, "v0.13.0"), "--json").json["stretches"]
    found = [(one["first"], one["verdict"]) for one in ranges]
    assert found == [(made.tags[12], "good"), (made.tags[13], "bug"), (made.tags[15], "good")]


def test_wheels_are_placed_where_they_branched_or_were_merged(toy, index):
    made = build(toy, merges_after=[14, 15])
    for number in CORES:
        index.wheel("toy", f"0.{number}.0", number, {})
    wheels = open_history("pypi:toy", index.url, Cache(toy.folder / "cache"), Progress())

    def placed(good, bad):
        return made.history.place_releases(wheels, made.history.between(good, bad))

    merged = {2.25: "0.12.0", 2.5: "0.13.0", 2.75: "0.14.0", 3.5: "0.15.0"}
    assert placed(made.fork, made.tip) == merged
    assert placed(made.tip, made.fork) == {5 - at: name for at, name in merged.items()}
    assert placed(made.fork, made.tags[13]) == {1: "0.12.0", 3: "0.13.0"}
    assert placed(made.fork, made.old[13]) == {1: "0.12.0", 2: "0.13.0"}


def test_a_date_is_explained_with_the_release_branchs_commit_of_that_day(toy):
    made = build(toy)
    said = toy.cli("check", toy.write("repro.py", "import tvm\n"), "--at", "2021-01-07").stderr
    said = " ".join(said.split())
    assert said.count(f'2021-01-07 is {made.unity[13][:10]} (2021-01-07, "On main").') == 1
    assert "The next release, 0.14.0, came from another branch" in said
    assert f'give {made.old[13][:10]} (2021-01-05, "On old").' in said


@pytest.mark.parametrize("day", ["2021-01-01", "2021-01-14"])
def test_a_date_before_the_fork_or_after_the_merge_gets_no_remark(made, day):
    commit = made.history.resolve(day)
    assert commit in (made.fork, made.tip)
    said = made.history.explain_date(moment_in(day), commit)
    assert said == f'is {commit[:10]} ({day}, "On main").'
