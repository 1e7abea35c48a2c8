"""Draws the tests of one file and logs their outcomes. It is copied beside TVM's tests."""

import json
import random
import resource
from collections import Counter
from pathlib import Path
from typing import Any

_SEED, _MOST_TESTS, _CPU_SECONDS = 23, 12, 30
_WANTED, _LOG = (Path(__file__).with_name(name) for name in ("wanted.json", "outcomes.jsonl"))
_keys: dict[str, str] = {}


def pytest_configure() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))


def pytest_collection_modifyitems(items: list[Any]) -> None:
    # A port may change the ids of a function's parameters, so they are numbered instead.
    counts: Counter[str] = Counter()
    for item in items:
        function = item.nodeid.partition("[")[0]
        _keys[item.nodeid] = f"{function}#{counts[function]}"
        counts[function] += 1
    if _WANTED.exists():
        wanted = set(json.loads(_WANTED.read_text()))
    else:
        wanted = set(random.Random(_SEED).sample([*_keys.values()], min(_MOST_TESTS, len(_keys))))
    items[:] = [item for item in items if _keys[item.nodeid] in wanted]


def pytest_runtest_logreport(report: Any) -> None:
    if report.when == "call" and report.passed:
        _log(report.nodeid, "")


def pytest_exception_interact(node: Any, call: Any) -> None:
    error = call.excinfo.value
    error = (isinstance(error, node.session.CollectError) and error.__cause__) or error
    _log(node.nodeid, f"{type(error).__name__}: {' '.join(str(error).split())[:100]}")


def _log(name: str, error: str) -> None:
    with _LOG.open("a") as file:
        print(json.dumps([_keys.get(name, name), error]), file=file)
