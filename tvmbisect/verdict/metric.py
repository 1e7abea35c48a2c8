"""Detects slowdowns by comparing a number in the output with a threshold learned at both ends."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from tvmbisect.util.units import show_measurement
from tvmbisect.verdict.model import Judgement
from tvmbisect.verdict.output import printed_lines
from tvmbisect.verdict.sequential import Split

_UNIT = re.compile(r" ?([A-Za-z%\u00b5\u03bc][A-Za-z/]{0,9})(?![\w=:])")


@dataclass(frozen=True)
class Metric:
    pattern: str
    split: Split | None = None
    """The good and bad values, once they are known to differ."""
    usual: tuple[float, float] | None = None
    """The range of the ends' values, if they do not differ. Only these then count as good."""
    baseline: float | None = None
    """The good revision's median. Each run is scaled as if its control run had given this."""
    unit: str = ""

    @property
    def threshold(self) -> float | None:
        return self.split.threshold if self.split else None

    def value(self, output: str) -> float | None:
        return self._read(output)[0]

    def based_on(self, good_outputs: Sequence[str]) -> "Metric":
        read = [(value, unit) for value, unit in map(self._read, good_outputs) if value is not None]
        if not read:
            return self
        return replace(self, baseline=median(value for value, _ in read), unit=read[-1][1])

    def judge(self, output: str, control: str | None = None) -> Judgement:
        if (value := self.value(output)) is None:
            return Judgement("other", f"no number matches {self.pattern}")
        level, beside = value, None
        if control is not None:
            if (beside := self.value(control)) is None or self.baseline is None:
                said = f"{value:g}, but the control run of the good revision gave no value"
                return Judgement("other", said, value=value)
            level = corrected(value, beside, self.baseline)
        measured = Judgement("other", self.show(level), value=value, control=beside, level=level)
        return self.judge_level(measured)

    def judge_level(self, measured: Judgement) -> Judgement:
        if (level := measured.level) is None:
            return measured
        if split := self.split:
            return replace(measured, verdict="bug" if split.is_bad(level) else "good", split=split)
        if self.usual and self.usual[0] <= level <= self.usual[1]:
            return replace(measured, verdict="good")
        return replace(
            measured, summary=f"{measured.summary}, but there is no threshold between good and bad"
        )

    def amount(self, level: float) -> str:
        return show_measurement(level, self.unit)

    def show(self, level: float) -> str:
        """Format a value with its change from the good revision, such as `130 ms (+30%)`."""
        text = self.amount(level)
        change = level / self.baseline - 1 if self.baseline else 0
        return f"{text} ({change:+.1%})".replace(".0%", "%") if abs(change) >= 0.0005 else text

    def _read(self, output: str) -> tuple[float | None, str]:
        """Return the last matching number in a run's output, and the unit that follows it."""
        text = "\n".join(printed_lines(output))
        try:
            *_, found = re.finditer(self.pattern, text, re.MULTILINE)
            number = float(found[1])
        except (TypeError, ValueError):
            return None, ""
        unit = _UNIT.match(text, found.end(1))
        return number if math.isfinite(number) else None, unit[1] if unit else ""


def corrected(value: float, control: float, baseline: float) -> float:
    """Scale a value as if the control that was run beside it had given `baseline`."""
    if control * baseline > 0:
        return value * (baseline / control)
    return value - control + baseline
