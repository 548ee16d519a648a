"""Random GPU jobs with all that folding must get right. Times are microseconds."""

import random
from itertools import count
from pathlib import Path

from builders import gpu_span, span, trace_text, write_file
from gpu_builders import ALLREDUCE, NCCL_STREAM, described, on_clock

STEP = 6000
_COPIES = {
    "Memcpy HtoD (Pageable -> Device)": "cudaMemcpyAsync",
    "Memcpy DtoH (Device -> Pinned)": "cudaMemcpy",
}


class _Rank:
    def __init__(self, chance: random.Random) -> None:
        self.chance, self.events, self.ids, self.free = chance, [], count(1), 0

    def call(self, name, start, duration, tid=100):
        arguments = {"correlation": (correlation := next(self.ids))}
        self.events.append(span(name, start, duration, cat="cuda_runtime", args=arguments, tid=tid))
        return correlation

    def work(self, name, earliest, duration, **fields):
        start = max(earliest, self.free) + self.chance.choice([-1, 0, 1, 40])
        self.free = start + duration
        self.events.append(gpu_span(name, start, duration, **fields))

    def operator(self, start, tid):
        """It takes 100 at most, and may overlap the next."""
        chance, size = self.chance, self.chance.choice([8, 64])
        shapes = {"Input Dims": [[size, 8], [8, 8]], "Input type": ["float"] * 2}
        length = chance.choice([50, 70, 90, 90, 103])
        self.events.append(span("aten::mm", start, length, cat="cpu_op", args=shapes, tid=tid))
        for name in chance.choices(["aten::t", "aten::view"], k=2):
            self.events.append(span(name, start + 1, chance.choice([0, 2]), cat="cpu_op", tid=tid))
        kind = chance.randrange(8)
        if kind == 0:
            name = chance.choice(list(_COPIES))
            correlation = self.call(_COPIES[name], start + 5, 40, tid)
            sizes = {"bytes": size << 14, "correlation": correlation}
            self.work(name, start + 10, 150, cat="gpu_memcpy", **sizes)
            return
        correlation = self.call(
            "cudaGraphLaunch" if kind == 1 else "cudaLaunchKernel", start + 5, 9, tid
        )
        # The launch of some is not recorded.
        link = {} if kind == 2 else {"correlation": correlation}
        for _ in range(3 if kind == 1 else 1):
            grid = [chance.choice([1, size]), 1, 1]
            self.work(f"gemm{size}", start + 15, chance.randrange(30), grid=grid, **link)


def gpu_job(folder: Path, seed=0, *, ranks=4, step="ProfilerStep#{}", offset=0) -> Path:
    """Five steps. Each rank's clock is ahead of the one before it by `offset`."""
    for number in range(ranks):
        rank = _Rank(random.Random(f"{seed} {number}"))
        for at in range(5):
            first, last = at * STEP, (at + 1) * STEP
            rank.events.append(span(step.format(at), first, STEP - 1, cat="user_annotation"))
            rank.events.append(span("enumerate(DataLoader)", first + 1, 700, cat="user_annotation"))
            for operator in range(30):
                rank.operator(first + 800 + 100 * operator, 100 if operator < 20 else 101)
            rank.call("cudaStreamSynchronize", first + 3900, 300)
            ready = last - 1500 + 200 * number
            rank.events.append(span("c10d::allreduce_", ready - 20, 15, cat="cpu_op"))
            about = described("allreduce", 1000, ranks)
            about["correlation"] = rank.call("cudaLaunchKernel", ready - 15, 5)
            rank.events.append(
                gpu_span(ALLREDUCE, ready, last - 50 - ready, stream=NCCL_STREAM, **about)
            )
        about = {"backend": "nccl", "rank": number, "world_size": ranks}
        events = on_clock(rank.events, 1_000_000 + number * offset)
        text = trace_text(events, schemaVersion=1, distributedInfo=about)
        write_file(folder / f"rank-{number}.json", text)
    return folder
