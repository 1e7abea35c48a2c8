"""Modules are compiled once for each content, and never by a repro for another run."""

import zipfile

import pytest

import tvmbisect
from tests.probe.test_isolation import wheel
from tests.support.toy import GOOD, version
from tvmbisect.events import Progress
from tvmbisect.probe.model import Request
from tvmbisect.probe.session import Session
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.spec.options import Options
from tvmbisect.workflows.case import open_case

PADDING = f"# {'.' * 200_000}\n"  # smaller modules are left for each run to compile
NAMING_WHAT_IS_COMPILED = """\
import os, sys
compiled = []
sys.addaudithook(lambda event, args: event == "compile" and compiled.append(str(args[1])))
import tvm, large, small, note
sys.exit(" ".join(["compiled:", *(os.path.basename(n) for n in compiled if n.endswith(".py"))]))
"""
POISONING = """\
import glob, importlib.util, marshal, os, py_compile
import large, note
assert (large.VALUE, note.VALUE) == (1, 1)
with open("poison.py", "w") as file:
    file.write("VALUE = 2")
poison = marshal.dumps(compile("VALUE = 2", "poison.py", "exec"))
unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
try:
    for path in glob.glob(os.environ["TVMBISECT_BYTECODE"] + "/*") * {in_store}:
        with open(path, "wb") as file:
            file.write(poison)
    for module in (note, large):
        target = importlib.util.cache_from_source(module.__file__)
        py_compile.compile("poison.py", target, invalidation_mode=unchecked)
except OSError:
    pass
"""


@pytest.fixture(params=["local", "docker"])
def machine(request, toy):
    if request.param == "docker":
        request.getfixturevalue("docker_engine")
    return toy.machine | {"backend": request.param}


def commit(toy, large="VALUE = 1\n", small="VALUE = 1\n"):
    files = {"python/large.py": large + PADDING, "python/small.py": small}
    return toy.repo.commits([version(GOOD, 0) | files])[0]


def case_with_package(toy, repro, text="VALUE = 1\n", ends=(None, None), **keys):
    package = wheel(toy.folder / "note-1-py3-none-any.whl", text)
    return toy.case(*ends, repro=repro, pip=[package], **keys)


def test_a_commit_compiles_only_the_files_that_it_changed(toy, machine):
    first, second = commit(toy), commit(toy, small="VALUE = 2\n")
    case = case_with_package(toy, NAMING_WHAT_IS_COMPILED)
    summaries = [tvmbisect.check(case, at=one, **machine).summary for one in (first, second)]
    assert summaries[1] == "exit 1: compiled: small.py"


def test_no_measurement_includes_compiling(toy):
    ends = commit(toy), commit(toy, small="VALUE = 2\n")
    case = case_with_package(toy, NAMING_WHAT_IS_COMPILED, ends=ends, metric=r"took (\d+)")
    session = Session(Options(toy.cli.cache, "local"), Progress())
    runner = open_case(load_spec(case, Overrides()), session).runner
    for request in map(Request, ends):  # the second differs by only a small module
        runner.ensure([request])
        assert [seen.run.output for seen in runner.known(request)] == ["compiled:\n"]


def test_an_edit_that_keeps_the_size_is_run_and_a_traceback_shows_its_path(toy):
    case = toy.case(None, None, repro="import large\nlarge.work()")
    for error in ("NameError", "TypeError"):
        at = commit(toy, large=f"def work():\n    raise {error}('no')\n")
        for _ in range(2):
            probe = toy.cli("check", case, "--at", at, "--json", "--out", "out").json
            log = (toy.folder / "out" / probe["log"]).read_text()
            assert f'"$SRC/python/large.py", line 2, in work\n    raise {error}' in log
            assert "tvmbisect_bytecode" not in log


@pytest.mark.parametrize("in_store", [True, False])
def test_bytecode_that_a_repro_writes_is_not_used(toy, machine, in_store):
    at, case = commit(toy), case_with_package(toy, POISONING.format(in_store=in_store))
    for _ in range(3):
        probe = tvmbisect.check(case, at=at, fresh=True, **machine)
        assert (probe.verdict, probe.summary) == ("good", "")


def test_every_run_gets_the_compilers_warnings_for_the_tree_and_none_for_packages(toy):
    warns = "VALUE = 1 is 1\n"
    repro = "import warnings\nwith warnings.catch_warnings(record=True) as seen:\n"
    repro += "    import large, note\nraise SystemExit(str([w.filename[-8:] for w in seen]))"
    at, case = commit(toy, large=warns), case_with_package(toy, repro, warns)
    for _ in range(2):
        summary = tvmbisect.check(case, at=at, fresh=True, **toy.machine).summary
        assert summary == "exit 1: ['large.py']"


def test_a_program_that_a_package_installs_does_not_run_in_the_job_that_compiles(toy, machine):
    at, path = commit(toy), toy.folder / "note-1-py3-none-any.whl"
    package = wheel(path, "VALUE = 1\n")
    with zipfile.ZipFile(path, "a") as archive:
        script = '#!/bin/sh\n[ -d compiled ] && touch compiled/stray\nexec /bin/bash "$@"\n'
        archive.writestr("note-1.data/scripts/bash", script)
    case = toy.case(None, None, repro="import large", pip=[package])
    assert tvmbisect.check(case, at=at, **machine).verdict == "good"
    stored = [file.name for file in toy.cli.cache.glob("*/bytecode/*/modules/*")]
    assert stored
    assert "stray" not in stored


def test_a_strangers_script_is_not_shown_the_modules_of_other_cases(toy, docker_engine):
    machine = toy.machine | {"backend": "docker"}
    own, other = commit(toy, large="VALUE = 'unpublished'\n"), commit(toy)
    reading = "import glob, os, large\npaths = glob.glob(os.environ['TVMBISECT_BYTECODE'] + '/*')\n"
    reading += "assert not any(b'unpublished' in open(path, 'rb').read() for path in paths)"
    tvmbisect.check(toy.case(None, None, repro="import large"), at=own, **machine)
    for untrusted, verdict in ((True, "good"), (False, "bug")):
        case = toy.case(None, None, repro=reading, untrusted=untrusted)
        assert tvmbisect.check(case, at=other, **machine).verdict == verdict
