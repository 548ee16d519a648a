"""Random MPI programs as OTF2 archives, and thresholds that make small inputs count as large."""

import json
import random
import time

import otf2_writer
import pytest
from bundling import render_bundle

import reportgen
from reportgen.model.reduction import folding
from reportgen.readers.pool import plan
from reportgen.render.html import render_html
from reportgen.render.json_csv import render_json
from reportgen.sections import build_pages

MS = 10**6
_SEND, _RECEIVE, _BEGIN, _END, _ALLREDUCE = 14, 18, 22, 23, b"\x0b"
_FUNCTIONS = ("solve", "pack", "norm", "write")


def halo_archive(folder, seed=0, ranks=4, steps=12, clock=lambda rank, time: time):
    """In each step a rank runs a random call tree, passes a message on, and joins an allreduce."""
    chance, archive = random.Random(seed), otf2_writer.Archive(folder, ranks)

    def work(rank, start, depth):
        name, now = chance.choices(_FUNCTIONS, (20, 20, 20, 1))[0], start
        archive.enter(rank, clock(rank, start), name)
        for _ in range(chance.randrange(5) if depth else 0):
            now = work(rank, now + chance.choice((0, chance.randrange(MS))), depth - 1)
        now += chance.choices((0, chance.randrange(MS * (1 + rank))), (1, 30))[0]
        archive.leave(rank, clock(rank, now), name)
        return now

    def call(rank, name, start, end, *inner):
        archive.call(rank, name, clock(rank, start), clock(rank, end), *inner)

    now = 10**9
    for rank in range(ranks):
        archive.enter(rank, clock(rank, now), "main")
        call(rank, "MPI_Init", work(rank, now, 2), now + 200 * MS)
    now += 200 * MS
    for _ in range(steps):
        ready = [work(rank, work(rank, now, 3), 2) for rank in range(ranks)]
        received = [max(ready[rank], ready[rank - 1]) + 9000 for rank in range(ranks)]
        now = max(received) + 5000
        for rank, (start, end) in enumerate(zip(ready, received, strict=True)):
            call(rank, "MPI_Send", start, start + 2000, (_SEND, (rank + 1) % ranks, 0, 7, 64))
            archive.enter(rank, clock(rank, start + 2000), "MPI_Recv")
            archive.event(rank, clock(rank, end), _RECEIVE, (rank - 1) % ranks, 0, 7, 64)
            archive.leave(rank, clock(rank, end), "MPI_Recv")
            archive.enter(rank, clock(rank, end), "MPI_Allreduce")
            archive.event(rank, clock(rank, end), _BEGIN)
            archive.event(rank, clock(rank, now), _END, _ALLREDUCE, 0, None, 8, 8)
            archive.leave(rank, clock(rank, now), "MPI_Allreduce")
    for rank in range(ranks):
        call(rank, "MPI_Finalize", now, now + MS)
        archive.leave(rank, clock(rank, work(rank, now + MS, 1)), "main")
    return archive.write()


def cut_small(patch: pytest.MonkeyPatch, *, fold=False, longest=20):
    """An archive is read in groups of about a rank, by a pool if there may be one."""
    patch.setattr(plan, "OTF2_SHARD_BYTES", 9000)
    patch.setattr(plan, "WORK_OF_A_WORKER", 1)
    if fold:
        patch.setattr(plan, "MIN_WORK_TO_FOLD", 0)
        patch.setattr(plan, "MAX_KEPT_SPANS", longest)
        patch.setattr(folding, "MAX_UNFOLDED_SPANS", 0)


def load_whole_and_folded(patch: pytest.MonkeyPatch, *inputs, **options):
    cut_small(patch)
    whole = reportgen.load(*inputs, **options)
    cut_small(patch, fold=True)
    return whole, reportgen.load(*inputs, **options)


def json_of(runs, **options):
    return json.loads(render_json(reportgen.analyse(runs, **options)))


# Its files say what the worker that reads them shall do.
_PLUGIN = """
import os, pathlib, time
from reportgen import plugin

def read(source, recording):
    print("a plug-in may print")
    if b"stall" in source.head:
        mark = source.path.with_name("." + source.path.name)
        if not mark.exists():
            mark.with_suffix(".new").write_text(str(os.getpid()))
            mark.with_suffix(".new").rename(mark)
            time.sleep(120)
    if b"fail" in source.head:
        raise ValueError("it was told to")
    recording.span("work", 0, 1000)

reader = plugin.Reader(lambda source: source.head.startswith(b"ORDERS"), read)
"""


def install_plugin(folder):
    metadata = folder / "orders-1.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: orders\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[reportgen.readers.v1]\norders = orders:reader\n")
    (folder / "orders.py").write_text(_PLUGIN)
    return folder


def stalled_worker(path):
    """The process id of the worker that has begun to read this file."""
    mark = path.with_name(f".{path.name}")
    for _ in range(2400):
        if mark.exists():
            return int(mark.read_text())
        time.sleep(0.05)
    raise TimeoutError(path)


def outputs_of(runs):
    """The bundle holds the page and the JSON too."""
    report = reportgen.analyse(runs)
    page = render_html(report.title, build_pages(report), 10**7, None)
    return render_bundle(report, page, None, render_json(report))
