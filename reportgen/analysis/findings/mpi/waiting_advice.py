"""What to do about late partners and costly collectives."""

from dataclasses import dataclass

from reportgen.model.schema import Measure

# A collective that is quicker than this costs mostly latency, not bandwidth.
_LATENCY_BOUND_S = 1e-3


@dataclass(frozen=True)
class LatePartner:
    partner: str
    awaited: str
    next_step: str
    sample: str


LATE_PARTNERS = {
    Measure.LATE_SENDER: LatePartner(
        "sender",
        "messages that are not yet sent",
        "Send as soon as the data is ready and let the receiver do other work until it needs "
        "it. If the sender simply has more to do, move work away from it.",
        """\
/* Before: the neighbour waits while all cells are computed */
compute(interior); compute(border);
MPI_Send(border, n, MPI_DOUBLE, right, 0, comm);
MPI_Recv(halo, n, MPI_DOUBLE, left, 0, comm, MPI_STATUS_IGNORE);
/* After: send first, and work while the message travels */
MPI_Irecv(halo, n, MPI_DOUBLE, left, 0, comm, &requests[0]);
compute(border);
MPI_Isend(border, n, MPI_DOUBLE, right, 0, comm, &requests[1]);
compute(interior);
MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);""",
    ),
    Measure.LATE_RECEIVER: LatePartner(
        "receiver",
        "receives that are not yet posted",
        "Post the receive before the work that precedes it, or send with MPI_Isend and "
        "complete it later. Large and synchronous sends block until their receive is posted.",
        """\
/* Before: the sender is blocked until this work is done */
compute(cells);
MPI_Recv(halo, n, MPI_DOUBLE, left, 0, comm, MPI_STATUS_IGNORE);
/* After: the receive is ready when the message comes */
MPI_Irecv(halo, n, MPI_DOUBLE, left, 0, comm, &request);
compute(cells);
MPI_Wait(&request, MPI_STATUS_IGNORE);""",
    ),
}

_BARRIERS = (
    "Remove the barriers that only order messages or collectives: those order themselves.",
    """\
/* Before: the barrier adds nothing to the reduction */
MPI_Barrier(comm);
MPI_Allreduce(&local, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
/* After */
MPI_Allreduce(&local, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);""",
)
_FREQUENT = (
    "Call it less often: combine several values in one call, or do it only every few steps.",
    """\
/* Before: each value pays the latency */
for (int i = 0; i < n; i++)
    MPI_Allreduce(&local[i], &sum[i], 1, MPI_DOUBLE, MPI_SUM, comm);
/* After: one call for all */
MPI_Allreduce(local, sum, n, MPI_DOUBLE, MPI_SUM, comm);""",
)
_SLOW = (
    "Move less data or involve fewer ranks, or start the non-blocking form and work meanwhile.",
    """\
/* Before: nothing is computed while the data travels */
MPI_Alltoall(out, n, MPI_DOUBLE, in, n, MPI_DOUBLE, comm);
compute(local);
/* After: independent work hides the transfer */
MPI_Ialltoall(out, n, MPI_DOUBLE, in, n, MPI_DOUBLE, comm, &request);
compute(local);
MPI_Wait(&request, MPI_STATUS_IGNORE);""",
)


def collective_advice(function: str, per_call_s: float | None) -> tuple[str, str]:
    """The next step and a code sample."""
    if function == "MPI_Barrier":
        return _BARRIERS
    return _FREQUENT if per_call_s is not None and per_call_s < _LATENCY_BOUND_S else _SLOW
