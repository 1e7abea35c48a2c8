"""Reads which passes ran from what `guest/trace_passes.py` saves, and writes a replay of one."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tvmbisect.explaining.subject import CannotApply, instrumented
from tvmbisect.history.model import short
from tvmbisect.oracle.protocol import Answer
from tvmbisect.probe.model import Request

FOLDER = ".passes"
REPLAY_SCRIPT, REPLAY_MODULE = "replay.py", "replay.json"
Call = tuple[str, int]
"""One run of a pass: its name, and how many passes of that name ran before it."""


@dataclass(frozen=True)
class IrHashes:
    structure: int
    """The IR module's structural hash, which can be compared only within one run."""
    digest: str
    """The hash of the IR module's text, if it was asked for. It can be compared between runs."""


@dataclass
class PassRun:
    call: Call
    order: int
    """The pass's place among all passes, in the order in which they started."""
    stack: list[str]
    """The Python frames that started the pass, outermost first, as a traceback shows them."""
    before: IrHashes
    after: IrHashes | None = None
    """The IR module that the pass returned, or None if it never returned."""
    is_sequence: bool = False
    """True if the pass returned an inner pass's result, which FoldConstant, say, does not."""

    @property
    def name(self) -> str:
        return self.call[0]

    @property
    def has_changed(self) -> bool:
        return self.after is not None and self.after.structure != self.before.structure

    @property
    def frontend(self) -> str | None:
        """The frontend that ran the pass, as frontends do to infer types, or None."""
        return frontend_in("".join(self.stack))


@dataclass
class Trace:
    started: list[PassRun] = field(default_factory=list)
    finished: list[PassRun] = field(default_factory=list)
    """The passes that returned, in the order in which they did."""
    unfinished: list[PassRun] = field(default_factory=list)
    """The innermost pass that was still running in each thread, the latest first."""
    seconds: dict[str, float] = field(default_factory=dict)
    """The CPU time of all the runs of each pass, if the passes were timed instead of traced."""
    is_unsupported: bool = False
    has_transplanted: bool = False

    @classmethod
    def read(cls, files: Mapping[str, bytes]) -> "Trace":
        trace, running = cls(), defaultdict[str, list[PassRun]](list)
        for line in files.get(f"{FOLDER}/log", b"").splitlines():
            with suppress(ValueError):  # a crash can cut a line short
                entry = json.loads(line)
                trace._add(entry, running[entry["thread"]])
        innermost = (runs[-1] for runs in running.values() if runs)
        trace.unfinished = sorted(innermost, key=lambda run: -run.order)
        return trace

    def require_support(self, side: Request) -> None:
        if self.is_unsupported:
            where = short(side.revision)
            raise CannotApply(f"{where} predates pass instruments, which came in mid-2021.")

    def _add(self, entry: dict[str, Any], running: list[PassRun]) -> None:
        self.is_unsupported |= "unsupported" in entry
        self.has_transplanted |= "transplanted" in entry
        if name := entry.get("timed"):
            self.seconds[name] = self.seconds.get(name, 0) + entry["seconds"]
        elif "enter" in entry:
            # One that raised never exits. It is over when a pass starts from somewhere else.
            while running and entry["stack"][: len(running[-1].stack)] != running[-1].stack:
                running.pop()
            module = IrHashes(entry["structure"], entry["digest"])
            running.append(
                PassRun(tuple(entry["enter"]), len(self.started), entry["stack"], module)
            )
            self.started.append(running[-1])
        elif "exit" in entry and tuple(entry["exit"]) in (calls := [one.call for one in running]):
            position = calls.index(tuple(entry["exit"]))
            run, last = running[position], self.finished[-1] if self.finished else None
            run.after = IrHashes(entry["structure"], entry["digest"])
            run.is_sequence = bool(last and last.order > run.order and last.after == run.after)
            self.finished.append(run)
            del running[position:]


def traced(request: Request, **settings: Any) -> Request:
    return instrumented(request, "trace_passes.py", f"{FOLDER}/*", **settings)


def trace_of(answer: Answer) -> Trace:
    return Trace.read(answer.observation.files)


def first_difference(one: Trace, other: Trace) -> tuple[PassRun, PassRun] | None:
    """Return the first pass that both traces ran on the same IR, with different results."""
    others: dict[tuple[str, str], list[PassRun]] = defaultdict(list)
    for run in other.finished:
        others[run.name, run.before.digest].append(run)
    for run in one.finished:
        alike = others[run.name, run.before.digest]
        if alike and all(
            o.after and run.after and o.after.digest != run.after.digest for o in alike
        ):
            return run, alike[0]
    return None


def frontend_in(stack: str) -> str | None:
    """Return the frontend in a stack, but None if it started a Relax build, as Dynamo's does."""
    found = re.search(r'File "\$(?:SRC|SITE)/[^"]*/frontend/(\w+)', stack)
    return found[1] if found and '/relax/vm_build.py"' not in stack else None


def replay_script(name: str, saved: Mapping[str, bytes]) -> str | None:
    """Return a script that runs one pass on its saved IR, or None if Python cannot make it."""
    setting = json.loads(saved.get(f"{FOLDER}/setting.json", b"{}"))
    factory = name.rpartition(".")[2]
    if not (setting.get("home") and factory.isidentifier()):
        return None
    arguments = ", ".join(f"{key}={value}" for key, value in setting["arguments"].items())
    config = ", ".join(f"{key!r}: {value}" for key, value in setting["config"].items())
    core, imports = setting["core"], "\n".join(f"import {name}" for name in setting["imports"])
    context = f"{core}.transform.PassContext(opt_level={setting['opt_level']}, config={{{config}}})"
    return f"""\
# Runs {factory} alone, on the IR that the repro gave it. Written by tvmbisect.
from pathlib import Path

{imports}
from {setting["home"]} import {factory}

module = {core}.ir.load_json(Path(__file__).with_name({REPLAY_MODULE!r}).read_text())
with {", ".join(filter(None, [setting["target"], context]))}:
    print({factory}({arguments})(module))
"""
