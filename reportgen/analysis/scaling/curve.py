"""All that is known of how one series scales."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from reportgen.analysis.hotspots import AGGREGATES, Aggregate
from reportgen.analysis.identity import counts_threads
from reportgen.analysis.scaling import growth, laws
from reportgen.analysis.scaling.laws import READINGS, Amdahl, Reading
from reportgen.analysis.scaling.pop import pop_of
from reportgen.analysis.scaling.series import Series

_MOST_MODELS = 200


@dataclass(frozen=True, eq=False)
class Curve:
    series: Series
    reading: Reading | None

    @property
    def name(self) -> str | None:
        return self.series.name

    @property
    def sizes(self) -> list[int]:
        return list(self.series.by_size)

    @property
    def readings(self) -> tuple[Reading, ...]:
        return (self.reading,) if self.reading else READINGS

    @cached_property
    def points(self) -> pd.DataFrame:
        return laws.points_of(self.series)

    @cached_property
    def amdahl(self) -> Amdahl | None:
        return None if self.reading == "weak" else laws.fit_amdahl(self.points)

    @cached_property
    def pop(self) -> dict[Reading | None, pd.DataFrame]:
        return {key: pop_of(self.series, key) for key in {self.reading, *self.readings}}

    @cached_property
    def outside_window_s(self) -> float:
        """How much more of the largest size than of the smallest the POP factors leave out."""
        pop, members = self.pop[self.reading], self.series.members
        # A stated size need not be the number of threads that useful time is summed over.
        if not all(counts_threads(member.report._details.analysed) for member in members):
            return float("nan")
        window = pop["useful_s"] / pop["parallel_efficiency"] / pop.index
        outside = self.points["time_s"] - window
        return float(outside.iloc[-1] - outside.iloc[0])

    @cached_property
    def operations(self) -> dict[str, str]:
        return {k: op for m in self.series.members for k, op in m.times.operations.items()}

    @cached_property
    def regions(self) -> dict[Aggregate, pd.DataFrame]:
        """Median self time, with a row for each region and a column for each size.

        The regions that take the largest share at any size come first.
        """
        medians = {}
        for size, members in self.series.by_size.items():
            known = [member.times.regions for member in members if len(member.times.regions)]
            if known:
                names = pd.Index(dict.fromkeys(name for rows in known for name in rows.index))
                filled = pd.concat([rows.reindex(names, fill_value=0.0) for rows in known])
                medians[size] = filled.groupby(level=0, sort=False).median()
        if not medians:
            return {name: pd.DataFrame() for name in AGGREGATES}
        sums = pd.DataFrame({size: rows["sum"] for size, rows in medians.items()})
        shares = (sums / sums.sum()).max(axis="columns")
        order = shares[shares > 0].sort_values(ascending=False, kind="stable").index

        def table(name: str) -> pd.DataFrame:
            # A region that a size lacks took no time there, unless nothing is known at that size.
            return pd.DataFrame(
                {
                    size: rows[name].reindex(order, fill_value=0.0 if rows[name].count() else None)
                    for size, rows in medians.items()
                }
            )

        return {name: table(name) for name in AGGREGATES}

    @cached_property
    def excess(self) -> pd.DataFrame:
        """How much longer than under perfect scaling each region takes on the mean worker."""
        means = self.regions["mean"]
        if self.reading is None or self.sizes[0] not in means:
            return means * float("nan")
        first, sizes = self.sizes[0], [size for size in self.sizes if size in means]
        ideal = {p: means[first] * (first / p if self.reading == "strong" else 1) for p in sizes}
        return means - pd.DataFrame(ideal)

    @cached_property
    def models(self) -> pd.DataFrame:
        """For the largest regions, of their time on the mean worker. Empty with too few sizes."""
        means = self.regions["mean"]
        if len(means.columns) < growth.FEWEST_SIZES or means.empty:
            return pd.DataFrame()
        return growth.fit_growth(means.head(_MOST_MODELS))

    @cached_property
    def whole_model(self) -> pd.DataFrame:
        """The same in one row for the time of the run."""
        if len(self.sizes) < growth.FEWEST_SIZES:
            return pd.DataFrame()
        return growth.fit_growth(self.points[["time_s"]].T)
