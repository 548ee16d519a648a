"""The operation classes that a recording leaves out, so that they are not shown as 0."""

import re
from collections.abc import Iterable

from reportgen.model.operations import Op
from reportgen.model.run import Run

# The key of a fact that lists them.
UNRECORDED = "Not recorded"
_SEPARATOR = ", "
# The names of the marks at which a program pauses and resumes its recording.
MEASUREMENT_OFF, MEASUREMENT_ON = "Measurement off", "Measurement on"
SCOREP_GROUPS = "SCOREP_MPI_ENABLE_GROUPS"
# By group of that setting: the classes that it alone records.
_CLASSES_BY_GROUP = {
    "p2p": (Op.MPI_POINT_TO_POINT,),
    "coll": (Op.MPI_COLLECTIVE, Op.MPI_SYNC),
    "rma": (Op.MPI_ONE_SIDED,),
    "io": (Op.MPI_SINGLE_IO, Op.MPI_COLLECTIVE_IO),
}


def format_ops(ops: Iterable[Op]) -> str:
    """The value of the fact UNRECORDED."""
    return _SEPARATOR.join(ops)


def unrecorded_ops(run: Run) -> set[str]:
    """The classes left out by the format, by --include or by a profiler's setting."""
    ops = set()
    for key, value in zip(*run["facts"].select(["key", "value"]).to_pydict().values(), strict=True):
        if key == UNRECORDED:
            ops.update(value.split(_SEPARATOR))
        elif key == SCOREP_GROUPS:
            groups = set(re.findall(r"[~\w]+", value.lower()))
            for group, classes in _CLASSES_BY_GROUP.items():
                if f"~{group}" in groups or not groups & {group, "all", "default"}:
                    ops.update(classes)
    return ops
