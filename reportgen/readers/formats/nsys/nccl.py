"""What a communication kernel moved, from the NCCL calls that led to its launch."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from reportgen.model.builder import Memo
from reportgen.model.columns import Array
from reportgen.model.numbers import as_whole_number
from reportgen.readers.common.launchers import MAX_RANKS
from reportgen.readers.formats.nsys.nvtx import Nvtx

# By the name of the call without its prefix: PyTorch's name, and whether a rank's input and its
# output hold a message for every member.
_OPERATIONS = {
    "allreduce": ("allreduce", False, False),
    "allgather": ("allgather", False, True),
    "reducescatter": ("reduce_scatter", True, False),
    "alltoall": ("all_to_all", True, True),
    "broadcast": ("broadcast", False, False),
    "bcast": ("broadcast", False, False),
    "reduce": ("reduce", False, False),
    "gather": ("gather", False, True),
    "scatter": ("scatter", True, False),
    "send": ("send", False, False),
    "recv": ("recv", False, False),
}
_ID, _SIZE, _COUNT, _RANK = "NCCL communicator ID", "Message size [bytes]", "No. of ranks", "Rank"


class NcclCall(NamedTuple):
    operation: str
    communicator: int | None
    bytes: int | None


class Nccl:
    def __init__(self, nvtx: Nvtx) -> None:
        rows = nvtx.communication_ranges()
        payloads = Memo[tuple[int, int], dict[str, Any]](lambda key: nvtx.payload(*key))
        self._sizes: dict[int | None, int] = {}
        # By process: its rank in its largest communicator, and the size of that.
        self.ranks: dict[int, tuple[int, int]] = {}
        # By thread: the start and end of each range, and its call if it moves data.
        self._ranges: dict[int, list[tuple[int, int, NcclCall | None]]] = defaultdict(list)
        columns = ("start", "end", "globalTid", "process", "name", "domainId", "payload")
        order = np.argsort(rows["start"], kind="stable")
        places: dict[int, set[tuple[int, int]]] = defaultdict(set)
        for start, end, tid, process, name, domain, number in zip(
            *(rows[key][order].tolist() for key in columns), strict=True
        ):
            payload, operation = payloads[domain, number], nvtx.names[name][4:].lower()
            ident, length = (as_whole_number(payload.get(key), 0, 2**64) for key in (_ID, _SIZE))
            call = NcclCall(operation, ident, length)
            self._ranges[tid].append((start, end, call if operation in _OPERATIONS else None))
            size, rank = (as_whole_number(payload.get(key)) for key in (_COUNT, _RANK))
            if size and size <= MAX_RANKS:
                self._sizes[call.communicator] = size
                if rank is not None and rank < size > 1:
                    places[process].add((rank, size))
        for process, found in places.items():
            largest = [place for place in found if place[1] == max(size for _, size in found)]
            # A process that drives several devices is no single rank.
            if len(largest) == 1:
                self.ranks[process] = largest[0]

    def arguments(self, tid: Array, launched: Array) -> Iterator[tuple[int, dict[str, Any]]]:
        """For kernels launched on these threads at these times: a position, and its arguments."""
        for thread, ranges in self._ranges.items():
            own = np.flatnonzero(tid == thread)
            start, end = np.array([one[:2] for one in ranges]).T
            latest = np.searchsorted(start, launched[own], "right") - 1
            # A kernel of a graph is launched long after its call, outside of NCCL.
            inside = (latest >= 0) & (np.maximum.accumulate(end)[latest] >= launched[own])
            after: dict[int, list[int]] = defaultdict(list)
            for position, index in sorted(
                zip(own[inside].tolist(), latest[inside].tolist(), strict=True),
                key=lambda pair: launched[pair[0]],
            ):
                after[index].append(position)
            for index, kernels in after.items():
                yield from self._assign_to_kernels(
                    _calls_since_last_launch(ranges, index, after), kernels
                )

    def _assign_to_kernels(
        self, calls: list[NcclCall], kernels: list[int]
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        """A group of calls becomes one kernel, or one for each device of the thread."""
        if len(calls) == len(kernels):
            for kernel, call in zip(kernels, calls, strict=True):
                yield kernel, self._described([call])
        elif calls and len(kernels) == 1:
            yield kernels[0], self._described(calls)

    def _described(self, calls: list[NcclCall]) -> dict[str, Any]:
        operations, communicator = {call.operation for call in calls}, calls[0].communicator
        exchanges = operations == {"send", "recv"}
        if len({call.communicator for call in calls}) > 1 or (
            len(operations) > 1 and not exchanges
        ):
            return {}
        name, *for_all = _OPERATIONS[calls[0].operation]
        values: dict[str, Any] = {"Collective name": "send_recv" if exchanges else name}
        if members := self._sizes.get(communicator):
            values["Group size"] = members
        if communicator is not None:
            values["Process Group Name"] = f"{communicator:#x}"
        if all(call.bytes is not None for call in calls):
            # NCCL states bytes, and not the type of the elements.
            values["dtype"] = "bytes"
            keys = zip(("In msg nelems", "Out msg nelems"), ("send", "recv"), for_all, strict=True)
            for key, side, each in keys:
                size = sum(c.bytes or 0 for c in calls if not exchanges or c.operation == side)
                if members or not each:
                    values[key] = size * (members if each and members else 1)
        return values


def _calls_since_last_launch(
    ranges: list[tuple[int, int, NcclCall | None]], last: int, launching: dict[int, list[int]]
) -> list[NcclCall]:
    """The calls up to a range, back to the launch before."""
    first = last
    while first > 0 and first - 1 not in launching:
        first -= 1
    if call := ranges[last][2]:
        return [call]
    return [call for *_, call in ranges[first:last] if call]
