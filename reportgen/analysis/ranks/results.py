"""What this topic adds to a report."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.findings.finding import Rule
from reportgen.analysis.prose import plain
from reportgen.analysis.ranks.groups import Difference, Grouping, grouping
from reportgen.analysis.ranks.wording import (
    all_ranges,
    as_sentence,
    group_in_words,
    in_words,
    rank_nodes,
)
from reportgen.model.columns import Array

# The findings on imbalance and stragglers already name what these differences cost.
RULES: dict[str, Rule] = {}


def _first(differences: list[Difference]) -> dict[str, Any]:
    if not differences:
        return {"differs_in": None} | dict.fromkeys(("time_s", "usual_s", "excess_share"), np.nan)
    one = differences[0]
    times = {"time_s": one.time_s, "usual_s": one.usual_s, "excess_share": one.share}
    return {"differs_in": one.feature.name} | times


def _groups(found: Grouping, nodes: Array) -> pd.DataFrame:
    ranks = found.behaviour.ranks
    return pd.DataFrame(
        {
            "group": number + 1,
            "size": len(rows),
            "share": len(rows) / len(ranks),
            "ranks": all_ranges(ranks[rows]),
            "representative": ranks[found.representatives[number]],
            **_first(found.of_group(number)),
            "description": plain(group_in_words(found, number, nodes)),
        }
        for number, rows in enumerate(found.members)
    )


def _outliers(found: Grouping, nodes: Array) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "rank": found.behaviour.ranks[row],
            "node": nodes[row],
            "against_group": found.group[row] + 1,
            **_first(differences := found.of_outlier(row)),
            "description": plain(as_sentence(in_words(differences))),
        }
        for row in found.outliers
    )


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    if (found := grouping(analysed)) is None:
        return {}
    nodes = rank_nodes(analysed, found.behaviour.ranks)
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


def figures(analysed: Analysed) -> dict[str, float | None]:
    return {}
