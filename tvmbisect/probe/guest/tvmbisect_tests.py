"""A pytest plugin that runs the chosen tests, and records the outcome and output of each.

It runs under the toolchain's Python and pytest, which may be as old as 3.6 and 6.0. Records are
written as they happen, so those of a process that crashes show which test it was in.

It has no assertions, so each run can save the time for them: PYTEST_DONT_REWRITE
"""

import contextlib
import faulthandler
import json
import os
import re
import sys
import time
import traceback
from typing import Any, Dict, Generator, Iterator, List, Optional

import pytest

FOLDER = os.environ["TVMBISECT_TESTS"]
KEPT_BYTES = 64 * 1024  # at each end of a test's output
PLACES = ("WORK", "SRC", "BUILD", "SITE", "TOOLCHAIN")
SOME_FAILED, NONE_COLLECTED = 1, 5  # pytest's exit codes
ADDRESS = re.compile(r" at 0x[0-9a-f]+")
RUNNERS_FRAME = re.compile(r'(?m)^  File ".*(/_pytest/|/pluggy/|/tvmbisect_tests).*\n(    .*\n)*')

Wrapper = Generator[None, Any, None]
outermost = pytest.hookimpl(hookwrapper=True, tryfirst=True)


@outermost
def pytest_load_initial_conftests(early_config: Any) -> Wrapper:
    early_config.known_args_namespace.capture = "no"  # what pytest captures is lost in a crash
    yield


@outermost
def pytest_cmdline_main(config: Any) -> Wrapper:
    """Run every test, in this process, whatever the command and the settings say."""
    options = config.option
    options.maxfail, options.continue_on_collection_errors = 0, True
    options.stepwise = options.stepwise_skip = False
    options.capture, options.tbstyle = "no", "native"
    if hasattr(options, "numprocesses"):
        options.numprocesses, options.dist, options.tx = None, "no", []
    # A test may run pytest itself, and those tests are not the suite's.
    plugins = os.environ.get("PYTEST_PLUGINS", "")
    os.environ["PYTEST_PLUGINS"] = ",".join(one for one in plugins.split(",") if one != __name__)
    config.pluginmanager.register(Recorder())
    yield
    os.environ["PYTEST_PLUGINS"] = plugins


def enclosing(name: str) -> List[str]:
    """List the ids that a test lies in: its class, its file, and the folders of that."""
    return [name[: found.start()] for found in re.finditer("::|/", name)]


def flush() -> None:
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        with contextlib.suppress(ValueError):  # a test has closed it
            stream.flush()


def traceback_of_collection(report: Any) -> str:
    """Format the error of a file that does not import as Python would, since pytest does not."""
    raised = getattr(getattr(report, "call", None), "excinfo", None)
    if not raised:
        return ""
    is_wrapped = isinstance(raised.value, pytest.Collector.CollectError)
    error = (is_wrapped and raised.value.__cause__) or raised.value
    return "".join(traceback.format_exception(type(error), error, error.__traceback__))


def label_of(subtest: Any) -> str:
    values = ", ".join(f"{key}={value}" for key, value in subtest.kwargs.items())
    label = " ".join(filter(None, [subtest.msg and f"[{subtest.msg}]", values and f"({values})"]))
    return ADDRESS.sub("", label) or "(subtest)"


