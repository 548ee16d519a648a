"""Collectives of communication libraries: NCCL, RCCL and PCCL on devices, Gloo on hosts."""

import pyarrow.compute as pc

from reportgen.model.columns import Array
from reportgen.model.operations import Op
from reportgen.model.run import Run

PYTORCH_STEP = "ProfilerStep#"
# These backends do the work inside the span. A span such as `nccl:all_reduce` only enqueues it.
_ON_HOST = r"^(?:gloo|mpi|ucc):\w"


def runs_on_host(run: Run) -> Array:
    """True for the functions that are a whole collective on a host thread."""
    found: Array = pc.match_substring_regex(run["functions"]["name"], _ON_HOST).to_numpy()
    return found


def has_library_collectives(run: Run) -> bool:
    if not len(run["spans"]):
        return False
    ops = set(run["functions"]["op"].unique().to_pylist())
    is_on_host = Op.COMMUNICATION in ops and bool(runs_on_host(run).any())
    return is_on_host or Op.COMMUNICATION_KERNEL in ops
