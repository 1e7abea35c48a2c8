"""Files as people save and type them."""

import codecs
from datetime import date
from pathlib import Path

import pytest

from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.spec.text import read_text

BASE = "bad: abc1234\nrun: x\n"
CLEAN = "# a bug\nbad: abc1234\nmatch: caf\u00e9\nrun: |\n  one\n  two\n"

SAVED = {
    "UTF-8 with a BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16 LE": codecs.BOM_UTF16_LE + CLEAN.encode("utf-16-le"),
    "UTF-16 BE": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "UTF-16 LE, unmarked": CLEAN.encode("utf-16-le"),
    "UTF-16 BE, unmarked": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "UTF-32 BE": codecs.BOM_UTF32_BE + CLEAN.encode("utf-32-be"),
    "UTF-32 LE, unmarked": CLEAN.encode("utf-32-le"),
    "UTF-32 BE, unmarked": CLEAN.encode("utf-32-be"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "PowerShell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "document marker": "---\n" + CLEAN,
    "odd characters in a comment": "# \u201ca\u201d\u00a0\tb\n" + CLEAN,
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_is_read_however_it_was_saved(load, content):
    case = load(content)
    assert (case.bad, case.match, case.run) == ("abc1234", ["caf\u00e9"], "one\ntwo\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", ["", "a", "run: \u00e9", "#\u4e00", "\x1b[31mred\x1b[0m\n"])
def test_a_short_file_is_not_misread(text, encoding):
    Path("short.txt").write_bytes(text.encode(encoding))
    assert read_text(Path("short.txt")) == text


@pytest.mark.parametrize(
    "revision", ["0.10", "0123456", "123e456", "1234567", "2021-01-15", "0x1f", "1_0", "no"]
)
def test_revisions_stay_as_typed(load, revision):
    assert load(f"bad: {revision}\nrun: x").bad == revision


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("cmake: {A: ON, B: OFF, C: off, D: 010}", {"A": "ON", "B": "OFF", "C": "off", "D": "010"}),
        ("python: 3.10", "3.10"),
        ("good: !!str 0.10", "0.10"),
        ("good:", None),
        ("network: TRUE", True),
        ("timeout: 1H30M", 5400),
        ("profile: Faithful", "faithful"),
        ("features: LLVM", ["llvm"]),
        ("args: --name 'a b'", ["--name", "a b"]),
        ("repo: PyPI:apache-tvm", "pypi:apache-tvm"),
        ("post_to: https://github.com/apache/tvm/issues/7#issuecomment-1", "apache/tvm#7"),
        ("match: can\u2019t", ["can\u2019t"]),
        ("match: 'no \u2018x\u2019 here'", ["no \u2018x\u2019 here"]),
        ('match: "a\\u00a0b\tc"', ["a\u00a0b\tc"]),
    ],
)
def test_values_are_converted(load, line, value):
    assert getattr(load(BASE + line), line.partition(":")[0]) == value


def test_paths_are_relative_to_the_file_whatever_its_folder_is_called():
    folder = Path("mes cas (copie 2)/d\u00e9j\u00e0 vu").resolve()
    folder.mkdir(parents=True)
    (folder / "\u00e9 1.py").touch()
    (folder / "a.YAML").write_text("bad: a\nscript: \u00e9 1.py\nrepo: ../tvm", encoding="utf-8")
    spec = load_spec(folder / "a.YAML", Overrides())
    assert (spec.case.script, spec.repo) == (folder / "\u00e9 1.py", str(folder.parent / "tvm"))


def test_own_keys_beat_merged_ones_and_earlier_merges_beat_later(config):
    loaded = config(
        "shared:\n"
        "  a: &a {why: a, build: a}\n"
        "  b: &b {why: b, build: b, pip_as_of: 2021-01-15}\n"
        "recipes:\n"
        "  - {name: r, why: own, <<: [*a, *b]}\n"
    )
    [recipe] = loaded.recipes
    assert (recipe.why, recipe.build, recipe.pip_as_of) == ("own", "a", date(2021, 1, 15))
