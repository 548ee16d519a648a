"""Representatives and outliers first, in tables that have a row for each of many ranks."""

from dataclasses import replace

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.ranks import roles
from reportgen.sections.blocks import Column, Table

_ROLE = Column("role", "Role", "The group that it represents, or that it is an outlier", "word")


def representatives_first(analysis: RunAnalysis, table: Table) -> Table:
    """The table's rows have a `rank`. With few ranks it stays as it is."""
    if not (shown := roles(analysis)) or "rank" not in table.rows:
        return table
    rank = table.rows["rank"].reset_index(drop=True)
    place = rank.map({one: place for place, one in enumerate(shown)}).astype(float)
    # The first rows are all that paper has, so each of these ranks gets one before any gets two.
    turn = rank.groupby(rank, dropna=False).cumcount().where(place.notna())
    rows = table.rows.assign(role=[shown.get(one, "") for one in rank]).iloc[
        np.lexsort((place, turn))
    ]
    return replace(
        table,
        columns=[table.columns[0], _ROLE, *table.columns[1:]],
        rows=rows,
        note=f"{table.note} Representatives and outliers come first.".strip(),
    )
