"""Synthetic histories on a machine where things go wrong once, or for a while."""

import pytest

import tvmbisect
from tests.support.toy import BUG, BUILD, GOOD, UNBUILDABLE

HAS_BUG = '! grep -q raise "$BUILD/core.py" || { echo "Error: wrong result"; exit 1; }'


def bisect(toy, commits, before="", keywords=None, **keys):
    """`before` is shell code that each run starts with. `$N` is the commit's place."""
    script = toy.write("repro.sh", f'N=$(cat "$SRC/src/serial.txt")\n{before}\n{HAS_BUG}\n')
    case = toy.write(
        "case.yaml", {"good": commits[0], "bad": commits[-1], "script": script.name} | keys
    )
    [result] = tvmbisect.bisect(case, **toy.machine | (keywords or {}))
    return result


def once(toy, condition, then):
    return f"if {condition} && mkdir {toy.folder}/once 2>/dev/null; then {then}; fi"


def in_build(commit):
    return f'[ "$(cat src/serial.txt)" = {commit} ]'


@pytest.fixture
def commits(toy):
    return toy.history((3, GOOD), (3, BUG))


@pytest.mark.parametrize("fluke", ["kill -9 $$", "echo 'an error that no list has'; exit 3"])
@pytest.mark.parametrize("place", [0, 2, 3, 5])
def test_one_failed_run_changes_nothing(toy, commits, place, fluke):
    result = bisect(toy, commits, once(toy, f"[ $N = {place} ]", fluke))
    assert (result.culprit, result.error) == (commits[3], "exit 1: Error: wrong result")


def test_a_failure_that_never_repeats_is_not_learned(toy):
    commits = toy.history((4, GOOD))
    result = bisect(toy, commits, once(toy, "[ $N = 3 ]", "exit 3"), tries=2)
    assert result.status == "bad_endpoints"
    assert "only once in 4 runs" in result.reason


@pytest.mark.parametrize("trouble", ["kill -9 $$", "echo 'curl: Connection refused'; exit 7"])
@pytest.mark.parametrize("places", ["[345]", "3"])
def test_lasting_trouble_is_no_verdict_and_is_not_stored(toy, commits, trouble, places):
    cause = toy.write("cause", "")
    before = f"if [[ -e {cause} && $N = {places} ]]; then {trouble}; fi"
    with pytest.raises(tvmbisect.MachineTrouble, match="trouble with the machine"):
        bisect(toy, commits, before)
    cause.unlink()
    assert bisect(toy, commits, before).culprit == commits[3]


@pytest.mark.parametrize(
    ("bug", "keys"),
    [
        ("kill -9 $$", {"expect": "kill"}),
        ("echo Connection refused; exit 1", {"match": "refused"}),
        ("echo Name or service not known; exit 1", {"match": "not known", "network": True}),
        ("echo No space left on device; exit 1", {"match": "No space"}),
    ],
)
def test_trouble_that_the_case_names_is_the_bug(toy, commits, bug, keys):
    assert bisect(toy, commits, f"[ $N -lt 2 ] || {{ {bug}; }}; exit", **keys).culprit == commits[2]


def test_a_bug_that_showed_at_an_innocent_commit_for_a_while_is_not_blamed(toy, commits):
    """Until its third run, the commit before the culprit fails exactly as the bug does."""
    runs = f"{toy.folder}/runs"
    spell = f"[ $N != 2 ] || {{ echo >>{runs}; [ $(wc -l <{runs}) -gt 2 ] || BUILD=$WORK; }}"
    result = bisect(toy, commits, f"echo raise >core.py; {spell}")
    assert result.culprit == commits[3]


@pytest.mark.parametrize("place", [2, 3])
def test_a_build_that_fails_once_next_to_the_change_is_tried_again(toy, commits, place):
    toy.configure(build=f"{BUILD}{once(toy, in_build(place), 'exit 4')}")
    assert bisect(toy, commits).culprit == commits[3]


@pytest.mark.parametrize("step", ["build", "repro"])
def test_a_failure_at_an_end_is_tried_again_by_the_next_run(toy, commits, step):
    cause = toy.write("cause", "")
    failing = f"[ ! -e {cause} ] || exit 4\n"
    toy.configure(build=BUILD + failing * (step == "build"))
    assert bisect(toy, commits, failing).status == "bad_endpoints"
    cause.unlink()
    assert bisect(toy, commits, failing).culprit == commits[3]


def test_a_build_that_fails_once_is_not_the_bug(toy):
    toy.configure(build=f"{BUILD}{once(toy, in_build(3), 'exit 4')}")
    assert bisect(toy, toy.history((4, GOOD)), expect="build_failure").status == "bad_endpoints"


def test_failed_builds_are_tried_again_under_fresh_and_otherwise_only_once(toy):
    commits = toy.history((1, GOOD), (1, UNBUILDABLE), (1, BUG))
    builds = []
    for keywords in ({}, {}, {"fresh": True}):
        bisect(toy, commits, keywords=keywords)
        builds.append(toy.builds)
    assert builds[0] == builds[1] < builds[2]


def from_run(toy, number, then):
    """Lasts while there is a file named `cause`."""
    runs, cause = toy.folder / "runs", toy.write("cause", "")
    return f"echo >>{runs}; if [[ -e {cause} && $(wc -l <{runs}) -ge {number} ]]; then {then}; fi"


def test_trouble_that_begins_in_the_middle_of_a_search_stops_it(toy, commits):
    before = from_run(toy, 7, "echo Connection refused; exit 7")
    with pytest.raises(tvmbisect.MachineTrouble, match="Connection refused"):
        bisect(toy, commits, before, {"budget": 120})
    (toy.folder / "cause").unlink()
    assert bisect(toy, commits, before).culprit == commits[3]


def test_an_outage_that_was_learned_as_the_bug_is_unlearned(toy, commits):
    runs = toy.folder / "runs"
    busy = f"echo >>{runs}; [ $(wc -l <{runs}) -gt 2 ] || {{ echo busy; exit 4; }}"
    before = f"[ $N != 5 ] || {{ {busy}; }}"
    result = bisect(toy, commits, before, {"budget": 120})
    assert (result.culprit, result.error) == (commits[3], "exit 1: Error: wrong result")


def test_an_outage_that_no_list_has_does_not_spoil_the_next_run(toy, commits):
    before = from_run(toy, 7, "echo busy; exit 4")
    assert bisect(toy, commits, before, {"budget": 120}).status == "bad_endpoints"
    (toy.folder / "cause").unlink()
    assert bisect(toy, commits, before).culprit == commits[3]
