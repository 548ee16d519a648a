"""Each chip's top-down formulas, and which chip a run's events point to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from reportgen.analysis.topics.counters.formulas import Recipes

BELOW_MEMORY = frozenset({"l1", "l2", "l3_dram", "l3", "dram", "store"})
_BACKEND_REMAINDER = "1 - retiring - bad_speculation - frontend"


@dataclass(frozen=True)
class Microarchitecture:
    # "intel", "arm" or "kunpeng", or empty where nothing tells.
    family: str = ""
    name: str = ""
    recipes: Recipes = field(default_factory=dict)
    # The nodes that are shares of cycles, not of issue slots.
    of_cycles: frozenset[str] = BELOW_MEMORY
    # Why it is a guess, if it is one.
    doubt: str = ""


_KUNPENG = Microarchitecture(
    "kunpeng",
    "Kunpeng 920",
    {
        "retiring": "instructions / (4 * cycles)",
        "bad_speculation": "(inst_spec - instructions) / (4 * cycles)",
        "frontend": "fetch_bubble / (4 * cycles)",
        "fetch_latency": "fetch_latency_stall / cycles",
        "backend": _BACKEND_REMAINDER,
        "memory": "(mem_stall_anyload + mem_stall_store?) / cycles",
        "core": "(exe_stall_cycle - mem_stall_anyload - mem_stall_store?) / cycles",
        "l1": "(mem_stall_anyload - mem_stall_l1miss) / cycles",
        "l2": "(mem_stall_l1miss - mem_stall_l2miss) / cycles",
        "l3_dram": "mem_stall_l2miss / cycles",
        "store": "mem_stall_store / cycles",
    },
    BELOW_MEMORY | {"memory", "core", "fetch_latency"},
)
_INTEL_BACK_END = {
    "memory": "topdown_mem_bound / all_slots | backend * (stalls_mem_any + bound_on_stores)"
    " / (stalls_total + one_port + retiring * two_ports + bound_on_stores)",
    "core": "backend - memory",
    "l1": "(bound_on_loads - stalls_l1_miss) / cycles | (stalls_mem_any - stalls_l1_miss) / cycles",
    "l2": "(stalls_l1_miss - stalls_l2_miss) / cycles",
    "l3_dram": "stalls_l2_miss / cycles",
    "l3": "(stalls_l2_miss - stalls_l3_miss) / cycles",
    "dram": "stalls_l3_miss / cycles",
    "store": "bound_on_stores / cycles",
}
_ICE_LAKE = Microarchitecture(
    "intel",
    "Intel Ice Lake and later",
    {
        "all_slots": "topdown_retiring + topdown_bad_spec + topdown_fe_bound + topdown_be_bound"
        " | slots",
        "retired_slots": "topdown_retiring",
        "dropped": "int_misc_uop_dropping / slots",
        "retiring": "topdown_retiring / all_slots",
        "bad_speculation": "topdown_bad_spec / all_slots + dropped?",
        "frontend": "topdown_fe_bound / all_slots - dropped?",
        "backend": "topdown_be_bound / all_slots",
        "heavy_operations": "topdown_heavy_ops / all_slots",
        "light_operations": "retiring - heavy_operations",
        "branch_mispredicts": "topdown_br_mispredict / all_slots",
        "machine_clears": "bad_speculation - branch_mispredicts",
        "fetch_latency": "topdown_fetch_lat / all_slots - dropped?",
        "fetch_bandwidth": "frontend - fetch_latency",
        **_INTEL_BACK_END,
    },
)
_SKYLAKE = Microarchitecture(
    "intel",
    "Intel Skylake and earlier",
    {
        "all_slots": "topdown_total_slots | 2 * cycles * (1 + one_thread / reference_clock)"
        " | 2 * cpu_clk_unhalted_thread_any | 4 * cycles",
        "recovery_slots": "topdown_recovery_bubbles | 2 * int_misc_recovery_cycles_any"
        " | 4 * int_misc_recovery_cycles",
        "retiring": "retired_slots / all_slots",
        "bad_speculation": "(issued_slots - retired_slots + recovery_slots) / all_slots",
        "frontend": "empty_slots / all_slots",
        "backend": (
            f"{_BACKEND_REMAINDER} | 1 - frontend - (issued_slots + recovery_slots) / all_slots"
        ),
        **_INTEL_BACK_END,
    },
)
_ATOM = Microarchitecture(
    "intel",
    "Intel efficiency cores",
    {
        "retiring": "topdown_retiring_all / (5 * cycles)",
        "frontend": "topdown_fe_bound_all / (5 * cycles)",
        "backend": "topdown_be_bound_all / (5 * cycles)",
        "bad_speculation": "1 - retiring - frontend - backend",
    },
    doubt="the core is taken to have 5 slots a cycle",
)
_ARM_BACK_END = {
    "memory": "backend * stall_backend_membound / stall_backend",
    "core": "backend * stall_backend_cpubound / stall_backend",
    "l3_dram": "stall_backend_mem / cycles",
    "store": "stall_backend_st / cycles",
}
_NEOVERSE_N1 = Microarchitecture(
    "arm",
    "Arm Neoverse N1",
    {"frontend": "stall_frontend / cycles", "backend": "stall_backend / cycles", **_ARM_BACK_END},
    BELOW_MEMORY | {"frontend", "backend", "memory", "core"},
)
# Slots a cycle; the cycles that a mispredict costs the front end and the back end; and the slots
# a cycle that an erratum adds to the stalls.
_NEOVERSE = {
    "N2": (5, 1, 3, 0),
    "N2 before r0p3": (5, 1, 3, 1),
    "V2": (8, 1, 3, 0),
    "V1": (8, 4, 0, 0),
    "V3": (10, 0, 0, 0),
    "N3": (5, 0, 0, 0),
}


def _detect_neoverse(totals: Mapping[str, float], hints: str) -> Microarchitecture:
    named = re.search(r"neoverse[-_ ]([nv]\d)", hints)
    cores = [core for core in _NEOVERSE if named and core.startswith(named[1].upper())]
    doubt = "" if len(cores) == 1 else "the input does not name the core"
    cores = cores or (["V3", "N3"] if "stall_frontend_flush" in totals else list(_NEOVERSE))
    # Each slot either stalls or issues an operation, so together they tell the width.
    parts = totals.get("stall_slot_frontend", 0) + totals.get("stall_slot_backend", 0)
    issued = totals.get("op_spec") or totals.get("op_retired") or totals.get("instructions", 0)
    seen = (totals.get("stall_slot", parts) + issued) / (totals.get("cycles") or 1)
    core = min(cores, key=lambda name: abs(_NEOVERSE[name][0] + _NEOVERSE[name][3] - seen))
    width, front, back, erratum = _NEOVERSE[core]
    flushes = "stall_frontend_flush / cycles" if core.endswith("3") and not erratum else ""
    recipes = {
        "all_slots": f"{width} * cycles",
        "stalled_slots": "stall_slot | stall_slot_frontend + stall_slot_backend",
        "used": f"1 - (stalled_slots - {erratum} * cycles) / all_slots",
        "front_flush": flushes or f"{front} * br_mis_pred / cycles",
        "back_flush": f"{back} * br_mis_pred / cycles",
        "retiring": "op_retired / op_spec * used",
        "bad_speculation": "(1 - op_retired / op_spec) * used + front_flush? + back_flush?",
        "frontend": f"(stall_slot_frontend - {erratum} * cycles) / all_slots - front_flush?",
        "backend": "stall_slot_backend / all_slots - back_flush?",
    }
    doubt = doubt and f"{doubt}, and its counts come to {seen:.1f} slots a cycle"
    return Microarchitecture("arm", f"Arm Neoverse {core}", recipes | _ARM_BACK_END, doubt=doubt)


def detect_microarchitecture(
    totals: Mapping[str, float], hints: str, codes: set[str]
) -> Microarchitecture:
    """`hints` are event names and facts in lower case, `codes` the keys that came as raw codes."""

    def among(*starts: str) -> set[str]:
        return {key for key in totals if key.startswith(starts)}

    if own := among("fetch_bubble", "fetch_latency_stall", "exe_stall", "mem_stall_"):
        is_certain = own - codes or re.search("hisi|kunpeng", hints)
        return replace(_KUNPENG, doubt="" if is_certain else "the events are given as raw codes")
    if re.search("hisi_|kunpeng", hints) and not among("stall_slot"):
        is_920 = among("inst_spec") or "920" in hints
        return _KUNPENG if is_920 else Microarchitecture("kunpeng")
    if among("stall_slot"):
        return _detect_neoverse(totals, hints)
    if among("stall_frontend", "stall_backend"):
        return replace(_NEOVERSE_N1, name="Arm cores that count no slots, such as Neoverse N1")
    if among("topdown_retiring_all", "topdown_fe_bound_all", "topdown_be_bound_all"):
        return _ATOM
    if among("slots", "topdown_retiring", "topdown_be_bound", "topdown_fe_bound", "bound_on_loads"):
        return _ICE_LAKE
    if among("retired_slots", "issued_slots", "empty_slots"):
        knows_threads = among("topdown_total_slots", "one_thread", "cpu_clk_unhalted_thread_any")
        doubt = "the core is taken to have 4 slots a cycle, and no second thread"
        return replace(_SKYLAKE, doubt="" if knows_threads else doubt)
    if among("stalls_", "bound_on_"):
        return Microarchitecture("intel", "Intel", _INTEL_BACK_END)
    if re.search(r"aarch64|armv\d|_spec\b", hints):
        return Microarchitecture("arm")
    return Microarchitecture(
        "intel" if re.search(r"intel|cpu_core|tma_|uncore_imc|fp_arith", hints) else ""
    )
