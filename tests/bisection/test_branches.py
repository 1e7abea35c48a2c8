"""Synthetic histories that are not one straight line."""

import pytest

from tests.support.toy import BUG, GOOD, UNBUILDABLE, version


def branch(toy, start, cores, name="side"):
    changes = [version(core, f"{name} {n}") for n, core in enumerate(cores)]
    return toy.repo.commits(changes, branch=name, parents=[start])


def replayed(toy):
    toy.repo.git("checkout", "-qf", "main")
    return toy.repo.git("bisect", "replay", toy.folder / "out/bisect.log")


@pytest.mark.parametrize(("old", "new"), [(GOOD, BUG), (BUG, GOOD)])
def test_goes_into_the_merged_side(toy, old, new):
    main = toy.history((5, old))
    side = branch(toy, main[1], [old, old, new, new])
    toy.repo.commit(version(new, "merge"), parents=[main[-1], side[-1]])
    tip = toy.history((2, new))[-1]
    outcome = toy.bisect(*((main[2], tip) if old == GOOD else (tip, main[2])))
    assert (outcome.culprit, outcome.result["parent"]) == (side[2], side[1])
    assert f"{side[2]} is the first" in replayed(toy)


def test_blames_a_merge_only_when_both_parents_are_good(toy):
    main = toy.history((3, GOOD))
    side = branch(toy, main[0], [GOOD, GOOD])
    merge = toy.repo.commit(version(BUG, "merge"), parents=[main[-1], side[-1]])
    outcome = toy.bisect(main[0], toy.history((2, BUG))[-1])
    assert outcome.culprit == merge
    assert {"commit": side[-1], "verdict": "good"}.items() <= outcome.result["probes"][-1].items()


def test_a_merged_side_that_cannot_be_tested_stays_among_the_candidates(toy):
    main = toy.history((3, GOOD))
    side = branch(toy, main[1], [GOOD, UNBUILDABLE, UNBUILDABLE])
    merge = toy.repo.commit(version(BUG, "merge"), parents=[main[-1], side[-1]])
    result = toy.bisect(main[0], merge).result
    assert (result["status"], result["candidates"]) == ("ambiguous", [*side[1:], merge])


def test_ends_that_first_parents_do_not_join(toy):
    """As when main became the unity branch: the old main is only a second parent."""
    root = toy.history((1, GOOD))[0]
    old_main = branch(toy, root, [GOOD, GOOD, GOOD, BUG, BUG], "old")
    unity = toy.history((3, GOOD))
    toy.repo.commit(version(BUG, "merge"), parents=[unity[-1], old_main[-1]])
    assert toy.bisect(old_main[0], toy.history((2, BUG))[-1]).culprit == old_main[3]


@pytest.mark.parametrize(("old", "new", "kind"), [(GOOD, BUG, "break"), (BUG, GOOD, "fix")])
def test_release_tags_on_side_branches_are_ordered_by_their_bases(toy, old, new, kind):
    main = toy.history((5, old), (5, new))
    toy.repo.git("tag", "-am", "release", "v0.6.0", branch(toy, main[1], [old, old], "r6")[-1])
    toy.repo.git("tag", "v0.7.0", branch(toy, main[8], [new], "r7")[-1])
    outcome = toy.bisect(*(("0.6", "v0.7.0") if kind == "break" else ("v0.7.0", "0.6")))
    assert (outcome.culprit, outcome.result["kind"]) == (main[5], kind)
    assert {main[1], main[8]} <= {probe["commit"] for probe in outcome.result["probes"]}


def test_a_good_release_that_owes_it_to_a_backport(toy):
    main = toy.history((6, BUG))
    release = branch(toy, main[1], [BUG, GOOD, GOOD])
    outcome = toy.bisect(release[-1], main[-1])
    assert (outcome.culprit, outcome.result["kind"]) == (release[1], "fix")


@pytest.mark.parametrize(
    ("stretches", "kind", "culprit"),
    [([(3, GOOD), (17, BUG)], "break", 3), ([(15, BUG), (5, GOOD)], "fix", 15)],
)
def test_with_no_good_version_releases_are_searched_outward(toy, stretches, kind, culprit):
    commits = toy.history(*stretches)
    for number, commit in enumerate(commits[::2]):
        toy.repo.git("tag", f"v0.{number}.0", commit)
    outcome = toy.bisect(None, commits[11])
    assert (outcome.culprit, outcome.result["kind"]) == (commits[culprit], kind)


def test_says_so_when_no_version_is_good(toy):
    outcome = toy.bisect(None, toy.history((6, BUG))[3])
    assert (outcome.code, outcome.result["status"]) == (1, "no_good_version")
