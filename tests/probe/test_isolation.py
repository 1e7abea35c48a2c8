"""A run depends on what is in its key, and on nothing that an earlier run wrote."""

import os
import zipfile

import pytest

import tvmbisect
from tests.support.toy import GOOD
from tvmbisect.probe.repro import Repro
from tvmbisect.spec.load import Overrides, load_spec

PLACES = "~ ~/.tvm ~/.tvm_test_data $TEST_DATA_ROOT_PATH .. $SRC $BUILD $SITE $TOOLCHAIN $GUEST"
LITTERING = f"""
test -z "$(find ~/.. $SITE/note.py -name '*.pyc' 2>/dev/null)" || exit
for path in $(printf '%s/litter ' {PLACES}) $SRC/src/.git; do
  test ! -e $path || {{ echo "found $path"; exit 1; }}
  paths="$paths $path"
done
python3 -c 'import tvm, note; assert note.TEXT == 1; tvm.work()' || exit
for path in $paths; do mkdir $path; done
echo 'TEXT = 2' | tee -a $SITE/note.py $SRC/python/tvm/__init__.py
true
"""


@pytest.fixture(params=["local", pytest.param("docker", marks=pytest.mark.slow)])
def machine(request, toy):
    if request.param == "docker":
        request.getfixturevalue("docker_engine")
    return toy.machine | {"backend": request.param}


def wheel(path, text):
    info = "note-1.dist-info"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("note.py", text)
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: note\nVersion: 1\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    return f"note @ {path.as_uri()}"


def test_nothing_that_a_repro_writes_reaches_the_next(toy, machine):
    [commit] = toy.history((1, GOOD))
    package = wheel(toy.folder / "note-1-py3-none-any.whl", "TEXT = 1\n")
    case = toy.case(None, None, run=LITTERING, pip=[package])
    for _ in range(2):
        probe = tvmbisect.check(case, at=commit, fresh=True, **machine)
        assert (probe.verdict, probe.summary) == ("good", "")


@pytest.mark.parametrize("kind", ["wheel", "folder"])
def test_an_edited_local_package_is_installed_and_run_again(toy, machine, kind):
    [commit] = toy.history((1, GOOD))
    folder = toy.folder / "my package"
    folder.mkdir()
    (folder / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    (folder / "backend.py").write_text(
        "import os, shutil\ndef build_wheel(to, *args, **options):\n"
        "    return os.path.basename(shutil.copy('note-1-py3-none-any.whl', to))\n"
    )
    for text in ("one", "two"):
        package = wheel(folder / "note-1-py3-none-any.whl", f"raise SystemExit({text!r})")
        package = package if kind == "wheel" else f"note @ {folder.as_uri()}"
        case = toy.case(None, None, run="python3 -m note", pip=[package])
        assert tvmbisect.check(case, at=commit, **machine).summary == f"exit 1: {text}"


def test_a_local_package_that_is_not_there_is_bad_input(toy):
    [commit] = toy.history((1, GOOD))
    case = toy.case(None, None, pip=[f"note @ {toy.folder.as_uri()}/gone"])
    with pytest.raises(tvmbisect.BadInput, match="cannot read the package"):
        tvmbisect.check(case, at=commit, **toy.machine)


def key_changes(toy, file, keys):
    """FOLDER stands for the case's folder."""
    for name in ("lib/a.py", "lib/b.py", "lib/pack/__init__.py", "lib/count", "a b", "tvm/x", "m"):
        (toy.folder / name).parent.mkdir(exist_ok=True)
        toy.write(name, f"open('{toy.folder}/lib/count', 'a')")
    case = toy.case(None, "main", **keys)
    case.write_text(case.read_text().replace("FOLDER", os.fspath(toy.folder)))
    before = Repro.read(load_spec(case, Overrides())).key
    toy.write(file, "edited")
    return Repro.read(load_spec(case, Overrides())).key != before


@pytest.mark.parametrize(
    ("file", "keys"),
    [
        ("m", {"run": "cat m; true"}),
        ("m", {"run": "cat <FOLDER/m"}),
        ("m", {"run": 'cat "$WORK"/m'}),
        ("m", {"run": "python3 -c \"load('FOLDER/m')\""}),
        ("m", {"run": "cat <<E\nit's FOLDER/m\nE"}),
        ("m", {"args": ["--model=m"]}),
        ("a b", {"args": ["--model=FOLDER/a b"]}),
        ("a b", {"env": {"MODEL": "FOLDER/a b"}}),
        ("lib/count", {"run": 'cat "$D"/count', "env": {"D": "FOLDER/lib"}}),
        ("lib/count", {"run": "D=FOLDER/lib; cat ${D}/count"}),
        ("lib/count", {"run": "cat FOLDER/lib/c*"}),
        ("lib/b.py", {"run": "python3 FOLDER/lib/a.py"}),
        ("lib/b.py", {"run": "cd lib && python3 a.py"}),
        ("lib/count", {"run": "cd FOLDER/lib && cat count"}),
        ("lib/pack/__init__.py", {"env": {"PYTHONPATH": "$SRC:FOLDER/lib"}}),
    ],
)
def test_what_the_command_names_is_in_the_key(toy, file, keys):
    assert key_changes(toy, file, keys)


@pytest.mark.parametrize(
    ("file", "keys"),
    [
        ("lib/count", {"run": "python3 FOLDER/lib/a.py"}),
        ("lib/count", {"run": "echo >> FOLDER/lib/count; wc -l FOLDER/lib/count"}),
        ("lib/count", {"run": "python3 -c \"open('FOLDER/lib/count', 'a')\""}),
        ("lib/count", {"run": "D=FOLDER/lib; echo >> $D/count; wc -l $D/c*"}),
        ("lib/a.py", {"args": ["--out", "FOLDER/lib"]}),
        ("tvm/x", {"run": "python3 -c 'import tvm'"}),
        ("m", {"run": f"cat $SRC/m /dev/zero /proc/uptime {'x' * 5000}"}),
    ],
)
def test_what_it_only_writes_or_does_not_name_is_not(toy, file, keys):
    assert not key_changes(toy, file, keys)
