"""Where the time of devices goes, and the steps and collectives of a training job."""

import pyarrow.compute as pc

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.keyed_table import Keyed
from reportgen.model.ccl import PYTORCH_STEP, has_library_collectives

KEYS: tuple[str, ...] = (
    *("gpu_utilisation", "gpu_compute_s", "gpu_exposed_communication_s", "gpu_idle_s"),
    *("gpu_overlap_efficiency", "time_per_step_s"),
)
FINDINGS: tuple[str, ...] = (
    *("idle_device", "long_gaps", "slow_data_loading"),
    *("exposed_communication", "straggler"),
)
COMPARED: tuple[Keyed, ...] = (
    Keyed(
        "devices",
        "device",
        "Devices",
        ("device", "rank"),
        ("busy_s", "compute_s", "exposed_communication_s", "idle_s"),
        "device {}, rank {}",
        sums_ranks=False,
    ),
    Keyed(
        "collective_operations",
        "collective",
        "Collectives",
        ("operation",),
        ("time_s", "calls", "bytes"),
    ),
)


@shared
def applies(analysed: Analysed) -> bool:
    run = analysed.run
    if not len(run["spans"]):
        return False
    has_steps = pc.any(pc.starts_with(run["functions"]["name"], PYTORCH_STEP)).as_py()
    return bool(has_steps or analysed.busy_intervals or has_library_collectives(run))
