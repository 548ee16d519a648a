"""PyTorch traces of GPU jobs, written from a few numbers. Times are microseconds."""

from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from builders import Event, analysed, gpu_span, span, trace_text, write_file

import reportgen

ALLREDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*, unsigned long, ncclWork*)"
NCCL_STREAM = 20
_CORRELATIONS = count(1)


def launched(name: str, call: float, start: float, duration: float, **fields: Any) -> list[Event]:
    """Device work with the call that launches it."""
    correlation = next(_CORRELATIONS)
    return [
        span("cudaLaunchKernel", call, 1, cat="cuda_runtime", args={"correlation": correlation}),
        gpu_span(name, start, duration, correlation=correlation, **fields),
    ]


def described(operation: str, elements: int, members: int, **more: Any) -> dict[str, Any]:
    """The arguments that PyTorch gives a collective's kernel."""
    sizes = {"In msg nelems": elements, "Out msg nelems": elements, "Group size": members}
    return {"Collective name": operation, "dtype": "Float", **sizes} | more


def training(
    computes: Sequence[Sequence[float]], transfer: float = 100, *, bare: bool = False
) -> list[list[Event]]:
    """Each rank's events. In each step a rank computes for its given time, and then all reduce."""
    ranks: list[list[Event]] = [[] for _ in computes[0]]
    arguments = {} if bare else described("allreduce", 250_000, len(ranks))
    start = 0.0
    for step, times in enumerate(computes):
        end = start + 10 + max(times) + transfer
        for events, time in zip(ranks, times, strict=True):
            ready = start + 10 + time
            events += [
                span(f"ProfilerStep#{step}", start, end - start, cat="user_annotation"),
                *launched(f"gemm{step % 4}", start + 1, start + 10, time),
                *launched(
                    ALLREDUCE, start + 3, ready, end - ready, stream=NCCL_STREAM, **arguments
                ),
            ]
        start = end
    return ranks


def on_clock(events: Iterable[Event], offset: float, rate: float = 1) -> list[Event]:
    return [one | {"ts": one["ts"] * rate + offset, "dur": one["dur"] * rate} for one in events]


def job_of(
    folder: Path, ranks: Sequence[Sequence[Event]], hosts: Sequence[str] = ()
) -> reportgen.Run:
    for rank, events in enumerate(ranks):
        header: dict[str, Any] = {"host_name": hosts[rank]} if hosts else {}
        header["distributedInfo"] = {"backend": "nccl", "rank": rank, "world_size": len(ranks)}
        text = trace_text(on_clock(events, 1_000_000), schemaVersion=1, **header)
        write_file(folder / "job" / f"rank-{rank}.json", text)
    (run,) = reportgen.load(folder / "job")
    return run


def job_report(folder: Path, *ranks: Sequence[Event]) -> reportgen.RunReport:
    return analysed(job_of(folder, ranks))


def findings_of(report: reportgen.RunReport, *ids: str) -> dict[str, dict[str, Any]]:
    return {
        row["id"]: row for row in report.tables["findings"].to_dict("records") if row["id"] in ids
    }
