"""Finds the Python script in a report, with the files that it uses, and repairs what it can."""

import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from tvmbisect.draft.code_lines import OUTPUT, CodeFinder
from tvmbisect.draft.command import is_shell
from tvmbisect.draft.indentation import restore_indentation
from tvmbisect.draft.markdown import STEPS, Document, Passage
from tvmbisect.draft.needs import tvm_modules
from tvmbisect.draft.report import LONGEST_LINE, straighten
from tvmbisect.draft.syntax import Names, imported_modules, names_in, only_defines, syntax_fault

_PYTHON = ("python", "python3", "py", "pycon")
_PROMPT = re.compile(r"^(?:>>>|\.\.\.) (.*)", re.M)
_FILE = re.compile(
    r"(?<![\w./\\-])(?:\./)?((?:\w[\w-]*+/)*+\w[\w-]*+\.[a-z]\w{0,7})(?![\w/(]|\.\w)"
)
_FILE_COMMENT = re.compile(r"(?:#|%%writefile)\W*(?:file(?:name)?:? +)?\S+\.py\W*", re.I)
_NOT_A_NEXT_STEP = re.compile(
    r"\b(?:instead|work ?around|works?|fix\w*|avoids?|replac\w+|alternativ\w+|or|if|expect\w*)\b",
    re.I,
)
_MOST_PIECES = 200


@dataclass(frozen=True)
class ReportedScript:
    source: str
    modules: dict[str, str]
    """The other files that the report gives and the script uses, by relative path."""
    fault: str
    """Why the script cannot run as it is, or nothing."""
    doubts: list[str]
    rivals: int = 0
    """How many other scripts in the same part of the report may show a bug too."""

    @property
    def imports_tvm(self) -> bool:
        return not tvm_modules().isdisjoint(self.imports(imported_modules))

    def imports(self, find: Callable[[str], Iterable[str]]) -> frozenset[str]:
        """Return what `find` says the script and its own modules import, less those modules."""
        own = {_module(file): text for file, text in self.modules.items() if file.endswith(".py")}
        found = {module for source in (self.source, *own.values()) for module in find(source)}
        return frozenset(found - own.keys())


@dataclass(frozen=True)
class _Piece:
    source: str
    line: int
    lead_in: str
    """The last line of text above the code."""
    file: str | None
    is_python: bool
    """False for a block that is only of use as a data file, or as a later part of a script."""

    @cached_property
    def names(self) -> Names | None:
        return names_in(self.source)

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self.source))

    @cached_property
    def imports(self) -> list[str]:
        return imported_modules(self.source)


def find_script(report: Document) -> ReportedScript | None:
    """Pick the report's script: prefer one that imports TVM, then the repro, then the longest."""
    pieces = list(islice(_pieces(report), _MOST_PIECES))
    modules = {p.file: p for p in pieces if p.file and any(_uses(user, p) for user in pieces)}
    steps = report.section(STEPS)
    scripts = _joined([piece for piece in pieces if piece.file not in modules], report)
    if not scripts:
        return None
    of_tvm = tvm_modules() | {_module(f) for f, p in modules.items() if _imports_tvm(p.source)}
    likely = [script for script in scripts if of_tvm.intersection(script.imports)]
    best = max(likely or scripts, key=lambda script: (script.line in steps, len(script.source)))
    script = _repaired(best.source, {file: piece.source for file, piece in modules.items()})
    if len({one.source for one in likely}) > 1:
        which = "from its steps to reproduce" if best.line in steps else "the longest"
        script.doubts.append(f"The report has several scripts; this is {which}.")
    if not script.imports_tvm:
        script.doubts.append("It does not import TVM, so it may be an excerpt.")
    rivals = {
        one.source
        for one in likely
        if (one.line in steps) == (best.line in steps)
        and one.source not in best.source
        and not (_NOT_A_NEXT_STEP.search(one.lead_in) or "__version__" in one.source[-40:])
    }
    return replace(script, rivals=len(rivals))


def _imports_tvm(source: str) -> bool:
    return not tvm_modules().isdisjoint(imported_modules(source))


def _pieces(report: Document) -> Iterator[_Piece]:
    finder = CodeFinder()
    for passage in report.passages:
        for line, source, is_python in _code_in(passage, finder):
            above = reversed(report.lines[max(line - 4, 0) : line])
            lead_in = next(filter(str.strip, above), "")[:LONGEST_LINE]
            first = source.partition("\n")[0][:LONGEST_LINE]
            labels = [passage.info or "", first if _FILE_COMMENT.fullmatch(first) else "", lead_in]
            files = next(filter(None, map(_FILE.findall, labels)), [])
            file = files[0] if len(set(files)) == 1 else None
            if is_python or file or passage.info == "":
                yield _Piece(source, line, lead_in, file, is_python)


