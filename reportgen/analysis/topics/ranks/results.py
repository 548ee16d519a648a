"""What this topic adds to a report."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.core.declarations import TopicResults
from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.ranks.groups import FeatureDifference, RankGrouping, group_ranks
from reportgen.analysis.topics.ranks.wording import (
    as_sentence,
    describe_differences,
    describe_group,
    format_all_ranks,
    rank_nodes,
)
from reportgen.model.columns import Array


def _first(differences: list[FeatureDifference]) -> dict[str, Any]:
    if not differences:
        return {"differs_in": None} | dict.fromkeys(("time_s", "usual_s", "excess_share"), np.nan)
    one = differences[0]
    times = {"time_s": one.time_s, "usual_s": one.usual_s, "excess_share": one.share}
    return {"differs_in": one.feature.name} | times


def _groups(found: RankGrouping, nodes: Array) -> pd.DataFrame:
    ranks = found.behaviour.ranks
    return pd.DataFrame(
        {
            "group": number + 1,
            "size": len(rows),
            "share": len(rows) / len(ranks),
            "ranks": format_all_ranks(ranks[rows]),
            "representative": ranks[found.representatives[number]],
            **_first(found.group_differences(number)),
            "description": to_plain_text(describe_group(found, number, nodes)),
        }
        for number, rows in enumerate(found.members)
    )


def _outliers(found: RankGrouping, nodes: Array) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "rank": found.behaviour.ranks[row],
            "node": nodes[row],
            "against_group": found.group[row] + 1,
            **_first(differences := found.outlier_differences(row)),
            "description": to_plain_text(as_sentence(describe_differences(differences))),
        }
        for row in found.outliers
    )


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    if (found := group_ranks(analysis)) is None:
        return {}
    nodes = rank_nodes(analysis, found.behaviour.ranks)
    members = {
        "rank": found.behaviour.ranks,
        "node": nodes,
        "group": pd.Series(found.group + 1, dtype="Int64").mask(found.is_outlier),
        "distance_share": found.deviations.max(axis=1),
    }
    return {
        "rank_groups": _groups(found, nodes),
        "rank_outliers": _outliers(found, nodes),
        "rank_members": pd.DataFrame(members),
    }


# No rules: the findings on imbalance and stragglers name what these differences cost.
RESULTS = TopicResults(tables=tables)
