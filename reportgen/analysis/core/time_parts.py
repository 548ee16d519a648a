"""The parts into which the first page divides a run's time."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from reportgen.analysis.core.charges import is_traced
from reportgen.analysis.core.ownership import Owner, ownership
from reportgen.analysis.core.prose import Name
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, column
from reportgen.model.nesting import self_and_overlap
from reportgen.model.operations import MPI_OPS, PGAS_OPS, WAITING_OPS, Op
from reportgen.model.profile import TIME
from reportgen.model.schema import NONE, NS_PER_S

# Less than this is the rounding of sums and sample periods.
_MIN_SHARE = 1e-4


class Part(StrEnum):
    """In the order of the bar: work first."""

    OWN = "own code"
    LIBRARIES = "libraries"
    SYSTEM = "operating system"
    # Where the recording does not tell those three apart.
    CODE = "code"
    GPU_COMPUTE = "GPU compute"
    GPU_COMMUNICATION = "GPU communication"
    GPU_COPIES = "GPU copies"
    IO = "I/O"
    GC = "garbage collection"
    MPI = "MPI"
    COMMUNICATION = "communication"
    STARTUP = "start-up and shut-down"
    WAITING = "waiting"
    IDLE_THREADS = "idle threads"
    IDLE_GPU = "idle GPU"
    OFF_CPU = "off the CPU"
    # Where only user space was sampled.
    KERNEL_OR_OFF_CPU = "in the kernel or off the CPU"
    NOT_RECORDED = "not recorded"


WORK = (Part.OWN, Part.LIBRARIES, Part.SYSTEM, Part.CODE, Part.GPU_COMPUTE)
_PARTS = list(Part)


@dataclass(frozen=True)
class TimeParts:
    # They add up to 1.
    shares: Mapping[Part, float]
    # Whose time it is, such as "the mean of 4 ranks". Empty for the whole program.
    subject: str = ""
    # The costliest kernel, where the work is that of devices.
    kernel: Name | None = None
    # False where they are parts of what was measured, and not of the elapsed time.
    has_clock: bool = True

    @classmethod
    def of(
        cls, amounts: Mapping[Part, float], subject: str = "", kernel: Name | None = None
    ) -> "TimeParts | None":
        """From amounts in any one unit. None if there are none."""
        whole = sum(amount for amount in amounts.values() if amount > 0)
        kept = {part: amounts[part] for part in Part if amounts.get(part, 0) > _MIN_SHARE * whole}
        whole = sum(kept.values())
        shares = {part: float(amount / whole) for part, amount in kept.items()}
        return cls(shares, subject, kernel) if shares else None

    def share_of(self, *parts: Part) -> float:
        return sum(self.shares.get(part, 0) for part in parts)


@cached_per_run
def _part_by_node(analysis: RunAnalysis) -> Array:
    """Positions in `Part`."""
    assert analysis.primary
    tree, owned = analysis.tree, ownership(analysis)
    is_own, is_system = (owned.is_of(one)[tree.function] for one in (Owner.OWN, Owner.KERNEL))
    has_own = (owned.own_function >= 0) @ tree.summed(analysis.primary, "self")
    knows_owners = bool(has_own) and not is_traced(analysis)
    does_io = tree.is_of(Op.IO)
    if not is_traced(analysis):
        # A program may call one of its own functions `write`.
        does_io = tree.with_callees(does_io & ~is_own) & ~is_own
    tests = {
        Part.MPI: tree.is_of(*MPI_OPS),
        Part.COMMUNICATION: tree.is_of(Op.COMMUNICATION, *PGAS_OPS),
        Part.WAITING: tree.is_of(*WAITING_OPS),
        Part.IO: does_io,
        Part.SYSTEM: is_system,
        Part.OWN: is_own & knows_owners,
    }
    rest = Part.LIBRARIES if knows_owners else Part.CODE
    parts = [np.int8(_PARTS.index(part)) for part in tests]
    return np.select([*tests.values()], parts, np.int8(_PARTS.index(rest)))


def values_by_thread(analysis: RunAnalysis, *, without: tuple[Op, ...] = ()) -> pd.DataFrame:
    """The primary metric, with a row for each thread and a column for each part."""
    assert analysis.primary
    rows = analysis.tree.values[analysis.primary]
    node, (threads, thread) = rows["node"].to_numpy(), pd.factorize(rows["track"])[::-1]
    value = rows["self"].to_numpy().clip(0) * ~analysis.tree.is_of(*without)[node]
    cells = thread * len(_PARTS) + _part_by_node(analysis)[node]
    sums = np.bincount(cells, np.nan_to_num(value), len(threads) * len(_PARTS))
    values = pd.DataFrame(sums.reshape(-1, len(_PARTS)), threads, _PARTS)
    return _without_guesses(analysis, values) if analysis.primary == TIME else values


def _without_guesses(analysis: RunAnalysis, values: pd.DataFrame) -> pd.DataFrame:
    """Nothing tells that a thread still worked in a span that never ended."""
    spans = analysis.run["spans"]
    rows = np.flatnonzero(column(spans, "unfinished", False) & (column(spans, "stack") != NONE))
    if not len(rows):
        return values
    part = _part_by_node(analysis)[analysis.tree.node_of_stack[column(spans, "stack")[rows]]]
    own = self_and_overlap(spans)[0][rows] / NS_PER_S * (part == _PARTS.index(Part.CODE))
    guessed = np.bincount(column(spans, "track")[rows], own, len(analysis.tracks))[values.index]
    guessed = np.minimum(guessed, values[Part.CODE])
    values[Part.CODE] -= guessed
    values[Part.NOT_RECORDED] = guessed
    return values


def scale_to(values: "pd.Series[float]", whole: float) -> dict[Part, float]:
    """Divide `whole` in the proportions of these values by part. Without any, it is all code."""
    if not (total := values.sum()):
        return {Part.CODE: whole}
    return {Part(str(part)): whole * value / total for part, value in values.items()}
