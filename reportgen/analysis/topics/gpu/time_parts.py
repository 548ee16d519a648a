"""The elapsed time of the mean GPU, or of the mean rank of a job without one."""

import numpy as np

from reportgen.analysis.core.prose import Name
from reportgen.analysis.core.time_parts import Part, TimeParts
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.gpu.collectives import members_table
from reportgen.analysis.topics.gpu.kernels.totals import kernel_times
from reportgen.analysis.topics.gpu.physical_devices import physical_devices
from reportgen.units import format_count

# In the order of the parts of an occupancy.
DEVICE_PARTS = (Part.GPU_COMPUTE, Part.GPU_COMMUNICATION, Part.GPU_COPIES, Part.IDLE_GPU)


def time_parts(analysis: RunAnalysis) -> TimeParts | None:
    run, devices = analysis.run, physical_devices(analysis)
    if not (run.extent and run.elapsed_s):
        return None
    if not devices:
        if not len(members := members_table(analysis)):
            return None
        share = min(1, members["time_s"].mean() / run.elapsed_s)
        subject = f"the mean of {format_count(len(members), 'rank')}"
        return TimeParts.of({Part.CODE: 1 - share, Part.COMMUNICATION: share}, subject)
    times = np.sum([gpu.parts for gpu in devices], axis=0)
    times[-1] = len(devices) * (run.extent[1] - run.extent[0]) - times[:-1].sum()
    kernels = kernel_times(analysis)
    return TimeParts.of(
        dict(zip(DEVICE_PARTS, times.tolist(), strict=True)),
        f"the mean of {len(devices):,} GPUs" if len(devices) > 1 else "the GPU",
        Name(kernels["name"].iat[0]) if len(kernels) else None,
    )
