"""Stores that machines share, with a synthetic history. Each cache folder stands for a machine."""

import hashlib
import json
import shutil
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest

import tvmbisect
from tests.support.site import CUT_SHORT, DROPPED, serving
from tests.support.toy import BUG, BUILD, GOOD, UNBUILDABLE
from tvmbisect.events import Progress
from tvmbisect.store.cache import Cache
from tvmbisect.store.local import Store
from tvmbisect.store.locations import locate

LARGE = 200_000
# An output that does not compress, and differs in a few bytes from one commit to the next.
WITH_LIBRARY = f"""{BUILD}\
python3 -S -c 'import random, sys; sys.stdout.buffer.write(random.Random(0).randbytes({LARGE}))' \\
  | cat src/serial.txt - >"$BUILD/library"
"""
CHECKS_LIBRARY = f"""\
import os, tvm
serial = open(os.environ["SRC"] + "/src/serial.txt", "rb").read()
library = open(os.environ["BUILD"] + "/library", "rb").read()
assert library.startswith(serial) and len(library) == len(serial) + {LARGE}
tvm.work()
"""


class Machines:
    def __init__(self, toy):
        toy.configure(build=WITH_LIBRARY)
        self.toy, self.store, self.said = toy, toy.folder / "store", []

    def history(self, *stretches):
        self.commits = [*getattr(self, "commits", []), *self.toy.history(*stretches)]
        self.case = self.toy.case(self.commits[0], self.commits[-1], repro=CHECKS_LIBRARY)
        return self.commits

    def on(self, name, store=None):
        def listen(event):
            if isinstance(event, tvmbisect.Remarked):
                self.said.append(event.text)

        keywords = {"backend": "local", "cache_dir": self.toy.folder / name, "on_event": listen}
        return keywords | {"store": str(store or self.store)}

    def prebuild(self, machine="maker", **keywords):
        return tvmbisect.prebuild(self.case, **self.on(machine), **keywords)

    def culprit(self, machine, store=None):
        [result] = tvmbisect.bisect(self.case, **self.on(machine, store))
        return self.commits.index(result.culprit)

    def entry(self, position):
        entries = json.loads((self.store / "v2/index.json").read_text())["builds"]
        return next(entry for entry in entries if entry["revision"] == self.commits[position])

    def record(self, position):
        return json.loads(self.file(self.entry(position)["record"]).read_text())

    def file(self, name):
        return self.store / "v2/files" / name.removesuffix(".zst")


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that a reader would have waited between its tries."""
    monkeypatch.setattr("tvmbisect.store.locations.sleep", (seconds := []).append)
    return seconds


@pytest.fixture
def machines(toy):
    return Machines(toy)


@pytest.fixture
def site(machines):
    machines.history((2, GOOD), (2, BUG))
    machines.prebuild()
    machines.toy.ledger.unlink()
    with serving(machines.toy.folder) as server:
        server.store = f"{server.url}/store"
        yield server


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_a_search_from_a_web_server_compiles_nothing(machines, site):
    [forecast] = tvmbisect.plan(machines.case, **machines.on("reader", site.store))
    assert (forecast.stored_builds, forecast.expected_builds) == (4, 0)
    assert site.requests == ["/store/v2/index.json"]
    assert (machines.culprit("reader", f"{site.store}/"), machines.toy.builds) == (2, 0)
    files = [path for path in site.requests if "/files/" in path]
    frames = machines.record(3)["packed"][0]["frames"]
    assert [files.count(f"/store/v2/files/{name[:-4]}") for name in frames] == [1, 1, 1, 1]


def test_a_reader_fetches_only_what_its_probe_needs(machines, site):
    tvmbisect.check(machines.case, at=machines.commits[0], **machines.on("reader", site.store))
    needed = {machines.entry(0)["record"], *machines.record(0)["checksums"].values()}
    assert {path.rpartition("/")[2] for path in site.requests} == {"index.json", *needed}


def test_a_store_is_used_only_when_it_is_named(machines, site):
    machines.toy.configure({"store": site.store}, build=WITH_LIBRARY)
    assert machines.toy.cli.run(machines.case).code == 2
    machines.toy.configure(build=WITH_LIBRARY)
    assert machines.toy.cli.run(machines.case).code == 0
    assert (site.requests, machines.toy.builds) == ([], 5)


def corrupt(path):
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        ("corrupt", "the wrong checksum"),
        ("unlink", "is missing"),
        ("500", "500"),
        ("record", "checksum"),
    ],
)
def test_a_damaged_entry_is_built_here(machines, site, harm, said):
    frame = machines.file(machines.record(3)["packed"][0]["frames"][-1])
    {
        "corrupt": lambda: corrupt(frame),
        "unlink": frame.unlink,
        "500": lambda: setattr(site, "fault", lambda path: 500 * path.endswith(frame.name)),
        "record": lambda: corrupt(machines.file(machines.entry(3)["record"])),
    }[harm]()
    assert (machines.culprit("reader", site.store), machines.toy.builds) == (2, 1)
    [remark] = [text for text in machines.said if "cannot be used" in text]
    assert machines.commits[3][:10] in remark and said in remark


def test_a_writer_repairs_the_damage_that_it_finds(machines, site):
    corrupt(machines.file(machines.record(0)["packed"][0]["frames"][0]))
    tvmbisect.check(machines.case, at=machines.commits[0], **machines.on("writer"))
    assert (machines.culprit("reader", site.store), machines.toy.builds) == (2, 1)


@pytest.mark.parametrize("machine", ["maker", "another"])
@pytest.mark.parametrize("harm", [corrupt, Path.unlink])
def test_a_fresh_prebuild_repairs_the_store(machines, site, machine, harm):
    harm(machines.file(machines.record(0)["packed"][0]["frames"][0]))
    assert machines.prebuild(machine, fresh=True).added == 0
    built = machines.toy.builds
    assert (machines.culprit("reader", site.store), machines.toy.builds) == (2, built)


def test_the_index_makes_up_for_an_entry_that_was_cut_short(machines, site):
    (machines.store / f"v2/builds/{machines.entry(2)['key']}.json").write_text("{")
    assert (machines.culprit("reader"), machines.toy.builds) == (2, 0)


@contextmanager
def failing(machines):
    """The commits marked as fussy do not build, as on a machine with an old tool."""
    (machines.toy.folder / "builds.txt.old-tool").touch()
    yield
    (machines.toy.folder / "builds.txt.old-tool").unlink()


@pytest.fixture
def fussy(machines):
    refusal = 'echo "src/core.py: error: it does not parse"; exit 1'
    test = 'if [ -e "$LEDGER.old-tool" ] && grep -q fussy src/core.py'
    machines.toy.configure(build=f"{test}; then {refusal}; fi\n{WITH_LIBRARY}")
    return machines.history((1, GOOD), (2, f"{GOOD}# fussy\n"), (1, UNBUILDABLE))


def test_a_failure_of_the_makers_machine_is_not_blamed_on_a_commit(machines, fussy):
    machines.case = machines.toy.case(fussy[0], fussy[-1], expect="build_failure", run="true")
    with failing(machines):
        machines.prebuild()
        assert machines.culprit("maker") == 1
    with serving(machines.store) as site:
        assert machines.culprit("reader", site.url) == 3


def test_check_and_scan_build_what_failed_on_the_makers_machine(machines, fussy):
    with failing(machines):
        machines.prebuild()
    case = machines.toy.case(fussy[0], fussy[-1], tries=1)
    with serving(machines.store) as site:
        assert tvmbisect.check(case, at=fussy[1], **machines.on("one", site.url)).verdict == "good"
        ranges = tvmbisect.scan(case, **machines.on("two", site.url))
    assert [(one.verdict, one.size) for one in ranges] == [("good", 3), ("unbuildable", 1)]


def test_a_failure_never_takes_the_place_of_a_success(machines, fussy):
    machines.prebuild()
    machines.file(machines.entry(1)["record"]).unlink()
    with failing(machines):
        probe = tvmbisect.check(machines.case, at=fussy[1], **machines.on("old"))
    assert (probe.verdict, machines.entry(1)["succeeded"]) == ("unbuildable", True)


def test_a_success_takes_the_place_of_a_failure_in_the_store_and_in_a_cache(machines, fussy):
    def verdict(machine, name, **keywords):
        case = machines.toy.case(None, None, run=f"true {name}")
        return tvmbisect.check(case, at=fussy[1], **machines.on(machine) | keywords).verdict

    assert verdict("new", "one", store=None) == "good"
    with failing(machines):
        assert verdict("old", "one") == "unbuildable"
        assert (verdict("new", "two"), machines.entry(1)["succeeded"]) == ("good", True)
        assert verdict("old", "two") == "good"


def test_a_fresh_prebuild_tries_failures_again(machines, fussy):
    with failing(machines):
        assert machines.prebuild().failed == 3
    assert (machines.prebuild().failed, machines.prebuild(fresh=True).failed) == (3, 1)


def test_an_index_that_lost_a_race_is_put_right(machines, fussy):
    with failing(machines):
        machines.prebuild()
    outdated = (machines.store / "v2/index.json").read_text()
    machines.prebuild(fresh=True)
    (machines.store / "v2/index.json").write_text(outdated)
    assert (machines.prebuild().failed, machines.entry(1)["succeeded"]) == (1, True)


def test_another_maker_learns_the_repairs_without_compiling(machines, toy):
    complains = "echo 'src/a.cc:1:10: fatal error: extra/x.txt: No such file or directory'"
    toy.configure(build=f"{WITH_LIBRARY}test -e extra/x.txt || {{ {complains}; exit 1; }}")
    toy.repo.commit({"extra/x.txt": ""})
    machines.history((3, GOOD))
    done = [machines.prebuild(machine) for machine in ("first", "second", "second")]
    assert [(one.added, one.failed) for one in done] == [(3, 0), (0, 0), (0, 0)]
    assert toy.builds == 4


def test_prebuild_takes_over_the_builds_of_a_version_1_store(machines, toy):
    toy.configure()
    machines.history((2, GOOD))
    toy.cli("scan", machines.case, "--cache-dir", "old")
    shutil.copytree(toy.folder / "old/v1/builds", machines.store / "v1")
    done = machines.prebuild()
    assert (done.added, done.failed, toy.builds, machines.entry(1)["succeeded"]) == (2, 0, 2, True)


@pytest.mark.parametrize("name", ["a#b", "100%", "%41"])
def test_a_stores_address_may_be_percent_encoded(machines, site, name):
    machines.store.rename(machines.store.with_name(name))
    assert (machines.culprit("reader", f"{site.url}/{quote(name)}"), machines.toy.builds) == (2, 0)


def test_an_address_that_cannot_be_read_is_not_repeated(machines, toy):
    machines.history((1, GOOD), (1, BUG))
    outcome = toy.cli("run", machines.case, "--store", "http://me:hunter/2secret@127.0.0.1/")
    assert outcome.code == 2 and "percent-encode" in outcome.stderr
    assert "hunter" not in outcome.stderr


def test_a_large_output_may_have_a_name_that_is_no_text(machines, toy):
    toy.configure(build=f"""{WITH_LIBRARY}cp "$BUILD/library" "$BUILD/"$'\\xff'""")
    [commit] = machines.history((1, GOOD))
    case = toy.case(None, None, run="""cmp "$BUILD/library" "$BUILD/"$'\\xff'""")
    assert tvmbisect.check(case, at=commit, **machines.on("maker")).verdict == "good"


def with_record(machines, position, change):
    """Alter a record as its maker could, with checksums to match."""
    change(record := machines.record(position))
    text, old = json.dumps(record), machines.entry(position)["record"]
    machines.file(new := hashlib.sha256(text.encode()).hexdigest()).write_text(text)
    index = machines.store / "v2/index.json"
    index.write_text(index.read_text().replace(old, new))


@pytest.mark.parametrize(
    "change",
    [
        lambda record, other: record.update(other),
        lambda record, _: record["checksums"].update({"../x": record["checksums"]["build.log"]}),
        lambda record, _: record["checksums"].pop(record["packed"][0]["frames"][0]),
        lambda record, _: record["checksums"].pop("build.log"),
        lambda record, _: record["checksums"].pop("small.tar.zst"),
    ],
)
def test_a_record_that_does_not_fit_its_entry_is_not_used(machines, site, change):
    with_record(machines, 2, lambda record: change(record, machines.record(1)))
    assert (machines.culprit("reader", site.store), machines.toy.builds) == (2, 1)


@pytest.mark.parametrize("wrong", [{"path": "../outside"}, {"sha256": "0"}])
def test_an_output_that_is_not_what_its_record_says_is_trouble(machines, site, wrong):
    with_record(machines, 3, lambda record: record["packed"][0].update(wrong))
    with pytest.raises(tvmbisect.MachineTrouble, match="does not unpack"):
        machines.culprit("reader", site.store)
    assert not list(machines.toy.folder.rglob("outside"))


@pytest.mark.parametrize(("index", "said"), [(None, "is not there"), ("<html>", "is damaged")])
def test_a_web_server_without_an_index_is_named_and_done_without(machines, site, index, said):
    (path := machines.store / "v2/index.json").unlink()
    if index:
        path.write_text(index)
    assert (machines.culprit("reader", site.store), machines.toy.builds) == (2, 4)
    assert sum(said in text for text in machines.said) == 1
    assert (machines.prebuild().added, machines.entry(3)["succeeded"]) == (0, True)


def test_a_web_server_that_is_down_is_trouble(machines, closed_port):
    machines.history((1, GOOD), (1, BUG))
    with pytest.raises(tvmbisect.MachineTrouble, match="the store") as caught:
        machines.culprit("reader", f"http://me:hunter2secret@127.0.0.1:{closed_port}/store")
    assert "hunter2secret" not in str(caught.value)


def test_a_busy_web_server_costs_no_build(machines, site, waits):
    faults, tries = [429, 503, DROPPED, CUT_SHORT, None], Counter()

    def fault(path):
        tries[path] += 1
        return faults[min(tries[path], len(faults)) - 1]

    site.fault = fault
    assert (machines.culprit("reader", site.store), machines.toy.builds) == (2, 0)
    assert waits == [1, 2, 5, 15] * len(tries)
    assert "the store answers 429 Too Many Requests: waiting 1.0s" in machines.said


@pytest.mark.parametrize(
    ("status", "retry_after", "expected", "said"),
    [
        (502, "", [1, 2, 5, 15], "answers 502"),
        (429, "soon", [1, 2, 5, 15], "answers 429"),
        (429, "0", [1] * 7, "answers 429"),
        (403, "120", [120, 120], "answers 403"),
        (503, "Thu, 01 Jan 1970 00:03:20 GMT", [200], "answers 503"),
        (429, "3600", [], "asks for a wait of 1"),
        (401, "5", [], "401 Unauthorized"),
    ],
)
def test_a_reader_waits_as_it_is_asked_within_bounds(
    tmp_path, monkeypatch, waits, status, retry_after, expected, said
):
    monkeypatch.setattr("tvmbisect.store.locations.time", lambda: 0)
    with serving(tmp_path) as server:
        server.fault, server.retry_after = lambda path: status, retry_after
        with pytest.raises(tvmbisect.MachineTrouble, match=said):
            locate(server.url, Progress()).read("v2/index.json")
    assert (waits, len(server.requests)) == (expected, len(expected) + 1)


def test_an_index_that_keeps_failing_is_not_taken_for_an_empty_store(machines, site):
    site.fault = lambda path: 429
    with pytest.raises(tvmbisect.MachineTrouble, match="answers 429"):
        machines.culprit("reader", site.store)
    assert machines.toy.builds == 0


def test_a_server_that_fails_on_missing_files_is_named_and_waited_for_once(machines, site, waits):
    machines.toy.configure(build=f"{WITH_LIBRARY}true")
    site.fault = lambda path: 500 * ("/v1/" in path)
    assert (machines.culprit("reader", site.store), machines.toy.builds) == (2, 4)
    [remark] = [text for text in machines.said if "older builds" in text]
    assert "answers 500" in remark and waits == [1, 2, 5, 15]


def test_a_miss_says_which_part_of_the_key_differs(machines, site):
    def miss(at):
        tvmbisect.check(machines.case, at=at, **machines.on("reader", site.store))
        return [text for text in machines.said if "has no build" in text][-1]

    assert miss(machines.history((1, GOOD))[-1]).endswith("differs in the sources")
    machines.toy.configure(build=f"{WITH_LIBRARY}true")
    assert miss(machines.commits[0]).endswith("differs in the recipe or its features")
    index = machines.store / "v2/index.json"
    index.write_text(index.read_text().replace("local Linux", "local Plan9"))
    assert "the machine (local Plan9" in miss(machines.commits[1])


def test_a_store_that_cannot_be_written_is_only_read(machines, site):
    machines.history((1, BUG))
    shutil.make_archive(machines.store, "tar", machines.store, "v2")
    read_only = f"tar://::{machines.store}.tar"
    assert (machines.culprit("reader", read_only), machines.toy.builds) == (2, 1)
    assert sum("is only read" in text for text in machines.said) == 1
    with pytest.raises(tvmbisect.MachineTrouble):
        tvmbisect.prebuild(machines.case, **machines.on("maker", read_only))
    with pytest.raises(tvmbisect.BadInput, match="web server"):
        tvmbisect.prebuild(machines.case, **machines.on("maker", site.store))


def test_prebuild_stops_when_a_build_does_not_reach_the_store(machines):
    machines.history((3, GOOD))
    (machines.store / "v2").mkdir(parents=True)
    (machines.store / "v2/files").touch()
    with pytest.raises(tvmbisect.MachineTrouble, match="the store"):
        machines.prebuild()
    assert machines.toy.builds == 1
    (machines.store / "v2/files").unlink()
    assert (machines.prebuild().added, machines.toy.builds) == (3, 3)
    assert machines.entry(0)["succeeded"]


def test_prebuild_makes_each_distinct_build_once_and_in_order(machines, toy):
    toy.configure(build=f'cat src/serial.txt >>"$LEDGER.order"\n{WITH_LIBRARY}')
    machines.history((2, GOOD), (1, UNBUILDABLE), (1, BUG))
    toy.repo.commit({"README": "no build reads this"})
    ends = ["--good", "main", "--bad", machines.commits[0], "--store", "store"]
    done = toy.cli("prebuild", *ends, "--json").json
    assert [done[n] for n in ("revisions", "builds", "added", "failed")] == [5, 4, 4, 1]
    assert (toy.folder / "builds.txt.order").read_text() == "0123"
    assert "4 builds for 5 revisions: 0 new, 1 failed" in toy.cli("prebuild", *ends).stdout


def test_prebuild_goes_on_after_its_budget_and_extends_a_store_from_any_machine(machines, toy):
    machines.history((3, GOOD))
    with pytest.raises(tvmbisect.BudgetSpent):
        machines.prebuild("first", budget=0.001)
    assert (toy.builds, machines.entry(0)["succeeded"]) == (1, True)
    assert machines.prebuild("second").added == 2
    machines.history((2, BUG))
    assert (machines.prebuild("third").added, toy.builds) == (2, 5)
    assert LARGE < size_of(machines.store) < 1.25 * LARGE


@pytest.mark.parametrize("missing", ["store", "good"])
def test_prebuild_needs_a_store_and_a_range(machines, missing):
    commits = machines.history((2, GOOD))
    case = machines.toy.case(None if missing == "good" else commits[0], commits[1])
    with pytest.raises(tvmbisect.BadInput, match=f"--{missing}"):
        tvmbisect.prebuild(case, **machines.on("maker") | {missing: None})


def test_plan_does_not_take_a_store_of_other_builds_for_its_own(machines, toy):
    machines.history((2, GOOD))
    machines.prebuild()
    machines.history((38, BUG))
    index = json.loads((machines.store / "v2/index.json").read_text())
    other = [{"revision": commit, "key": commit[:24]} for commit in machines.commits[2:]]
    index["builds"] += [index["builds"][0] | one for one in other]
    (machines.store / "v2/index.json").write_text(json.dumps(index))
    with serving(machines.store) as site:
        [forecast] = tvmbisect.plan(machines.case, **machines.on("reader", site.url))
    assert forecast.stored_builds == 2


def test_the_cache_shares_bytes_too_and_its_limit_counts_them_once(machines, toy):
    commits = machines.history((3, GOOD), (3, BUG))
    store = Store(Cache(toy.cli.cache))
    toy.cli("scan", machines.case, "--cache-limit", "300K")
    assert len(store.records()) == 6
    assert LARGE < sum(map(store.size, store.records())) < 1.25 * LARGE
    [first] = [one for one in store.records() if len(one.packed[0].frames) == 1]
    shutil.rmtree(store.folder(first.key))
    assert toy.cli.run(machines.case, "--fresh").culprit == commits[3]
    assert toy.builds == 8  # that one and the cure: the others needed nothing of its folder
