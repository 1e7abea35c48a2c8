"""Finds the command that a report says to run, or writes one for the tests that failed."""

import re
import shlex
from collections.abc import Iterator

from tvmbisect.draft.entry import CaseKey
from tvmbisect.draft.pytest_output import FailedTests, wider_ids, without_overlap
from tvmbisect.util.redact import MASK, redact
from tvmbisect.util.units import count

_PROMPT = re.compile(r"^(?:\(\S+\) )?(?:\S*[$%]|\S+@\S+#|>) +")
_ENTER_TVM = re.compile(r"^cd \S*tvm\S* *(?:&&|;) *", re.I)
_TVM_HOME = re.compile(r"\$TVM_HOME\b|\$\{TVM_HOME}")
_COMMAND = re.compile(
    r"""(?:cd \S+ *(?:&&|;) *)?(?:\w+=(?>"[^"]*"|'[^']*'|\S*) +)*"""
    r"(?:python[\d.]* +(?:-\w +)*"
    r"(?:(?!setup\.py)\S+\.py\b|-m +(?!pip|venv)\w|-c +(?!.*__version__))"
    r"|pytest +.*(?:\.py\b|/)|tvmc +(?:compile|run|tune)\b|(?:(?:ba)?sh +|\./)\S+\.sh\b)"
)
_SETUP = re.compile(
    r"[!%]?(?:pip3?|uv|conda|git|cd|export|pytest|python[\d.]*) +[-\w\\~/$]|[\w-]+==\d+\.\d"
)
_TVM_FOLDERS = "tests/(?:python|micro)|vta|tutorials|gallery|apps|docs|topi|nnvm"
_IN_TREE = re.compile(
    r"(?:python[\d.]* +(?:-m +pytest +)?|pytest +)(?:-[qsvx]+ +)*"
    rf"'?(?:\S*(?i:tvm)[^/\s]*/|\./)??(?P<test>(?:{_TVM_FOLDERS})/[\w./-]+\.py(?:::[^\s']+)?)'?"
    r"(?: +-[qsvx]+)*(?: +(?P<args>[\w =,./-]+))?"
)
_TREE_PATH = re.compile(rf"(?:[^:]*?/)??((?:{_TVM_FOLDERS})/.*)")
_VARIABLE = re.compile(r"""(\w+)=(?:"([^"]*)"|'([^']*)'|(\S*)) +""")
# These keep within the limits of a case's file, and of one argument of a Linux process.
_MOST_TESTS, _ROOM_IN_CASE, _ROOM_IN_COMMAND = 10_000, 800_000, 100_000


def find_command(lines: list[str]) -> list[CaseKey]:
    """Return `test` and `args` for a file in TVM's own tree, else `run`, else no keys."""
    commands = list(_commands(lines))
    for command in commands:
        if found := _IN_TREE.fullmatch(command):
            doubt = f"From `{command}`. The file is taken from each commit's own tree."
            test = CaseKey("test", found["test"], doubt)
            return [test, CaseKey("args", found["args"])] if found["args"] else [test]
    if not commands:
        return []
    doubt = "From the report. List under `files` whatever it reads from outside TVM."
    return [CaseKey("run", _TVM_HOME.sub("$SRC", commands[0]), doubt)]


def keys_for_tests(failed: FailedTests, lines: list[str], has_tree: bool | None) -> list[CaseKey]:
    """Return the keys that run the failed tests. If `has_tree` is None, their paths decide it."""
    # Without a secret's value the id would match no test, so its function stands for it.
    named = [wider_ids(redact(one))[0] if MASK in redact(one) else one for one in failed.ids]
    command = next((one for one in _commands(lines) if "pytest" in one), "")
    if has_tree is None:
        has_tree = any(map(_TREE_PATH.fullmatch, named)) or bool(_IN_TREE.search(command))
    if has_tree:
        named = [found[1] if (found := _TREE_PATH.fullmatch(one)) else one for one in named]
    named = without_overlap(named)
    tests = _fitting(named, _ROOM_IN_CASE if has_tree else _ROOM_IN_COMMAND)
    doubt = f"From the {count(len(named), 'failure')} that the log names."
    if tests != named:
        doubt += " They are too many to list, so whole functions or files are run."
    if not failed.is_complete:
        doubt += " Its totals count more; pytest names them all under -rfE."
    if command:
        doubt += f" Add any options of `{command}` that matter as `args`."
    if has_tree:
        doubt += " They are taken from the repository."
        repro = CaseKey("test", tests if len(tests) > 1 else tests[0], doubt)
    else:
        doubt += " Keep their files beside the case, at these paths."
        repro = CaseKey("run", f"python -m pytest {shlex.join(tests)}", doubt)
    settings = _VARIABLE.findall(command.partition("pytest")[0])
    env = {name: _TVM_HOME.sub("$SRC", "".join(value)) for name, *value in settings}
    return [repro, CaseKey("env", env, "From the report's command.")] if env else [repro]


def is_shell(line: str) -> bool:
    """Return whether a line is for a shell or for pip, whatever its code fence says."""
    text = _PROMPT.sub("", line.strip())
    return bool(_COMMAND.match(text) or _SETUP.match(text))


def _commands(lines: list[str]) -> Iterator[str]:
    for line in "\n".join(lines).replace("\\\n", "").split("\n"):
        for text in [*re.findall(r"`([^`]+)`", line), _PROMPT.sub("", line)]:
            if _COMMAND.match(command := _ENTER_TVM.sub("", text.strip())):
                yield re.sub(r" [\u2013\u2014](?=\w)", " --", command)  # forums join two dashes


def _fitting(tests: list[str], room: int) -> list[str]:
    """Replace tests with their functions, or else with their files, if they are too many."""
    for level in range(2):
        if len(tests) > _MOST_TESTS or len(shlex.join(tests)) > room:
            tests = without_overlap(wider_ids(test)[level] for test in tests)
    return tests
