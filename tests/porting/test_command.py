"""The port command and function, on a made-up repository with stand-ins for TVM's API."""

import subprocess
import sys

import pytest

import tvmbisect
from tests.support.apis import V25, V27
from tests.support.toy import GOOD
from tools import compare_api
from tvmbisect.porting.changes import Changes
from tvmbisect.spec.load import shipped_config

OLD = "import tvm\n\ntvm.arith.Analyzer()\n"
NEW = OLD.replace("arith", "sym")


def tree(api, **more):
    return {"src/core.py": GOOD} | {f"python/{path}": text for path, text in (api | more).items()}


@pytest.fixture
def toy(toy):
    toy.repo.commits([tree(V27)])
    return toy


def test_it_prints_a_diff_that_applies_and_changes_nothing(toy):
    script = toy.write("my script.py", OLD.rstrip())
    outcome = toy.cli("port", script.name, "--to", "main")
    assert (outcome.code, script.read_text()) == (0, OLD.rstrip()), outcome.stderr
    assert "tvm.arith is tvm.sym from 0.27" in outcome.stderr
    subprocess.run(["git", "apply"], input=outcome.stdout, text=True, cwd=toy.folder, check=True)
    assert script.read_text() == NEW.rstrip()


FORMS = {
    "crlf.py": lambda text: text.replace("\n", "\r\n").encode(),
    "cr.py": lambda text: text.replace("\n", "\r").encode(),
    "mixed.py": lambda text: text.replace("\n", "\r\n", 1).encode(),
    "bom.py": lambda text: text.encode("utf-8-sig"),
    "latin.py": lambda text: f"# coding: latin-1\n'é'; {text}".encode("latin-1"),
    "wide.py": lambda text: text.replace("\ntvm", "\n'𝔘é'; tvm").encode(),
    "feed.py": lambda text: text.replace("\n\n", "\n\f\n").encode(),
    "except.py": lambda text: f"try: pass\nexcept OSError : pass\n{text}".encode(),
}


def test_write_keeps_encoding_line_ends_mode_and_links(toy):
    (folder := toy.folder / "project").mkdir()
    for name, form in FORMS.items():
        (folder / name).write_bytes(form(OLD))
        (folder / name).chmod(0o750)
    (link := toy.folder / "link.py").symlink_to(toy.write("real.py", OLD))
    outcome = toy.cli("port", "project", "link.py", "--to", "main", "--write", "--json")
    assert outcome.code == 0, outcome.stdout
    assert [file["written"] for file in outcome.json["files"]] == [True] * (len(FORMS) + 1)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == {
        name: form(NEW) for name, form in FORMS.items()
    }
    assert {file.stat().st_mode & 0o777 for file in folder.iterdir()} == {0o750}
    assert link.is_symlink() and link.read_text() == NEW


