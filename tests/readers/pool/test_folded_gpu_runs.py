"""Folded runs with device work or OpenMP tell exactly what the whole ones do."""

import json
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from builders import ROOT
from folded_jobs import gpu_job
from hpc_builders import Trace
from shard_builders import json_of, load_whole_and_folded

import reportgen
from reportgen.analysis.compare import wall_clock
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.timeline.events import collect_events
from reportgen.analysis.topics.gpu.devices import devices_table
from reportgen.archive import adding, bundles
from reportgen.model.columns import column, table_of_rows
from reportgen.model.intervals import IntervalSet, union
from reportgen.model.merge import merge
from reportgen.model.reduction import folded_count, reading
from reportgen.model.reduction.folding import fold
from reportgen.model.reduction.reading import unfold
from reportgen.model.reduction.shards import Shards
from reportgen.model.schema import FactGroup, TrackKind
from reportgen.model.select import keep_kinds
from reportgen.render.json_csv import render_json
from reportgen.sections.timeline.coarsen import downsample_events


def assert_same_events(folded, whole):
    """A window numbers the stacks anew, so those are left out."""
    again = unfold(folded)
    spans = [run["spans"].drop(["stack", "unfinished"]) for run in (again, whole)]
    assert spans[0] == spans[1]
    assert again["flows"].sort_by("target") == whole["flows"].sort_by("target")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("job", "options"),
    [
        ({"seed": 1, "offset": 50_000}, {}),
        ({"seed": 2, "step": "iteration"}, {"window": "7%:93%", "redact": True}),
        ({"seed": 3, "step": "Optimizer.step#SGD.step"}, {}),
    ],
)
def test_every_number_stays(tmp_path, monkeypatch, job, options):
    whole, folded = load_whole_and_folded(monkeypatch, gpu_job(tmp_path, **job), **options)
    assert len(Shards(folded[0])) == 4
    assert folded_count(folded[0]) > len(whole[0]["spans"]) / 2
    expected = json_of(whole)
    assert json_of(folded) == expected
    assert_same_events(folded[0], whole[0])
    tables = expected["runs"][0]["tables"]
    assert {"steps", "collective_ranks", "transfers", "stream_queues", "findings"} <= tables.keys()
    assert any(row["source"] == "clocks" for row in tables["diagnostics"]) == ("offset" in job)


@pytest.mark.parametrize("seed", range(4))
def test_unfolding_gives_every_span_and_launch_back(tmp_path, seed):
    (whole,) = reportgen.load(gpu_job(tmp_path, seed, ranks=1))
    folded = fold(whole, tmp_path, 10 * seed)
    assert unfold(folded)["spans"] == whole["spans"]
    for kinds in ({"host", "device"}, {"device"}, {"host"}):
        part = keep_kinds(folded, kinds)
        assert part.parts
        assert_same_events(part, keep_kinds(whole, kinds))


@pytest.mark.slow
def test_a_real_trace(tmp_path):
    whole = reportgen.load(ROOT / "examples" / "pytorch" / "gpu")
    folded = [fold(whole[0], tmp_path, 100)]
    assert folded_count(folded[0]) > len(whole[0]["spans"]) / 2
    assert json_of(folded) == json_of(whole)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        whole, folded = load_whole_and_folded(patch, gpu_job(tmp_path_factory.mktemp("job")))
    return whole[0], folded[0]


@pytest.mark.slow
def test_processes_that_share_a_gpu_are_one_shard(job):
    def sharing(run):
        devices = np.flatnonzero(run.tracks_of(TrackKind.DEVICE)).tolist()
        facts = [(devices[n], FactGroup.DEVICE, "System number", "0") for n in (1, 2)]
        return run.with_tables(
            facts=pa.concat_tables([run["facts"], table_of_rows("facts", facts)])
        )

    whole, folded = map(sharing, job)
    assert len(Shards(folded)) == 3
    expected = json_of([whole])
    assert json_of([folded]) == expected
    shared = [row["sharing_processes"] for row in expected["runs"][0]["tables"]["devices"]]
    assert shared == [None, 2, 2, None]


