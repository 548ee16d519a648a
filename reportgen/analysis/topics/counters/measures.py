"""What is worked out from events: its names in words, and the formulas that suit every chip."""

from typing import NamedTuple

from reportgen.units import Unit


class CounterMeasure(NamedTuple):
    label: str
    help: str
    unit: Unit = "share"
    # For a node of the top-down tree, the one above it.
    parent: str = ""


TOPDOWN = {
    "retiring": CounterMeasure("Retiring", "Work that was completed"),
    "light_operations": CounterMeasure(
        "Light operations", "Simple instructions", parent="retiring"
    ),
    "heavy_operations": CounterMeasure(
        "Heavy operations", "Microcoded instructions", parent="retiring"
    ),
    "bad_speculation": CounterMeasure("Bad speculation", "Work that was begun and thrown away"),
    "branch_mispredicts": CounterMeasure(
        "Mispredicts", "After a wrong guess at a branch", parent="bad_speculation"
    ),
    "machine_clears": CounterMeasure(
        "Machine clears", "After the pipeline was emptied", parent="bad_speculation"
    ),
    "frontend": CounterMeasure("Front end", "No instruction was ready to be issued"),
    "fetch_latency": CounterMeasure(
        "Fetch latency", "Waiting for code to arrive", parent="frontend"
    ),
    "fetch_bandwidth": CounterMeasure(
        "Fetch bandwidth", "Code was decoded too slowly", parent="frontend"
    ),
    "backend": CounterMeasure("Back end", "Instructions waited for data or for a unit"),
    "memory": CounterMeasure("Memory", "Waiting for loads and stores", parent="backend"),
    "l1": CounterMeasure("L1", "Loads that did not miss the first cache", parent="memory"),
    "l2": CounterMeasure("L2", "Loads that the second cache served", parent="memory"),
    "l3_dram": CounterMeasure("L3 or DRAM", "Loads that missed the second cache", parent="memory"),
    "l3": CounterMeasure("L3", "Loads that the third cache served", parent="l3_dram"),
    "dram": CounterMeasure("DRAM", "Loads that missed every cache", parent="l3_dram"),
    "store": CounterMeasure("Stores", "Waiting for stores to drain", parent="memory"),
    "core": CounterMeasure(
        "Core", "Waiting for a unit, or for an earlier result", parent="backend"
    ),
}
TOP_LEVEL = tuple(name for name, node in TOPDOWN.items() if not node.parent)
COUNTS = {
    "cycles": CounterMeasure("Cycles", "Processor cycles", "count"),
    "instructions": CounterMeasure("Instructions", "Instructions that were completed", "count"),
}
SPEED = {
    "cpi": CounterMeasure("CPI", "Cycles for each instruction", "ratio"),
    "ghz": CounterMeasure("GHz", "Cycles in a nanosecond of CPU time", "ratio"),
    "busy_cores": CounterMeasure("Cores", "CPU time for each second", "ratio"),
    "simd": CounterMeasure("SIMD", "Vector instructions, as a share of all"),
    "vectorised": CounterMeasure(
        "Vectorised", "Vector instructions, as a share of floating-point ones"
    ),
    "stalled_frontend": CounterMeasure(
        "Front-end stalls", "Cycles in which the front end stood still"
    ),
    "stalled_backend": CounterMeasure(
        "Back-end stalls", "Cycles in which the back end stood still"
    ),
}
# By the key of its misses: what misses, and the key of its accesses.
MISSES = {
    "branch": ("Branch", "branches"),
    "l1d": ("L1 data", "l1d_accesses"),
    "l1i": ("L1 code", "l1i_accesses"),
    "l2": ("L2", "l2_accesses"),
    "l3": ("L3", "l3_accesses"),
    "cache": ("Cache", "cache_references"),
    "dtlb": ("Data TLB", "dtlb_accesses"),
    "itlb": ("Code TLB", ""),
}
MISS_RATES = {
    f"{key}_miss": CounterMeasure(
        f"{label} misses", "Misses, as a share of all branches or accesses"
    )
    for key, (label, _) in MISSES.items()
}
MISS_COUNTS = {
    f"{key}_misses": CounterMeasure(f"{label} misses", "How many there were", "count")
    for key, (label, _) in MISSES.items()
}
MISS_DENSITIES = {
    f"{key}_mpki": CounterMeasure(f"{label} MPKI", "Misses in 1,000 instructions", "ratio")
    for key, (label, _) in MISSES.items()
}
BANDWIDTH = {
    "dram_total_rate": CounterMeasure("DRAM", "Mean bandwidth, read and written", "bytes/s"),
    "dram_read_rate": CounterMeasure("DRAM read", "Mean bandwidth from memory", "bytes/s"),
    "dram_write_rate": CounterMeasure("DRAM written", "Mean bandwidth to memory", "bytes/s"),
}
LOCALITY = {
    "cross_socket": CounterMeasure(
        "Cross-socket share", "Memory accesses that went to another socket"
    ),
    "cross_die": CounterMeasure(
        "Cross-die share", "Those that went to another die of the same socket"
    ),
    "local_rate": CounterMeasure(
        "Within sockets", "An estimate: the rest of the DRAM bandwidth", "bytes/s"
    ),
    "remote_rate": CounterMeasure(
        "Across sockets", "An estimate: that share of the DRAM bandwidth", "bytes/s"
    ),
    "link_rate": CounterMeasure(
        "Between sockets", "Data on the links, cache to cache too", "bytes/s"
    ),
    "l3_read_miss": CounterMeasure("L3 read misses", "As a share of the reads that reached L3"),
    "l3_write_miss": CounterMeasure("L3 write misses", "As a share of the writes that reached L3"),
    "l3_access_rate": CounterMeasure("L3 accesses a second", "Those that were counted", "count"),
}
MIX = {
    "load_mix": CounterMeasure("Loads", ""),
    "store_mix": CounterMeasure("Stores", ""),
    "branch_mix": CounterMeasure("Branches", ""),
    "integer_mix": CounterMeasure("Integer", ""),
    "scalar_mix": CounterMeasure(
        "Scalar FP", "Scalar floating-point instructions, as a share of all"
    ),
    "fp_mix": CounterMeasure("Floating point", "Floating-point instructions, as a share of all"),
    "vector_mix": CounterMeasure("SIMD", ""),
    "sve_mix": CounterMeasure("SVE", ""),
    "crypto_mix": CounterMeasure("Cryptography", ""),
}
MEASURES = TOPDOWN | COUNTS | SPEED | MISS_RATES | MISS_COUNTS | MISS_DENSITIES
MEASURES |= BANDWIDTH | LOCALITY | MIX
SHARES = frozenset(name for name, measure in MEASURES.items() if measure.unit == "share")

