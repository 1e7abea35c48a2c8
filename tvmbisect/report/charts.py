"""Lays out the HTML report's charts. Every coordinate is a percentage of the chart's size."""

import math
from dataclasses import dataclass
from itertools import pairwise

from tvmbisect.report import probes
from tvmbisect.results.result import Probe, Result

CLOSE_UP_COMMITS = 15


@dataclass(frozen=True)
class Band:
    left: float
    width: float


@dataclass(frozen=True)
class Row:
    probe: Probe
    x: float
    remaining: Band | None
    """The range between the nearest good and bug so far, or None if there is not exactly one."""


@dataclass(frozen=True)
class Timeline:
    """A chart with one row per probe, in order, so that neighbouring commits never overlap."""

    rows: list[Row]
    blocked: list[Band]
    culprit_x: float | None


@dataclass(frozen=True)
class Plot:
    points: list[tuple[Probe, float, float]]
    ticks: list[tuple[float, float]]
    """The value and the height of each tick on the vertical axis."""
    threshold_y: float | None
    culprit_x: float | None


def timeline(result: Result) -> Timeline | None:
    placed = _placed(result)
    if not placed:
        return None
    scale = 100 / max(result.span, 1, *(position for position, _ in placed))
    xs = {probe.commit: position * scale for position, probe in placed}
    rows = [
        Row(probe, position * scale, _remaining(placed[: index + 1], scale))
        for index, (position, probe) in enumerate(placed)
    ]
    blocked = [
        Band(min(xs[each.first], xs[each.last]), abs(xs[each.last] - xs[each.first]))
        for each in result.blockers
        if each.first in xs and each.last in xs
    ]
    return Timeline(rows, blocked, xs.get(result.culprit or ""))


def close_up(result: Result) -> list[Probe | None]:
    """Return the culprit's neighbours, oldest first, if the timeline is too dense to show them."""
    culprit = probes.find(result, result.culprit)
    if culprit is None or culprit.position is None or result.span < 2 * CLOSE_UP_COMMITS:
        return []
    first = min(
        max(culprit.position - CLOSE_UP_COMMITS // 2, 0), result.span - CLOSE_UP_COMMITS + 1
    )
    tested = dict(_placed(result))
    return [tested.get(first + offset) for offset in range(CLOSE_UP_COMMITS)]


def plot(result: Result) -> Plot | None:
    """Plot the measurements. Probes are spaced evenly, or they would crowd around the culprit."""
    columns = [probe for _, probe in sorted(dict(_placed(result)).items()) if probe.values]
    xs = {probe.commit: 100 * (index + 0.5) / len(columns) for index, probe in enumerate(columns)}
    measured = [(probe, y) for probe in columns for y in probe.values if math.isfinite(y)]
    if not measured:
        return None
    threshold = result.threshold
    extent = [value for _, value in measured]
    extent += [threshold] if threshold is not None and math.isfinite(threshold) else []
    ticks = _round_ticks(min(0, *extent), max(0, *extent))

    def height(value: float) -> float:
        return 100 * (ticks[-1] - value) / (ticks[-1] - ticks[0])

    return Plot(
        points=[(probe, xs[probe.commit], height(value)) for probe, value in measured],
        ticks=[(tick, height(tick)) for tick in ticks],
        threshold_y=None if threshold is None else height(threshold),
        culprit_x=xs.get(result.culprit or ""),
    )


def _placed(result: Result) -> list[tuple[int, Probe]]:
    return [(probe.position, probe) for probe in result.probes if probe.position is not None]


def _remaining(placed: list[tuple[int, Probe]], scale: float) -> Band | None:
    verdicts = {at: probe.verdict for at, probe in placed if probe.verdict in ("good", "bug")}
    changes = [(a, b) for a, b in pairwise(sorted(verdicts)) if verdicts[a] != verdicts[b]]
    bands = [Band(low * scale, (high - low) * scale) for low, high in changes]
    return bands[0] if len(bands) == 1 else None


def _round_ticks(low: float, high: float) -> list[float]:
    """Return about five multiples of 1, 2 or 5 times a power of ten, spanning `low` to `high`."""
    rough = (high - low) / 5 or 1
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
    return [step * n for n in range(math.floor(low / step), math.floor(high / step) + 2)]
