"""Finds the command that a report says to run."""

import re
from collections.abc import Iterator

from tvmbisect.draft.entry import CaseKey

_PROMPT = re.compile(r"^(?:\(\S+\) )?(?:\S*[$%]|\S+@\S+#|>) +")
_ENTER_TVM = re.compile(r"^cd \S*tvm\S* *(?:&&|;) *", re.I)
_TVM_HOME = re.compile(r"\$TVM_HOME\b|\$\{TVM_HOME}")
_COMMAND = re.compile(
    r"(?:cd \S+ *(?:&&|;) *)?(?:\w+=\S* +)*"
    r"(?:python[\d.]* +(?:-\w +)*"
    r"(?:(?!setup\.py)\S+\.py\b|-m +(?!pip|venv)\w|-c +(?!.*__version__))"
    r"|pytest +.*(?:\.py\b|/)|tvmc +(?:compile|run|tune)\b|(?:(?:ba)?sh +|\./)\S+\.sh\b)"
)
_SETUP = re.compile(
    r"[!%]?(?:pip3?|uv|conda|git|cd|export|pytest|python[\d.]*) +[-\w\\~/$]|[\w-]+==\d+\.\d"
)
_FAILED_TEST = re.compile(r"(?:FAILED|ERROR) +(\S+\.py::[^\s']+)")
_TVM_FOLDERS = "tests/(?:python|micro)|vta|tutorials|gallery|apps|docs|topi|nnvm"
_IN_TREE = re.compile(
    r"(?:python[\d.]* +(?:-m +pytest +)?|pytest +)(?:-[qsvx]+ +)*"
    rf"'?(?:\S*(?i:tvm)[^/\s]*/|\./)??(?P<test>(?:{_TVM_FOLDERS})/[\w./-]+\.py(?:::[^\s']+)?)'?"
    r"(?: +-[qsvx]+)*(?: +(?P<args>[\w =,./-]+))?"
)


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


def is_shell(line: str) -> bool:
    """Return whether a line is for a shell or for pip, whatever its code fence says."""
    text = _PROMPT.sub("", line.strip())
    return bool(_COMMAND.match(text) or _SETUP.match(text))


def _commands(lines: list[str]) -> Iterator[str]:
    for line in "\n".join(lines).replace("\\\n", "").split("\n"):
        for text in [*re.findall(r"`([^`]+)`", line), _PROMPT.sub("", line)]:
            if _COMMAND.match(command := _ENTER_TVM.sub("", text.strip())):
                yield re.sub(r" [\u2013\u2014](?=\w)", " --", command)  # forums join two dashes
    for line in lines:
        if failed := _FAILED_TEST.match(line):
            yield f"python -m pytest '{failed[1]}'"
