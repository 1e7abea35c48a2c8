"""Bad input is refused with its file, line, cause and remedy."""

import pytest

BASE = "bad: abc1234\nrun: x\n"

# The text, then the line, part of the cause and part of the remedy.
CASES = [
    (BASE + "mach: x", 3, "unknown key 'mach'", "Did you mean 'match'?"),
    ("run: x\nBad: a", 2, "unknown key 'Bad'", "Did you mean 'bad'?"),
    (BASE + "'[key]': x", 3, "unknown key '[key]'", "Known keys: format, bad"),
    (BASE + "patches:\n- file: repro.py\n  sinse: a", 5, "unknown key 'sinse'", "'since'"),
    (BASE + "bad: b", 3, "'bad' is repeated (first on line 1)", "Keep one"),
    (BASE + "env:\n  A: a\n  A: b", 5, "'A' is repeated (first on line 4)", "Keep one"),
    ("run: x", 1, "'bad' is missing", "Add 'bad: ...'"),
    ("bad: a", 1, "no repro", "script, run or test"),
    (BASE + "script: repro.py", 1, "script and run are both given", "Keep one"),
    ("bad: a\nscript: gone.py", 2, "gone.py does not exist", "relative to this file"),
    ("bad: a\nscript: ~no-such-user/a.py", 2, "does not exist", "relative to this file"),
    ("bad: a\nscript: " + "a" * 300, 2, "does not exist", "relative to this file"),
    ("bad: a\npatches: .\nrun: x", 2, "is not a file", "Give the path of a file"),
    (BASE + "good: --all", 3, "'--all' looks like an option", "Give a hash"),
    (BASE + "good: -a; b", 3, "'-a; b' looks like an option", "Give a hash"),
    (BASE + "repo: --upload-pack=x", 3, "looks like an option", "Give a git URL"),
    (BASE + "metric: '(\\d+'", 3, "bad regex", "Write it as"),
    (BASE + "metric: " + "(" * 2000, 3, "bad regex", "Write it as"),
    (BASE + "metric: time", 3, "0 groups", "around the number"),
    (BASE + "downloads:\n  url: https://a/b\n  sha256: x", 5, "downloads.sha256", "64 hex"),
    (BASE + "pip: onnx, numpy", 3, "not a requirement", "[a, b]"),
    (BASE + "env: [A=b]", 3, "expected a mapping, found a list", "key: value"),
    (BASE + "network: maybe", 3, "expected true or false, found 'maybe'", "Write one"),
    (BASE + "tries: 0", 3, "'0' is not valid", "equal to 1"),
    (BASE + "match: ''", 3, "the value is empty", "Fill it in"),
    (BASE + "format: 2\nnew_key: x", 3, "reads format 1, not 2", "Upgrade"),
    ("# nothing yet\n", 1, "the file is empty", "key: value"),
    ("- a", 1, "expected a mapping, found a list", "key: value"),
    # Mistakes from typing and pasting
    (BASE + "env:\n\tA: b", 4, "tab", "Use spaces"),
    ("bad:\ta\nrun: x", 1, "tab", "Use spaces"),
    ("bad:a\n\nrun: x", 1, "no space after the colon", "key: value"),
    (BASE + "good:a\nmatch: b\n", 3, "no space after the colon", "key: value"),
    ("bad = a\nrun: x", 1, "'='", "key: value"),
    ("bad\uff1aa\nrun: x", 1, "full-width", "': '"),
    ("bad:\u00a0a\nrun: x", 1, "non-breaking", "ordinary spaces"),
    (BASE + "match: 'a\u00a0b'", 3, "non-breaking", "\\u00a0"),
    (BASE + "match: \u201ca b\u201d", 3, "curly quotes", "straight"),
    (BASE + 'match: "a\u201d\npip: b\n', 3, "curly quotes", "straight"),
    ("bad: a\nrun: python -c \u201cpass\u201d", 2, "curly quotes", "straight"),
    (f"```yaml\n{BASE}```\n", 1, "Markdown fence", "Remove it"),
    (BASE + "match: Check failed: x", 3, "holds a colon", "quotes"),
    (BASE + "match: 'a\npip: b\n", 3, "end of stream", "Close the quote"),
    (BASE + 'metric: "(\\d+)"', 3, "unknown escape", "single quotes"),
    (BASE + "---\n" + BASE, 3, "another document", "file of its own"),
    ("bad: a\nrun: ! grep x log", 2, "YAML tag", "quotes"),
    (BASE + "match: !!python/name:os.getcwd", 3, "YAML tag", "quotes"),
    (BASE + "? [a]\n: b", 3, "key must be plain text", "quotes"),
    (BASE + "<<: a", 3, "merges mappings only", "Point it"),
    # Characters and encodings
    (BASE + "match: \x1b[31m", 3, "U+001B", "Remove it"),
    (BASE + "\x85\x85\x85@", 3, "U+0085", "Remove it"),
    (BASE + 'match: "\\0"', 3, "not text", "Remove it"),
    ('bad: a\nscript: "\\ud800"', 2, "not text", "Remove it"),
    (BASE + 'match: "\\U00110000"', 3, "out of range", "single quotes"),
    (BASE + 'match: "\\UFFFFFFFF"', 3, "out of range", "single quotes"),
    ((BASE + "match: caf\u00e9 noir").encode("cp1252"), 3, "byte 0xe9", "UTF-8"),
    (b"\xef\xbb\xbf\r\r\xe9 ", 3, "byte 0xe9", "UTF-8"),
    ("\u010a\n".encode("utf-16") + b"a", 2, "not valid UTF-16", "UTF-8"),
]

