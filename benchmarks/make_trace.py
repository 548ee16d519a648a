"""Writes a synthetic trace in the layout of PyTorch's profiler. The seed fixes every byte.

An invented model is drawn once, as trees of operators whose leaves may launch work on a GPU, and is
then replayed step after step with fresh timings. A million events make about 260 MB: three quarters
are spans, with some 400 names, and the rest are the flows from launches to the device.
"""

import argparse
import json
import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

HOST_PID, MAIN_TID, AUTOGRAD_TID = 52100, 52100, 52164
DEVICE = 0
COMPUTE_STREAMS = (7, 7, 7, 16, 24)  # the default stream gets most kernels
COPY_STREAM = 32
START_NS = 4_812_000_000_000_000  # large, so that timestamps have as many digits as real ones
TREES_PER_PASS = 1500
MAX_DEPTH = 4
LAUNCH_SHARE_OF_LEAVES = 0.45
COPY_SHARE_OF_LAUNCHES = 0.012

OPERATIONS = [
    *("add", "addmm", "bmm", "cat", "clamp", "convolution", "cumsum", "div", "dropout"),
    *("embedding", "exp", "gather", "gelu", "group_norm", "index", "layer_norm", "linear", "log"),
    *("masked_fill", "matmul", "max_pool2d", "mean", "mul", "pow", "relu", "rsqrt", "scatter"),
    *("sigmoid", "silu", "softmax", "sqrt", "sub", "sum", "tanh", "where"),
]
OPERATOR_FORMS = ["aten::{}", "aten::_{}_impl", "aten::native_{}"]
KERNEL_TYPES = ["float", "c10::Half", "c10::BFloat16", "double", "long"]
COPY_NAMES = [
    "Memcpy HtoD (Pinned -> Device)",
    "Memcpy DtoH (Device -> Pageable)",
    "Memcpy DtoD (Device -> Device)",
]
HEADER = {
    "schemaVersion": 1,
    "synthetic": True,
    "deviceProperties": [
        {"id": DEVICE, "name": "Synthetic GPU", "totalGlobalMem": 48 << 30, "numSms": 96}
    ],
    "distributedInfo": {"backend": "nccl", "rank": 0, "world_size": 1},
    "displayTimeUnit": "ms",
    "baseTimeNanoseconds": 1_700_000_000_000_000_000,
}


@dataclass(frozen=True)
class DeviceWork:
    category: str
    name: str
    runtime_call: str
    stream: int
    typical_ns: int
    details: str


@dataclass(frozen=True)
class Operator:
    name: str
    inputs: str
    children: list["Operator"]
    work: DeviceWork | None


def members(values: dict[str, object]) -> str:
    """JSON members without their braces, to be spliced into an event's args."""
    return json.dumps(values)[1:-1]


def draw_device_work(rng: random.Random, operation: str) -> DeviceWork:
    if rng.random() < COPY_SHARE_OF_LAUNCHES:
        size = 1 << rng.randrange(12, 23)
        typical_ns = 1500 + size // 20
        details = members({"bytes": size, "memory bandwidth (GB/s)": round(size / typical_ns, 6)})
        name = rng.choice(COPY_NAMES)
        return DeviceWork("gpu_memcpy", name, "cudaMemcpyAsync", COPY_STREAM, typical_ns, details)

    element = rng.choice(KERNEL_TYPES)
    name = (
        f"void at::native::tiled_{operation}_kernel<128, {element}, OffsetCalculator<2> >"
        f"(long, {element} const*, {element}*, OffsetCalculator<2>)"
    )
    blocks, threads = 1 << rng.randrange(3, 12), rng.choice([128, 256, 512])
    details = members(
        {
            "registers per thread": rng.choice([24, 40, 72, 128]),
            "shared memory": rng.choice([0, 0, 8192, 32768]),
            "blocks per SM": round(blocks / 96, 6),
            "warps per SM": round(blocks * threads / 32 / 96, 6),
            "grid": [blocks, 1, 1],
            "block": [threads, 1, 1],
            "est. achieved occupancy %": rng.randrange(5, 100),
        }
    )
    stream, typical_ns = rng.choice(COMPUTE_STREAMS), int(rng.lognormvariate(9.5, 1))
    return DeviceWork("kernel", name, "cudaLaunchKernel", stream, typical_ns, details)


def draw_operator(rng: random.Random, suffix: str, depth: int = 0) -> Operator:
    operation = rng.choice(OPERATIONS)
    shapes = [
        [1 << rng.randrange(3, 12) for _ in range(rng.choice([2, 2, 3]))]
        for _ in range(rng.choice([1, 1, 2, 2]))
    ]
    inputs = members({"Input type": [rng.choice(KERNEL_TYPES)] * len(shapes), "Input Dims": shapes})
    child_count = rng.choice([0, 0, 1, 2, 3]) if depth < MAX_DEPTH else 0
    children = [draw_operator(rng, suffix, depth + 1) for _ in range(child_count)]
    launches = not children and rng.random() < LAUNCH_SHARE_OF_LEAVES
    work = draw_device_work(rng, operation) if launches else None
    return Operator(rng.choice(OPERATOR_FORMS).format(operation + suffix), inputs, children, work)


