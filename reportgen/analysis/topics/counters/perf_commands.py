"""The perf commands that would record what a run lacks."""

import re

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.counters.event_sets import (
    count_rows,
    main_event_sets,
    processor_hints,
    profiled_event_sets,
    run_values,
)

FAMILIES = {"intel": "Intel", "arm": "Arm Neoverse", "kunpeng": "Kunpeng 920"}
_KUNPENG_STALLS = "r11,r7001,r7004,r7005,r7006,r7007"
_ARM_MIX = "-e inst_spec,ld_spec,st_spec,dp_spec,vfp_spec,ase_spec,pc_write_spec"
# What it is; the measure that shows that it was recorded; and the options by chip, or for any.
_OPTIONS: list[tuple[str, str, dict[str, str]]] = [
    ("CPI", "cpi", {"": "-e cycles,instructions"}),
    ("Branch misses", "branch_miss", {"": "-e branches,branch-misses"}),
    ("Misses by cache level", "l3_miss", {"": "-d"}),
    (
        "Top-down, first level",
        "backend",
        {
            "intel": "-M TopdownL1",
            "arm": "-M TopdownL1",
            "kunpeng": "-e r11,r08,r1b,r2014",
        },
    ),
    (
        "Top-down, memory and core",
        "memory",
        {
            "intel": "-M TopdownL1,TopdownL2,TopdownL3",
            "arm": "-M TopdownL1 -e stall_backend,stall_backend_membound,stall_backend_cpubound",
            "kunpeng": f"-e {_KUNPENG_STALLS}",
        },
    ),
    (
        "SIMD share and instruction mix",
        "simd",
        {
            "intel": "-M Flops -e instructions,branches,mem_inst_retired.all_loads",
            "arm": _ARM_MIX,
            "kunpeng": "-e r1b,r70,r71,r73,r74,r75,r76,r11,r08",
        },
    ),
    (
        "Memory bandwidth",
        "dram_read_rate",
        {
            "intel": "-a -e uncore_imc/cas_count_read/,uncore_imc/cas_count_write/",
            "kunpeng": "-a -e flux_rd,flux_wr",
        },
    ),
    (
        "Traffic across sockets",
        "cross_socket",
        {"intel": "-e node-loads,node-load-misses", "kunpeng": "-a -e rx_ops_num,rx_outer,rx_sccl"},
    ),
]
_SAMPLED_EVENTS = {"kunpeng": f"r08,r1b,r2014,{_KUNPENG_STALLS}"}


def family_of(analysis: RunAnalysis) -> str:
    return next(
        (event_set.chip.family for event_set in main_event_sets(analysis) if event_set.chip.family),
        "",
    )


def possible_families(analysis: RunAnalysis) -> list[str]:
    """Return the families that the chip may be of. "" is one without commands of its own."""
    architecture, words = processor_hints(analysis)
    if family := family_of(analysis):
        return [family]
    if re.search(r"\bamd\b|epyc|ryzen", words) or architecture.startswith(("ppc", "riscv", "s390")):
        return [""]
    return ["intel"] if "x86" in architecture or "intel" in words else list(FAMILIES)


def _perf_stat_command(options: str) -> str:
    return f"perf stat {options} -o counters.txt ./app"


def _perf_record_command(family: str) -> str:
    events = _SAMPLED_EVENTS.get(family, "cycles,instructions,cache-misses,branch-misses")
    return f"perf record -g -e {events} ./app"


def missing_measurements(analysis: RunAnalysis, family: str) -> list[tuple[str, str]]:
    """What is missing, and its command on a chip of this family."""
    values = run_values(analysis)
    rows = [
        (what, _perf_stat_command(own))
        for what, measure, options in _OPTIONS
        if measure not in values and (own := options.get(family) or options.get(""))
    ]
    if not (
        count_rows(analysis)["time"].notna().any()
        or (profiled_event_sets(analysis) and analysis.run.extent)
    ):
        rows.append(("Counters over time", _perf_stat_command("-I 100 -d")))
    if not any(set(event_set.values) - {"cycles"} for event_set in profiled_event_sets(analysis)):
        rows.append(("Counters by function", _perf_record_command(family)))
    return rows
