import pytest

import tvmbisect
from tests.support.cli import finish, wait_until
from tests.support.toy import BUG, BUILD, GOOD, PACKAGE, REPRO


def stored(toy):
    return [
        (build["revision"], build["part"])
        for build in toy.cli("cache", "ls", "--json").json["builds"]
    ]


def test_gc_removes_the_least_recently_used_but_never_one_in_use(toy):
    idle, busy = toy.history((2, GOOD))
    running, release = toy.folder / "running", toy.folder / "release"
    toy.cli("check", toy.case(None, idle), "--at", idle)
    waits = toy.case(None, busy, run=f"touch {running}; until [ -e {release} ]; do sleep 0.1; done")
    process = toy.cli.start("check", waits, "--at", busy)
    wait_until(running.exists, process)
    assert stored(toy) == [(idle, ""), (busy, "")]
    said = toy.cli("cache", "gc", "--cache-limit", "0", "--work").stdout
    release.touch()
    assert "removed builds" in said
    assert finish(process).code == 0
    assert stored(toy) == [(busy, "")]


def test_the_limit_holds_during_a_search(toy):
    commits = toy.history((2, GOOD), (2, BUG))
    assert toy.bisect(commits[0], commits[-1], "--cache-limit", "1").culprit == commits[2]
    assert len(stored(toy)) == 1


def configure_parts(toy, main_build):
    ledger = {"LEDGER": str(toy.ledger)}
    main = {
        "name": "main",
        "inputs": "src",
        "build": main_build,
        "parts": {"ffi": "ffi"},
        "env": {"PYTHONPATH": "$SRC/python"},
    }
    part = {
        "name": "ffi",
        "inputs": "src",
        "build": BUILD,
        "env": ledger | {"PYTHONPATH": "$BUILD"},
    }
    toy.configure({"recipes": [main, part]})


def test_the_limit_spares_a_part_that_the_next_probe_needs(toy):
    configure_parts(toy, f"echo built >> {toy.folder}/main.txt")
    first = PACKAGE | {"src/a": "", "ffi/src/core.py": GOOD}
    commits = toy.repo.commits([first, {"ffi/src/core.py": BUG}])
    assert toy.bisect(*commits, "--cache-limit", "1").culprit == commits[1]
    assert (toy.folder / "main.txt").read_text() == "built\n"


def test_a_part_is_stored_separately_from_the_main_build(toy):
    configure_parts(toy, "true")
    changes = [
        PACKAGE | {"src/a": "0", "ffi/src/core.py": GOOD},
        {"src/a": "1"},
        {"ffi/src/core.py": BUG},
    ]
    commits = toy.repo.commits(changes)
    assert toy.bisect(commits[0], commits[-1]).culprit == commits[2]
    assert sorted(part for _, part in stored(toy)) == ["", "", "ffi", "ffi"]


def test_a_repro_that_tampers_with_its_build_or_tree_spoils_no_other_probe(toy):
    tamper = """import os
for path in "$BUILD/core.py", "$SRC/python/tvm/__init__.py":
    open(os.path.expandvars(path), "w")
"""
    commits = toy.repo.commits(
        [PACKAGE | {"src/core.py": GOOD}, {"README": ""}, {"src/core.py": BUG}]
    )
    assert toy.bisect(commits[0], commits[-1], repro=REPRO + tamper).culprit == commits[2]


def test_two_builds_that_take_turns_are_unpacked_once_each(toy):
    good, bad = toy.history((1, GOOD), (1, BUG))
    stamps = toy.folder / "stamps"
    case = toy.case(None, bad, run=f"stat -c %z $BUILD/core.py >> {stamps}; python3 -c '{REPRO}'")
    probes = [tvmbisect.check(case, at=at, fresh=True, **toy.machine) for at in [good, bad] * 2]
    assert [probe.verdict for probe in probes] == ["good", "bug"] * 2
    assert len(set(stamps.read_text().splitlines())) == 2


@pytest.mark.parametrize("place", ["$BUILD", "$BUILD/../before"])
def test_a_build_that_was_changed_is_not_taken_back(toy, place):
    good, bad = toy.history((1, GOOD), (1, BUG))
    case = toy.case(
        None, bad, run=f"python3 -c '{REPRO}'; code=$?; : > {place}/core.py; exit $code"
    )
    probes = [tvmbisect.check(case, at=at, fresh=True, **toy.machine) for at in [good, bad] * 2]
    assert [probe.verdict for probe in probes] == ["good", "bug"] * 2
