"""The caller that waits most, in a profile of waiting alone."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.core.prose import Name
from reportgen.analysis.findings.finding import ALL_CODE, Evidence, Finding
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.columns import Array
from reportgen.model.operations import WAITING_OPS
from reportgen.model.runtimes.names import GO_PRIMITIVE, GO_UNLOCK
from reportgen.model.schema import NONE
from reportgen.units import percent, seconds

_WAITER_STEP = (
    "If it waits for work to arrive, nothing is lost. If others wait for its result, hold the "
    "lock for less time, split it, or give the channel a buffer."
)
_HOLDER_STEP = "Do less while the lock is held, or split it so that fewer threads need each part."


def _waiting_by_caller(analysis: RunAnalysis) -> Array:
    """Waiting by function, put down to the program's, or the innermost that is no lock itself."""
    tree = analysis.tree
    assert analysis.primary
    is_primitive = analysis.functions["name"].str.match(GO_PRIMITIVE).to_numpy(bool)
    is_primitive = (is_primitive | analysis.run.functions_of(*WAITING_OPS))[tree.function]
    caller, waits = tree.function.copy(), tree.is_of(*WAITING_OPS)
    for nodes in tree.levels[1:]:
        is_primitive[nodes] |= waits[nodes] & waits[tree.parent[nodes]]
        inside = nodes[is_primitive[nodes]]
        caller[inside] = caller[tree.parent[inside]]
    own = ownership(analysis).own_function
    caller = np.where(own == NONE, caller, own)
    return np.bincount(caller, tree.summed(analysis.primary, "self"), 1).astype(float)


def _blames_holders(analysis: RunAnalysis) -> bool:
    """Whether this is a mutex profile, whose stacks are those that made others wait."""
    assert analysis.primary
    tree = analysis.tree
    unlocks = analysis.functions["name"].str.fullmatch(GO_UNLOCK).to_numpy(bool)[tree.function]
    own = tree.summed(analysis.primary, "self")
    return bool(2 * own[unlocks].sum() > own.sum())


def longest_waiter(analysis: RunAnalysis, id: str, threshold: float) -> Iterator[Finding]:
    waited = _waiting_by_caller(analysis)
    if not waited.sum() or (share := waited.max() / waited.sum()) < threshold:
        return
    name = Name(analysis.name_of(int(waited.argmax())))
    part, time = f"{percent(share)} of the waiting", seconds(waited.max())
    if _blames_holders(analysis):
        title, measured = (
            f" causes {part} for locks",
            f"Others waited {time} for locks that it held",
        )
        problem, step = ("Locks held by ", name, f" cause {part}"), _HOLDER_STEP
    else:
        title, measured = f" does {part}", f"It waited for {time} in all"
        problem, step = ("The calls of ", name, f" do {part}"), _WAITER_STEP
    yield Finding(
        id=id,
        # Waiting is summed over threads, and need not hold anything up.
        severity="low",
        title=(name, title),
        value=share,
        threshold=threshold,
        measured=(f"{measured}, summed over threads.",),
        place=name,
        next_step=(step,),
        evidence=Evidence(
            "functions", "See its calls", {"graph": "icicle", "flame": name[:200]} | ALL_CODE
        ),
        problem=problem,
        function=name,
    )
