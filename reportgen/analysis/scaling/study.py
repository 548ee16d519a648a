"""Runs of several sizes as a scaling study, and its tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.core.hotspots import AGGREGATES, concat_tables
from reportgen.analysis.core.prose import Prose
from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.findings.ranking import findings_table
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_report import RunReport
from reportgen.analysis.scaling import laws
from reportgen.analysis.scaling.curve import ScalingCurve
from reportgen.analysis.scaling.laws import SCALING_MODES, ScalingMode
from reportgen.analysis.scaling.layouts import compare_layouts, describe_layouts
from reportgen.analysis.scaling.rules import run_study_rules
from reportgen.analysis.scaling.series import group_into_series
from reportgen.analysis.scaling.verdict import headline_of, verdict_of
from reportgen.analysis.topics.parallel import ACCEPTABLE
from reportgen.errors import InputError

_NO_SERIES = (
    "--scaling needs timed runs of one revision at two sizes or more, and these are not. "
    "Sizes that the files do not state can come from --pattern or from [[run]] entries."
)


@dataclass(frozen=True)
class ScalingStudy:
    reading: ScalingMode | None
    # Empty where the runs make none, but a study was asked for or one size has several layouts.
    curves: list[ScalingCurve]
    verdict: Prose
    findings: list[Finding]
    # What was left out or assumed.
    notes: list[str]
    tables: dict[str, pd.DataFrame]

    @property
    def headline(self) -> Prose:
        return headline_of(self.curves, self.reading)


def build_study(
    runs: Sequence[RunReport],
    scaling: ScalingMode | None,
    thresholds: Thresholds = DEFAULT_THRESHOLDS,
) -> ScalingStudy | None:
    if scaling not in (None, *SCALING_MODES):
        raise InputError(f"--scaling {scaling}: choose from {', '.join(SCALING_MODES)}")
    series, notes = group_into_series(runs, is_wanted=scaling is not None)
    layouts = compare_layouts(runs)
    of_layouts = {"scaling_layouts": concat_tables(layouts)} if layouts else {}
    if not series:
        notes = notes or ([_NO_SERIES] if scaling else [])
        study = ScalingStudy(scaling, [], describe_layouts(layouts), [], notes, of_layouts)
        return study if notes or layouts else None
    curves = [ScalingCurve(one, scaling) for one in series]
    found = [
        (finding, curve.name) for curve in curves for finding in run_study_rules(curve, thresholds)
    ]
    found.sort(key=lambda pair: (not pair[0].invalidates, -(pair[0].gain_s or 0)))
    findings = [finding for finding, _ in found]
    tables = {
        name: table
        for name, make in _TABLES.items()
        if len(
            table := concat_tables(
                [_with_revision(rows, c.name) for c in curves if len(rows := make(c))]
            )
        )
    }
    if scaling:
        tables["scaling_findings"] = _with_revision(
            findings_table(findings), [name for _, name in found]
        )
    verdict = verdict_of(curves, scaling, describe_layouts(layouts))
    return ScalingStudy(scaling, curves, verdict, findings, notes, tables | of_layouts)


def _with_revision(rows: pd.DataFrame, revision: str | list[str | None] | None) -> pd.DataFrame:
    rows = rows.reset_index(drop=True)
    rows.insert(0, "revision", pd.Series(revision, rows.index, object))
    return rows


def _scaling_table(curve: ScalingCurve) -> pd.DataFrame:
    """The scaling table. Without a mode, speedup is the ratio of times; efficiency is null."""
    points, reading = curve.points, curve.reading
    rows = points.copy()
    rows.insert(1, "speedup", points[f"{reading or 'strong'}_speedup"])
    rows.insert(2, "efficiency", points[f"{reading}_efficiency"] if reading else np.nan)
    rows.insert(3, "reading", reading)
    known = reading and points["startup_s"].notna().any()
    steady = laws.points_of(curve.series, with_startup=False) if known else None
    rows["efficiency_without_startup"] = (
        np.nan if steady is None else steady[f"{reading}_efficiency"]
    )
    if reading:
        other = ["weak_speedup", "weak_efficiency", "gustafson_serial_share"]
        other = (
            ["strong_speedup", "strong_efficiency", "karp_flatt"] if reading == "weak" else other
        )
        rows[other] = np.nan
    rows["layout"] = [curve.layout(size) for size in curve.sizes]
    rows["valid"] = [size not in curve.spoiled for size in curve.sizes]
    return rows.reset_index()


def _regions_table(curve: ScalingCurve) -> pd.DataFrame:
    sums = curve.regions["sum"]
    region = sums.index.repeat(len(sums.columns))
    return pd.DataFrame(
        {
            "region": region,
            "operation": [str(curve.operations[name]) for name in region],
            "size": np.tile(sums.columns, len(sums)),
            **{f"self_{name}_s": curve.regions[name].to_numpy().ravel() for name in AGGREGATES},
            "excess_s": curve.excess.to_numpy().ravel(),
        }
    )


def _models_table(curve: ScalingCurve) -> pd.DataFrame:
    """The row without a region is that of the run's time."""
    if curve.whole_model.empty:
        return curve.whole_model
    rows = concat_tables([curve.whole_model, curve.models])
    rows.insert(0, "region", pd.Series([None, *curve.models.index], dtype=object))
    return rows


def _fits_table(curve: ScalingCurve) -> pd.DataFrame:
    if not curve.series.is_curve:
        return pd.DataFrame()
    valid, amdahl = curve.valid or curve, curve.amdahl
    points = valid.points_without_startup
    reading = curve.reading if curve.valid and not valid.recovery else None
    sizes = {
        "reference_size": valid.sizes[0],
        "fastest_size": curve.points["time_s"].idxmin(),
        "efficient_up_to": reading and laws.last_size_with(points, reading, ACCEPTABLE),
        "pays_up_to": reading and laws.largest_worthwhile_size(points, reading),
    }
    fitted = {
        "amdahl_serial_share": amdahl and amdahl.serial_share,
        "amdahl_limit": amdahl and amdahl.limit,
        "amdahl_error": amdahl and amdahl.error,
    }
    return pd.DataFrame([sizes], dtype="Int64").join(pd.DataFrame([fitted], dtype=float))


def _pop_table(curve: ScalingCurve) -> pd.DataFrame:
    rows = curve.pop[curve.reading]
    return rows.reset_index() if rows.notna().to_numpy().any() else pd.DataFrame()


_TABLES: dict[str, Callable[[ScalingCurve], pd.DataFrame]] = {
    "scaling": _scaling_table,
    "scaling_fits": _fits_table,
    "scaling_regions": _regions_table,
    "scaling_models": _models_table,
    "scaling_pop": _pop_table,
}
