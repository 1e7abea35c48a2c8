"""A forked run ends as a fresh one does, and gets nothing from the fork before it."""

import os
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.toy import BUG, version
from tvmbisect.events import Progress
from tvmbisect.probe.executor import Assignment
from tvmbisect.probe.forks import modules_to_preload
from tvmbisect.probe.model import Request
from tvmbisect.probe.repro import Repro
from tvmbisect.probe.session import Session
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.spec.options import Options
from tvmbisect.workflows.case import open_case

# Forks of one process have the same ID.
CORE = f"import os, random\nID = os.urandom(8).hex()\nprint('importing')\n{BUG}"
SHOW_ID = "import tvm, core\nprint(core.ID)\n"
LITTERING = """\
import os, subprocess, tvm, core
print(core.ID, core.random.random())
paths = [os.path.join(os.environ[name], "litter") for name in ("WORK", "SRC", "SITE", "GUEST")]
assert not any(map(os.path.exists, paths)) and not hasattr(tvm, "litter")
assert "litter" not in os.environ and os.getcwd() == os.environ["WORK"]
assert b"sleep\\x00654" not in subprocess.run("cat /proc/*/cmdline", shell=True, stdout=-1).stdout
tvm.litter = os.environ["litter"] = "1"
subprocess.run(["mkdir", *paths])
subprocess.Popen(["sleep", "654"], env={}, start_new_session=True)
os.chdir("/")
"""


class Bench:
    def __init__(self, toy, backend):
        self.toy, self.session = toy, Session(Options(toy.cli.cache, backend), Progress())

    def open(self, core=CORE, memory="1G", **keys):
        names = ("base_image", "build_network")
        given = {name: os.environ.get(f"TVMBISECT_{name.upper()}") for name in names}
        docker = {name: value for name, value in given.items() if value} | {"memory": memory}
        self.toy.configure({"docker": docker})
        [self.commit] = self.toy.repo.commits([version(core, 0)])
        spec = load_spec(self.toy.case(None, self.commit, **keys), Overrides())
        self.runner = open_case(spec, self.session).runner
        return self

    def request(self, script, series="forked", **fields):
        repro = self.runner.repro.with_file("case.py", script.encode())
        return Request(self.commit, series=series, repro=repro, **fields)

    def observe(self, script, series="forked", **fields):
        self.runner.observe([request := self.request(script, series, **fields)])
        return self.runner.known(request)[-1]

    def id(self, script=SHOW_ID, **fields):
        run = self.observe(script, **fields).run
        assert run.exited_cleanly, run.output
        return run.output.split()[1]


@pytest.fixture
def bench(request, toy):
    if (backend := getattr(request, "param", "local")) == "docker":
        request.getfixturevalue("docker_engine")
    yield (bench := Bench(toy, backend))
    bench.session.close(will_resume=False)
    assert not [one for one in psutil.Process().children() if "case.py" in str(one.cmdline())]


on_both = pytest.mark.parametrize("bench", ["local", "docker"], indirect=True)


@on_both
def test_a_fork_has_the_output_and_ending_of_a_fresh_run(bench):
    first = bench.open().id()
    for ending in (
        "tvm.work()",
        "import atexit, sys\natexit.register(print, __name__, __file__, sys.argv, sys.path[0])",
        "raise SystemExit(7)",
        "import os\nos.kill(os.getpid(), 15)",
        "print('é' * 200_000)",
    ):
        fresh, forked = (bench.observe(f"import tvm\n{ending}", s) for s in ("explain", "forked"))
        assert (forked.run.output, forked.run.exit_code) == (fresh.run.output, fresh.run.exit_code)
        assert forked.loaded == fresh.loaded == ("$SRC/python/tvm/__init__.py",)
    assert bench.id() == first != bench.id(series="explain")


@on_both
def test_a_hang_is_cut_off_and_located(bench):
    first = bench.open(timeout="4s").id()
    run = bench.observe("import tvm, time\ntime.sleep(600)").run
    assert run.timed_out
    assert 'File "$WORK/case.py", line 2' in run.output
    assert bench.id() == first


