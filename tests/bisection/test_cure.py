"""Synthetic histories in which a change of outcome may not be what explains the bad revision."""

import subprocess

import pytest

import tvmbisect
from tvmbisect.report.wording import headline

# The repro fails if the file `a` or the file `b` starts with "broken", unless `c` works around `a`.
REPRO = """\
cd "$BUILD"
{ grep -q ^broken a && ! grep -q workaround c; } || grep -q ^broken b || exit 0
echo "Error: wrong result"; exit 1
"""
SOUND = {"a": "sound", "b": "sound", "c": "nothing"}


class Scene:
    """A history of 12 commits, each with a build of its own and the given edits."""

    def __init__(self, toy, edits, kind="break"):
        toy.configure(build='echo built >>"$LEDGER"; ! grep typo src/* && cp src/* "$BUILD"')
        files, trees = dict(SOUND), []
        for n in range(12):
            files |= edits.get(n, {}) | {"serial": n}
            trees.append({f"src/{name}": f"{text}\n" for name, text in files.items()})
        self.toy, self.step = toy, 1 if kind == "break" else -1
        self.commits = toy.repo.commits(trees[:: self.step])[:: self.step]

    def search(self, **keywords):
        case = self.toy.case(self.commits[0], self.commits[-1], run=REPRO)
        [result] = tvmbisect.bisect(case, **self.toy.machine, **keywords)
        return result

    def edits_by(self, commits):
        """In a history that runs backwards, edit n is undone by the commit at place n - 1."""
        return sorted(self.commits.index(commit) + (self.step < 0) for commit in commits)


BROKEN_A, BROKEN_B = {"a": "broken"}, {"b": "broken"}


@pytest.mark.parametrize("kind", ["break", "fix"])
@pytest.mark.parametrize(
    ("edits", "culprits"),
    [
        pytest.param({3: BROKEN_A}, [3], id="plain"),
        pytest.param({2: BROKEN_A, 9: SOUND, 10: BROKEN_A}, [10], id="landed again"),
        pytest.param({2: BROKEN_A, 9: SOUND, 10: BROKEN_B}, [10], id="another cause"),
        pytest.param({2: BROKEN_A, 9: {"c": "workaround"}, 10: BROKEN_B}, [10], id="worked around"),
        pytest.param({2: BROKEN_A, 7: BROKEN_B, 9: SOUND | BROKEN_B}, [7], id="overlapping"),
        pytest.param({2: BROKEN_A, 7: BROKEN_B, 11: {"a": "new"}}, [7], id="rewritten"),
        pytest.param({2: BROKEN_A, 8: BROKEN_B}, [2, 8], id="two at once"),
    ],
)
def test_the_commits_that_are_named_cure_the_bad_revision(toy, edits, culprits, kind):
    scene = Scene(toy, edits, kind)
    result = scene.search()
    assert (result.kind, result.cure.outcome) == (kind, "cures")
    assert scene.edits_by(result.cure.commits) == culprits
    assert scene.edits_by([result.culprit]) == culprits[:1]


def test_the_cure_is_one_more_build_and_a_patch_for_the_bad_revision(toy):
    scene = Scene(toy, {3: BROKEN_A})
    result = scene.search(out=toy.folder / "out")
    assert toy.builds == len(result.probes) + 1
    toy.repo.git("checkout", "-qf", result.bad)
    patch = toy.folder / "out" / result.cure.patch
    subprocess.run(["git", "apply", patch], cwd=toy.repo.path, check=True)
    assert toy.repo.git("diff", "--name-only") == "src/a"
    assert (toy.repo.path / "src/a").read_text() == "sound\n"


def test_a_revert_that_conflicts_is_replaced_by_other_checks(toy):
    scene = Scene(toy, {3: BROKEN_A, 7: {"a": "broken, but tidier"}})
    result = scene.search()
    assert (result.culprit, result.cure.outcome) == (scene.commits[3], "conflicts")
    checked = [probe.commit for probe in result.checks if probe.purpose == "spot check"]
    assert scene.commits[7] in checked
    reverted_at = [probe.commit for probe in result.checks if "reverted" in probe.purpose]
    assert reverted_at == [scene.commits[6]]
    assert toy.builds <= len(result.probes) + 3


def test_without_a_cure_the_result_counts_the_revisions_that_were_not_run(toy):
    scene = Scene(toy, {1: BROKEN_A, 2: {"a": "broken, but tidier"}})
    result = scene.search()
    seen = {probe.commit for probe in [*result.probes, *result.checks]} & {*scene.commits[2:-1]}
    [note] = [note for note in result.notes if "It was not shown" in note]
    assert f"seen at {len(seen)} of the 9 revisions" in note and len(seen) < 9


def test_a_bug_that_went_in_a_rewrite_and_came_back(toy):
    scene = Scene(toy, {2: BROKEN_A, 9: {"a": "rewritten"}, 10: BROKEN_B})
    assert scene.search().culprit == scene.commits[10]


