"""The CPU time that a JVM's own readings of its load add up to."""

from itertools import product

from reportgen.model.columns import column
from reportgen.model.run import Run
from reportgen.model.schema.jvm import LOAD_COUNTER, LOAD_SYSTEM, LOAD_USER


def jvm_cpu_time_s(run: Run) -> float | None:
    """With that of the collector and the compilers. None unless load and CPUs are stated."""
    jvms, total = column(run["virtual_machines"], "track"), 0.0
    if not (len(jvms) and run.elapsed_s):
        return None
    # The load is of the whole machine, even where a container may use only some of its CPUs.
    stated = column(run["facts"], "value")[column(run["facts"], "key") == "Logical CPUs"]
    machine = max((int(text) for text in stated if text.isdecimal()), default=0)
    track, name, series, value = (
        column(run["counters"], key) for key in ("track", "name", "series", "value")
    )
    for jvm, part in product(jvms.tolist(), (LOAD_USER, LOAD_SYSTEM)):
        load = value[(track == jvm) & (name == LOAD_COUNTER) & (series == part)]
        if not (len(load) and machine):
            return None
        total += float(load.mean()) * machine * run.elapsed_s
    return total if total >= 0 else None
