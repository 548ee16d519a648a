"""What an event's name means: the keys that formulas use, under the names that tools give them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from reportgen.units import BYTES_PER_UNIT, NS_PER_UNIT

# The first name is the key. Of several that a run has, the earliest is used. All are in lower case,
# with "_" for "-" and ".".
_CORE_EVENT_ALIASES = """
cycles cpu_cycles papi_tot_cyc perf_count_hw_cpu_cycles cpu_clk_unhalted_thread
    cpu_clk_unhalted_thread_p cpu_clk_unhalted_core unhalted_core_cycles ls_not_halted_cyc
instructions inst_retired inst_retired_any inst_retired_any_p papi_tot_ins ex_ret_instr
    perf_count_hw_instructions instructions_retired instruction_retired ir
branches branch_instructions br_retired br_inst_retired_all_branches papi_br_ins papi_br_cn
    perf_count_hw_branch_instructions ex_ret_brn
branch_misses br_mis_pred_retired br_misp_retired_all_branches papi_br_msp
    perf_count_hw_branch_misses ex_ret_brn_misp
cache_references perf_count_hw_cache_references
cache_misses perf_count_hw_cache_misses
l1d_accesses l1_dcache_loads l1d_cache papi_l1_dca
l1d_misses l1_dcache_load_misses l1d_cache_refill papi_l1_dcm mem_load_retired_l1_miss papi_l1_tcm
l1i_accesses l1_icache_loads l1i_cache papi_l1_ica
l1i_misses l1_icache_load_misses l1i_cache_refill papi_l1_icm
l2_accesses l2d_cache papi_l2_tca papi_l2_dca l2_rqsts_references
l2_misses l2d_cache_refill papi_l2_tcm papi_l2_dcm l2_rqsts_miss
l3_accesses llc_loads ll_cache_rd papi_l3_tca l3d_cache longest_lat_cache_reference
l3_misses llc_load_misses ll_cache_miss_rd papi_l3_tcm l3d_cache_refill longest_lat_cache_miss
l3_stores llc_stores
l3_store_misses llc_store_misses
dtlb_accesses dtlb_loads l1d_tlb
dtlb_misses dtlb_load_misses l1d_tlb_refill papi_tlb_dm
itlb_misses itlb_load_misses l1i_tlb_refill papi_tlb_im
stalled_cycles_frontend idle_cycles_frontend
stalled_cycles_backend idle_cycles_backend papi_res_stl
local_loads mem_load_l3_miss_retired_local_dram node_loads
remote_loads mem_load_l3_miss_retired_remote_dram node_load_misses
loads mem_inst_retired_all_loads mem_uops_retired_all_loads papi_ld_ins
stores mem_inst_retired_all_stores mem_uops_retired_all_stores papi_sr_ins
papi_fp_ins
papi_int_ins
papi_vec_ins
papi_vec_dp
papi_vec_sp
slots topdown_slots
retired_slots uops_retired_retire_slots topdown_slots_retired uops_retired_slots
issued_slots uops_issued_any topdown_slots_issued
empty_slots idq_uops_not_delivered_core topdown_fetch_bubbles
stalls_mem_any cycle_activity_stalls_mem_any cycle_activity_stalls_ldm_pending
stalls_total cycle_activity_stalls_total
stalls_l1_miss memory_activity_stalls_l1d_miss cycle_activity_stalls_l1d_miss
    cycle_activity_stalls_l1d_pending
stalls_l2_miss memory_activity_stalls_l2_miss cycle_activity_stalls_l2_miss
    cycle_activity_stalls_l2_pending
