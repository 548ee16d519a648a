"""What the function of a finding spends its cost on: its lines, or the calls that it makes."""

from typing import NamedTuple

import numpy as np

from reportgen.analysis.core.causes.savings import node_costs
from reportgen.analysis.core.charges import (
    Place,
    charged_functions,
    own_lines,
    short_name,
    work_by_node,
)
from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.columns import Array, follow, largest_rows
from reportgen.model.schema import NONE


class Cost(NamedTuple):
    name: str
    share: float
    # Whether it is a part of the finding's function.
    is_inside: bool


class _Subject(NamedTuple):
    function: int
    # By node: its share of the whole that the finding's title speaks of, and whether it counts.
    shares: Array
    is_inside: Array


def _subject_of(analysis: RunAnalysis, finding: Finding) -> _Subject | None:
    if finding.function is None or not analysis.measures_work:
        return None
    tree, cost = (
        analysis.tree,
        node_costs(analysis).value if finding.names_cause else work_by_node(analysis),
    )
    is_named = (analysis.functions["name"] == finding.function).to_numpy()
    owner = ownership(analysis).own_function if finding.names_cause else charged_functions(analysis)
    is_inside = follow(owner, is_named, False)
    if finding.covers_callees or not is_inside.any():
        is_inside = tree.with_callees(is_named[tree.function])
    if not cost[is_inside].sum():
        return None
    return _Subject(int(is_named.argmax()), cost / cost.sum(), is_inside)


def hot_lines_of(
    analysis: RunAnalysis, finding: Finding, limit: int
) -> list[tuple[Place, int, float]]:
    """The function's costliest lines in the order of its text, with the function and the share."""
    if finding.covers_callees or not (subject := _subject_of(analysis, finding)):
        return []
    rows = own_lines(analysis)
    rows = rows[subject.is_inside[rows["node"]]]
    assert analysis.primary
    measured = analysis.tree.summed(analysis.primary, "self")[rows["node"]]
    shares = rows["cost"] / measured * subject.shares[rows["node"]]
    sums = shares.groupby([rows["file"], rows["line"]]).sum()
    top = sums[sums > 0].nlargest(limit).sort_index()
    return [
        (Place(*place), subject.function, share)
        for place, share in zip(top.index, top, strict=True)
    ]


def _largest_sums(function: Array, shares: Array, limit: int) -> list[tuple[int, float]]:
    sums = np.bincount(function, shares)
    return [(one, sums[one]) for one in largest_rows(sums, limit).tolist() if sums[one] > 0]


def costs_around(analysis: RunAnalysis, finding: Finding, limit: int) -> list[Cost]:
    """The function's own statements and its calls, and then the costliest other functions."""
    if not (subject := _subject_of(analysis, finding)):
        return []
    tree, entry, charged = analysis.tree, ownership(analysis).entry, charged_functions(analysis)
    is_call = (entry != NONE) & (charged != tree.function) & (not finding.covers_callees)
    inner = np.where(is_call, tree.function[entry], charged)
    inside = _largest_sums(inner, subject.shares * subject.is_inside, limit - 1)
    costs = []
    for function, share in inside:
        name = analysis.name_of(function)
        if name != finding.function and not ownership(analysis).is_own[function]:
            name = short_name(analysis, function)
        if share >= 0.02 * inside[0][1]:
            costs.append(Cost(name, share, is_inside=True))
    others = _largest_sums(charged, subject.shares * ~subject.is_inside, limit - len(costs))
    return costs + [
        Cost(analysis.name_of(function), share, is_inside=False) for function, share in others
    ]
