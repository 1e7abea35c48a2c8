"""Turns a small repro into a pytest test, and runs that with and without the bug."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tvmbisect.build.model import Repair
from tvmbisect.explaining.subject import CannotApply, Subject, anywhere
from tvmbisect.history.model import short
from tvmbisect.oracle.protocol import Answer
from tvmbisect.probe.model import Request
from tvmbisect.probe.repro import Repro
from tvmbisect.results.explanation import RegressionTest
from tvmbisect.spec.scripts import is_main_guard, parse_quietly
from tvmbisect.verdict.build_log import missing_modules
from tvmbisect.verdict.failure import TIMEOUT
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Judgement, Run
from tvmbisect.verdict.pytest_output import PytestOutcomes

_INDENT = "    "
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_AFFECTS_OTHER_TESTS = re.compile(r"\bgc\.disable|\benviron\[|\bchdir\(|\bsys\.set|\bsys\.argv")

Lines = list[tuple[int, str]]
"""Lines of a test, each with its number in the script, or with 0 if it was added."""


@dataclass(frozen=True)
class Layout:
    """One way to write a script as a test."""

    lines: Lines
    has_own_process: bool = False

    @property
    def text(self) -> str:
        return "".join(f"{text}\n" for _, text in self.lines)


def in_function(source: str, name: str, failing_line: int | None) -> Layout:
    """Move a script's statements into a test, from the last definition before the failure on."""
    module = parse_quietly(source)
    before = [one for one in module.body if not failing_line or _end(one) < failing_line]
    split = max((_end(one) for one in before if isinstance(one, _DEFINITIONS)), default=0)
    head = [one for one in module.body if _end(one) <= split]
    moved = module.body[len(head) :]
    shared = sorted(_names(moved, ast.Store) & _names(head, ast.expr_context))
    lines = list(enumerate(source.splitlines(), 1))
    inner = [line for line in lines[split:] if line[0] not in _guard_lines(moved)]
    guarded = {n for one in moved if _is_plain_guard(one) for n in range(one.lineno, _end(one) + 1)}
    header = ["", ""] * bool(head) + [f"def {name}():"]
    header += [f"{_INDENT}global {', '.join(shared)}"] * bool(shared)
    return Layout([*lines[:split], *_added(*header), *_indented(inner, module, guarded)])


def in_own_process(
    source: str, name: str, args: Sequence[str], match: Sequence[str], timeout: float | None
) -> Layout:
    """Write a test that runs its own file as a script, which may then exit, crash or hang."""
    module, lines = parse_quietly(source), list(enumerate(source.splitlines(), 1))
    futures = (one for one in module.body if getattr(one, "module", "") == "__future__")
    split = max(map(_end, futures), default=0)
    words = "".join(f", {ast.unparse(ast.Constant(arg))}" for arg in args)
    options = f", timeout={timeout:g}" if timeout else ""
    if match:
        options += ", stdout=subprocess.PIPE, stderr=subprocess.STDOUT"
    test = _added(
        *("import subprocess", "import sys", "", "", f"def {name}():"),
        f"{_INDENT}done = subprocess.run([sys.executable, __file__{words}]{options})",
        *(f"{_INDENT}assert {text.strip().encode()!r} not in done.stdout" for text in match),
        f"{_INDENT}assert done.returncode == 0",
        *("", "", 'if __name__ == "__main__":'),
    )
    return Layout([*lines[:split], *test, *_indented(lines[split:], module, set())], True)


def _added(*texts: str) -> Lines:
    return [(0, text) for text in texts]


def _indented(lines: Lines, module: ast.Module, unmoved: set[int]) -> Lines:
    """Indent lines, except `unmoved` and those inside a string, whose value that would change."""
    strings = (one for one in ast.walk(module) if isinstance(one, ast.Constant | ast.JoinedStr))
    unmoved = unmoved | {n for one in strings for n in range(one.lineno + 1, _end(one) + 1)}
    return [(n, text if n in unmoved else _INDENT + text) for n, text in lines]


def _is_plain_guard(node: ast.stmt) -> bool:
    """Tell whether a `__main__` guard's block can stand in a function's body as it is."""
    if not (isinstance(node, ast.If) and is_main_guard(node)):
        return False
    return not node.orelse and node.body[0].col_offset == len(_INDENT)


def _guard_lines(statements: Sequence[ast.stmt]) -> set[int]:
    return {one.lineno for one in statements if _is_plain_guard(one)}


