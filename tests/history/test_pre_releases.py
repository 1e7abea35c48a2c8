"""Pre-releases as ends and as candidates."""

import pytest

from tests.support.toy import BUG, GOOD
from tvmbisect.errors import BadInput
from tvmbisect.events import Progress
from tvmbisect.history.locate import open_history
from tvmbisect.history.model import Step
from tvmbisect.store.cache import Cache

VERSIONS = ["1.0rc0", "1.0rc1", "1.0", "1.1rc0", "1.1rc1", "1.1", "1.2rc0"]


@pytest.fixture
def releases(tmp_path, index):
    def publish(versions, yanked=()):
        for day, version in enumerate(versions, 1):
            index.wheel("toy", version, day, {}, yanked=version in yanked)
        return open_history("pypi:toy", index.url, Cache(tmp_path / "cache"), Progress())

    return publish


def test_pre_releases_are_candidates_only_if_an_end_is_one(releases):
    history = releases(VERSIONS, yanked=["1.1rc1"])
    assert history.resolve("v1.0-RC1") == "1.0rc1"
    assert history.between("1.0rc1", "1.1").revisions == ("1.0rc1", "1.0", "1.1rc0", "1.1")
    assert history.between("1.2rc0", "1.0").revisions == ("1.2rc0", "1.1", "1.1rc0", "1.0")
    assert history.releases_around("1.0rc1") == (["1.0rc0"], ["1.0", "1.1rc0", "1.1", "1.2rc0"])
    assert history.yanked_within(Step("1.1", "1.1rc0", "break")) == ["1.1rc1"]
    assert history.between("1.0", "1.1").revisions == ("1.0", "1.1")
    assert history.releases_around("1.1") == (["1.0"], [])
    assert history.yanked_within(Step("1.1", "1.0", "break")) == []


def test_latest_and_dates_mean_a_final_release_once_there_is_one(releases):
    history = releases(VERSIONS)
    meant = {"latest": "1.1", "2021-01-05": "1.0", "2021-01-02": "1.0rc1"}
    assert {text: history.resolve(text) for text in meant} == meant


def test_a_package_with_no_wheels_says_so(tmp_path, index):
    index.sdist("toy", "1.0", 1, {})
    history = open_history("pypi:toy", index.url, Cache(tmp_path / "cache"), Progress())
    with pytest.raises(BadInput) as raised:
        history.tip()
    assert "--repo pypi-source:toy" in raised.value.remedy


def test_a_package_with_only_pre_releases_is_searched_from_its_bad_end_alone(toy, wheels):
    for day, code in enumerate([GOOD, GOOD, BUG, BUG], 1):
        wheels(f"0.1a{day}", day, code)
    outcome = toy.bisect(None, "latest", repo="pypi:toy")
    assert (outcome.result["bad"], outcome.culprit) == ("0.1a4", "0.1a3")


def test_a_pre_release_gets_the_pre_releases_that_it_needs_and_no_others(toy, wheels, index):
    for name in ("needed", "other"):
        for version in ("1", "2rc1"):
            index.wheel(name, version, 1, {f"{name}.py": f"VERSION = {version!r}"})
    wheels("1.0rc0", 2, GOOD, requires=["needed>1", "other"])
    wheels("1.0", 3, BUG)
    repro = "import needed, other\nassert (needed.VERSION, other.VERSION) == ('2rc1', '1')\n"
    case = toy.case(None, "1.0", repo="pypi:toy", repro=repro)
    assert toy.cli("check", case, "--at", "1.0rc0", "--json").json["verdict"] == "good"
