"""Garbage collection, locks and allocations in a Java virtual machine."""

from reportgen.analysis.core.declarations import ComparedTable, Topic
from reportgen.analysis.run_analysis import RunAnalysis


def applies(analysis: RunAnalysis) -> bool:
    tables = ("virtual_machines", "object_samples", "native_samples")
    return any(len(analysis.run[name]) for name in tables)


TOPIC = Topic(
    package=__name__,
    title="JVM",
    applies=applies,
    summary_keys=(
        "gc_pause_s",
        "gc_pause_share",
        "gc_pause_max_s",
        "lock_wait_s",
        "allocated_bytes",
    ),
    compared_tables=(
        ComparedTable(
            "gc_pauses",
            "gc_pause",
            "Garbage collection",
            ("collector", "cause"),
            ("pause_s", "pauses"),
            "{}, {}",
        ),
        ComparedTable(
            "lock_waits", "lock", "Locks", ("name", "class"), ("wait_s", "waits"), "{} on {}"
        ),
        ComparedTable(
            "allocated_classes", "class", "Allocated classes", ("name",), ("total_bytes",)
        ),
    ),
)
