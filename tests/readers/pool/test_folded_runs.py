"""A folded run tells exactly what the whole one does."""

import gc
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from builders import span, trace_text, write_file
from bundling import forged, members_of, parquet_of, write_bundle
from hpc_builders import Trace
from shard_builders import MS, cut_small, halo_archive, json_of, load_whole_and_folded

import reportgen
from reportgen.model.reduction import folded_count, folding
from reportgen.model.reduction.folding import fold
from reportgen.model.reduction.reading import unfold
from reportgen.render.json_csv import render_json

CLOCKS = {
    "true": lambda rank, time: time,
    "offset": lambda rank, time: time + rank * 70 * MS,
    "drift": lambda rank, time: time + rank * (9 * MS + time // 20_000),
}


@pytest.mark.parametrize(
    ("seed", "clock", "options"),
    [
        (1, "true", {}),
        (2, "offset", {"window": "13%:81%"}),
        (3, "drift", {"redact": True}),
        (4, "true", {"include": "host"}),
    ],
)
def test_every_number_stays(tmp_path, monkeypatch, seed, clock, options):
    archive = halo_archive(tmp_path, seed, steps=28, clock=CLOCKS[clock])
    whole, folded = load_whole_and_folded(monkeypatch, archive, **options)
    assert folded_count(folded[0]) > len(whole[0]["spans"]) / 4
    expected = json_of(whole)
    assert json_of(folded) == expected
    assert unfold(folded[0])["spans"].drop("stack") == whole[0]["spans"].drop("stack")
    tables = expected["runs"][0]["tables"]
    assert any(row["source"] == "clocks" for row in tables["diagnostics"]) == (clock != "true")
    assert "include" in options or {"critical_path", "wait_causes", "time_slices"} <= tables.keys()


def test_files_with_arguments_and_overlaps(tmp_path, monkeypatch):
    chance = random.Random(5)
    for number in range(3):
        events = [span("main", 0, 10_000, pid=number, tid=tid) for tid in (1, 2)]
        for start in range(0, 9000, 30):
            own = {"pid": number, "args": {"size": chance.choice([1, 2, start])}}
            events += [span("f", start, chance.randrange(30), **own)]
            events += [span("g", start, chance.randrange(50), pid=number, tid=2)]
        write_file(tmp_path / f"{number}.json", trace_text(events))
    whole, folded = load_whole_and_folded(monkeypatch, tmp_path, merge=True)
    assert len(folded[0].parts) == 3
    assert json_of(folded) == json_of(whole)
    assert unfold(folded[0])["spans"].drop("stack") == whole[0]["spans"].drop("stack")


def test_comparisons_and_alignment_see_folded_spans(tmp_path, monkeypatch):
    archives = [halo_archive(tmp_path / str(seed), seed, steps=6) for seed in (6, 7)]
    whole, folded = load_whole_and_folded(monkeypatch, *archives, window="30%:100%")
    assert all(run.parts for run in folded)
    options = {"per": "norm", "align_on": "pack:end"}
    reports = [reportgen.compare(runs[:1], runs[1:], **options) for runs in (whole, folded)]
    assert json.loads(render_json(reports[1])) == json.loads(render_json(reports[0]))


def _ten_calls():
    trace = Trace(0)
    trace.call(0, "main", 0, 100)
    for number in range(10):
        trace.call(0, "f", 10 * number, 10 * number + 1 + number / 2)
    return trace


def test_the_first_and_the_longest_stay(tmp_path):
    run = fold(_ten_calls().run(), tmp_path, 2)
    assert run["spans"]["start"].to_pylist() == [0, 0, 80 * MS, 90 * MS]
    # 1.5 + 2 + ... + 4.5 ms
    assert run["folds"].select(["count", "total"]).to_pylist() == [{"count": 7, "total": 21 * MS}]


def test_a_short_window_brings_every_span_back(tmp_path, monkeypatch):
    archive = halo_archive(tmp_path)
    cut_small(monkeypatch, fold=True)
    monkeypatch.setattr(folding, "MAX_UNFOLDED_SPANS", 500)
    assert reportgen.load(archive)[0].parts
    assert not reportgen.load(archive, window="40%:45%")[0].parts
    assert not reportgen.load(archive, include="mpi")[0].parts


def test_scratch_files_go_with_the_run(tmp_path, monkeypatch):
    archive, scratch = halo_archive(tmp_path / "in"), tmp_path / "scratch"
    cut_small(monkeypatch, fold=True)
    monkeypatch.setenv("REPORTGEN_SCRATCH", str(scratch))
    with pytest.raises(reportgen.InputError, match="scratch: cannot hold the scratch files"):
        reportgen.load(archive, keep_going=True)
    scratch.mkdir()
    runs = reportgen.load(archive)
    assert len(list(scratch.glob("*/*.parquet"))) == len(runs[0].parts) > 1
    del runs
    gc.collect()
    assert not list(scratch.iterdir())


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("folded")
    with pytest.MonkeyPatch.context() as patch:
        whole, folded = load_whole_and_folded(
            patch, halo_archive(folder / "in", clock=CLOCKS["offset"])
        )
    report = reportgen.analyse(folded)
    return whole[0], report, write_bundle(folder / "run.zip", report)


def test_the_page_says_what_its_timeline_lacks(bundled, tmp_path):
    whole, report, _ = bundled
    missing = len(whole["spans"]) - len(report.runs[0].analysis.run["spans"])
    reportgen.write(report, html=tmp_path / "report.html")
    assert f"timeline leaves out {missing:,} short spans" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("most", [0, 10**6])
def test_a_bundle_holds_every_span(bundled, monkeypatch, most):
    whole, report, path = bundled
    monkeypatch.setattr(folding, "MAX_UNFOLDED_SPANS", most)
    runs = reportgen.load(path)
    assert bool(runs[0].parts) == (most == 0)
    assert unfold(runs[0])["spans"].drop("stack") == whole["spans"].drop("stack")
    assert json_of(runs) == json.loads(render_json(report))


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("fold", 10**6, "points outside"),
        ("start", -(10**15), "outside the run"),
        ("duration", 1, "sums"),
    ],
)
def test_a_forged_part_is_refused(bundled, tmp_path, name, value, cause):
    member, content = next(m for m in members_of(bundled[2]).items() if "folded/" in m[0])
    table = pq.read_table(pa.BufferReader(content))
    values = pa.array([value] * len(table), table[name].type)
    table = table.set_column(table.column_names.index(name), name, values)
    path = forged(bundled[2], tmp_path / "forged.zip", {member: parquet_of(table)})
    with pytest.raises(reportgen.InputError, match=f"forged.zip: the bundle is damaged.*{cause}"):
        reportgen.load(path)