def test_the_timeline_shows_folded_work_as_blocks(job):
    whole, folded = job
    events = collect_events(RunAnalysis(folded))
    for shown in (events, downsample_events(events, 0.3)):
        spans, blocks = shown.tables["spans"], shown.tables["blocks"]
        for stream in np.flatnonzero(whole.tracks_of(TrackKind.STREAM)):
            own, kept, merged = (
                np.asarray(table["track"]) == stream for table in (whole["spans"], spans, blocks)
            )
            assert kept.sum() + blocks["count"][merged].sum() == own.sum()
            time = spans["duration"][kept].sum() + blocks["busy"][merged].sum()
            # Work on a stream overlaps by 1 µs at most.
            assert 0 <= column(whole["spans"], "duration")[own].sum() - time <= 1000 * own.sum()
        for device, busy_s in devices_table(RunAnalysis(whole))["busy_s"].items():
            is_own = whole.ancestor(TrackKind.DEVICE) == device
            start, duration = (spans[key][is_own[spans["track"]]] for key in ("start", "duration"))
            time = IntervalSet(*union(start, start + duration)).total
            time += blocks["deviceBare"][is_own[blocks["track"]]].sum()
            assert time / 1e9 == pytest.approx(busy_s, rel=1e-4)


def _rounded(text):
    return json.loads(text, parse_float=lambda number: pytest.approx(float(number), abs=1e-9))


@pytest.mark.slow
def test_comparisons_bundles_and_archives_load_a_shard_at_a_time(job, tmp_path, monkeypatch):
    (slower,), (folded,) = load_whole_and_folded(monkeypatch, gpu_job(tmp_path / "in", 7, ranks=3))
    expected = render_json(reportgen.compare([job[0]], [slower]))
    largest, with_spans = [0], reading.with_spans

    def watched(run, spans, rows):
        largest[0] = max(largest[0], len(spans))
        return with_spans(run, spans, rows)

    monkeypatch.setattr(reading, "with_spans", watched)
    monkeypatch.setattr(wall_clock, "MAX_SLAB_INTERVALS", 500)
    monkeypatch.setattr(bundles, "MAX_BYTES_IN_MEMORY", 0)
    assert json.loads(render_json(reportgen.compare([job[1]], [folded]))) == _rounded(expected)
    added = adding.add(tmp_path / "archive", [folded])
    (stored,) = reportgen.load(next(Path(tmp_path, "archive").rglob(f"{added.entry.id}.zip")))
    assert 0 < largest[0] < len(slower["spans"]) / 2
    assert stored.parts
    assert_same_events(stored, slower)


def _openmp_rank(rank):
    chance, trace = random.Random(rank), Trace(3)
    trace.call(rank, "main", 0, 400)
    for start in range(0, 400, 100):
        trace.call(rank, "prepare", start + 1, start + 9)
        trace.parallel(
            rank, "!$omp parallel @a.c:1", start + 10, start + 90, [(start + 11, start + 89)] * 2
        )
        for thread in (0, 1):
            trace.call(rank, "!$omp parallel @a.c:1", start + 11, start + 89, thread)
            done = start + 12 + 5 * chance.randrange(6, 14)
            for time in range(start + 12, done, 5):
                trace.call(rank, chance.choice("fg"), time, time + 4, thread)
                trace.call(rank, "h", time + 1, time + chance.uniform(1, 3), thread)
            trace.call(rank, "!$omp implicit barrier @a.c:9", done, start + 89, thread)
    return trace.run()


@pytest.mark.slow
def test_openmp(tmp_path):
    ranks = [_openmp_rank(rank) for rank in range(3)]
    whole, folded = merge(ranks, "job"), merge([fold(run, tmp_path, 2) for run in ranks], "job")
    assert len(Shards(folded)) == 3
    assert folded_count(folded) > len(whole["spans"]) / 2
    expected = json_of([whole])
    assert json_of([folded]) == expected
    assert any(name.startswith(("openmp", "omp")) for name in expected["runs"][0]["tables"])
    # Without the regions around them, the calls have other paths.
    assert_same_events(keep_kinds(folded, {"host"}), keep_kinds(whole, {"host"}))
