"""Puts a pass instrument into every pass context of an unmodified repro. `trace.py` reads its log.

This file runs under the toolchain's Python, which may be as old as 3.6.
"""

import atexit
import hashlib
import inspect
import json
import os
import re
import sys
import threading
import time
import traceback
from collections import Counter, defaultdict
from typing import Any, Callable, Dict, List, Optional, Sequence, Tuple

Call = Tuple[str, int]  # a pass's name, and how many passes of that name ran before it
FOLDER = os.path.join(os.environ["WORK"], ".passes")
PACKAGES = os.environ["TVMBISECT_PACKAGES"].split()


def log(**entry: Any) -> None:
    """Append an entry to the log at once, so that a crash does not lose it."""
    entry["thread"] = "{}.{}".format(os.getpid(), threading.get_ident())
    write("log", json.dumps(entry) + "\n", "a")


def write(name: str, text: str, mode: str = "w") -> None:
    os.makedirs(FOLDER, exist_ok=True)
    with open(os.path.join(FOLDER, name), mode, encoding="utf-8") as file:
        file.write(text)


def python_stack() -> List[str]:
    """Return the current Python frames as a traceback in the repro's output would show them."""
    frames = [frame for frame in traceback.extract_stack() if not frame.filename.startswith("<")]
    shown = traceback.format_list(frames)
    places = {os.environ[name]: name for name in ("WORK", "SRC", "SITE") if os.environ.get(name)}
    for path in sorted(places, key=len, reverse=True):
        shown = [frame.replace(path, "$" + places[path]) for frame in shown]
    return shown


def as_text(module: Any, with_constants: bool) -> str:
    try:
        if hasattr(module, "astext") and "tvm.relay" in sys.modules:
            text = module.astext(show_meta_data=with_constants)
        else:
            text = module.script(show_meta=with_constants)
    except Exception as error:  # a faulty pass may leave IR that cannot be printed
        text = "# The IR module cannot be printed: {}".format(type(error).__name__)
    return re.sub(r"\b0x[0-9a-f]{9,}\b", "0x...", str(text))  # addresses vary between runs


def look_up(name: str, *modules: Any) -> Any:
    """Take a name that has moved between releases from the first module that has it."""
    return next(getattr(module, name) for module in modules if hasattr(module, name))


class PassTracer:
    def __init__(
        self,
        tvm: Any,
        skip: Sequence[Call] = (),
        skip_all: Sequence[str] = (),
        save: Optional[Call] = None,
        digests: bool = False,
        transplant: Optional[Tuple[str, Call]] = None,
    ) -> None:
        self.tvm, self.skip, self.skip_all, self.save = tvm, skip, skip_all, save
        self.transplant = transplant
        ffi = sys.modules.get("tvm_ffi")
        self.structural_hash = look_up("structural_hash", tvm.ir, ffi)
        self.object_type = look_up("Object", tvm.runtime, ffi)
        self.digests: Optional[Dict[int, str]] = {} if digests else None
        self.counts: Dict[str, int] = Counter()
        self.running: Dict[int, List[Call]] = defaultdict(list)
        self.created: List[Tuple[Any, str, Dict[str, Any]]] = []
        """Each pass with the name in `save`, with the module and arguments that created it."""

    def should_run(self, module: Any, info: Any) -> bool:
        name = str(info.name)
        is_skipped = name in self.skip_all or (name, self.counts[name]) in self.skip
        self.counts[name] += is_skipped
        return not is_skipped

    def run_before_pass(self, module: Any, info: Any) -> None:
        name = str(info.name)
        call = name, self.counts[name]
        self.counts[name] += 1
        self.running[threading.get_ident()].append(call)
        log(enter=call, stack=python_stack(), **self.visit("before", call, module))
        if call == self.save:
            write("setting.json", json.dumps(self.replay_settings(info)))

    def run_after_pass(self, module: Any, info: Any) -> None:
        running = self.running[threading.get_ident()]
        while running:  # inner passes that are still listed raised an exception that was caught
            call = running.pop()
            if call[0] == str(info.name):
                log(exit=call, **self.visit("after", call, module))
                return

    def visit(self, moment: str, call: Call, module: Any) -> Dict[str, Any]:
        if self.transplant == (moment, call):
            self.replace_functions(module)
        if call == self.save:
            write(moment + ".txt", as_text(module, with_constants=False))
            write(moment + ".json", self.tvm.ir.save_json(module))
        # The structural hash is quick, but can be compared only within one process.
        structure = int(self.structural_hash(module))
        if self.digests is not None and structure not in self.digests:
            text = as_text(module, with_constants=True)
            self.digests[structure] = hashlib.sha256(text.encode()).hexdigest()[:16]
        return {"structure": structure, "digest": (self.digests or {}).get(structure, "")}

    def replace_functions(self, module: Any) -> None:
        """Swap in the functions that another build had at this pass."""
        stem = os.path.join(os.environ["WORK"], ".transplant")
        with open(stem + ".json") as exact, open(stem + ".txt") as printed:
            try:
                other = self.tvm.ir.load_json(exact.read())
            except Exception:  # JSON does not load across releases
                other = self.tvm.script.from_source(printed.read())
        if hasattr(module, "__delitem__"):
            for name in list(module.get_global_vars()):
                del module[name]
        module.update(other)
        log(transplanted=True)

    def record_factory(self, frame: Any, event: str, returned: Any) -> None:
        """Record how a pass is created, as a profile hook, since an instrument is not told."""
        is_pass = event == "return" and isinstance(returned, self.tvm.transform.Pass)
        if is_pass and self.save and frame.f_code.co_name == self.save[0].rpartition(".")[2]:
            names, _, _, values = inspect.getargvalues(frame)
            arguments = {name: values[name] for name in names}
            self.created.append((returned, frame.f_globals["__name__"], arguments))

    def replay_settings(self, info: Any) -> Dict[str, Any]:
        """Describe a pass's factory, target and context as Python source, for its replay."""
        context = self.tvm.transform.PassContext.current()
        target = self.tvm.target.Target.current(allow_none=True)
        home, arguments = next(
            ((home, arguments) for one, home, arguments in self.created if one.info.same_as(info)),
            (self.factory_module(str(info.name)), {}),
        )
        return {
            "core": self.tvm.__name__,
            # The module may hold nodes that only another package registers, such as Relax's.
            "imports": [name for name in PACKAGES if name in sys.modules],
            "home": home,
            "arguments": {name: self.as_source(value) for name, value in arguments.items()},
            "target": None if target is None else self.as_source(target),
            "opt_level": int(context.opt_level),
            "config": {str(key): self.as_source(value) for key, value in context.config.items()},
        }

    def factory_module(self, name: str) -> Optional[str]:
        """Return the Python module with the factory for a pass that was created in C++."""
        dialect, _, factory = name.rpartition(".")
        candidates = [
            home
            for home, module in sorted(sys.modules.items())
            if home.partition(".")[0] in PACKAGES
            and home.endswith(".transform")
            and hasattr(module, factory)
        ]
        return max(candidates, key=lambda home: ".{}.".format(dialect) in home, default=None)

    def as_source(self, value: Any) -> str:
        if isinstance(value, self.tvm.target.Target):
            return "{}.target.Target({!r})".format(self.tvm.__name__, str(value))
        if isinstance(value, self.object_type):
            return "{}.ir.load_json({!r})".format(self.tvm.__name__, self.tvm.ir.save_json(value))
        return repr(value)