def _names(statements: Sequence[ast.stmt], context: type[ast.expr_context]) -> set[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {one.id for one in nodes if isinstance(one, ast.Name) and isinstance(one.ctx, context)}


def _end(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno


class RegressionTestWriter:
    """Tries the layouts of a test, plainest first, until one tells the builds apart."""

    def __init__(self, subject: Subject, small: Repro, script: str, origins: Sequence[int]) -> None:
        self._subject, self._small, self._script, self._origins = subject, small, script, origins
        self._name = "test_" + re.sub(r"(?a)\W+", "_", subject.result.case).removeprefix("test_")
        while (path := str(PurePosixPath(script).with_name(f"{self._name}.py"))) in small.files:
            self._name += "_regression"
        self._path = path

    def write(self, folder: str, failing_line: int | None) -> RegressionTest:
        """Return a test that has been run, or raise `CannotApply` with the reason for none."""
        subject, reason = self._subject, ""
        if subject.repro.case.compare:
            raise CannotApply("The script has no check of its own, since the case uses compare.")
        if not subject.nearest.clean:
            raise CannotApply("No revision is known at which the test could be seen to pass.")
        subject.progress.step("trying the repro as a pytest test")
        for layout in self._layouts(failing_line):
            if not (reason := self._flaw(layout)):
                return RegressionTest(
                    path=folder + self._path,
                    source=layout.text,
                    fails_at=list(dict.fromkeys(side.revision for side, _ in subject.with_bug)),
                    passes_at=list(dict.fromkeys(side.revision for side in subject.clean)),
                    passes_with_cure=subject.cured is not None,
                )
        raise CannotApply(reason)

    def _layouts(self, failing_line: int | None) -> Iterator[Layout]:
        source, case = self._small.files[self._script].content.decode(), self._small.case
        failure = self._subject.failure
        if self._small.uses_pytest:
            yield Layout(list(enumerate(source.splitlines(), 1)))
            return
        is_hang = bool(failure and failure.kind == TIMEOUT)
        if failure and not (is_hang or _AFFECTS_OTHER_TESTS.search(source)):
            yield in_function(source, self._name, failing_line)
        yield in_own_process(
            source, self._name, case.args, case.match, case.timeout if is_hang else None
        )

    def _flaw(self, layout: Layout) -> str:
        """Say what is wrong with a test, or return an empty string."""
        subject = self._subject
        script = self._small.with_script(self._path, layout.text, *self._small.case.args)
        # pytest's own assertions would reword the failure. The test's timeout must come first.
        keys = {"args": ["--assert=plain"], "timeout": 3 * script.case.timeout}
        if self._small.uses_pytest and self._small.script:
            keys |= {"args": [*script.case.args, "--assert=plain"]}
            keys |= {"select": self._small.case.select}
        test = replace(script, case=script.case.model_copy(update=keys), uses_pytest=True)
        for side, same_bug in subject.with_bug:
            answer = self._under_pytest(replace(side, repro=test))
            if answer.verdict != "bug":
                return f"As a test, it does not fail at {short(side.revision)}."
            if layout.has_own_process:
                any_failure = replace(same_bug.judge, bug=None)
                answer = subject.ask_of(any_failure, replace(side, repro=script))
            if not any(self._is_alike(same_bug.judge, layout, o.run) for o in answer.observations):
                return f"As a test, it fails in another way at {short(side.revision)}."
        for side in subject.without_bug:
            if self._under_pytest(replace(side, repro=test)).verdict != "good":
                return f"As a test, it does not pass at {short(side.revision)} without the bug."
        return ""

    def _under_pytest(self, request: Request) -> Answer:
        subject = self._subject
        answer = subject.ask_of(_by_pytest_outcome, request)
        if _lacks_pytest(answer):
            pytest = Repair("pip", subject.plan(request).recipe, "pytest")
            request = replace(request, repairs=(*(request.repairs or ()), pytest))
            answer = subject.ask_of(_by_pytest_outcome, request)
        if _lacks_pytest(answer):
            raise CannotApply(
                f"{short(request.revision)} has no pytest. Add `pip: [pytest]` to the case."
            )
        return answer

    def _is_alike(self, judge: Judge, layout: Layout, run: Run) -> bool:
        """Tell whether a run has the bug's fingerprint, at the same statements of the script."""
        if not judge.bug:
            return judge(run).verdict == "bug"
        origins = [self._origins[n - 1] if n else 0 for n, _ in layout.lines]
        files = {**judge.reader.files, self._path: judge.reader.files[self._script]}
        reader = replace(judge.reader, files=files, origins={self._path: origins})
        if not (failure := replace(judge, reader=reader).failure(run)):
            return False
        ours, theirs = ([frame.source for frame in one.stack] for one in (failure, judge.bug))
        is_in_place = ours == theirs or failure.kind == TIMEOUT
        return is_in_place and anywhere(failure).likeness(anywhere(judge.bug)) == "same"


def _by_pytest_outcome(run: Run) -> Judgement:
    """Count only a test's own result. A crash of pytest, or an error on import, is neither."""
    outcomes = PytestOutcomes.read(run.output)
    if run.exit_code == 1 and outcomes.failed:
        return Judgement("bug")
    return Judgement("good" if run.exited_cleanly and outcomes.passed else "other")


def _lacks_pytest(answer: Answer) -> bool:
    return "pytest" in missing_modules(answer.observation.run.output)
