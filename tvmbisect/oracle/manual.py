"""The oracle that shows each build to a person, and asks for their verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tvmbisect.errors import BadInput
from tvmbisect.history.model import short
from tvmbisect.history.protocol import History
from tvmbisect.oracle.automatic import answer_from
from tvmbisect.oracle.marks import Marks
from tvmbisect.oracle.protocol import Answer
from tvmbisect.probe.model import Request
from tvmbisect.probe.runner import Runner
from tvmbisect.verdict.judge import Judge

Reply = Literal["good", "bug", "skip", "undo"]


@dataclass(frozen=True)
class Question:
    """A build that waits for a person's verdict. Its folders exist until the verdict is given."""

    commit: str
    title: str
    folders: Mapping[str, Path]
    """`SRC` has the tree, `BUILD` its build, and `WORK` whatever the repro wrote."""
    output: str
    exit_code: int
    can_undo: bool
    """True if the reply may be `undo`, which removes the last answer."""
    open_shell: Callable[[], int]
    """Calling this hands the terminal to a shell in which this TVM can be imported."""


Asker = Callable[[Question], Reply]


class Undone(Exception):
    """An answer was undone, so the search restarts from the remaining ones."""


@dataclass(frozen=True)
class ManualOracle:
    """Asks a person, and stores each answer as a mark so that no question is repeated."""

    runner: Runner
    history: History
    marks: Marks
    asker: Asker

    def width(self, like: Request, *, compiling: bool = False) -> int:
        return 1

    def knows(self, request: Request) -> bool:
        return bool(self.marks.answer(request))

    def ask(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        return [self.marks.answer(one) or self._build_and_ask(one) for one in requests]

    def ask_again(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        unbuilt = [self.runner.only_building(one) for one in requests if not self.knows(one)]
        self.runner.observe(unbuilt)
        return self.ask(requests)

    def _build_and_ask(self, request: Request) -> Answer:
        self.runner.ensure([building := self.runner.only_building(request)])
        if not (builds := self.runner.known(building))[-1].run.built:
            return answer_from(Judge(), request, builds)
        reply = self._question(request)
        if reply == "undo" and self.marks.can_undo:
            self.marks.undo()
            raise Undone
        if reply not in ("good", "bug", "skip"):
            raise BadInput(f"{reply!r} is not a valid answer here", "Give good, bug or skip.")
        return self.marks.keep_answer(request, reply)

    def _question(self, request: Request) -> Reply:
        progress, commit = self.runner.progress, request.subject
        with self.runner.shell(request) as shell:
            progress.step(f"running {self.runner.repro.name} on {short(commit)}")
            run = shell.run_repro(self.runner.spec.case.timeout)
            progress.step("")
            folders = {name: shell.job.mounts[name].path for name in ("SRC", "BUILD", "WORK")}
            title, output = self.history.describe(commit).title, progress.redact(run.output)
            can_undo = self.marks.can_undo
            return self.asker(
                Question(commit, title, folders, output, run.exit_code, can_undo, shell.interact)
            )