# Each pass's thread and operators.
Passes = list[tuple[int, list[Operator]]]


def draw_passes(rng: random.Random, trees: int) -> Passes:
    return [
        (tid, [draw_operator(rng, suffix) for _ in range(trees)])
        for tid, suffix in [(MAIN_TID, ""), (AUTOGRAD_TID, "_convolution_backward_flops")]
    ]


def microseconds(nanoseconds: int) -> str:
    return f"{nanoseconds // 1000}.{nanoseconds % 1000:03}"


def span(category: str, name: str, pid: int, tid: int, start: int, end: int, args: str) -> str:
    return (
        f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {pid}, "tid": {tid},\n'
        f'    "ts": {microseconds(start)}, "dur": {microseconds(end - start)},\n'
        f'    "args": {{\n      {args}\n    }}\n  }}'
    )


def flow(phase: str, correlation: int, pid: int, tid: int, time: int) -> str:
    binding = ', "bp": "e"' if phase == "f" else ""
    return (
        f'  {{\n    "ph": "{phase}", "id": {correlation}, "pid": {pid}, "tid": {tid}, '
        f'"ts": {microseconds(time)},\n    "cat": "ac2g", "name": "ac2g"{binding}\n  }}'
    )


def track_names() -> Iterator[str]:
    streams = sorted({*COMPUTE_STREAMS, COPY_STREAM})
    for kind, pid, tid, name in [
        ("process_name", HOST_PID, 0, "python"),
        ("thread_name", HOST_PID, MAIN_TID, f"thread {MAIN_TID} (python)"),
        ("thread_name", HOST_PID, AUTOGRAD_TID, f"thread {AUTOGRAD_TID} (pt_autograd_0)"),
        ("process_name", DEVICE, 0, f"GPU {DEVICE}"),
        *(("thread_name", DEVICE, stream, f"stream {stream}") for stream in streams),
    ]:
        yield "  " + json.dumps(
            {"name": kind, "ph": "M", "pid": pid, "tid": tid, "args": {"name": name}}
        )


class Replay:
    """Runs the model on a simulated clock. A span is written when it ends, after its children."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.now = START_NS
        self.stream_free_at: dict[int, int] = {}
        self.external_ids = count(1)
        self.correlations = count(100_000)

    def steps(self, passes: Passes) -> Iterator[str]:
        """An endless run of training steps."""
        yield from track_names()
        for step in count():
            start, args = self.now, f'"External id": {next(self.external_ids)}'
            for tid, operators in passes:
                for operator in operators:
                    yield from self.run(operator, tid)
            end = self.advance(20_000)
            name = f"ProfilerStep#{step}"
            yield span("user_annotation", name, HOST_PID, MAIN_TID, start, end, args)

    def jitter(self, typical_ns: int) -> int:
        return int(typical_ns * (0.7 + 0.6 * self.rng.random()))

    def advance(self, typical_ns: int) -> int:
        self.now += self.jitter(typical_ns)
        return self.now

    def run(self, operator: Operator, tid: int) -> Iterator[str]:
        external_id = next(self.external_ids)
        start = self.advance(2000)
        for child in operator.children:
            yield from self.run(child, tid)
        if operator.work:
            yield from self.launch(operator.work, tid, external_id)
        args = f'"External id": {external_id}, {operator.inputs}, "Ev Idx": {external_id - 1}'
        yield span("cpu_op", operator.name, HOST_PID, tid, start, self.advance(4000), args)

    def launch(self, work: DeviceWork, tid: int, external_id: int) -> Iterator[str]:
        correlation = next(self.correlations)
        ids = f'"External id": {external_id}, "correlation": {correlation}'
        called, returned = self.advance(1000), self.advance(5000)
        yield span("cuda_runtime", work.runtime_call, HOST_PID, tid, called, returned, ids)
        yield flow("s", correlation, HOST_PID, tid, called)

        start = max(returned, self.stream_free_at.get(work.stream, 0)) + self.jitter(1500)
        end = self.stream_free_at[work.stream] = start + self.jitter(work.typical_ns)
        args = f'{ids}, "device": {DEVICE}, "context": 1, "stream": {work.stream}, {work.details}'
        yield span(work.category, work.name, DEVICE, work.stream, start, end, args)
        yield flow("f", correlation, DEVICE, work.stream, start)


def write_events(path: Path, header: Mapping[str, object], events: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Renamed when complete, so that an interrupted run leaves nothing that could be measured.
    partial = path.with_name(path.name + ".partial")
    with partial.open("w", encoding="ascii", newline="\n") as file:
        file.write("{\n")
        file.writelines(f"  {members({key: value})},\n" for key, value in header.items())
        file.write('  "traceEvents": [')
        for index, event in enumerate(events):
            file.write((",\n" if index else "\n") + event)
        file.write('\n  ],\n  "traceName": "synthetic.json"\n}\n')
    partial.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the file to write")
    parser.add_argument("--events", type=int, default=1_000_000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    arguments = parser.parse_args()
    if arguments.events < 1:
        parser.error("--events must be at least 1")
    replay = Replay(arguments.seed)
    events = replay.steps(draw_passes(replay.rng, TREES_PER_PASS))
    write_events(arguments.output, HEADER, islice(events, arguments.events))


if __name__ == "__main__":
    main()
