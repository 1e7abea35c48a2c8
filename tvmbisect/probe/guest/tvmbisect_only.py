"""A pytest plugin that keeps the listed tests.

Given their ids itself, pytest would run none if one were missing, or its file did not import.
It runs under the toolchain's Python, which may be as old as 3.6.
"""

import os
from typing import Any, List


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--tvmbisect-only", action="append", default=[])


def pytest_collection_modifyitems(config: Any, items: List[Any]) -> None:
    wanted = tuple(config.getoption("tvmbisect_only"))
    starts = tuple(one + end for one in wanted for end in ("/", "::", "["))

    def is_wanted(item: Any) -> bool:
        path = os.path.relpath(str(getattr(item, "path", None) or item.fspath), str(config.rootdir))
        name = path + "::" + item.nodeid.partition("::")[2]
        return name in wanted or name.startswith(starts) or "." in wanted

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)
