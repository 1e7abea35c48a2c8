"""What an earlier release stored still opens. The samples are never edited."""

import ctypes
import json
import shutil
from pathlib import Path

import pytest

from tests.support.site import serving
from tvmbisect.events import Progress
from tvmbisect.oracle.marks import Marks
from tvmbisect.probe.observations import Observations
from tvmbisect.report.folder import write_reports
from tvmbisect.results.folder import read_results
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.store.cache import Cache
from tvmbisect.store.local import Store
from tvmbisect.store.remote import RemoteStore
from tvmbisect.triaging.folder import ReportFolder
from tvmbisect.util.journal import Journal
from tvmbisect.workflows.watch import load_state


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "v1", tmp_path / "v1")


def test_a_case_and_its_config(stored):
    spec = load_spec(stored / "case.yaml", Overrides())
    case = spec.case
    assert (case.good, case.bad, case.fixed, case.timeout) == (
        "0.10",
        "0123456",
        "2021-01-15",
        5400,
    )
    assert (case.args, case.patches[0].since) == (["--size", "3"], "v0.7.0")
    assert spec.config.recipes[0].rules[0].cmake == {"USE_VTA_FSIM": "ON"}


def test_a_runs_journal_and_the_watch_state(stored):
    run = read_results(stored / "run")
    write_reports(run, stored / "run")
    [result] = run.results
    assert (result.status, result.change.title) == ("found", "Change 1 (#1001)")
    assert sorted(probe.verdict for probe in result.probes) == ["bug", "good"]
    state = load_state(stored / "state.json", result.repo)
    assert (state.revision, state.has_bug) == (result.culprit, True)


def test_a_caches_builds_and_observations(stored):
    cache = Cache(stored / "cache")
    store = Store(cache)
    assert len(store.records()) == 2
    for record in store.records():
        assert store.verified(record.key)
        store.unpack(record, stored / record.key)
        assert "def work" in (stored / record.key / "core.py").read_text()
    [journal] = cache.folder("journals").iterdir()
    observations = Observations(cache, journal.stem)
    plans = {entry["plan"] for entry in Journal(journal).read()}
    assert sorted(observations.under(plan)[0].run.exit_code for plan in plans) == [0, 1]


@pytest.mark.parametrize("keys", [{}, {"features": ["cuda"]}])
def test_marks_that_do_not_record_the_build_settings(stored, keys):
    marks = Marks(Cache(stored / "cache"), load_spec(stored / "case.yaml", Overrides(keys=keys)))
    assert [marks.get(letter * 40) for letter in "abcd"] == ["good", "bug", "skip", None]
    assert marks.can_undo


@pytest.mark.parametrize("is_served", [False, True])
def test_a_store_of_version_1(stored, is_served):
    shutil.copytree(stored / "cache/v1/builds", stored / "store/v1")
    store = Store(Cache(stored / "empty"))
    with serving(stored / "store") as site:
        remote = RemoteStore(site.url if is_served else str(stored / "store"), Progress())
        for key in ("20ce97ddcebe38de0b494b78", "2db1c5cca131393ab74cae4d"):
            store.unpack(remote.pull(key, store), stored / key)
            assert "def work" in (stored / key / "core.py").read_text()
            assert store.verified(key)


def test_a_store_of_version_2(tmp_path):
    """Two builds of a synthetic library, the second as a delta."""
    store = Store(Cache(tmp_path / "cache"))
    remote = RemoteStore(str(Path(__file__).parent / "v2/store"), Progress())
    for key, answer in (("a1", 1), ("a2", 2)):
        store.unpack(pulled := remote.pull(key, store), tmp_path / key)
        assert len(pulled.packed[0].frames) == answer
        assert ctypes.CDLL(str(tmp_path / key / "libtoy.so")).answer() == answer


def test_the_state_of_a_triaged_report(stored):
    folder = ReportFolder(stored / "triage", "example/tvm#103")
    state = folder.load()
    assert (state.at, state.posted) == ("0.27.0.post1", "still_fails")
    written = json.loads((folder.path / "state.json").read_text())
    assert state.model_dump(exclude_unset=True) == written
