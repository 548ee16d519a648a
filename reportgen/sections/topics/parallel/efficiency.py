"""The POP efficiency tree."""

from collections.abc import Mapping

from reportgen.analysis.core.row_statistics import distance_from_median
from reportgen.analysis.core.validity.holding_back import shortage_of_cpus
from reportgen.analysis.topics.mpi.call_paths import time_noun
from reportgen.analysis.topics.parallel import samples_miss_time
from reportgen.analysis.topics.parallel.efficiency import Efficiencies, efficiencies
from reportgen.analysis.topics.parallel.verdict import explain_missing_efficiency
from reportgen.sections.blocks import (
    Block,
    Column,
    EfficiencyTree,
    Factor,
    SectionContent,
    Table,
    Text,
)
from reportgen.sections.context import Context
from reportgen.units import format_count, seconds

_LABELS_AND_HELP = {
    "parallel_efficiency": ("Parallel efficiency", "The share of all time that is useful work"),
    "mpi_parallel_efficiency": ("MPI efficiency", "The share of the ranks' time outside MPI"),
    "load_balance": ("Load balance", "The mean work of a rank against the most"),
    "load_balance_across_nodes": ("Across nodes", "The mean node against the busiest"),
    "load_balance_in_node": ("Within nodes", "The busiest node's mean rank against the busiest"),
    "communication_efficiency": (
        "Communication efficiency",
        "The share of the time that even the busiest rank is outside MPI",
    ),
    "serialisation_efficiency": (
        "Serialisation",
        "Falls where ranks would wait for each other even on an ideal network",
    ),
    "transfer_efficiency": ("Transfer", "Falls with the time that moving the data takes"),
    "omp_parallel_efficiency": ("OpenMP efficiency", "What the threads keep of their rank's time"),
    "omp_serialisation_efficiency": (
        "Serial regions",
        "Falls while threads idle outside parallel regions",
    ),
    "omp_load_balance": ("Load balance", "Falls while threads wait at barriers"),
    "omp_scheduling_efficiency": ("Scheduling", "Falls with the time in locks and the runtime"),
    "offload_efficiency": (
        "Offload efficiency",
        "Falls while the host is in the GPU runtime: launching, copying or waiting",
    ),
}
_FACTORS = {
    "mpi_parallel_efficiency": ("load_balance", "communication_efficiency"),
    "load_balance": ("load_balance_across_nodes", "load_balance_in_node"),
    "communication_efficiency": ("serialisation_efficiency", "transfer_efficiency"),
    "omp_parallel_efficiency": (
        "omp_serialisation_efficiency",
        "omp_load_balance",
        "omp_scheduling_efficiency",
    ),
}
_MODELS = ("mpi_parallel_efficiency", "omp_parallel_efficiency", "offload_efficiency")
_MAX_LISTED_NODES = 16
_REGIONS = (
    Column("name", "Region", "A region that the program marked; regions may overlap", "name"),
    Column("elapsed_s", "Elapsed", "Its wall-clock time", "s"),
    Column("parallel_efficiency", *_LABELS_AND_HELP["parallel_efficiency"], "share", bar=True),
    *(
        Column(key, *_LABELS_AND_HELP[key], "share")
        for key in ("load_balance", "communication_efficiency", "omp_parallel_efficiency")
    ),
)
_OFFLOAD = Column("offload_efficiency", *_LABELS_AND_HELP["offload_efficiency"], "share")
_NODES = (
    Column("node", "Node", "A machine of the job", "word"),
    Column("ranks", "Ranks", "The ranks that ran on it", "count"),
    Column("threads", "Threads", "Its threads on which something was measured", "count"),
    Column("time_s", "Time", "The mean time of its ranks; in samples, their CPU time", "s"),
    Column("mpi_share", "MPI", "Time in MPI as a share of its ranks' time", "share", bar=True),
    Column("wait_rate", "Wait rate", "Time in MPI calls that can block, as a share", "share"),
    Column("cpu_utilisation", "CPU utilisation", "Effective time of all threads' time", "share"),
    Column("imbalance_share", "Imbalance", "The mean wait at OpenMP barriers, as a share", "share"),
    Column("cpi", "CPI", "Cycles for each instruction", "ratio"),
)
_GUIDE = (
    "Each efficiency is the product of those indented below it, so the lowest one shows where "
    "most is lost. Useful work is time outside MPI and the runtimes of OpenMP and the GPU. "
    "The method is that of the POP centre of excellence, which calls 80 % and more acceptable."
)


def _factors(keys: tuple[str, ...], values: Mapping[str, float]) -> list[Factor]:
    if not any(key in values for key in keys):
        return []
    return [
        Factor(
            _LABELS_AND_HELP[key][0],
            values.get(key),
            _LABELS_AND_HELP[key][1],
            _factors(_FACTORS.get(key, ()), values),
        )
        for key in keys
    ]


def _caption(result: Efficiencies, context: Context, is_hybrid: bool) -> str:
    if result.are_stated:
        return "As the input states them. They are rounded, and need not multiply exactly."
    useful, parts = result.useful, []
    if useful:
        ranks = format_count(context.analysis.run.rank_count, "rank")
        length = seconds(useful.window_s)
        if not useful.is_elapsed:
            length += f" of {time_noun(context.analysis)}"
        parts.append(f"Over {length} on {ranks}, without MPI's start and end.")
        if useful.max_is_estimate:
            parts.append(
                "Only sums and extremes were recorded, so the two factors are estimates: the "
                "busiest rank is taken to have the least time in every MPI call."
            )
    if is_hybrid:
        parts.append("Threads that idle while their rank is in MPI count against MPI.")
    if context.analysis.primary and context.analysis.primary.sampled:
        parts.append("Estimated from samples.")
    return " ".join(parts)


def _tree(context: Context, result: Efficiencies) -> EfficiencyTree:
    values = result.values
    models = tuple(key for key in _MODELS if key in values)
    below = _FACTORS.get(models[0], models) if len(models) == 1 else models
    label, meaning = _LABELS_AND_HELP["parallel_efficiency"]
    root = Factor(label, values["parallel_efficiency"], meaning, _factors(below, values))
    return EfficiencyTree("", _caption(result, context, len(models) > 1), root)


def section(context: Context) -> SectionContent | None:
    result = efficiencies(context.analysis)
    blocks: list[Block] = [_tree(context, result)] if "parallel_efficiency" in result.values else []
    if blocks and (flaw := shortage_of_cpus(context.report.findings)):
        blocks.insert(0, Text(("⚠ ", *flaw.problem, ".")))
    if not blocks and samples_miss_time(context.analysis):
        blocks.append(Text((explain_missing_efficiency(context.analysis),), "verdict"))
    if len(regions := context.table("region_efficiencies")):
        columns = [*_REGIONS, _OFFLOAD] if regions[_OFFLOAD.key].notna().any() else _REGIONS
        blocks.append(Table("region-efficiencies", "By region", columns, regions))
    if len(nodes := context.table("nodes")) > 1:
        note = "The interactive summary and hotspots can be limited to one node."
        if len(nodes) > _MAX_LISTED_NODES and nodes["mpi_share"].notna().all():
            unusual = distance_from_median(nodes["mpi_share"]).round(3)
            nodes = nodes.loc[unusual.sort_values(ascending=False, kind="stable").index]
            note = f"Those whose share of MPI is furthest from the median come first. {note}"
        blocks.append(Table("nodes", "Nodes", _NODES, nodes, shown=8, note=note))
    return SectionContent(_GUIDE, blocks) if blocks else None
