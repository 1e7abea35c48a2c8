"""Find the commit that broke or fixed something in Apache TVM.

The names here are the public API. Each is loaded on first use, so that importing stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tvmbisect.api import bisect, check, explain, mark, plan, prebuild, scan, try_patch, watch
    from tvmbisect.batch import Findings
    from tvmbisect.bisection.forecast import Forecast
    from tvmbisect.bisection.person import Question
    from tvmbisect.bisection.prebuild import Prebuilt
    from tvmbisect.bisection.survey import Stretch
    from tvmbisect.errors import BadInput, BudgetSpent, Error, MachineTrouble
    from tvmbisect.progress import Event, Remarked, StepBegan
    from tvmbisect.record.events import Probed, SearchEnded
    from tvmbisect.record.explanation import Explanation
    from tvmbisect.record.result import Probe, Problem, Result
    from tvmbisect.record.trial import Trial
    from tvmbisect.spec.case import Case

__version__ = "1.2.0"
__all__ = [
    "BadInput",
    "BudgetSpent",
    "Case",
    "Error",
    "Event",
    "Explanation",
    "Findings",
    "Forecast",
    "MachineTrouble",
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
    "Trial",
    "bisect",
    "check",
    "explain",
    "mark",
    "plan",
    "prebuild",
    "scan",
    "try_patch",
    "watch",
]

_NAMES_BY_MODULE = {
    "api": ("bisect", "check", "explain", "mark", "plan", "prebuild", "scan", "try_patch", "watch"),
    "batch": ("Findings",),
    "bisection.forecast": ("Forecast",),
    "bisection.person": ("Question",),
    "bisection.prebuild": ("Prebuilt",),
    "bisection.survey": ("Stretch",),
    "errors": ("BadInput", "BudgetSpent", "Error", "MachineTrouble"),
    "progress": ("Event", "Remarked", "StepBegan"),
    "record.events": ("Probed", "SearchEnded"),
    "record.explanation": ("Explanation",),
    "record.result": ("Probe", "Problem", "Result"),
    "record.trial": ("Trial",),
    "spec.case": ("Case",),
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