# `seconds` is the time in which events were counted. A figure that the producer worked out stands
# as `stated_NAME`, times its `weight_NAME`, so that both add up as counts do.
RECIPES = {
    "l3_dram": "l3 + dram",
    "cpi": "cycles / instructions | weight_ipc / stated_ipc",
    "ghz": "cycles / program_s / 1e9",
    "busy_cores": "program_s / seconds",
    "stalled_frontend": "stalled_cycles_frontend / cycles",
    "stalled_backend": "stalled_cycles_backend / cycles",
    **{f"{key}_miss": f"{key}_misses / {of}" for key, (_, of) in MISSES.items() if of},
    **{f"{key}_mpki": f"1000 * {key}_misses / instructions" for key in MISSES},
    # Valgrind's simulated events. One that never occurred is absent.
    "branches": "bc + bi?",
    "branch_misses": "bcm + bim?",
    "loads": "dr",
    "stores": "dw",
    "l1d_accesses": "dr + dw?",
    "l1d_misses": "d1mr + d1mw?",
    "l1i_misses": "i1mr",
    "l1i_miss": "l1i_misses / l1i_accesses | i1mr / instructions",
    "cache_references": "d1mr + d1mw? + i1mr?",
    "cache_misses": "dlmr + dlmw? + ilmr?",
    "l3_miss": "1 - (rd_hit_cpipe + wr_hit_cpipe) / (rd_cpipe + wr_cpipe) | l3_read_miss",
    "l3_read_miss": "1 - rd_hit_cpipe / rd_cpipe | l3_misses / l3_accesses",
    "l3_write_miss": "1 - wr_hit_cpipe / wr_cpipe | l3_store_misses / l3_stores",
    "l3_access_rate": "(rd_cpipe + wr_cpipe?) / seconds | (l3_accesses + l3_stores?) / seconds",
    "dram_read_rate": "dram_read / seconds",
    "dram_write_rate": "dram_write / seconds",
    "dram_total_rate": "dram_read_rate + dram_write_rate",
    "cross_socket": "rx_outer / rx_ops_num | remote_reads / (local_reads + remote_reads)"
    " | remote_loads / (local_loads + remote_loads) | link_rate / dram_total_rate",
    "cross_die": "rx_sccl / rx_ops_num",
    "remote_rate": "cross_socket * dram_total_rate",
    "local_rate": "dram_total_rate - remote_rate",
    "link_rate": "link_sent / seconds | link_received / seconds",
    "papi_vector": "papi_vec_ins | papi_vec_dp + papi_vec_sp? | papi_vec_sp",
    "simd": "(ase_spec + sve_inst_spec?) / inst_spec | sve_inst_spec / inst_spec"
    " | fp_vector / retired_slots | vector_mix",
    "vectorised": "fp_vector / (fp_vector + fp_scalar)"
    " | (ase_spec + sve_inst_spec?) / (ase_spec + sve_inst_spec? + vfp_spec)",
    "load_mix": "ld_spec / inst_spec | loads / instructions",
    "store_mix": "st_spec / inst_spec | stores / instructions",
    "branch_mix": "pc_write_spec / inst_spec | (br_immed_spec + br_indirect_spec) / inst_spec"
    " | branches / instructions",
    "integer_mix": "dp_spec / inst_spec | papi_int_ins / instructions",
    "scalar_mix": "vfp_spec / inst_spec | fp_scalar / instructions",
    "fp_mix": "papi_fp_ins / instructions",
    "vector_mix": "ase_spec / inst_spec | ase_spec / instructions | fp_vector / instructions"
    " | papi_vector / instructions",
    "sve_mix": "sve_inst_spec / inst_spec",
    "crypto_mix": "crypto_spec / inst_spec",
}