class Recorder:
    def __init__(self) -> None:
        with open(os.path.join(FOLDER, "orders.json")) as file:
            orders = json.load(file)
        self.names: Dict[str, str] = orders["names"]
        earlier = sum(name.endswith(".jsonl") for name in os.listdir(FOLDER))
        self.done = {name for done in orders["done"][earlier : earlier + 1] for name in done}
        self.runs_all, self.wanted = orders["wanted"] is None, set(orders["wanted"] or ())
        self.ranks: Dict[str, int] = {}
        """The place in the run of each wanted id, and of each id that encloses one."""
        for rank, name in enumerate(orders["wanted"] or ()):
            for one in (name, *enclosing(name)):
                self.ranks.setdefault(one, rank)
        self.places = sorted(((os.environ[one], one) for one in PLACES), reverse=True)
        stem = os.path.join(FOLDER, f"{time.time():.6f}-{os.getpid()}")
        flags = os.O_RDWR | os.O_CREAT | os.O_APPEND
        self.records, self.output = (os.open(stem + end, flags) for end in (".jsonl", ".out"))
        self.current = ""
        self.fixtures: List[str] = []

    def id_of(self, node: Any) -> str:
        """Return an id that is the same at every revision, wherever pytest's root is."""
        path = str(getattr(node, "path", None) or node.fspath)
        name = ADDRESS.sub("", "::".join([path, *node.nodeid.split("::", 1)[1:]]))
        for folder, place in self.places:
            name = name.replace(folder, "$" + place)
        for found, given in self.names.items():
            if name == found or name.startswith((found + "/", found + "::")):
                return given + name[len(found) :]
        return re.sub(r"^\$(WORK|SRC)/", "", name)

    def rank_of(self, name: str) -> Optional[int]:
        """Return the place of a file or a test in the run, or None if it is left out."""
        around = [name, *enclosing(name)]
        if self.done.intersection(around):
            return None
        wanted = next((one for one in around if one in self.wanted), name)
        return 0 if self.runs_all else self.ranks.get(wanted)

    def record(self, **fields: object) -> None:
        line = json.dumps(fields, ensure_ascii=False) + "\n"
        os.write(self.records, line.encode(errors="replace"))

    def begin(self, name: str) -> None:
        self.current = name
        os.ftruncate(self.output, 0)
        self.record(began=name, time=time.time())

    def printed(self) -> str:
        """Return what the current test has printed so far, without the middle of a long text."""
        flush()
        size = os.fstat(self.output).st_size
        if size <= 2 * KEPT_BYTES:
            return os.pread(self.output, size, 0).decode(errors="replace")
        ends = (os.pread(self.output, KEPT_BYTES, at) for at in (0, size - KEPT_BYTES))
        return b"\n[...]\n".join(ends).decode(errors="replace")

    def end(self) -> None:
        self.record(ended=self.current, time=time.time())
        os.write(1, self.printed().encode())

    def record_report(self, name: str, report: Any, error: str = "") -> None:
        text = ""
        if report.failed:
            error = RUNNERS_FRAME.sub("", error or str(report.longrepr))
            text = f"{self.printed()}\n{error}"[: 16 * KEPT_BYTES]
        elif report.skipped and hasattr(report, "wasxfail"):
            text = "it is expected to fail"
        elif report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "Skipped"
            text = "it was skipped" + reason[len("Skipped") :]
        self.record(id=name, outcome=report.outcome, text=text)

    @contextlib.contextmanager
    def capturing(self) -> Iterator[None]:
        flush()
        faulthandler.enable(2)  # pytest points it at a copy of stderr
        saved = {stream: os.dup(stream) for stream in (1, 2)}
        for stream in saved:
            os.dup2(self.output, stream)
        try:
            yield
        finally:
            flush()
            for stream, copy in saved.items():
                os.dup2(copy, stream)
                os.close(copy)

    @outermost
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        name = self.id_of(collector)
        is_folder = isinstance(collector, pytest.Package)  # before pytest 8, that is a File too
        if is_folder or not isinstance(collector, (pytest.File, pytest.Class)):
            report = (yield).get_result()
            if not report.passed:
                self.record_report(name, report, traceback_of_collection(report))
            return
        # pytest refuses to start if a test that the command names is not collected.
        if self.rank_of(name) is None and not any("::" in str(a) for a in collector.config.args):
            collector.collect = list  # type: ignore[method-assign]
        self.begin(name)
        with self.capturing():
            report = (yield).get_result()
        if not report.passed:
            self.record_report(name, report, traceback_of_collection(report))
        self.end()

    @outermost
    def pytest_collection_modifyitems(self, items: List[Any]) -> Wrapper:
        yield
        ranks = ((item, self.rank_of(self.id_of(item))) for item in items)
        kept = {item: rank for item, rank in ranks if rank is not None}
        items[:] = sorted(kept, key=kept.__getitem__)
        self.record(to_run=len(items))

    @outermost
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        """Let a shared fixture that has crashed fail instead, or each test would crash in it."""
        if fixturedef.scope == "function":
            yield
            return
        index, function = getattr(request, "param_index", 0), fixturedef.func
        name = (
            f"fixture {fixturedef.baseid}:{fixturedef.argname}[{index}] of {request.node.nodeid}."
        )
        if name in self.done:
            fixturedef.func = lambda *_, **__: pytest.fail(f"this crashed before: {name}")
        self.fixtures.append(name)
        self.record(fixtures=self.fixtures)
        yield
        fixturedef.func = function
        self.fixtures.pop()
        self.record(fixtures=self.fixtures)

    @outermost
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        self.begin(self.id_of(item))
        if not (yield).excinfo:  # such as that of pytest.exit(), which ends the run in this test
            self.end()

    @outermost
    def pytest_runtest_setup(self) -> Wrapper:
        with self.capturing():
            yield

    pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup

    @pytest.hookimpl(tryfirst=True)  # later, pytest marks a test as failed for its subtests
    def pytest_runtest_logreport(self, report: Any) -> None:
        if hasattr(report, "context"):
            self.record_report(f"{self.current}::{label_of(report.context)}", report)
        elif report.when == "call" or not report.passed:
            self.record_report(self.current, report)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        """Exit with 0, so that the rest of a command runs and any failure of its own shows."""
        self.record(finished=True)
        if exitstatus in (SOME_FAILED, NONE_COLLECTED):
            session.exitstatus = 0
