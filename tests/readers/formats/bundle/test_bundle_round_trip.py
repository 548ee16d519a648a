"""What goes into a bundle comes out again."""

import gzip
import io
import json
import shutil
import sys
import zipfile

import pytest
from builders import EXAMPLES, messages, span, trace_text, write_file
from bundling import members_of, render_bundle, stored_table, write_bundle, write_zip

import reportgen
from reportgen.model.stored_runs import without_stored_baselines
from reportgen.readers.formats.bundle import container, read_manifest, read_member, verify
from reportgen.render.json_csv import render_json

pytestmark = pytest.mark.slow

FIELDS = ("name", "format", "origin_ns", "wall_clock", "extent", "stated_elapsed_ns", "labels")


def assert_same(runs, again):
    for run, other in zip(runs, again, strict=True):
        for key in (*FIELDS, "world_size", "synthetic"):
            assert getattr(other, key) == getattr(run, key)
        assert other.tables.keys() == run.tables.keys()
        for name, table in run.tables.items():
            assert other[name].equals(table, check_metadata=True), name


def trace(folder, name, length, **header):
    events = [span("main", 0, length), span("step", 10, 20)]
    return write_file(folder / name, trace_text(events, **header))


def bundled(path, *inputs, **options):
    return write_bundle(path, reportgen.analyse(reportgen.load(*inputs, **options)))


@pytest.fixture(scope="module")
def small(small_trace, tmp_path_factory):
    return bundled(tmp_path_factory.mktemp("bundle") / "run.zip", small_trace)


@pytest.mark.parametrize(
    "example",
    [
        "mpi/imbalanced",
        "perf/perf.txt.gz",
        "python/profile.prof",
        "python/stacks.folded",
        "pytorch/cpu",
        "pytorch/gpu",
        "scaling/timings.csv",
    ],
)
def test_an_example_gives_the_same_tables_from_its_bundle(example, tmp_path):
    runs = reportgen.load(EXAMPLES / example)[:2]
    bundle = write_bundle(tmp_path / "any-name", reportgen.analyse(runs))
    assert_same(runs, reportgen.load(bundle))


def test_masking_and_figures_are_neither_lost_nor_repeated(tmp_path):
    source = trace(tmp_path, "a.json", 100, command="app --password hunter2", env={"API_KEY": "k"})
    runs = reportgen.load(source, figures=["tokens/s=5,7", "latency=3:lower"])
    bundle = write_bundle(tmp_path / "run.zip", reportgen.analyse(runs))
    source.unlink()
    (again,) = reportgen.load(bundle)
    assert_same(runs, [again])
    assert again["figures"]["value"].to_pylist() == [5, 7, 3]
    assert again["diagnostics"]["source"].to_pylist().count("masking") == 1


def test_equal_input_gives_equal_bytes_even_by_way_of_a_bundle(small, small_trace, tmp_path):
    copy = shutil.copy(small_trace, tmp_path)
    assert bundled(tmp_path / "a.zip", copy).read_bytes() == small.read_bytes()
    assert bundled(tmp_path / "b.zip", small).read_bytes() == small.read_bytes()


def test_any_parquet_reader_can_join_the_tables(small):
    spans, frames, functions = (
        stored_table(small, name).to_pandas() for name in ("spans", "frames", "functions")
    )
    joined = spans.merge(frames, left_on=["run", "frame"], right_on=["run", "row"]).merge(
        functions, left_on=["run", "function"], right_on=["run", "row"]
    )
    assert joined.groupby("name")["duration"].sum()["solve"] == 106_000_000


def test_it_is_read_from_standard_input(small, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(small.read_bytes())))
    assert_same(reportgen.load(small), reportgen.load("-"))


def test_it_is_read_unzipped_zipped_anew_and_compressed(small, tmp_path):
    runs, members = reportgen.load(small), members_of(small)
    with zipfile.ZipFile(small) as archive:
        archive.extractall(tmp_path / "unzipped")
    backwards = {"data/": b"", **dict(reversed(members.items()))}
    write_zip(tmp_path / "anew.zip", backwards, zipfile.ZIP_DEFLATED)
    write_file(tmp_path / "run.zip.gz", gzip.compress(small.read_bytes()))
    for name in ("unzipped", "anew.zip", "run.zip.gz"):
        assert_same(runs, reportgen.load(tmp_path / name))


def test_format_and_merge_leave_a_bundle_as_it_is(small, small_trace):
    assert_same(reportgen.load(small), reportgen.load(small, format="folded", merge=True))
    with pytest.raises(reportgen.InputError, match="is no bundle"):
        reportgen.load(small_trace, format="bundle")


def test_bundles_in_a_folder_are_told_apart_by_their_names(tmp_path):
    for build, length in (("b1", 100), ("b2", 300)):
        bundled(tmp_path / "all" / f"{build}.zip", trace(tmp_path, "app.json", length))
    runs = reportgen.load(tmp_path / "all")
    assert [(run.name, run.elapsed_s) for run in runs] == [("b1/app", 1e-4), ("b2/app", 3e-4)]