@on_both
def test_a_fork_gets_no_files_state_processes_or_random_numbers_from_another(bench):
    bench.open()
    one, other = (bench.observe(LITTERING).run for _ in range(2))
    assert (one.exit_code, other.exit_code) == (0, 0), other.output
    assert one.output.split()[1] == other.output.split()[1]
    assert one.output.split()[2] != other.output.split()[2]


@pytest.mark.parametrize("bench", ["docker"], indirect=True)
def test_in_docker_a_fork_is_confined_and_leaves_nothing_in_the_container(bench):
    first = bench.open(memory="128M").id()
    checks = "import os\nassert os.listdir('/sys/class/net') == ['lo']\n"
    checks += "assert os.system('touch /litter') and os.system('touch $SRC/litter')\n"
    checks += "assert os.system('python3 -c \"b\\'x\\' * 300_000_000\"')"
    assert bench.id(SHOW_ID + checks) == first
    for folder in ("/tmp", "/dev/shm"):
        for _ in range(2):
            assert bench.id(f"{SHOW_ID}core.os.mkdir('{folder}/litter')")


def test_a_fork_that_ends_its_server_is_replaced_by_a_fresh_run(bench):
    bench.open()
    ending = f"if core.os.getppid() != {os.getpid()}:\n    core.os.kill(core.os.getppid(), 9)\n"
    assert len({bench.id(), bench.id(SHOW_ID + ending), bench.id()}) == 3


@pytest.mark.parametrize(
    "at_import",
    [
        "import threading, time\nthreading.Thread(target=time.sleep, args=[9], daemon=1).start()",
        "FILE = open(__file__)",
    ],
)
def test_what_forks_would_lose_or_share_gets_fresh_runs(bench, at_import):
    bench.open(f"{CORE}{at_import}")
    assert bench.id() != bench.id()


def test_every_run_has_the_files_that_the_import_makes(bench):
    bench.open(f"{CORE}import tempfile\nFOLDER = tempfile.mkdtemp()")
    for _ in range(2):
        assert bench.id(f"{SHOW_ID}core.os.listdir(core.FOLDER)")


def test_a_failure_at_import_has_the_scripts_traceback(bench):
    run = bench.open(f"{BUG}work()").observe("\nimport tvm").run
    assert run.exit_code == 1
    assert 'File "$WORK/case.py", line 2' in run.output


def test_a_random_hash_seed_is_not_shared_and_a_fork_is_no_other_series_run(bench):
    bench.open().id()
    assert not any(bench.runner.known(bench.request(SHOW_ID, s)) for s in ("search", "explain"))
    assert bench.id(hash_seed="random") != bench.id(hash_seed="random")


def test_threads_get_a_server_each(bench):
    bench.open().id()
    meeting = bench.toy.folder / "meeting"
    meeting.mkdir()
    waiting = f"core.os.mkdir(f'{meeting}/{{core.ID}}')\n"
    waiting += f"import time\nwhile len(core.os.listdir('{meeting}')) < 2:\n    time.sleep(0.1)"
    work = [Assignment(bench.request(SHOW_ID + waiting, repairs=()))] * 2
    with ThreadPoolExecutor() as threads:
        assert [o.run.exit_code for o in threads.map(bench.runner._executor.execute, work)] == [
            0,
            0,
        ]


@pytest.mark.parametrize(
    ("script", "modules"),
    [
        ('"""Text."""\nimport os, numpy as np\nfrom tvm.script import ir\nimport onnx', ("tvm",)),
        ("from torch.nn import Linear\nimport tvm_ffi, tvm", ("torch.nn", "tvm_ffi")),
        ("import os\nos.environ['TVM_LOG_DEBUG'] = '1'\nimport tvm", ()),
        ("import helper\nimport tvm", ()),
        ("import numpy", ()),
        ("import tvm\n(", ()),
    ],
)
def test_only_the_leading_imports_are_preloaded(toy, script, modules):
    toy.write("helper.py", "")
    repro = Repro.read(load_spec(toy.case(None, "main", repro=script), Overrides()))
    assert modules_to_preload(repro, ["tvm", "tvm_ffi"]) == modules
