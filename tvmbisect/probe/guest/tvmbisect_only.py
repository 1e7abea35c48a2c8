"""A pytest plugin that keeps the tests that a JSON file lists.

Given their ids itself, pytest would run none if one were missing, or its file did not import.
It runs under the toolchain's Python, which may be as old as 3.6.
"""

import json
import os
import re
import sys
from typing import Any, List


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--tvmbisect-only")


def pytest_collectstart(collector: Any) -> None:
    """Let two folders have a test file of one name, which pytest refuses outside packages."""
    path = _path_of(collector)
    name = os.path.basename(path)[: -len(".py")]
    imported = getattr(sys.modules.get(name), "__file__", None) or path
    if re.fullmatch(r"test_.*|.*_test", name) and path.endswith(".py") and imported != path:
        del sys.modules[name]


def pytest_collection_modifyitems(config: Any, items: List[Any]) -> None:
    with open(config.getoption("tvmbisect_only")) as file:
        wanted = set(json.load(file))

    def is_wanted(item: Any) -> bool:
        path = os.path.relpath(_path_of(item), str(config.rootdir))
        name = path + "::" + item.nodeid.partition("::")[2]
        wider = (name[: end.start()] for end in re.finditer(r"/|::|\[|$", name))
        return not wanted.isdisjoint([".", *wider])

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


def _path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)