CONFIGS = [
    ("recipe: []", 1, "unknown key 'recipe'", "'recipes'"),
    ("docker:\n  memroy: 1G", 2, "unknown key 'memroy'", "'memory'"),
    ("wheels:\n  tvm:\n    pips: a", 3, "unknown key 'pips'", "'pip'"),
    ("shared:\n  when:\n    when:\n      exist: a", 4, "unknown key 'exist'", "'exists'"),
    (
        "recipes:\n- name: a\n  features:\n    b:\n      fast:\n        cmak: c",
        6,
        "cmak",
        "'cmake'",
    ),
    ("recipes:\n- name: a\n  rules:\n  - why: b\n  - wen: c", 5, "unknown key 'wen'", "'when'"),
    ("recipes:\n- name: a\n- nmae: b", 3, "unknown key 'nmae'", "'name'"),
    ("recipes:\n- name: a\n- why: b", 3, "'name' is missing", "Add 'name"),
    ("recipes:\n- name: a\n  cmake:\n    A: ON\n    A: OFF", 5, "'A' is repeated", "Keep one"),
    ("recipes:\n- name: a\n  inputs:\n  - src\n  - ../b", 5, "leaves its folder", "relative"),
    ("recipes:\n- name: a\n  cmake: {-DA: ON}", 3, "'-DA' is not valid", "without -D"),
    ("recipes:\n- name: a\n  pip_as_of: 01/02/2024", 3, "expected a date", "2021-01-15"),
    ("recipes:\n- name: a\n  outputs: [*.so]", 3, "alias", "quote"),
    ("recipes: [{name: a}, {name: a}]", 1, "two recipes are named 'a'", "Rename"),
    ("recipes: [{name: a, use: b}]", 1, "'b' is used but not defined", "under shared"),
    ("shared: {a: {use: b}, b: {use: a}}", 1, "uses itself", "Break the cycle"),
]


def short(value):
    return ascii(value)[-30:]


@pytest.mark.parametrize(("content", "line", "cause", "remedy"), CASES, ids=short)
def test_a_bad_case_gets_its_line_cause_and_remedy(load, refusal, content, line, cause, remedy):
    error = refusal(load, content)
    assert error.cause.startswith(f"case.yaml:{line}: ")
    assert cause in error.cause
    assert remedy in error.remedy


@pytest.mark.parametrize(("content", "line", "cause", "remedy"), CONFIGS, ids=short)
def test_a_bad_config_gets_its_line_cause_and_remedy(config, refusal, content, line, cause, remedy):
    error = refusal(config, content)
    assert error.cause.startswith(f"bisect.yaml:{line}: ")
    assert cause in error.cause
    assert remedy in error.remedy


def test_several_problems_are_reported_at_once(load, refusal):
    message = str(refusal(load, "bad: -a\nrun: x\ntimeout: soon\nmach: y"))
    places = [line.partition(" ")[0] for line in message.split("\n") if not line.startswith(" ")]
    assert places == ["case.yaml:4:", "case.yaml:1:", "case.yaml:3:"]
