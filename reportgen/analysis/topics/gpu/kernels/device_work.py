"""Everything that devices ran, as columns."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, column
from reportgen.model.launches import launching_calls
from reportgen.model.operations import Op
from reportgen.model.schema import TrackKind


class WorkClass(IntEnum):
    COMPUTE = 0
    COMMUNICATION = 1
    MEMORY = 2


@dataclass(frozen=True)
class DeviceWork:
    """One entry for each span on a stream, sorted by stream and start. Times are nanoseconds."""

    span: Array
    # Tracks.
    device: Array
    stream: Array
    start: Array
    end: Array
    # A WorkClass.
    kind: Array
    function: Array
    # The span of the call that launched it, or NONE. A graph's launch is the call of many.
    launch: Array

    def __len__(self) -> int:
        return len(self.span)

    @cached_property
    def duration(self) -> Array:
        result: Array = self.end - self.start
        return result


@cached_per_run
def device_work(analysis: RunAnalysis) -> DeviceWork:
    run = analysis.run
    spans = run["spans"]
    span = np.flatnonzero(run.spans_on(TrackKind.STREAM)).astype(np.int32)
    stream, start = column(spans, "track")[span], column(spans, "start")[span]
    function = run.span_functions[span]
    op = column(run["functions"], "op")
    kinds = np.full(len(op), WorkClass.COMPUTE, np.int8)
    kinds[op == Op.COMMUNICATION_KERNEL] = WorkClass.COMMUNICATION
    kinds[op == Op.TRANSFER] = WorkClass.MEMORY
    return DeviceWork(
        span=span,
        device=run.ancestor(TrackKind.DEVICE).astype(np.int32)[stream],
        stream=stream,
        start=start,
        end=start + column(spans, "duration")[span],
        kind=kinds[function],
        function=function,
        launch=launching_calls(run, span),
    )