def test_a_bundle_beside_its_own_input_is_not_counted_twice(tmp_path):
    bundled(tmp_path / "run.zip", trace(tmp_path, "app.json", 100))
    (run,) = reportgen.load(tmp_path)
    assert "bundle of files that are read themselves" in messages(run)


def test_runs_of_two_tables_stay_of_two_inputs(tmp_path):
    tables = [write_file(tmp_path / n, f"size,time\n1,{t}\n2,5\n") for n, t in (("a", 8), ("b", 9))]
    bundle = bundled(tmp_path / "run.zip", *tables)
    runs = reportgen.load(bundle)
    assert runs[0].paths == runs[1].paths != runs[2].paths == runs[3].paths
    assert render_json(reportgen.analyse(runs)) == read_member(bundle, "report.json")


def test_a_bundle_is_never_overwritten_by_its_own_report(small):
    with pytest.raises(reportgen.InputError, match="is also an input"):
        reportgen.write(reportgen.analyse(reportgen.load(small)), json=small)


def test_strict_refuses_a_stored_repair(tmp_path):
    cut = write_file(tmp_path / "cut.json", trace(tmp_path, "a.json", 100).read_text()[:-12])
    with pytest.raises(reportgen.InputError, match=r"run\.zip: needs a repair"):
        reportgen.load(bundled(tmp_path / "run.zip", cut), strict=True)


def test_it_serves_as_a_baseline(tmp_path):
    baseline = bundled(tmp_path / "old.zip", trace(tmp_path, "old.json", 100_000))
    candidate = reportgen.load(trace(tmp_path, "new.json", 150_000))
    report = reportgen.compare(reportgen.load(baseline), candidate)
    row = report.tables["comparison"].query("scope == 'run'").iloc[0]
    assert (row["change"], report.passed) == (pytest.approx(0.5), False)


def test_title_notes_and_budgets_come_back_unless_others_are_given(tmp_path):
    notes = write_file(tmp_path / "notes.md", "Some *words* and [a link](https://example.org).")
    runs = reportgen.load(trace(tmp_path, "a.json", 100))
    options = {"title": "Nightly", "aggregate": "max", "budgets": ["elapsed_s < 1s"]}
    report = reportgen.analyse(runs, notes=notes, **options)
    again = reportgen.load(write_bundle(tmp_path / "run.zip", report))
    back = reportgen.analyse(again)
    assert (back.title, back.aggregate, back.notes.html) == ("Nightly", "max", report.notes.html)
    assert render_json(back) == render_json(report)
    assert reportgen.analyse(again, title="Other").title == "Other"
    assert reportgen.analyse([*again, *runs]).title == "Performance report"


def test_a_comparison_comes_back_with_its_sides(tmp_path):
    old = reportgen.load(trace(tmp_path, "app.json", 100_000))
    new = reportgen.load(trace(tmp_path, "app.json", 115_000))
    report = reportgen.compare(old, new, threshold=0.2)
    runs = reportgen.load(write_bundle(tmp_path / "run.zip", report))
    assert_same([*old, *new], runs)
    assert_same(new, without_stored_baselines(runs))
    assert_same(old, without_stored_baselines(runs[:1]))
    assert render_json(reportgen.analyse(runs)) == render_json(report)


def test_the_alignment_comes_back_and_warns_only_once(tmp_path):
    runs = reportgen.load(trace(tmp_path, "a.json", 100), trace(tmp_path, "b.json", 200))
    report = reportgen.analyse(runs, align_on="absent", offsets={"b": 7})
    assert "--align-on" in set(report.runs[0].tables["diagnostics"]["source"])
    again = reportgen.load(write_bundle(tmp_path / "run.zip", report))
    assert_same(runs, again)
    assert render_json(reportgen.analyse(again)) == render_json(report)


def test_members_are_the_outputs_themselves(small_trace, tmp_path):
    report = reportgen.analyse(reportgen.load(small_trace))
    path = write_file(tmp_path / "run.zip", render_bundle(report, b"page", b"%PDF", b"{}"))
    verify(path)
    members = [read_member(path, f"report.{suffix}") for suffix in ("html", "pdf", "json")]
    assert members == [b"page", b"%PDF", b"{}"]
    manifest = read_manifest(path)
    assert manifest == json.loads(members_of(path)["manifest.json"])
    assert (manifest["format_version"], manifest["runs"][0]["rows"]["spans"]) == (1, 11)
    with pytest.raises(reportgen.InputError, match=r"holds no notes\.html"):
        read_member(path, "notes.html")


def test_a_report_that_packs_like_a_bomb_still_opens(small_trace, tmp_path, monkeypatch):
    monkeypatch.setattr(container, "_ALWAYS_ALLOWED_BYTES", 0)
    report = reportgen.analyse(reportgen.load(small_trace))
    page = b" " * 5_000_000
    path = write_file(tmp_path / "run.zip", render_bundle(report, page, None, b"{}"))
    assert read_member(path, "report.html") == page
