"""The caller that waits most, in a profile of waiting alone."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.findings.finding import Evidence, Finding
from reportgen.analysis.prose import Name
from reportgen.model.columns import Array
from reportgen.model.operations import WAITING_OPS
from reportgen.model.trees import levels
from reportgen.units import percent, seconds

_PRIMITIVE = r"(?:runtime|sync|internal/(?:sync|poll))\."


def _by_caller(analysed: Analysed) -> Array:
    """Waiting by function, put down to the innermost one that is no lock or channel itself."""
    tree = analysed.tree
    assert analysed.primary
    is_primitive = analysed.functions["name"].str.match(_PRIMITIVE).to_numpy(bool)[tree.function]
    is_primitive |= tree.is_of(*WAITING_OPS)
    caller = tree.function.copy()
    for nodes in levels(tree.parent)[1:]:
        inside = nodes[is_primitive[nodes]]
        caller[inside] = caller[tree.parent[inside]]
    return np.bincount(caller, tree.summed(analysed.primary, "self"), 1).astype(float)


def longest_waiter(analysed: Analysed, threshold: float) -> Iterator[Finding]:
    waited = _by_caller(analysed)
    if not waited.sum() or (share := waited.max() / waited.sum()) < threshold:
        return
    name = Name(analysed.name_of(int(waited.argmax())))
    yield Finding(
        id="dominant_hotspot",
        # Waiting is summed over threads, and need not hold anything up.
        severity="low",
        title=(name, f" does {percent(share)} of the waiting"),
        value=share,
        threshold=threshold,
        measured=(f"It waited for {seconds(waited.max())} in all, summed over threads.",),
        place=name,
        next_step=(
            "If it waits for work to arrive, nothing is lost. If others wait for its result, hold "
            "the lock for less time, split it, or give the channel a buffer.",
        ),
        evidence=Evidence(
            "functions", "See what it waits in", {"graph": "icicle", "flame": name[:200]}
        ),
        advice=("The calls of ", name, f" do {percent(share)} of the waiting."),
    )
