"""The CPU time that a JVM's own readings of its load add up to."""

import pyarrow.compute as pc

from reportgen.model.run import Run
from reportgen.model.schema.jvm import LOAD_COUNTER, LOAD_SYSTEM, LOAD_USER


def jvm_cpu_time_s(run: Run) -> float | None:
    """With that of the collector and the compilers. None unless load and CPUs are stated."""
    jvms, total = run["virtual_machines"].to_pylist(), 0.0
    if not (jvms and run.elapsed_s):
        return None
    # The load is of the whole machine, even where a container may use only some of its CPUs.
    stated = run["facts"].filter(pc.field("key") == "Logical CPUs")["value"].to_pylist()
    machine = max((int(text) for text in stated if text.isdecimal()), default=0)
    readings = run["counters"].filter(pc.field("name") == LOAD_COUNTER)
    for jvm in jvms:
        own = readings.filter(pc.field("track") == jvm["track"])
        for series in (LOAD_USER, LOAD_SYSTEM):
            load = pc.mean(own.filter(pc.field("series") == series)["value"]).as_py()
            if load is None or not machine:
                return None
            total += load * machine * run.elapsed_s
    return total
