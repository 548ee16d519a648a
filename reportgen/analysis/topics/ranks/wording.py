"""Groups and outliers in words."""

from collections.abc import Sequence

import numpy as np

from reportgen.analysis.core.prose import MAX_NAME_LENGTH, Name, Prose, format_list
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.rank_ranges import rank_ranges
from reportgen.analysis.topics.ranks.features import Feature
from reportgen.analysis.topics.ranks.groups import FeatureDifference, RankGrouping
from reportgen.model.columns import Array
from reportgen.model.schema import NONE
from reportgen.units import compact, format_count, percent, seconds

_MIN_IN_STRIDE = 5
# Of a typical rank's time: a group whose members differ by more says so.
_MIN_NOTABLE_SPREAD = 0.1
_MAX_NAMED_NODES = 4


def format_all_ranks(ranks: Array) -> str:
    """Sorted ranks as in "0-3,8", all of them."""
    runs = np.split(ranks, np.flatnonzero(np.diff(ranks) != 1) + 1)
    return ",".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def format_ranks_briefly(ranks: Array) -> str:
    """Sorted ranks in a few characters."""
    steps = np.unique(np.diff(ranks))
    if len(ranks) >= _MIN_IN_STRIDE and len(steps) == 1 and steps[0] > 1:
        return f"{ranks[0]}, {ranks[1]}, … {ranks[-1]}, in steps of {steps[0]}"
    return rank_ranges(np.zeros(len(ranks), int), ranks, with_count=False).iloc[0]


def _feature_name(feature: Feature) -> str:
    return Name(compact(feature.name, MAX_NAME_LENGTH)) if feature.is_function else feature.name


def describe_differences(differences: Sequence[FeatureDifference]) -> Prose:
    """As in "3 ms more in solve (8 ms against 5 ms), 3 ms less in MPI_Wait"."""
    parts: list[str] = []
    for one in differences:
        amount = f"{seconds(abs(one.excess_s))} {'more' if one.excess_s > 0 else 'less'} in "
        detail = f" ({seconds(one.time_s)} against {seconds(one.usual_s)})"
        if parts or not (one.time_s and one.usual_s):
            detail = ""
        if not one.usual_s:
            amount = f"an extra {seconds(one.time_s)} in "
        elif not one.time_s:
            amount = f"none of the usual {seconds(one.usual_s)} in "
        parts += [f", {amount}" if parts else amount, _feature_name(one.feature), detail]
    return tuple(parts)


def as_sentence(words: Prose) -> Prose:
    return (words[0][0].upper() + words[0][1:], *words[1:], ".")


def _describe_main_cost(found: RankGrouping) -> Prose:
    features, centre = found.behaviour.features, found.centres[0]
    at = max(
        range(len(features)),
        key=lambda at: (features[at].is_function, centre[at] / features[at].whole_s),
    )
    if not centre[at]:
        return ("No recorded time in any function.",)
    share = percent(centre[at] / features[at].whole_s)
    return (
        "The costliest function is ",
        _feature_name(features[at]),
        f", with {share} of the time.",
    )


def _describe_spread(found: RankGrouping, rows: Array) -> Prose:
    """Describe a wide range within a group, so that a smooth slope is not read as uniform."""
    features, times = found.behaviour.features, found.behaviour.seconds[rows]
    shares = np.ptp(times, axis=0) / [feature.whole_s for feature in features]
    wide = [at for at, share in enumerate(shares) if share >= _MIN_NOTABLE_SPREAD]
    if not wide:
        return ()
    at = max(wide, key=lambda at: (not features[at].is_passive, round(shares[at], 2), at))
    low, high = seconds(times[:, at].min()), seconds(times[:, at].max())
    return (" Its ranks range from ", f"{low} to {high} in ", _feature_name(features[at]), ".")


def rank_nodes(analysis: RunAnalysis, ranks: Array) -> Array:
    """The name of each rank's node, or None."""
    tracks = analysis.tracks
    processes = analysis.rank_processes
    host = processes.drop_duplicates("rank").set_index("rank")["host"]
    known = host.reindex(ranks, fill_value=NONE).to_numpy(np.int64)
    names: Array = np.append(tracks["label"].to_numpy(object), np.array([None]))[known]
    return names


def _describe_placement(nodes: Array, rows: Array) -> str:
    """Say if a group coincides with nodes, which points at the machine, not the program."""
    own, everywhere = set(nodes[rows]), set(nodes)
    if None in own or len(everywhere) in (1, len(nodes)):
        return ""
    if len(rows) == len(own) == len(everywhere):
        return " One rank of each node."
    if sum(node in own for node in nodes) > len(rows) or own == everywhere:
        return ""
    if len(own) > _MAX_NAMED_NODES:
        return f" All ranks of {format_count(len(own), 'node')}."
    return f" All ranks of {'node' if len(own) == 1 else 'nodes'} {format_list(own)}."


def describe_group(found: RankGrouping, number: int, nodes: Array) -> Prose:
    rows = found.members[number]
    if not number:
        return (*_describe_main_cost(found), *_describe_spread(found, rows))
    words = describe_differences(found.group_differences(number)) or (
        "The same medians as group 1",
    )
    return (*as_sentence(words), _describe_placement(nodes, rows), *_describe_spread(found, rows))