class PassTimer:
    """Logs the CPU time of each pass, without that of the passes inside it. It reads no IR."""

    save = None

    def __init__(self) -> None:
        self.running: Dict[int, List[List[Any]]] = defaultdict(list)
        """Each thread's open passes, with their start and the time of their inner passes."""

    def should_run(self, module: Any, info: Any) -> bool:
        return True

    def run_before_pass(self, module: Any, info: Any) -> None:
        self.running[threading.get_ident()].append([str(info.name), cpu_seconds(), 0])

    def run_after_pass(self, module: Any, info: Any) -> None:
        now, running = cpu_seconds(), self.running[threading.get_ident()]
        while running:  # inner passes that are still listed raised an exception that was caught
            name, start, inner = running.pop()
            if name == str(info.name):
                log(timed=name, seconds=now - start - inner)
                if running:  # the time that logging took is no pass's either
                    running[-1][2] += cpu_seconds() - start
                return


def cpu_seconds() -> float:
    """Return the CPU time of this process and of the compilers that it has waited for."""
    return time.process_time() + sum(os.times()[2:4])


def trace(tvm: Any, settings: Dict[str, Any]) -> None:
    """Instrument the package that has the pass infrastructure: `tvm`, or later `tvm_tirx`."""
    context = getattr(getattr(tvm, "transform", None), "PassContext", None)
    if context is None or not hasattr(context, "override_instruments"):
        log(unsupported=True)
        return
    tracer: Any = PassTimer() if settings.get("times") else PassTracer(tvm, **settings)
    pass_instrument = look_up("pass_instrument", tvm.transform, getattr(tvm.ir, "instrument", None))

    @pass_instrument
    class Instrument:
        should_run = tracer.should_run
        run_before_pass = tracer.run_before_pass
        run_after_pass = tracer.run_after_pass

    instrument: Any = Instrument()
    init, override, start = context.__init__, context.override_instruments, threading.Thread.start

    def with_ours(instruments: Any) -> List[Any]:
        return [*(one for one in instruments or () if not instrument.same_as(one)), instrument]

    def init_with_instrument(*args: Any, **kwargs: Any) -> None:
        bound = inspect.signature(init).bind(*args, **kwargs)
        bound.arguments["instruments"] = with_ours(bound.arguments.get("instruments"))
        init(*bound.args, **bound.kwargs)

    def start_with_instrument(thread: Any) -> None:
        """Start a thread, and instrument its default pass context, since each has its own."""
        body = thread.run

        def traced_body() -> None:
            override(context.current(), [instrument])
            body()

        thread.run = traced_body
        start(thread)

    context.__init__ = init_with_instrument
    context.override_instruments = lambda self, instruments: override(self, with_ours(instruments))
    threading.Thread.start = start_with_instrument  # type: ignore[assignment,method-assign]
    override(context.current(), [instrument])
    if tracer.save:
        sys.setprofile(tracer.record_factory)
        atexit.register(sys.setprofile, None)  # before Python empties the modules that it uses


def install(after_import: List[Callable[[Any], None]], **settings: Any) -> None:
    traced: List[Any] = []

    def trace_first_package(package: Any) -> None:
        """Trace only the first TVM package to load. Later ones, such as vta, reuse its names."""
        if not traced and (hasattr(package, "IRModule") or hasattr(package, "lower")):
            traced.append(package)
            trace(package, settings)

    after_import.append(trace_first_package)
