"""A bad end that passes, beside a yanked release."""

import pytest

from tests.support.toy import BUG, GOOD, OTHER
from tvmbisect.events import Progress
from tvmbisect.history.locate import open_history
from tvmbisect.store.cache import Cache

MOVED = (
    "The repro passes at 1.1.post0, which was given as bad, but fails at 1.1, which was yanked."
    " The search uses 1.1 as the bad end."
)


@pytest.fixture
def search(toy, wheels):
    """Publish a yanked 1.1 among releases that pass, and search from the date of 1.1.post0."""

    def publish_and_search(yanked, good, *, requires=(), **keys):
        wheels("1.0", 1, GOOD)
        wheels("1.1", 2, yanked, yanked=True, requires=requires)
        wheels("1.1.post0", 2, GOOD)
        wheels("1.2", 4, GOOD)
        return toy.bisect(good, "2021-01-03", repo="pypi:toy", tries=1, **keys)

    return publish_and_search


def test_neighbours_are_adjacent_or_of_the_same_number(tmp_path, index):
    versions = ["0.9", "1.0", "1.1", "1.2", "1.2.post0", "1.2.post1", "1.3rc0", "1.3", "1.4", "1.5"]
    for day, version in enumerate(versions, 1):
        index.wheel(
            "toy", version, day, {}, yanked=version not in ("1.0", "1.2.post0", "1.2.post1", "1.4")
        )
    history = open_history("pypi:toy", index.url, Cache(tmp_path / "cache"), Progress())
    assert history.yanked_beside("1.0") == ["0.9", "1.1", "1.2"]
    assert history.yanked_beside("1.2.post0") == ["1.2", "1.1"]
    assert history.yanked_beside("1.2.post1") == ["1.2", "1.3"]


@pytest.mark.parametrize(
    ("good", "keys"), [(None, {}), ("1.0", {"fixed": "1.2", "match": "not compatible"})]
)
def test_a_yanked_release_with_the_bug_becomes_the_bad_end(search, good, keys):
    outcome = search(BUG, good, **keys)
    found = [(r["kind"], r["bad"], r["culprit"]) for r in outcome.results]
    assert found == [("break", "1.1", "1.1"), ("fix", "1.1", "1.1.post0")], outcome.stderr
    assert outcome.code == 0
    assert "2021-01-03 is toy 1.1.post0, released 2021-01-02." in outcome.stderr
    for result in outcome.results:
        assert result["notes"][0] == MOVED
        assert "--bad=1.1 " in f"{result['command']} "
        assert any("the failure that you saw" in note for note in result["notes"]) == (not keys)


@pytest.mark.parametrize(
    ("code", "keys", "said", "verdict"),
    [
        (GOOD, {}, "passes.", "good"),
        (BUG, {"requires": ["absent"]}, "cannot be installed or built", "unbuildable"),
        (OTHER, {}, "does not import", "other"),
        (OTHER, {"run": "python -c 'import tvm' 2>/dev/null"}, "does not import", "other"),
        ("", {}, "lacks something that the repro uses", "other"),
        (BUG, {"match": "another error"}, "fails in another way", "other"),
    ],
    ids=["passes", "no_install", "no_import", "no_import_in_a_command", "no_api", "no_match"],
)
def test_a_yanked_release_without_the_bug_is_only_reported(search, code, keys, said, verdict):
    result = search(code, "1.0", **keys).result
    assert (result["status"], result["bad"]) == ("bad_endpoints", "1.1.post0")
    [note], [check] = result["notes"], result["checks"]
    assert note.startswith(f"The yanked release 1.1 was tried too, and {said}")
    assert (check["commit"], check["verdict"]) == ("1.1", verdict)


def test_a_damaged_yanked_wheel_does_not_stop_the_search(toy, wheels, index):
    wheels("1.0", 1, GOOD)
    wheels("1.1", 2, BUG, yanked=True)
    index.publish("toy", "toy-1.1.post0-py3-none-any.whl", 3, b"no archive", yanked=True)
    wheels("1.1.post1", 4, GOOD)
    outcome = toy.bisect("1.0", "latest", repo="pypi:toy", tries=1, match="not compatible")
    assert outcome.culprit == "1.1"
    assert "The yanked release 1.1.post0" in outcome.result["notes"][1]


def test_no_release_beyond_the_good_end_is_tried(toy, wheels):
    wheels("1.0", 1, BUG, yanked=True)
    wheels("1.1", 2, GOOD, yanked=True)
    wheels("1.2", 3, GOOD)
    result = toy.bisect("1.1", "1.2", repo="pypi:toy", tries=1).result
    assert (result["status"], result["notes"], result["checks"]) == ("bad_endpoints", [], [])
