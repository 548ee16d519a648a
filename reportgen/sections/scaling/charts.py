"""Time, speedup and efficiency against the size, with a line for each revision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.core.hotspots import AGGREGATES, Aggregate
from reportgen.analysis.scaling.curve import ScalingCurve
from reportgen.analysis.scaling.laws import ScalingMode
from reportgen.analysis.topics.parallel import ACCEPTABLE
from reportgen.sections.blocks import ChartPanel, Control, Line, LineChart
from reportgen.sections.colours import SLATE
from reportgen.units import Unit, keep_units, shorten

SIZE_AXIS = "Size"
_CURVE_POINTS = 24
# Beyond this many revisions, a fitted line for each would hide the measured ones.
_MAX_FITTED = 3
_MAX_PLAUSIBLE_EFFICIENCY = 1.5
# Times that differ by this factor need a logarithmic axis.
_WIDE_RANGE = 10
_PERFECT_SCALING_PHRASES: dict[ScalingMode, Mapping[str, str]] = {
    "strong": {"sum": "stays flat", "each": "halves whenever the size doubles"},
    "weak": {"sum": "doubles whenever the size does", "each": "stays flat"},
}
_MEANINGS = {
    "sum": "The sum over ranks and threads is what the run costs.",
    "mean": "The mean is the time of an average rank or thread.",
    "min": "The minimum is the time of the rank or thread that spent least.",
    "max": "The maximum is the time of the rank or thread that spent most.",
}


def perfect_scaling_caption(readings: Sequence[ScalingMode], aggregate: Aggregate | None) -> str:
    kind = "sum" if aggregate == "sum" else "each"
    cases = [
        f"perfect {reading} scaling it {_PERFECT_SCALING_PHRASES[reading][kind]}"
        for reading in readings
    ]
    return f"{_MEANINGS[aggregate] + ' ' if aggregate else ''}Under {'; under '.join(cases)}."


def sizes_between(first: float, last: float) -> list[float]:
    """Enough sizes for a smooth line on either kind of axis."""
    return [float(size) for size in np.geomspace(first, last, _CURVE_POINTS)]


def size_chart(
    unit: Unit,
    axis: str,
    lines: Sequence[Line],
    caption: str,
    log_y: bool = False,
    choice: str = "",
) -> LineChart:
    """Sizes that rise in equal steps get a linear axis, and all others a logarithmic one."""
    sizes = sorted({x for line in lines if line.style == "measured" for x in line.x})
    is_even = len(sizes) > 3 and len(set(np.diff(sizes[1:]))) == 1
    return LineChart(
        unit, SIZE_AXIS, axis, lines, not is_even, log_y and not is_even, caption, choice
    )


@dataclass(frozen=True)
class ScalingPlots:
    # Each curve with its colour.
    curves: Mapping[ScalingCurve, str]

    @property
    def readings(self) -> tuple[ScalingMode, ...]:
        return next(iter(self.curves)).readings

    @property
    def _spread_note(self) -> str:
        repeated = any(curve.points["repetitions"].max() > 1 for curve in self.curves)
        return " Points are medians, and bars span the repetitions." if repeated else ""

    def _measured_lines(self, key: str, spread: int = 0) -> list[Line]:
        """`spread` is 1 for values that rise with the time, and -1 for those that fall."""
        lines = []
        for curve, colour in self.curves.items():
            points = curve.points[curve.points[key].notna()]
            ends: list[list[float]] = [[], []]
            if spread and (points["repetitions"] > 1).any():
                ends = [
                    end.loc[points.index].tolist() for end in curve.repetition_range(key, spread)
                ]
            name = shorten(curve.name or "measured", 40)
            x, y = points.index.tolist(), points[key].tolist()
            lines += [Line(name, x, y, colour, "measured", ends[0], ends[1])] if x else []
        return lines

    def _ideal_lines(self, key: str, exponent: int, name: str = "ideal") -> list[Line]:
        """Ideal lines: a power of the size from each revision's first point, similar ones once."""
        lines: list[Line] = []
        seen: list[float] = []
        last = max(curve.sizes[-1] for curve in self.curves)
        for curve in self.curves:
            first, start = curve.sizes[0], curve.points[key].iloc[0]
            level = start / first**exponent
            is_new = not np.isclose(level, seen, rtol=0.05, atol=0).any()
            if curve.series.is_curve and pd.notna(start) and is_new and len(seen) < _MAX_FITTED:
                x = sizes_between(first, last)
                y = [level * size**exponent for size in x]
                lines.append(Line("" if seen else name, x, y, SLATE, "ideal"))
                seen.append(level)
        return lines

    def _perfect_times(self, key: str, is_sum: bool = False) -> list[Line]:
        if len(self.readings) > 1:
            return []
        return self._ideal_lines(key, is_sum - (self.readings[0] == "strong"))

    def time(self) -> ChartPanel:
        elapsed = all(curve.series.uses_elapsed for curve in self.curves)
        caption = (
            "Elapsed time. "
            if elapsed
            else "Where a run states no length, its slowest rank's time. "
        )
        caption += perfect_scaling_caption(self.readings, None) + self._spread_note
        lines = [*self._measured_lines("time_s", 1), *self._perfect_times("time_s")]
        times = [time for line in lines for time in line.y]
        is_log = self.readings == ("strong",) or max(times) > _WIDE_RANGE * min(times)
        chart = size_chart("s", "Time", lines, caption, is_log)
        return ChartPanel("scaling-time", "Time", {(): [chart]})

    def totals(self, control: Control) -> ChartPanel:
        variants: dict[tuple[str, ...], list[LineChart]] = {}
        estimated = any(m.times.sum_is_estimated for c in self.curves for m in c.series.members)
        for name in AGGREGATES:
            key, is_sum = f"total_{name}_s", name == "sum"
            lines = [*self._measured_lines(key), *self._perfect_times(key, is_sum)]
            caption = perfect_scaling_caption(self.readings, name)
            if is_sum and estimated:
                caption += " It is an estimate: not every rank's time was recorded."
            is_power = self.readings == (("weak",) if is_sum else ("strong",))
            variants[name,] = [size_chart("s", f"Time ({name})", lines, caption, is_power)]
        return ChartPanel("scaling-total", "Total time", variants, [control])

    def _title(self, title: str, reading: ScalingMode) -> str:
        return title if len(self.readings) == 1 else f"{title}, if scaling is {reading}"

    def speedup(self, reading: ScalingMode) -> ChartPanel:
        key = f"{reading}_speedup"
        lines = [*self._measured_lines(key, -1), *self._ideal_lines(key, 1)]
        caption = "Each revision is measured against its own smallest size."
        if reading == "weak":
            caption = f"How much more work is done in the same time. {caption}"
        # The points are relative to the smallest size, and a fit without that size would not be.
        fitted = [
            (c, c.amdahl)
            for c in self.curves
            if c.amdahl and reading == "strong" and c.amdahl.reference == c.sizes[0]
        ]
        if 0 < len(fitted) <= _MAX_FITTED:
            caption += " Dashed lines are Amdahl's law, fitted to the points."
            for curve, amdahl in fitted:
                x = sizes_between(curve.sizes[0], curve.sizes[-1])
                name = "Amdahl" if len(fitted) == 1 else ""
                y = amdahl.speedup(np.array(x)).tolist()
                lines.append(Line(name, x, y, self.curves[curve], "model"))
        title = "Speedup" if reading == "strong" else "Scaled speedup"
        chart = size_chart("ratio", title, lines, caption, log_y=True)
        return ChartPanel(f"speedup-{reading}", self._title(title, reading), {(): [chart]})

    def efficiency(self, reading: ScalingMode) -> ChartPanel:
        key = f"{reading}_efficiency"
        problem = "the whole problem" if reading == "strong" else "the problem per worker"
        caption = keep_units(
            f"The ideal time as a share of the measured one, with {problem} fixed. "
            f"From {ACCEPTABLE * 100:.0f} % up it counts as good."
        )
        if reading == "weak" and any(
            c.points[key].max() > _MAX_PLAUSIBLE_EFFICIENCY for c in self.curves
        ):
            caption += " Values far above the ideal suggest that the problem did not grow."
        lines = [*self._measured_lines(key, -1), *self._ideal_lines(key, 0)]
        chart = size_chart("share", "Efficiency", lines, caption)
        return ChartPanel(
            f"efficiency-{reading}", self._title("Efficiency", reading), {(): [chart]}
        )

    def serial_share(self, reading: ScalingMode) -> ChartPanel:
        key, title, caption = {
            "strong": (
                "karp_flatt",
                "Serial share (Karp-Flatt)",
                "The share of serial work that would explain each speedup. A flat line means "
                "serial code; a rising one means overhead that grows with the size.",
            ),
            "weak": (
                "gustafson_serial_share",
                "Serial share (Gustafson)",
                "The share of each run's time that does not go into the larger problem.",
            ),
        }[reading]
        chart = size_chart("share", "Serial share", self._measured_lines(key), caption)
        return ChartPanel(f"serial-{reading}", self._title(title, reading), {(): [chart]})
