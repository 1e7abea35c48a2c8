"""A synthetic history, searched on a real cluster."""

import psutil
import pytest

from tests.support.cli import finish, wait_until
from tests.support.cluster import dask_cluster, s3_server
from tests.support.toy import BUG, BUILD, GOOD, UNBUILDABLE

pytestmark = pytest.mark.real


def test_gives_the_single_machine_answer_though_a_worker_is_killed(toy, conda_programs):
    stuck = toy.folder / "stuck"
    is_first_after_three = f'[ "$(wc -l < "$LEDGER")" -gt 3 ] && mkdir {stuck}.lock'
    once = f"if {is_first_after_three}; then echo $$ > {stuck}; exec sleep 600; fi"
    toy.configure(build=f"{BUILD}{once}")
    commits = toy.history((10, GOOD), (6, UNBUILDABLE), (9, GOOD), (15, BUG))
    case = toy.case(commits[0], commits[-1])
    with s3_server(conda_programs("rclone") / "rclone", toy.folder / "s3") as credentials:
        toy.cli.env |= credentials | {"TVMBISECT_STORE": "s3://builds/tvm"}
        with dask_cluster(3, toy.folder, toy.cli.env) as (address, workers):
            process = toy.cli.start("run", case, "--json", "--cluster", address)
            wait_until(lambda: stuck.exists() and stuck.read_text(), process)
            build = psutil.Process(int(stuck.read_text()))
            [victim] = [w for w in workers if w.pid in [parent.pid for parent in build.parents()]]
            victim.kill()
            build.kill()
            outcome = finish(process)
        assert outcome.culprit == commits[25]
        probed = len(outcome.result["probes"])
        assert toy.builds == probed + 1  # the lost probe, and no other, was built twice
        assert len(list(toy.folder.glob("s3/builds/tvm/v2/builds/*.json"))) == probed

        # A machine that has built nothing takes the final pair from the store.
        elsewhere = ["--cache-dir", "new-machine"]
        assert toy.cli.run(case, "--good", commits[24], "--bad", commits[25], *elsewhere).code == 0
        assert toy.builds == probed + 1
        assert toy.cli.run(case, *elsewhere).culprit == outcome.culprit


def test_a_store_that_is_down_is_trouble_and_one_that_is_unknown_is_bad_input(toy, closed_port):
    case = toy.case(*toy.history((1, GOOD), (1, BUG)))
    assert toy.cli.run(case, "--store", f"ftp://127.0.0.1:{closed_port}/x").code == 3
    assert toy.cli.run(case, "--store", "nonsense://x").code == 2


def test_each_worker_prebuilds_a_range_of_its_own(toy):
    toy.configure(build=f'{BUILD}echo "$SRC" >"$LEDGER.$(cat src/serial.txt)"')
    commits = toy.history((3, GOOD), (3, BUG))
    case, store = toy.case(commits[0], commits[-1]), ["--store", toy.folder / "store"]
    with dask_cluster(2, toy.folder, toy.cli.env) as (address, _):
        assert toy.cli("prebuild", case, *store, "--cluster", address, "--json").json["added"] == 6
    makers = [(toy.folder / f"builds.txt.{number}").read_text() for number in range(6)]
    assert makers == [makers[0]] * 3 + [makers[3]] * 3 and makers[0] != makers[3]
    assert (toy.cli.run(case, *store).culprit, toy.builds) == (commits[3], 6)
