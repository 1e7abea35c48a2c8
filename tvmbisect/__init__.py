"""Find the commit that broke or fixed something in Apache TVM.

The names here are the public API. Each is loaded on first use, so that importing stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tvmbisect.api import (
        bisect,
        check,
        explain,
        mark,
        new,
        plan,
        port,
        prebuild,
        scan,
        triage,
        try_patch,
        watch,
    )
    from tvmbisect.draft.write import Drafted
    from tvmbisect.errors import BadInput, BudgetSpent, Error, MachineTrouble
    from tvmbisect.events import Event, Remarked, StepBegan
    from tvmbisect.oracle.manual import Question
    from tvmbisect.results.events import Probed, SearchEnded
    from tvmbisect.results.explanation import Explanation
    from tvmbisect.results.result import Probe, Problem, Result, Trial
    from tvmbisect.results.suite import Suite, SuiteRevision, SuiteTest
    from tvmbisect.results.triage import Triage, TriagedReport
    from tvmbisect.spec.case import Case
    from tvmbisect.workflows.batch import Findings
    from tvmbisect.workflows.plan import Forecast
    from tvmbisect.workflows.port import PortedFile
    from tvmbisect.workflows.prebuild import Prebuilt
    from tvmbisect.workflows.scan import Stretch

__version__ = "1.3.0"
__all__ = [
    "BadInput",
    "BudgetSpent",
    "Case",
    "Drafted",
    "Error",
    "Event",
    "Explanation",
    "Findings",
    "Forecast",
    "MachineTrouble",
    "PortedFile",
    "Prebuilt",
    "Probe",
    "Probed",
    "Problem",
    "Question",
    "Remarked",
    "Result",
    "SearchEnded",
    "StepBegan",
    "Stretch",
    "Suite",
    "SuiteRevision",
    "SuiteTest",
    "Triage",
    "TriagedReport",
    "Trial",
    "bisect",
    "check",
    "explain",
    "mark",
    "new",
    "plan",
    "port",
    "prebuild",
    "scan",
    "triage",
    "try_patch",
    "watch",
]

_NAMES_BY_MODULE = {
    "api": (
        "bisect",
        "check",
        "explain",
        "mark",
        "new",
        "plan",
        "port",
        "prebuild",
        "scan",
        "triage",
        "try_patch",
        "watch",
    ),
    "draft.write": ("Drafted",),
    "workflows.batch": ("Findings",),
    "workflows.plan": ("Forecast",),
    "oracle.manual": ("Question",),
    "workflows.port": ("PortedFile",),
    "workflows.prebuild": ("Prebuilt",),
    "workflows.scan": ("Stretch",),
    "errors": ("BadInput", "BudgetSpent", "Error", "MachineTrouble"),
    "events": ("Event", "Remarked", "StepBegan"),
    "results.events": ("Probed", "SearchEnded"),
    "results.explanation": ("Explanation",),
    "results.result": ("Probe", "Problem", "Result", "Trial"),
    "results.suite": ("Suite", "SuiteRevision", "SuiteTest"),
    "results.triage": ("Triage", "TriagedReport"),
    "spec.case": ("Case",),
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
