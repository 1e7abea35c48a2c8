"""Detects slowdowns by comparing a number in the output with a threshold learned at both ends."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from tvmbisect.verdict.model import Judgement
from tvmbisect.verdict.output import printed_lines

FEWEST_SAMPLES = 7  # with fewer, even samples that never overlap cannot reach _SURE
_SURE = 3  # standard deviations of the Mann-Whitney statistic
_UNIT = re.compile(r" ?([A-Za-z%\u00b5\u03bc][A-Za-z/]{0,9})(?![\w=:])")


@dataclass(frozen=True)
class Metric:
    pattern: str
    threshold: float | None = None
    bug_is_above: bool = True
    usual: tuple[float, float] | None = None
    """The range of the good revision's values. With no threshold, only these count as good."""
    baseline: float | None = None
    """The good revision's median. Each run is scaled as if its control run had given this."""
    unit: str = ""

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
        level = value if control is None else self._corrected(value, self.value(control))
        if level is None:
            return Judgement(
                "other",
                f"{value:g}, but the control run of the good revision gave no value",
                value=value,
            )
        return self.judge_level(Judgement("other", self.show(level), value=value, level=level))

    def judge_level(self, measured: Judgement) -> Judgement:
        if (level := measured.level) is None:
            return measured
        if self.threshold is not None:
            is_bug = (level > self.threshold) == self.bug_is_above
            return replace(measured, verdict="bug" if is_bug else "good")
        if self.usual and self.usual[0] <= level <= self.usual[1]:
            return replace(measured, verdict="good")
        return replace(
            measured, summary=f"{measured.summary}, but there is no threshold between good and bad"
        )

    def learning(self, good: Sequence[float], bad: Sequence[float]) -> "Metric":
        """Learn a threshold between good and bad values, unless noise explains their difference."""
        if not differ(good, bad) or median(good) == median(bad):
            return replace(self, usual=(min(good), max(good)) if good else None)
        middle, is_above = (median(good) + median(bad)) / 2, _lead(good, bad) > 0
        return replace(self, threshold=middle, bug_is_above=is_above)

    def show(self, level: float) -> str:
        """Format a value with its change from the good revision, such as `130 ms (+30%)`."""
        text = f"{level:{'.4g' if abs(level) < 1e4 else '.0f'}} {self.unit}".rstrip()
        change = level / self.baseline - 1 if self.baseline else 0
        return f"{text} ({change:+.1%})".replace(".0%", "%") if abs(change) >= 0.0005 else text

    def _corrected(self, value: float, control: float | None) -> float | None:
        if control is None or self.baseline is None:
            return None
        if control * self.baseline > 0:
            return value * (self.baseline / control)
        return value - control + self.baseline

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


def differ(one: Sequence[float], other: Sequence[float]) -> bool:
    """Tell whether two samples differ by more than noise, by a rank test robust to outliers."""
    noise = math.sqrt(len(one) * len(other) * (len(one) + len(other) + 1) / 12)
    return min(len(one), len(other)) >= FEWEST_SAMPLES and abs(_lead(one, other)) >= _SURE * noise


def _lead(one: Sequence[float], other: Sequence[float]) -> float:
    return sum((b > a) - (b < a) for a in one for b in other) / 2
