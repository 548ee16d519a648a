"""The tracks and functions behind rocprof's ids and names."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.columns import Array
from reportgen.model.operations import Op, classify, classify_kernel, transfer_kind
from reportgen.model.schema import NONE, FactGroup, TrackKind
from reportgen.model.symbols import demangle
from reportgen.readers.rocprof.records import Agent, Recording

_DESCRIPTOR = re.compile(r"(?:\.kd| \[clone \.kd\])$")
_LIBRARIES = {"MARKER": "ROCTx", "ROCDECODE": "rocDecode", "ROCJPEG": "rocJPEG"}


def for_each(rows: pd.DataFrame, keys: Sequence[str], compute: Callable[..., int]) -> Array:
    """A number for each row, computed once for each combination of these columns' values."""
    group = rows.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
    examples = rows.iloc[np.unique(group, return_index=True)[1]]
    values = map(compute, *(examples[key].tolist() for key in keys))
    result: Array = np.fromiter(values, np.int32, len(examples))[group]
    return result


class Layout:
    def __init__(self, recording: Recording, builder: RunBuilder) -> None:
        self._recording, self._builder = recording, builder
        self._processes = Memo[int, int](self._process)
        self._first_gpus: dict[int, int] = {}

    def _process(self, key: int) -> int:
        about, builder = self._recording.processes[key], self._builder
        host = builder.track(TrackKind.HOST, about.host, about.host) if about.host else NONE
        name = about.command.partition(" ")[0].rpartition("/")[2]
        track = builder.track(TrackKind.PROCESS, about.pid, name, host, about.rank)
        builder.world_size = builder.world_size or about.world_size
        if about.host:
            builder.fact(FactGroup.SESSION, "Host", about.host)
        if about.command:
            builder.fact(FactGroup.LAUNCH, "Command", about.command, track)
        return track

    def thread(self, process: int, thread: int) -> int:
        owner = self._processes[process]
        return owner if thread == NONE else self._builder.track(TrackKind.THREAD, thread, "", owner)

    def calling_thread(self, process: int, thread: int, is_async: bool) -> int:
        if is_async:
            return self._builder.track(TrackKind.ASYNC, "ROCTx", "ROCTx", self._processes[process])
        ident = None if thread == NONE else thread
        return self._builder.track(TrackKind.THREAD, ident, "", self._processes[process])

    def agent(self, process: int, agent: int) -> Agent:
        """One that is not described counts as the GPU of that number."""
        return self._recording.processes[process].agents.get(agent, Agent(max(agent, 0)))

    def _stream(self, process: int, agent: int, name: str) -> int:
        about, builder = self.agent(process, agent), self._builder
        self._first_gpus.setdefault(process, agent)
        number = about.gpu or 0
        device = builder.track(TrackKind.DEVICE, number, f"GPU {number}", self._processes[process])
        for key, value in about.facts.items():
            builder.fact(FactGroup.DEVICE, key, value, device)
        return builder.track(TrackKind.STREAM, name.removeprefix("stream "), name, device)

    def kernel_stream(self, process: int, agent: int, stream: int, queue: int) -> int:
        """Stream 0 also stands for all work whose stream is unknown, so its queues are parted."""
        name = f"stream {stream}" if stream > 0 else f"queue {max(queue, 0)}"
        return self._stream(process, agent, name)

    def copy_stream(self, process: int, name: str, source: int, target: int, stream: int) -> int:
        kind = transfer_kind(name)
        agent = target if kind == "HtoD" else source
        if kind == "HtoH" or agent == NONE or self.agent(process, agent).gpu is None:
            agent = self._first_gpus.get(process, NONE)
        return self._stream(process, agent, f"stream {stream}" if stream > 0 else f"{kind} copies")

    def _frame(self, name: str, module: str, op: Op) -> int:
        return self._builder.frame(self._builder.function(name or "[unnamed]", module, op=op))

    def kernel_frame(self, symbol: str) -> int:
        name = demangle(_DESCRIPTOR.sub("", symbol))
        return self._frame(name, "kernel", classify_kernel(name))

    def copy_frame(self, direction: str, source: int, target: int) -> int:
        kind = transfer_kind(direction)
        kind = "PtoP" if kind == "DtoD" and source != target else kind
        return self._frame("Memcpy" if kind == "copy" else f"Memcpy {kind}", "copy", Op.TRANSFER)

    def call_frame(self, name: str, domain: str) -> int:
        library = domain.partition("_")[0].upper()
        if library == "MARKER":
            op = Op.COMPUTE
        elif library == "RCCL":
            op = Op.COMMUNICATION
        elif classify(name) == Op.DEVICE_WAIT or (library == "HSA" and "_wait_" in name):
            op = Op.DEVICE_WAIT
        else:
            op = Op.DEVICE_API
        return self._frame(name, _LIBRARIES.get(library, library), op)