def test_a_revert_that_cannot_be_tested_leaves_the_later_commits_as_candidates(toy):
    edits = {2: BROKEN_A, 8: {"a": "sound", "c": "typo"}, 9: BROKEN_A, 10: {"c": "nothing"}}
    result = (scene := Scene(toy, edits)).search()
    assert result.status == "ambiguous" and scene.commits[9] in result.candidates


def test_with_a_store_the_cure_is_not_compiled_unless_it_is_asked_for(toy):
    scene, store = Scene(toy, {3: BROKEN_A}), str(toy.folder / "store")
    tvmbisect.prebuild(toy.case(scene.commits[0], scene.commits[-1]), store=store, **toy.machine)
    result = scene.search(store=store)
    assert (result.culprit, result.cure.outcome, toy.builds) == (scene.commits[3], "not_tried", 12)
    assert "The store has no build" in result.notes[0]
    seen = {probe.commit for probe in [*result.probes, *result.checks]} & {*scene.commits[4:-1]}
    assert len(seen) >= 4
    assert scene.search(store=store, confirm=True).cure.outcome == "cures"


@pytest.mark.parametrize("third", [3, 5])
def test_a_file_that_the_cache_cannot_see_is_read_again_in_each_call(toy, third):
    commits = toy.repo.commits([{"src/n": str(n)} for n in range(8)])
    toy.configure(build='cp src/n "$BUILD"')
    run = f'[ $(cat $BUILD/n) -lt $(cd {toy.folder}; cat limit) ] || {{ echo "Error: x"; exit 1; }}'
    toy.write("repro.sh", run)
    case = toy.write("case.yaml", {"good": commits[0], "bad": commits[-1], "script": "repro.sh"})
    for limit in (2, 6, third):
        toy.write("limit", str(limit))
        [result] = tvmbisect.bisect(case, **toy.machine)
        assert result.culprit == commits[limit]


@pytest.mark.parametrize(("culprit", "is_found"), [(5, False), (8, True)])
def test_a_commit_is_not_blamed_for_what_a_backport_of_it_hides(toy, culprit, is_found):
    """Commit 8 repairs the build, and moves the switch of the broken code into another file."""
    toy.configure(build='! grep -q typo src/old && cat src/* >"$BUILD/all"')
    trees = [
        {
            "src/old": "" if n >= 8 else "switched on\n" + "typo\n" * (n >= 3),
            "src/new": "on\n" * (n >= 8),
            "src/pass": "broken\n" if n >= culprit else "sound\n",
            "src/serial": f"{n}\n",
        }
        for n in range(11)
    ]
    commits = toy.repo.commits(trees)
    run = 'cd $BUILD; ! { grep -qw on all && grep -q broken all; } || { echo "Error: x"; exit 1; }'
    [result] = tvmbisect.bisect(toy.case(commits[0], commits[-1], run=run), **toy.machine)
    assert commits[culprit] in result.candidates
    assert result.culprit == (commits[culprit] if is_found else None)


@pytest.mark.parametrize(
    ("sound", "broken"),
    [("sound\nbroken", "broken\nsound"), ("sound\0", "broken\0")],
    ids=["lines swap", "binary"],
)
def test_the_second_landing_is_named_though_it_adds_no_line(toy, sound, broken):
    edits = {0: {"a": sound}, 2: {"a": broken}, 9: {"a": sound}, 10: {"a": broken}}
    commits = Scene(toy, edits).commits
    run = '[ "$(head -c5 $BUILD/a)" = sound ] || { echo "Error: wrong result"; exit 1; }'
    [result] = tvmbisect.bisect(toy.case(commits[0], commits[-1], run=run), **toy.machine)
    assert result.culprit == commits[10]


def test_the_revert_of_a_hunk_that_the_cure_does_without_casts_no_doubt(toy):
    edits = {3: BROKEN_A | {"c": "logging"}, 8: {"c": "nothing", "b": "typo"}, 9: {"b": "sound"}}
    scene = Scene(toy, edits)
    assert scene.search().culprit == scene.commits[3]


def test_an_error_whose_counter_differs_at_each_commit_suggests_match(toy):
    commits = Scene(toy, {1: BROKEN_A, 2: {"a": "broken, but tidier"}}).commits
    run = REPRO.replace("wrong result", "lv$(cat serial) is undefined")
    [result] = tvmbisect.bisect(toy.case(commits[0], commits[3], run=run), **toy.machine)
    assert commits[1] in result.candidates and "--match" in result.reason


def test_a_fix_at_which_a_second_cause_gives_the_same_error(toy):
    commits = Scene(toy, {0: BROKEN_A, 2: BROKEN_B, 3: {"a": "sound"}, 7: SOUND}).commits
    [result] = tvmbisect.bisect(toy.case(commits[-1], commits[0], run=REPRO), **toy.machine)
    assert result.culprit == commits[3]
    assert headline(result).startswith("Still fails for another reason")
