"""Regions and kernels against the machine's ceilings for arithmetic and for memory traffic."""

import re

import pyarrow.compute as pc

from reportgen.analysis.core.declarations import ComparedTable, GateMetric, Topic
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run

COUNTED_TIME = "counted_time_s"
_FLOP_EVENT = re.compile(r"fp_(?:arith_inst_retired|ret_sse_avx_ops|fixed_ops|scale_ops)", re.I)
# Of PyTorch's operators, in the JSON of their arguments.
_TELLS_FLOPS = r'"Input Dims":|"flops":'


@cached_per_run
def applies(analysis: RunAnalysis) -> bool:
    """Whether it may have points. Working them out waits for an output that shows them."""
    run = analysis.run
    has_events = any(map(_FLOP_EVENT.search, run["counts"]["name"].unique().to_pylist()))
    return bool(len(run["throughputs"])) or has_events or _may_have_operators(analysis)


def has_points(analysis: RunAnalysis) -> bool:
    if not applies(analysis):
        return False
    from reportgen.analysis.topics.roofline.points import measured_points

    return bool(len(analysis.run["throughputs"]) or len(measured_points(analysis)))


def _may_have_operators(analysis: RunAnalysis) -> bool:
    run = analysis.run
    if not pc.any(pc.starts_with(run["functions"]["name"], "aten::")).as_py():
        return False
    return bool(pc.any(pc.match_substring_regex(run["arguments"]["json"], _TELLS_FLOPS)).as_py())


def has_only_throughputs(analysis: RunAnalysis) -> bool:
    """Whether no code was measured, so that nothing can be said of functions."""
    run = analysis.run
    return len(run["throughputs"]) > 0 and not (len(run["functions"]) or len(run["counts"]))


TOPIC = Topic(
    package=__name__,
    title="Roofline",
    applies=applies,
    summary_keys=(COUNTED_TIME,),
    compared_tables=(
        ComparedTable(
            "counted_regions",
            "counted_region",
            "Counted regions and kernels",
            ("name",),
            ("time_s", "bytes", "flops"),
            gates=True,
            sums_ranks=False,
        ),
        ComparedTable(
            "roofline",
            "roofline",
            "Roofline",
            ("name",),
            ("flops_per_s", "roof_efficiency"),
            are_parts=False,
            sums_ranks=False,
        ),
    ),
    gate_metrics={COUNTED_TIME: GateMetric("counted time", always=False)},
    speed_metric=lambda analysis: COUNTED_TIME if has_only_throughputs(analysis) else None,
)
