"""Package mirrors, as stand-ins on loopback, read by the real uv."""

from datetime import UTC, datetime

import pytest

from tests.support.index import PackageIndex
from tests.support.machine import Listener
from tvmbisect.errors import BadInput, MachineTrouble, Unavailable
from tvmbisect.history.locate import open_history
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.pip import PipResolver

JANUARY_5 = datetime(2021, 1, 5, tzinfo=UTC)


@pytest.fixture(params=[False, True], ids=["json", "html"])
def undated(request):
    with PackageIndex(dated=False, html=request.param) as mirror:
        for number, day in [("1", 1), ("2", 9)]:
            mirror.wheel("helper", number, day, {})
            mirror.sdist("helper", number, day, {"number": number})
        mirror.wheel("helper", "3", 10, {}, yanked=True)
        yield mirror


def test_without_upload_times_the_newest_is_taken_and_each_run_says_so_once(undated, tmp_path):
    for _ in range(2):
        resolver = PipResolver(Cache(tmp_path), undated.url, "3.12", progress := Listener())
        assert resolver.pins(["helper"], JANUARY_5) == ("helper==2",)
        assert resolver.pins(["helper<2"], JANUARY_5) == ("helper==1",)
        assert ["gives no upload times" in line for line in progress.said] == [True]


def test_the_date_is_not_dropped_for_a_package_that_came_later(index, cache):
    index.wheel("helper", "2", 9, {})
    with pytest.raises(Unavailable):
        PipResolver(cache, index.url, "3.12", Listener()).pins(["helper"], JANUARY_5)


def test_releases_without_upload_times_are_found_by_version_and_not_by_date(undated, cache):
    wheels = open_history("pypi:helper", undated.url, cache, progress := Listener())
    assert wheels.versions == ["1", "2"]
    with pytest.raises(BadInput, match="gives no upload times"):
        wheels.resolve("2021-01-05")
    sources = open_history("pypi-source:helper", undated.url, cache, progress)
    assert sources.content(sources.resolve("1")).tree.read("number") == "1"
    assert len(progress.said) == 1
    undated.files["/files/helper-2.tar.gz"] += b"damaged"
    with pytest.raises(BadInput, match="SHA-256"):
        sources.content("2")


def test_an_html_index_may_give_times_and_a_login_page_is_no_index(cache):
    with PackageIndex(html=True) as mirror:
        mirror.wheel("helper", "1", 1, {})
        mirror.wheel("helper", "2", 9, {})
        history = open_history("pypi:helper", mirror.url, cache, progress := Listener())
        assert (history.resolve("2021-01-05"), progress.said) == ("1", [])
        mirror.files[mirror.requests[0]] = b'<a href="/login">Sign in</a>'
        with pytest.raises(MachineTrouble, match="did not answer as a package index"):
            open_history("pypi:helper", mirror.url, cache, progress).tip()