def _code_in(passage: Passage, finder: CodeFinder) -> Iterator[tuple[int, str, bool]]:
    """Yield the first line and the text of each piece of code, and whether it is surely Python."""
    text = textwrap.dedent("\n".join(passage.lines)).strip("\n")
    language = "py" if (passage.language or "").endswith(".py") else passage.language
    if text.startswith(">>> "):
        yield passage.start, "\n".join(_PROMPT.findall(text)) + "\n", True
    elif not passage.may_overrun and _is_all_python(text, language):
        yield passage.start, text + "\n", True
    elif language != "diff":
        is_python = language in _PYTHON and not OUTPUT.match(text)
        lines, is_whole = text.split("\n"), text and language is not None
        start = passage.start + next((n for n, one in enumerate(passage.lines) if one.strip()), 0)
        for index, run in finder.runs(lines, is_python):
            while run and run[-1].strip()[:1] in ("", "#"):  # the next heading, most likely
                run.pop()
            if len(run) > (0 if is_python and passage.may_overrun else 1):
                is_whole = False
                yield start + index, textwrap.dedent("\n".join(run)) + "\n", True
        if is_whole and not passage.may_overrun:
            yield start, text + "\n", False


def _is_all_python(text: str, language: str | None) -> bool:
    if language in _PYTHON:  # people mark tracebacks and commands as Python too
        has_shell = any(is_shell(line[:LONGEST_LINE]) for line in text.split("\n"))
        return bool(text) and not OUTPUT.search(text) and not (has_shell and syntax_fault(text))
    return language == "" and bool(imported_modules(text)) and not syntax_fault(text)


def _module(file: str) -> str:
    return re.split(r"[./]", file)[0]


def _uses(user: _Piece, file: _Piece) -> bool:
    """Tell whether a script opens or imports a file. An excerpt of a library's file is no such."""
    if user is file or not user.is_python or not file.file:
        return False
    if not file.file.endswith(".py"):
        return not file.is_python and any(f"{file.file}{end}" in user.source for end in "'\"")
    module = _module(file.file)
    if module not in user.imports or module in tvm_modules() | sys.stdlib_module_names:
        return False
    return bool(file.names and not file.names.undefined and file.names.defined & user.words)


def _joined(pieces: list[_Piece], report: Document) -> list[_Piece]:
    """Return the scripts, each with the later blocks that continue it."""
    steps = report.section(STEPS)
    scripts: list[_Piece] = []
    known: Names | None = None
    for piece in pieces:
        if known and piece.names and piece.names.continues(known):
            last = scripts[-1]
            is_near = (last.line in steps and piece.line in steps) or not any(
                last.line < one.line < piece.line and one.level > 1 for one in report.headings
            )
            is_echo = piece.source in last.source
            if is_near and not is_echo and not _NOT_A_NEXT_STEP.search(piece.lead_in):
                scripts[-1] = replace(last, source=f"{last.source}\n{piece.source}")
                known = known.followed_by(piece.names)
                continue
        if piece.is_python:
            scripts.append(piece)
            known = piece.names
    return scripts


def _repaired(source: str, modules: dict[str, str]) -> ReportedScript:
    doubts = []
    # Curly quotes in a script that parses are inside its strings, and meant.
    if straighten(source) != source and syntax_fault(source):
        source = straighten(source)
        doubts.append("Curly quotes were made straight.")
    if syntax_fault(source) and (restored := restore_indentation(source)):
        source = restored
        doubts.append(
            "The report lost its indentation, which was restored; check where blocks end."
        )
    fault = ""
    if names := names_in(source):
        if names.undefined:
            doubts.append(f"{_undefined(names.undefined)}.")
        if names.undefined_at_top:  # a function may never be called, or may be TVMScript
            fault = _undefined(names.undefined_at_top)
        if only_defines(source):
            doubts.append("It only defines things; add a call at the end.")
    elif error := syntax_fault(source, allows_newer=True):
        fault = f"It does not parse ({error})"
        doubts.append(f"{fault}; fix it by hand.")
    return ReportedScript(source, modules, fault and f"{fault}.", doubts)


def _undefined(names: frozenset[str]) -> str:
    return f"It uses {', '.join(sorted(names)[:20])} without defining or importing them"
