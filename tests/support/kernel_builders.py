"""PyTorch traces with launches, written a line for each."""

from itertools import count
from typing import Any

from builders import Event, gpu_span, report_of, span, trace_text

_CORRELATIONS = count(1)


def launch(
    name: str,
    called: float,
    start: float,
    duration: float,
    *,
    call: str = "cudaLaunchKernel",
    call_takes: float = 2,
    **fields: Any,
) -> list[Event]:
    """A runtime call and its device work. Times are microseconds."""
    ident = next(_CORRELATIONS)
    category = "gpu_memcpy" if name.startswith("Mem") else "kernel"
    return [
        span(call, called, call_takes, cat="cuda_runtime", args={"correlation": ident}),
        gpu_span(name, start, duration, category, correlation=ident, **fields),
    ]


def operator(name: str, start: float, duration: float, **args: Any) -> Event:
    spelled = {key.replace("_", " "): value for key, value in args.items()}
    return span(name, start, duration, cat="cpu_op", args=spelled)


def gpu_report(folder: Any, events: list[Event]) -> Any:
    return report_of(folder, trace_text(events, schemaVersion=1))
