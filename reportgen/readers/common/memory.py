"""What the readers of memory recordings share."""

import re
from collections.abc import Sequence

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.memory_changes import turning_points
from reportgen.model.schema import TrackKind
from reportgen.model.symbols import module_label
from reportgen.readers.source import Source
from reportgen.units import shorten

# No block is larger, and sums of many still fit into 64 bits.
MAX_BLOCK_BYTES = 2**48
_COUNTER_PARTS = 1000


def process_track(source: Source, builder: RunBuilder, command: str, pid_in_name: str) -> int:
    """The one process of a file that has its id only in its usual name."""
    found = re.search(pid_in_name, source.path.name)
    program = module_label(next(iter(command.split()), ""))
    return builder.track(TrackKind.PROCESS, found[1] if found else "", shorten(program, 80))


def source_frame(builder: RunBuilder, name: str, file: str, line: int) -> int:
    """A frame of code whose module is its source file."""
    function = builder.function(name, module_label(file), file)
    return builder.frame(function, file or None, line if line > 0 else None)


def set_memory_counters(
    builder: RunBuilder, curves: Sequence[tuple[int, str, str, Array, Array]]
) -> None:
    """Counters of bytes, each with its track, name, series, times and values."""
    builder.set_rows(
        "counters",
        [
            (track, int(time[n]), name, series, float(value[n]), "bytes", False)
            for track, name, series, time, value in curves
            for n in turning_points(np.asarray(time), np.asarray(value), _COUNTER_PARTS)
        ],
    )
