"""Where the time of devices goes, and the steps and collectives of a training job."""

import pyarrow.compute as pc

from reportgen.analysis.core.declarations import ComparedTable, Topic
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.ccl import PYTORCH_STEP, has_library_collectives


@cached_per_run
def applies(analysis: RunAnalysis) -> bool:
    run = analysis.run
    if not len(run["spans"]):
        return False
    has_steps = pc.any(pc.starts_with(run["functions"]["name"], PYTORCH_STEP)).as_py()
    return bool(has_steps or analysis.devices or has_library_collectives(run))


TOPIC = Topic(
    package=__name__,
    title="GPU devices and collectives",
    applies=applies,
    summary_keys=(
        *("gpu_utilisation", "gpu_compute_s", "gpu_exposed_communication_s", "gpu_idle_s"),
        *("gpu_overlap_efficiency", "time_per_step_s"),
    ),
    compared_tables=(
        ComparedTable(
            "devices",
            "device",
            "Devices",
            ("device", "rank"),
            ("busy_s", "compute_s", "exposed_communication_s", "idle_s"),
            "device {}, rank {}",
            sums_ranks=False,
        ),
        ComparedTable(
            "collective_operations",
            "collective",
            "Collectives",
            ("operation",),
            ("time_s", "calls", "bytes"),
        ),
    ),
)