def test_write_keeps_hard_links(toy):
    script = toy.write("a.py", OLD)
    (given := toy.folder / "b.py").hardlink_to(script)
    (other := toy.folder / "c.py").hardlink_to(script)
    outcome = toy.cli("port", script, given, "--to", "main", "--write")
    assert outcome.code == 0, outcome.stderr
    assert script.samefile(given) and script.samefile(other) and other.read_text() == NEW
    assert not list(toy.folder.glob("*.orig"))


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_linked_file_is_not_lost_when_its_write_stops_halfway(tmp_path, is_killed):
    (script := tmp_path / "a.py").write_text(OLD)
    (tmp_path / "b.py").hardlink_to(script)
    code = f"""
import pathlib, resource, signal
from tvmbisect.porting.writing import rewrite
signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if is_killed else "SIG_IGN"})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
rewrite(pathlib.Path({str(script)!r}), b"#" * 200)
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode
    copies = [file.read_text() for file in tmp_path.glob("a.py.*.orig")]
    assert (script.read_text(), copies) == (("#" * 100, [OLD]) if is_killed else (OLD, []))


def test_a_file_that_does_not_parse_is_named_and_left_and_the_rest_ported(toy):
    broken, good = toy.write("broken.py", OLD + "def f(:\n"), toy.write("good.py", OLD)
    (toy.folder / "utf16.py").write_text(OLD, encoding="utf-16")
    toy.write("relay.py", "from tvm import relay\n")
    outcome = toy.cli("port", broken.name, "utf16.py", "relay.py", good, "--to=main", "--write")
    assert outcome.code == 1
    assert "broken.py:4: The file is left as it is, because it does not parse" in outcome.stderr
    assert "utf16.py:1: The file is left as it is, because it is not UTF-8" in outcome.stderr
    assert "relay.py:1: There is no port for tvm.relay" in outcome.stderr
    assert (broken.read_text(), good.read_text()) == (OLD + "def f(:\n", NEW)


def test_a_file_that_is_edited_during_the_build_is_not_overwritten(toy):
    script = toy.write("a.py", OLD)

    def edit(event):
        if getattr(event, "text", "") == "porting":
            script.write_text("mine\n")

    keys = {"config": toy.folder / "bisect.yaml", **toy.machine}
    [file] = tvmbisect.port(script, to="main", write=True, on_event=edit, **keys)
    assert (script.read_text(), file.written) == ("mine\n", False)
    assert "edited in the meantime" in file.unported[0].text


def test_a_config_adds_changes(toy):
    own = {"why": "Our fork moved it.", "old": "tvm.fork.holder", "new": "tvm.te.placeholder"}
    toy.configure({"api_changes": [own]})
    script = toy.write("a.py", "import tvm\ntvm.fork.holder, tvm.arith\n")
    assert toy.cli("port", script, "--to", "main", "--write").code == 0
    assert script.read_text() == "import tvm\ntvm.te.placeholder, tvm.sym\n"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"old": "tvm.f($a", "new": "tvm.g($a)"}, "is not a Python expression"),
        ({"old": "tvm.f($a)", "new": "tvm.g($b)"}, "$b is in only one form"),
        ({"old": ".a", "new": ".b"}, "nothing detects this change"),
        ({"old": "a="}, "needs its new form"),
    ],
)
def test_a_wrong_change_in_a_config_is_bad_input(toy, change, cause):
    toy.configure({"api_changes": [{"why": "A test.", **change}]})
    outcome = toy.cli("port", toy.write("a.py", OLD), "--to", "main")
    assert outcome.code == 2
    assert "bisect.yaml:" in outcome.stderr and cause in outcome.stderr


def test_bad_input_is_named(toy):
    script = toy.write("a.py", OLD)
    toy.repo.commits([{"python/tvm/__init__.py": "raise RuntimeError('no library')"}])
    for args, cause in [
        (["gone.py", "--to", "main"], "gone.py does not exist"),
        ([script, "--to", "nowhere"], "--to: unknown revision"),
        ([script, "--to", "main", "--write"], "RuntimeError: no library"),
    ]:
        outcome = toy.cli("port", *args)
        assert (outcome.code, outcome.stdout) == (2, "") and cause in outcome.stderr
    assert script.read_text() == OLD


def test_a_release_is_taken_from_its_wheel(toy, index):
    index.wheel("toytvm", "0.27.0", 1, V27)
    wheels = {"toytvm": {"repo": "repo"}}
    toy.configure({"index": index.url, "releases": "toytvm", "wheels": wheels})
    outcome = toy.cli("port", toy.write("a.py", OLD), "--to", "v0.27.0")
    assert "+tvm.sym.Analyzer()" in outcome.stdout, outcome.stderr
    assert toy.builds == 0


def test_libcst_is_loaded_only_to_port():
    code = "import sys, tvmbisect.api, tvmbisect.cli; sys.exit('libcst' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_tool_proposes_what_the_list_lacks(toy, monkeypatch):
    before = """
def split_loop(loop, factor, outer): "Split a loop."
def fuse(loops, keep): ...
def wander(): ...
def vanish(): ...
class Stage:
    def read_cache(self): "Cache a read."
"""
    after = """
def split_loops(loop, factor, outer): "Split a loop."
def fuse(loops, preserve): ...
class Stage:
    def read_caches(self): "Cache a read."
"""
    sym = V25["tvm/arith.py"] + "\ndef wander(): ..."
    old = {"tvm/te.py": before, "tvm/arith.py": V25["tvm/arith.py"]}
    new = {"tvm/te.py": after, "tvm/sym.py": sym, "tvm/arith.py": None}
    files = [{f"python/{path}": text for path, text in one.items()} for one in (old, new)]
    for name, value in toy.cli.env.items():
        monkeypatch.setenv(name, value)
    commits = toy.repo.commits(files)
    apis = [compare_api.api_of(one, None, toy.folder / "bisect.yaml")[0] for one in commits]
    assert compare_api.propose(*apis, Changes.of(shipped_config())) == (
        [
            {"old": "tvm.te", "new": "tvm.sym", "names": {"wander": "wander"}},
            {"old": "tvm.te", "new": "tvm.te", "names": {"split_loop": "split_loops"}},
            {"old": ".read_cache", "new": ".read_caches", "of": "tvm.te.Stage"},
            {"old": "keep=", "new": "preserve=", "of": ["tvm.te.fuse"]},
        ],
        ["tvm.te.vanish"],
    )
