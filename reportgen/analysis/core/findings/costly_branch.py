"""The part of the program beneath which the time goes, where no single function stands out."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.core.causes.savings import node_costs
from reportgen.analysis.core.charges import (
    as_subject,
    charged_work,
    definition_place,
    describe_callees,
    is_traced,
    place_of,
    work_by_node,
)
from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.finding import Evidence, Finding
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.columns import Array, follow
from reportgen.model.openmp_constructs import Construct, construct_of
from reportgen.model.profile import SAMPLES
from reportgen.model.schema import NONE
from reportgen.units import percent

_MIN_SAMPLES, _MIN_RUN_SHARE, _MIN_WHOLE = 30, 0.1, 0.9
_MAX_NAMED, _MIN_NAMED_SHARE = 3, 0.05


def has_own_stacks(analysis: RunAnalysis) -> bool:
    """A trace's spans and the host's side of a device's work have findings of their own."""
    if not analysis.measures_work or analysis.devices or is_traced(analysis):
        return False
    return bool(ownership(analysis).is_own.any())


def _is_construct(name: str) -> bool:
    """A tracer's name for a parallel region is no function of the program."""
    return construct_of(name) not in (None, Construct.OUTLINED)


def _narrowest_branch(analysis: RunAnalysis, totals: Array, least: float) -> int:
    """One that is large by itself, or else the costliest that calls no other large one."""
    tree, owned = analysis.tree, ownership(analysis)
    work = charged_work(analysis)
    if owned.is_own[work.index[0]] and work.iloc[0] >= least and totals[work.index[0]] >= least:
        return int(work.index[0])
    is_large = totals >= least
    caller = follow(tree.parent, owned.own_function)
    is_call = is_large[tree.function] & (caller != NONE) & (caller != tree.function)
    # In a recursion each calls the other, and the smaller one is taken to be inside.
    is_call &= totals[tree.function] <= totals[caller]
    is_last = is_large.copy()
    is_last[caller[is_call]] = False
    if is_last.any():
        return int((totals * is_last).argmax())
    return int(np.where(is_large, totals, np.inf).argmin()) if is_large.any() else NONE


def _describe_costliest(analysis: RunAnalysis) -> Prose:
    work, is_own = charged_work(analysis), ownership(analysis).is_own
    shares = (work / work.sum())[is_own[work.index]]
    words: list[str] = []
    named = shares.head(min(max(1, (shares >= _MIN_NAMED_SHARE).sum()), _MAX_NAMED))
    for function, share in zip(named.index, named, strict=True):
        words += [
            ", then "
            if words
            else "Counting library and system calls with their caller, most goes to "
        ]
        words += [Name(analysis.name_of(function)), f" with {percent(share)}"]
        if callees := describe_callees(analysis, function):
            words += [" (", callees[0].removeprefix(", "), *callees[1:], ")"]
    return (*words, ".")


def _title(analysis: RunAnalysis, function: int, share: float) -> Prose:
    name, work = Name(analysis.name_of(function)), charged_work(analysis)
    top = int(work.index[0])
    if share >= _MIN_WHOLE and top != function:
        # That `main` has all of the work is no news.
        most = f" has the most, {percent(work.iloc[0] / work.sum())}"
        return ("The work below ", name, " is spread out: ", Name(analysis.name_of(top)), most)
    subject = as_subject(name, definition_place(analysis, function))
    return (*subject, f" and what it calls take {percent(share)} of the work")


def costly_branch(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    if not has_own_stacks(analysis) or not (whole := work_by_node(analysis).sum()):
        return
    assert analysis.primary
    tree, owned, work = analysis.tree, ownership(analysis), work_by_node(analysis)
    if SAMPLES in tree.values and tree.summed(SAMPLES, "self")[work > 0].sum() < _MIN_SAMPLES:
        return
    is_start = tree.is_outermost & (owned.own_function == tree.function)
    below = tree.subtree_sums(work) * is_start
    totals = np.bincount(tree.function, below, len(analysis.functions))
    large = np.flatnonzero(totals >= _MIN_NAMED_SHARE * whole).tolist()
    totals[[one for one in large if _is_construct(analysis.name_of(one))]] = 0
    threshold = COSTLY_BRANCH.threshold(thresholds)
    if (function := _narrowest_branch(analysis, totals, max(threshold, 1e-9) * whole)) == NONE:
        return
    if totals[function] < _MIN_RUN_SHARE * node_costs(analysis).value.sum():
        # The run is mostly waiting.
        return
    name, share = Name(analysis.name_of(function)), min(1, totals[function] / whole)
    place = place_of(analysis, function)
    yield Finding(
        id=COSTLY_BRANCH.id,
        severity="low",
        title=_title(analysis, function, share),
        value=share,
        threshold=threshold,
        measured=_describe_costliest(analysis),
        place=f"{name} in {place.label}" if place else name,
        next_step=(),
        evidence=Evidence("functions", "See its calls", {"graph": "icicle", "flame": name[:200]}),
        function=name,
        covers_callees=True,
    )


COSTLY_BRANCH = RunRule(
    id="costly_branch",
    default_threshold=0.3,
    looks_for="a dominant hotspot",
    description=(
        "The narrowest function of the program that has 30 % of the work with all that it calls. "
        "It is reported only if nothing else is."
    ),
    check=costly_branch,
    has_data=has_own_stacks,
)