stalls_l3_miss memory_activity_stalls_l3_miss cycle_activity_stalls_l3_miss
bound_on_loads exe_activity_bound_on_loads
bound_on_stores exe_activity_bound_on_stores
one_port exe_activity_1_ports_util
two_ports exe_activity_2_ports_util
one_thread cpu_clk_unhalted_one_thread_active cpu_clk_thread_unhalted_one_thread_active
reference_clock cpu_clk_unhalted_ref_xclk cpu_clk_thread_unhalted_ref_xclk
"""
_UNALIASED_EVENTS = """
topdown_retiring topdown_bad_spec topdown_fe_bound topdown_be_bound topdown_mem_bound
topdown_heavy_ops topdown_br_mispredict topdown_fetch_lat topdown_total_slots
topdown_recovery_bubbles topdown_retiring_all topdown_fe_bound_all topdown_be_bound_all
int_misc_uop_dropping int_misc_recovery_cycles int_misc_recovery_cycles_any
cpu_clk_unhalted_thread_any
stall_slot stall_slot_frontend stall_slot_backend stall_frontend stall_backend stall_frontend_flush
stall_backend_membound stall_backend_cpubound stall_backend_mem stall_backend_st op_spec op_retired
br_mis_pred inst_spec ld_spec st_spec dp_spec ase_spec vfp_spec sve_inst_spec crypto_spec
br_immed_spec br_indirect_spec pc_write_spec
fetch_bubble fetch_latency_stall exe_stall_cycle mem_stall_anyload mem_stall_store
mem_stall_l1miss mem_stall_l2miss
dr dw i1mr d1mr d1mw ilmr dlmr dlmw bc bcm bi bim
"""
# All units of these are added up. The factor gives bytes where the file gives a bare count.
_UNCORE_EVENTS = {
    **dict.fromkeys(("cas_count_read", "unc_m_cas_count_rd", "data_reads"), ("dram_read", 64)),
    **dict.fromkeys(("cas_count_write", "unc_m_cas_count_wr", "data_writes"), ("dram_write", 64)),
    "data_read": ("dram_read", 64),
    "data_write": ("dram_write", 64),
    "flux_rd": ("dram_read", 32),
    "flux_wr": ("dram_write", 32),
    "unc_upi_txl_flits_all_data": ("link_sent", 64 / 9),
    "unc_upi_rxl_flits_all_data": ("link_received", 64 / 9),
    "unc_cha_requests_reads_local": ("local_reads", 1),
    "unc_cha_requests_reads_remote": ("remote_reads", 1),
    **{name: (name, 1) for name in ("rx_ops_num", "rx_outer", "rx_sccl")},
    **{name: (name, 1) for name in ("rd_cpipe", "wr_cpipe", "rd_hit_cpipe", "wr_hit_cpipe")},
}
_BYTES_IN = {**BYTES_PER_UNIT, "Bytes": 1, "bytes": 1}
_ARM_CODES = {
    0x01: "l1i_misses",
    0x03: "l1d_misses",
    0x04: "l1d_accesses",
    0x08: "instructions",
    0x10: "br_mis_pred",
    0x11: "cycles",
    0x14: "l1i_accesses",
    0x16: "l2_accesses",
    0x17: "l2_misses",
    0x1B: "inst_spec",
    0x21: "branches",
    0x22: "branch_misses",
    0x23: "stall_frontend",
    0x24: "stall_backend",
    0x36: "l3_accesses",
    0x37: "l3_misses",
    0x3A: "op_retired",
    0x3B: "op_spec",
    0x3D: "stall_slot_backend",
    0x3F: "stall_slot",
    0x3E: "stall_slot_frontend",
    0x70: "ld_spec",
    0x71: "st_spec",
    0x73: "dp_spec",
    0x74: "ase_spec",
    0x75: "vfp_spec",
    0x76: "pc_write_spec",
    0x77: "crypto_spec",
    0x78: "br_immed_spec",
    0x7A: "br_indirect_spec",
    0x8006: "sve_inst_spec",
}
_KUNPENG_CODES = {
    0x2014: "fetch_bubble",
    0x201D: "fetch_latency_stall",
    0x7001: "exe_stall_cycle",
    0x7004: "mem_stall_anyload",
    0x7005: "mem_stall_store",
    0x7006: "mem_stall_l1miss",
    0x7007: "mem_stall_l2miss",
}
_NAMES = [line.split() for line in _CORE_EVENT_ALIASES.replace("\n    ", " ").strip().split("\n")]
_NAMES += [[name] for name in _UNALIASED_EVENTS.split()]
_KEYS = {name: (names[0], rank) for names in _NAMES for rank, name in enumerate(names)}
_FLOATING_POINT = re.compile(r"fp_arith_inst_retired_(scalar|vector|\d+b_packed)\w*")
_EVENT_NAME = re.compile(
    r"(?:papi\.|\w+::)?(?:(?P<pmu>\w+)/(?P<terms>[^/]*)/|(?P<bare>[^/\s]+?)(?::(?=[ukhpPGHDSW]+$))?)"
    r":?(?P<flags>(?<=[/:])[ukhpPGHDSW]+)?(?: \[(?P<unit>\w+)\])?"
)
_CODE = re.compile(r"(?:r|(?:event|config)=0x)([0-9a-f]{1,8})")
_HARMLESS_TERM = re.compile(r"(?:period|freq|call-graph|stack-size|time|metric-id|name)=.*")
_CORE_TYPES = ("cpu_core", "cpu_atom", "cpu_lowpower")
_RAW_CODE_PRIORITY = 99


class EventName(NamedTuple):
    pmu: str
    event: str
    # "u" or "k" where only user or kernel code was counted.
    level: str
    terms: tuple[str, ...]

    @property
    def core_type(self) -> str:
        return self.pmu if self.pmu in _CORE_TYPES else ""

    @property
    def code(self) -> int | None:
        found = None if self.terms else _CODE.fullmatch(self.event)
        return int(found[1], 16) if found else None


class KnownEvent(NamedTuple):
    key: str
    # Empty unless the processor is hybrid.
    core_type: str
    factor: float = 1.0
    # Whether it was given as a raw code, which other chips use for other things.
    is_code: bool = False


@lru_cache(4096)
def parse_event_name(name: str) -> EventName:
    found = _EVENT_NAME.fullmatch(name[:300])
    if not found:
        return EventName("", "", "", ())
    event, *terms = (found["bare"] or found["terms"]).lower().split(",")
    levels = set(found["flags"] or "") & {"u", "k"}
    return EventName(
        (found["pmu"] or found["unit"] or "").lower(),
        re.sub(r"[-.:]", "_", event),
        levels.pop() if len(levels) == 1 else "",
        tuple(term for term in terms if not _HARMLESS_TERM.fullmatch(term)),
    )


def _raw_code_table(spellings: list[EventName], architecture: str) -> dict[int, str]:
    """Raw codes are read as Arm's where the run's other events or its facts speak for that."""
    codes = {one.code for one in spellings}
    names = " ".join(f"{one.pmu} {one.event}" for one in spellings)
    is_hisilicon = bool(re.search(r"hisi_|fetch_bubble\b|mem_stall_|exe_stall", names))
    if architecture and not architecture.startswith(("aarch64", "arm")):
        return {}
    has_arm_names = re.search(r"\barmv\d|\b(?:inst|op)_(?:spec|retired)\b", names)
    is_arm = architecture or has_arm_names or {0x08, 0x11} <= codes
    if is_hisilicon or len(codes & _KUNPENG_CODES.keys()) > (0 if is_arm else 1):
        return _ARM_CODES | _KUNPENG_CODES
    return _ARM_CODES if is_arm else {}


def _identify_event(
    one: EventName, unit: str, codes: dict[int, str]
) -> tuple[KnownEvent, str, int] | None:
    """The event, the part of its key that it counts, and its rank among others for that part."""
    if kind := _FLOATING_POINT.fullmatch(one.event):
        key = "fp_scalar" if kind[1] == "scalar" else "fp_vector"
        # With a mask, perf counts all scalar or all vector kinds under the name of one.
        is_whole = bool(one.terms) or one.event.endswith(("scalar", "vector"))
        return KnownEvent(key, one.core_type), "" if is_whole else one.event, 0
    if one.terms:
        return None
    if one.event in ("task_clock", "cpu_clock"):
        factor = NS_PER_UNIT.get(unit, 1) / 1e9
        return KnownEvent(f"{one.event}_s", "", factor), "", 0
    if one.event in _UNCORE_EVENTS:
        key, factor = _UNCORE_EVENTS[one.event]
        rank = list(_UNCORE_EVENTS).index(one.event)
        single_unit = one.pmu if re.search(r"\d$", one.pmu) else ""
        return KnownEvent(key, "", float(_BYTES_IN.get(unit, factor))), single_unit, rank
    if one.pmu and not one.pmu.startswith(("cpu", "arm", "apple")):
        return None
    if one.event in _KEYS:
        key, rank = _KEYS[one.event]
        return KnownEvent(key, one.core_type), one.pmu * one.pmu.startswith(("arm", "apple")), rank
    if one.code in codes and not one.core_type:
        return KnownEvent(codes[one.code], "", is_code=True), "", _RAW_CODE_PRIORITY
    return None


def known_events(named: Iterable[tuple[str, str]], architecture: str = "") -> dict[str, KnownEvent]:
    """Return the events whose values add up to each key, so that nothing counts twice."""
    units = dict(named)
    spellings = list(map(parse_event_name, units))
    codes = _raw_code_table(spellings, architecture)
    rivals: dict[tuple[str, str], list[tuple[bool, int, str, str, str, KnownEvent]]] = {}
    for (name, unit), one in zip(units.items(), spellings, strict=True):
        if meaning := _identify_event(one, unit, codes):
            event, part, rank = meaning
            rivals.setdefault(event[:2], []).append(
                (bool(one.level), rank, part, one.level, name, event)
            )
    chosen = {}
    for group in rivals.values():
        best = min(one[:3] for one in group)
        seen = set()
        for is_limited, rank, part, level, name, event in group:
            if (is_limited, rank) == best[:2] and bool(part) == bool(best[2]):
                if (part, level) not in seen:
                    chosen[name] = event
                seen.add((part, level))
    return chosen
