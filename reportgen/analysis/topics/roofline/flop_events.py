"""A whole program's operations and bytes per second, from the events that perf stat counted."""

from typing import NamedTuple

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.counters.event_sets import count_rows, counted_seconds, run_values
from reportgen.analysis.topics.counters.events import parse_event_name
from reportgen.model.schema.roofline import ANY_PRECISION, MEMORY


class _FlopEvent(NamedTuple):
    precision: str
    operations: int
    # The kinds of instruction that it counts, as the bits of Intel's unit mask.
    kinds: int


_INTEL = "fp_arith_inst_retired_"
# Of events that count the same, the earlier is used. Intel counts a fused instruction twice.
_EVENTS = {
    **{
        f"{_INTEL}{form}_{word}": _FlopEvent(precision, (bits // size) or 1, 1 << (2 * step + bit))
        for bit, (word, precision, size) in enumerate(
            (("double", "fp64", 64), ("single", "fp32", 32))
        )
        for step, (form, bits) in enumerate(
            (("scalar", 0), ("128b_packed", 128), ("256b_packed", 256), ("512b_packed", 512))
        )
    },
    f"{_INTEL}scalar": _FlopEvent(ANY_PRECISION, 1, 0x03),
    f"{_INTEL}4_flops": _FlopEvent(ANY_PRECISION, 4, 0x18),
    f"{_INTEL}8_flops": _FlopEvent(ANY_PRECISION, 8, 0x60),
    "fp_ret_sse_avx_ops_all": _FlopEvent(ANY_PRECISION, 1, 0xFF),
    "fp_fixed_ops_spec": _FlopEvent(ANY_PRECISION, 1, 0x3F),
    # For each 128 bits of SVE's vectors, whose width is not known.
    "fp_scale_ops_spec": _FlopEvent(ANY_PRECISION, 1, 0xC0),
}
# Many chips have no events for 512 bits.
_NEEDED_KINDS = {"fp64": 0x15, "fp32": 0x2A, ANY_PRECISION: 0x3F}


def counted_program(analysis: RunAnalysis) -> dict[str, object] | None:
    """A row like those of `throughputs`, or None if no operations were counted."""
    if not len(analysis.run["counts"]) or not (seconds := counted_seconds(analysis)):
        return None
    rows = count_rows(analysis)
    totals = rows[~rows["derived"]].groupby("name")["value"].sum(min_count=1).dropna()
    counts: dict[str, float] = {}
    is_partial = False
    for name, total in totals.items():
        event = parse_event_name(str(name))
        # With a mask of its own, an event counts instructions of several widths.
        if event.event in _EVENTS and not event.terms and event.level != "k":
            counts[event.event] = max(total, counts.get(event.event, 0))
            # The other type of core has no such events.
            is_partial |= bool(event.core_type)
    rates: dict[str, float] = {}
    kinds = 0
    for name, known in _EVENTS.items():
        if name in counts and not kinds & known.kinds:
            kinds |= known.kinds
            rates[known.precision] = rates.get(known.precision, 0) + counts[name] * known.operations
    if not rates:
        return None
    is_partial |= counts.get("fp_scale_ops_spec", 0) > 0
    is_partial |= any(_NEEDED_KINDS[precision] & ~kinds for precision in rates)
    values = run_values(analysis)
    cores = values.get("busy_cores")
    return {precision: count / seconds for precision, count in rates.items()} | {
        "seconds": seconds,
        MEMORY: values.get("dram_total_rate"),
        "threads": max(1, round(cores)) if cores else None,
        "is_partial": is_partial,
    }
