"""The groups of a run's ranks, each with a representative, and the outliers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.ranks.clustering import cluster
from reportgen.analysis.topics.ranks.features import Feature, FeatureMatrix, build_feature_matrix
from reportgen.model.columns import Array

# So many outliers stand beside the representatives wherever ranks are chosen.
MAX_SHOWN_OUTLIERS = 12
# A function is named in place of its class if it makes up this much of the class's difference.
_MIN_EXPLAINED_SHARE = 0.6
_WAITING_WEIGHT = 0.5


@dataclass(frozen=True)
class FeatureDifference:
    feature: Feature
    time_s: float
    usual_s: float

    @property
    def excess_s(self) -> float:
        return self.time_s - self.usual_s

    @property
    def share(self) -> float:
        """The excess as a share of a typical rank's time, with its sign."""
        return self.excess_s / self.feature.whole_s


@dataclass(frozen=True)
class ShownTimes:
    """Seconds for each representative and outlier, on the host or on its devices."""

    by_class: list[tuple[str, Array]]
    by_function: list[tuple[str, Array]]
    # The time in none of these functions.
    rest: Array


@dataclass(frozen=True)
class RankGrouping:
    """Arrays have an entry for each rank, and rows are positions in them."""

    behaviour: FeatureMatrix
    # From 0 for the largest. An outlier has the one that it is compared with.
    group: Array
    # By rank and feature: whether that makes it an outlier.
    is_far: Array

    @cached_property
    def is_outlier(self) -> Array:
        return np.asarray(self.is_far.any(axis=1))

    @cached_property
    def members(self) -> list[Array]:
        """Each group's rows, without outliers."""
        groups = range(int(self.group.max()) + 1)
        return [np.flatnonzero((self.group == one) & ~self.is_outlier) for one in groups]

    @cached_property
    def centres(self) -> Array:
        """The median seconds, by group and feature."""
        return np.array([np.median(self.behaviour.seconds[rows], axis=0) for rows in self.members])

    @cached_property
    def deviations(self) -> Array:
        """By rank and feature: the distance from the group's median, as a share."""
        whole = np.array([feature.whole_s for feature in self.behaviour.features])
        result: Array = np.abs(self.behaviour.seconds - self.centres[self.group]) / whole
        return result

    @cached_property
    def representatives(self) -> list[int]:
        """Each group's row that is nearest to its median."""
        distance = self.deviations.sum(axis=1).round(9)
        return [int(rows[distance[rows].argmin()]) for rows in self.members]

    @cached_property
    def outliers(self) -> list[int]:
        """The outliers' rows, the most telling first."""
        rows = np.flatnonzero(self.is_outlier)
        weight = [_weight(feature) for feature in self.behaviour.features]
        # A rank with less to do holds up no other.
        has_more = self.behaviour.seconds[rows] > self.centres[self.group[rows]]
        weights = np.where(has_more, weight, _WAITING_WEIGHT) * self.is_far[rows]
        distance = (self.deviations[rows] * weights).max(axis=1).round(9)
        return [int(row) for row in rows[np.argsort(-distance, kind="stable")]]

    @cached_property
    def shown(self) -> dict[int, str]:
        """The ranks that stand for all, each with its role: "group 1" and on, or "outlier"."""
        roles = {row: f"group {number}" for number, row in enumerate(self.representatives, 1)}
        roles |= dict.fromkeys(self.outliers[:MAX_SHOWN_OUTLIERS], "outlier")
        return {int(self.behaviour.ranks[row]): role for row, role in roles.items()}

    def shown_times(self, max_functions: int, *, on_device: bool) -> ShownTimes:
        features = self.behaviour.features
        times = self.behaviour.seconds[np.searchsorted(self.behaviour.ranks, list(self.shown))]
        own = [at for at, one in enumerate(features) if one.on_device == on_device]
        classes = [at for at in own if not features[at].is_function and times[:, at].any()]
        # Functions that tell the ranks apart come before those that are only large.
        weight = np.ptp(times, axis=0) + times.mean(axis=0) / 4
        ranked = sorted((at for at in own if features[at].is_function), key=lambda at: -weight[at])
        functions = [at for at in ranked[:max_functions] if times[:, at].any()]
        rest = times[:, classes].sum(axis=1) - times[:, functions].sum(axis=1)
        return ShownTimes(
            [(features[at].name, times[:, at]) for at in classes],
            [(features[at].name, times[:, at]) for at in functions],
            rest.round(9).clip(min=0),
        )

    def count_by_bin(self, rows: Array, width: int) -> Array:
        """Count how many of these rows lie among every `width` neighbouring ranks."""
        return np.bincount(rows // width, minlength=-(-len(self.group) // width))

    def group_differences(self, number: int) -> list[FeatureDifference]:
        """What sets a group apart from the largest."""
        return self._differences(self.centres[number], self.centres[0], None) if number else []

    def outlier_differences(self, row: int) -> list[FeatureDifference]:
        """What sets a rank apart from the group that it is compared with."""
        usual = self.centres[self.group[row]]
        return self._differences(self.behaviour.seconds[row], usual, self.is_far[row])

    def _differences(
        self, own: Array, usual: Array, counts: Array | None
    ) -> list[FeatureDifference]:
        """The largest gain and the largest loss of time. A cause comes before its waiting."""
        features = self.behaviour.features
        if counts is None:
            size = np.abs(own - usual) / [feature.least_s for feature in features]
            counts = size >= min(1, size.max())
        found = [
            FeatureDifference(features[at], float(own[at]), float(usual[at]))
            for at in np.flatnonzero(counts).tolist()
        ]
        sides = ([one for one in found if one.excess_s * sign > 0] for sign in (1, -1))
        largest = [_main_difference(side) for side in sides if side]
        return sorted(largest, key=lambda one: (one.feature.is_passive, -round(abs(one.share), 6)))


def _weight(feature: Feature) -> float:
    """Return a feature's weight. Waiting counts less, since it mirrors work elsewhere."""
    return _WAITING_WEIGHT if feature.is_passive else 1


def _main_difference(differences: list[FeatureDifference]) -> FeatureDifference:
    def size(one: FeatureDifference) -> float:
        return abs(one.share) * _weight(one.feature)

    largest = max(differences, key=size)
    functions = [
        one
        for one in differences
        if one.feature.is_function and one.feature.kind == largest.feature.kind
        if size(one) >= _MIN_EXPLAINED_SHARE * size(largest)
    ]
    return max(functions, key=size, default=largest)


@cached_per_run
def group_ranks(analysis: RunAnalysis) -> RankGrouping | None:
    """For a run that the topic applies to. None if its ranks have no times."""
    if not (found := build_feature_matrix(analysis)).features:
        return None
    least = np.array([feature.least_s for feature in found.features])
    return RankGrouping(found, *cluster(found.seconds / least))
