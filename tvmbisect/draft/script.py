"""Finds the Python script in a report, fenced or not, and repairs what it can."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from tvmbisect.draft.code_lines import OUTPUT, runs_of_code
from tvmbisect.draft.command import is_shell
from tvmbisect.draft.indentation import restore_indentation
from tvmbisect.draft.needs import tvm_modules
from tvmbisect.draft.report import Passage, passages, straighten
from tvmbisect.draft.syntax import imported_modules, only_defines, syntax_fault, undefined_names

_PYTHON = ("python", "python3", "py", "pycon")
_STEPS = re.compile(r"^ *(#+ |\*\*).{0,40}\b(?:repro|reproduc\w+)\b.*", re.I | re.M)
_PROMPT = re.compile(r"^(?:>>>|\.\.\.) (.*)", re.M)


@dataclass(frozen=True)
class ReportedScript:
    source: str
    doubts: list[str]

    @property
    def imports_tvm(self) -> bool:
        return _imports_tvm(self.source)


def find_script(report: str) -> ReportedScript | None:
    """Pick the report's script: prefer one that imports TVM, then the repro, then the longest."""
    pieces, steps = _pieces(report), _pieces(_steps_to_reproduce(report))
    if not pieces:
        return None
    best = max(pieces, key=lambda piece: (_imports_tvm(piece), piece in steps, len(piece)))
    script = _repaired(best)
    if sum(map(_imports_tvm, pieces)) > 1:
        which = "from its steps to reproduce" if best in steps else "the longest"
        script.doubts.append(f"The report has several scripts; this is {which}.")
    return script


def _pieces(text: str) -> list[str]:
    return list(dict.fromkeys(piece for passage in passages(text) for piece in _python_in(passage)))


def _steps_to_reproduce(report: str) -> str:
    if not (headings := list(_STEPS.finditer(report))):
        return ""
    heading = max(headings, key=lambda found: len(found[1]))  # a lone # is a title or a comment
    return re.split(rf"\n *{re.escape(heading[1])}", report[heading.end() :], maxsplit=1)[0]


def _imports_tvm(source: str) -> bool:
    return not tvm_modules().isdisjoint(imported_modules(source))


def _python_in(passage: Passage) -> Iterator[str]:
    text = textwrap.dedent("\n".join(passage.lines)).strip("\n")
    if text.startswith(">>> "):
        yield "\n".join(_PROMPT.findall(text)) + "\n"
    elif not passage.may_overrun and _is_all_python(text, passage.language):
        yield text + "\n"
    elif passage.language != "diff":
        is_python = passage.language in _PYTHON and not OUTPUT.match(text)
        for run in runs_of_code(text.split("\n"), is_python):
            while run and run[-1].strip()[:1] in ("", "#"):  # the next heading, most likely
                run.pop()
            if len(run) > (0 if is_python and passage.may_overrun else 1):
                yield textwrap.dedent("\n".join(run)) + "\n"


def _is_all_python(text: str, language: str | None) -> bool:
    if language in _PYTHON:  # people mark tracebacks and commands as Python too
        has_shell = any(map(is_shell, text.split("\n"))) and syntax_fault(text)
        return bool(text) and not OUTPUT.search(text) and not has_shell
    return language == "" and _imports_tvm(text) and not syntax_fault(text)


def _repaired(source: str) -> ReportedScript:
    doubts = []
    # Curly quotes in a script that parses are inside its strings, and meant.
    if syntax_fault(source) and straighten(source) != source:
        source = straighten(source)
        doubts.append("Curly quotes were made straight.")
    if syntax_fault(source) and (restored := restore_indentation(source)):
        source = restored
        doubts.append(
            "The report lost its indentation, which was restored; check where blocks end."
        )
    if fault := syntax_fault(source):
        doubts.append(f"It does not parse ({fault}); fix it by hand.")
    else:
        if names := undefined_names(source):
            doubts.append(f"It uses {', '.join(names)} without defining or importing them.")
        if only_defines(source):
            doubts.append("It only defines things; add a call at the end.")
    if not _imports_tvm(source):
        doubts.append("It does not import TVM, so it may be an excerpt.")
    return ReportedScript(source, doubts)
