"""Damage is detected and named."""

import random
import zipfile

import pyarrow as pa
import pytest
from builders import messages, write_file
from bundling import forged, members_of, parquet_of, stored_table, write_bundle, write_zip

import reportgen
from reportgen.model.columns import with_columns
from reportgen.readers.formats.bundle import reader, verify

SPANS = "data/spans.parquet"


@pytest.fixture(scope="module")
def good(small_trace, tmp_path_factory):
    report = reportgen.analyse(reportgen.load(small_trace))
    return write_bundle(tmp_path_factory.mktemp("good") / "good.zip", report)


@pytest.fixture
def bad(tmp_path):
    return tmp_path / "bad.zip"


def assert_refused(path, cause, checks=(verify, reportgen.load)):
    for check in checks:
        with pytest.raises(reportgen.InputError) as caught:
            check(path)
        assert str(caught.value).startswith(f"{path}: ") and cause in str(caught.value)


@pytest.mark.parametrize("share", [0.02, 0.5, 0.999])
def test_cut_off(good, bad, share):
    content = good.read_bytes()
    assert_refused(write_file(bad, content[: int(len(content) * share)]), "cut off")


@pytest.mark.parametrize("name", ["manifest.json", SPANS])
def test_a_flipped_byte_names_its_member(good, bad, name):
    content = bytearray(good.read_bytes())
    content[content.index(members_of(good)[name]) + 300] ^= 1
    assert_refused(write_file(bad, bytes(content)), f"damaged: {name}")


@pytest.mark.slow
def test_no_flipped_byte_changes_the_data_unnoticed(good, bad):
    (run,), content, chance = reportgen.load(good), good.read_bytes(), random.Random(6)
    anywhere, listing = range(len(content)), range(len(content) - 800, len(content))
    refused = 0
    for place in [*range(0, 45, 5), *chance.sample(anywhere, 15), *chance.sample(listing, 25)]:
        changed = bytearray(content)
        changed[place] ^= 1 << chance.randrange(8)
        try:
            (again,) = reportgen.load(write_file(bad, bytes(changed)))
        except reportgen.InputError:
            refused += 1
        else:
            assert again.tables == run.tables
    assert refused > 20


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({SPANS: None}, f"{SPANS} is missing"),
        ({"manifest.json": None}, "manifest.json is missing"),
        ({"manifest.json": b"{"}, "manifest.json is not valid"),
        ({"extra.txt": b""}, "extra.txt, which the manifest does not list"),
        ({"report.html": b"<p>REPORT</p>"}, "report.html does not match its checksum"),
        ({"report.html": b"<p>"}, "report.html has 3 bytes, and the manifest says 13"),
    ],
)
def test_members_that_differ_from_the_manifest(good, bad, change, cause):
    members = {k: v for k, v in (members_of(good) | change).items() if v is not None}
    assert_refused(write_zip(bad, members), cause)


def test_a_member_given_twice(good, bad):
    write_zip(bad, members_of(good))
    with zipfile.ZipFile(bad, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr("report.html", b"<p>report</p>")
    assert_refused(bad, "report.html 2 times")


@pytest.mark.parametrize("name", ["../out", "/out", "data/../../out", "..\\out", "C:out"])
def test_names_that_would_leave_the_folder(good, bad, name):
    assert_refused(forged(good, bad, {name: b"x"}), "no safe member name")
    assert_refused(write_zip(bad, members_of(good) | {name: b"x"}), "no safe member name")


def test_a_newer_version_is_refused_whatever_else_it_changed(good, bad):
    forged(good, bad, manifest=lambda m: m.update(format_version=2, runs="new", members=None))
    assert_refused(bad, "format version 2, and this release reads versions up to 1. Upgrade")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda run: run["rows"].update(spans=12), "has 11 rows, and the manifest says 12"),
        (lambda run: run["rows"].pop("spans"), "has 11 rows, and the manifest says 0"),
        (lambda run: run["rows"].update(marks=1), "does not list data/marks.parquet"),
        (lambda run: run.update(labels={"size": 4}), "$.runs[0].labels"),
        (lambda run: run.update(extent=[5, 1]), "ends before it starts"),
        (lambda run: run.update(extent=None), "no extent"),
        (lambda run: run.update(wall_clock=True, origin_ns=10**30), "origin"),
    ],
)
def test_a_manifest_that_lies(good, bad, change, cause):
    forged(good, bad, manifest=lambda manifest: change(manifest["runs"][0]))
    assert_refused(bad, cause, [reportgen.load])


@pytest.mark.parametrize(
    ("name", "column", "value", "cause"),
    [
        ("spans", "frame", 99, "spans.frame points outside frames"),
        ("spans", "track", -1, "spans.track points to no row of tracks"),
        ("spans", "parent", None, "spans.parent lacks a value"),
        ("spans", "duration", -5, "negative duration"),
        ("spans", "start", 10**12, "not sorted"),
        ("spans", "run", 1, "the column run does not agree"),
        ("stacks", "parent", 0, "stacks.parent points outside stacks"),
        ("functions", "name", None, "functions.name lacks a value"),
        ("tracks", "kind", "planet", "tracks.kind cannot be 'planet'"),
    ],
)
def test_tables_that_break_the_model(good, bad, name, column, value, cause):
    table = stored_table(good, name)
    table = with_columns(table, **{column: [value, *table[column].to_pylist()[1:]]})
    forged(good, bad, {f"data/{name}.parquet": parquet_of(table)})
    assert_refused(bad, cause, [reportgen.load])


def test_a_column_of_another_type_and_a_file_that_is_no_parquet(good, bad):
    spans = stored_table(good, "spans")
    spans = spans.drop_columns("start").append_column("start", pa.array(["x"] * 11))
    forged(good, bad, {SPANS: parquet_of(spans)})
    assert_refused(bad, "the column start is string, not int64", [reportgen.load])
    forged(good, bad, {SPANS: b"PAR1 and nothing else"})
    assert_refused(bad, f"{SPANS} cannot be read as Parquet", [reportgen.load])


def test_a_zip_bomb(good, bad):
    members = members_of(good) | {"report.html": bytes(40 << 20)}
    assert_refused(write_zip(bad, members, zipfile.ZIP_DEFLATED), "zip bomb")


def test_texts_that_would_not_fit_into_memory(good, bad, monkeypatch):
    # One text of 100 kB in each of 7 rows, on a machine of 500 kB.
    monkeypatch.setattr(reader, "_memory_bytes", lambda: 500_000)
    functions = with_columns(stored_table(good, "functions"), name=["x" * 100_000] * 7)
    forged(good, bad, {"data/functions.parquet": parquet_of(functions, compression="zstd")})
    assert_refused(bad, "more than this machine's memory", [reportgen.load])


def test_a_damaged_bundle_in_a_folder_is_named_and_skipped(good, tmp_path):
    write_file(tmp_path / "a.zip", good.read_bytes())
    write_file(tmp_path / "b.zip", good.read_bytes()[:-50])
    (run,) = reportgen.load(tmp_path)
    assert "Skipped: the bundle is damaged: it is cut off" in messages(run)


def test_another_zip_is_no_bundle(bad):
    write_zip(bad, {"manifest.json": "{}", "trace.json": "[]"})
    assert_refused(bad, "unpack it first", [reportgen.load])
