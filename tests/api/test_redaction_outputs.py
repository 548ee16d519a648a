"""--redact removes what is private from every output, and changes no number."""

import json
import re
from dataclasses import replace

import pyarrow as pa
import pytest
from builders import EXAMPLES, event, process_name, span, thread_name, trace_text, write_file
from bundling import write_bundle
from unpacking import texts_in

import reportgen
from reportgen.model.columns import make_table, with_columns
from reportgen.model.redaction import redact
from reportgen.model.redaction.scrubber import Scrubber
from reportgen.model.schema import SCHEMAS, TABLES
from reportgen.model.schema.spec import Redaction
from reportgen.render.json_csv import render_json

pytestmark = pytest.mark.slow

# Every planted text holds it.
MARK = "zqj"


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted") / "zqjfolder"
    folder.mkdir()
    for rank in (0, 1):
        events = [
            process_name(100, "zqjtool --input zqjdata"),
            thread_name(1, "zqjthread"),
            span("main", 0, 900, args={"zqjkey": "zqjvalue"}),
            span("/home/zqjuser/zqjproject/train.py(12): step", 10, 100),
            span("load (C:\\Users\\zqjother\\zqj code\\io.py:3)", 200, 100),
            span("read /scratch/zqjset/zqjpart.h5", 310, 50),
            span("GET https://zqjserver.example/zqjpage?zqj=1", 400, 50),
            span("ZQJ=zqj /opt/zqjbin/cc.exe -o zqjout", 500, 50),
            span(f"copy to zqjhost{rank} for zqjuser", 600, 50 + rank),
            span("work", 0, 50, pid="zqjpid", tid="zqjtid"),
            event("i", "Could not open the zqjlog for writing", 700, args={"zqj": 1}),
            event("C", "free on /mnt/zqjdisk/a", 700, args={"/mnt/zqjdisk/b": 3}),
        ]
        header = {
            "host": f"zqjhost{rank}.zqjdomain.org",
            "argv": ["./zqjapp", "zqjargument"],
            "env": {"USER": "zqjuser", "ZQJ": "1", "OMP_NUM_THREADS": "4", "OMP_X": "zqj"},
            "zqjfact": "zqj",
            "distributedInfo": {"rank": rank, "world_size": 2},
        }
        write_file(folder / f"zqjfile{rank}.json", trace_text(events, **header)[:-1])
    write_file(folder / "zqjstray.txt", "zqj")
    return folder


def without_base64(text):
    """Letters in it may spell anything."""
    return re.sub(r"[A-Za-z0-9+/]{40,}", "", text)


def test_no_output_holds_a_planted_text(planted, tmp_path):
    entry = {"path": str(planted), "labels": {"host": "zqjlabel", "input": "/zqj/zqj.dat"}}
    runs = reportgen.load(planted, descriptions=[entry], redact=True)
    outputs = {"bundle": "a.zip", "markdown": "a.md", "junit": "a.xml", "tables": "csv"}
    report = reportgen.analyse(runs, budgets=["elapsed_s < 1s"])
    written = reportgen.write(report, **{key: tmp_path / name for key, name in outputs.items()})
    found = dict(pair for path in written for pair in texts_in(path.name, path.read_bytes()))
    for name, text in found.items():
        assert re.findall(f"(?i).{{0,30}}{MARK}.{{0,30}}", without_base64(text)) == [], name
    for name in ("report.pdf", "attachment", "data/functions.parquet"):
        assert "train.py(12): step" in found[name], name
    assert any("train.py(12)" in text for name, text in found.items() if name.startswith("packed"))


def test_without_it_the_planted_texts_are_there(planted):
    text = render_json(reportgen.analyse(reportgen.load(planted))).decode()
    assert all(f"zqj{word}" in text for word in ("host0", "user", "thread", "argument", "stray"))


def test_nodes_stay_distinct_and_plain_settings_stay(planted):
    (run,) = reportgen.load(planted, redact=True)
    hosts = [row["name"] for row in run["tracks"].to_pylist() if row["kind"] == "host"]
    assert hosts == ["node-1", "node-2"]
    facts = {(row["key"], row["value"]) for row in run["facts"].to_pylist()}
    assert {("Host", "node-1"), ("Host", "node-2"), ("OMP_NUM_THREADS", "4")} <= facts


def text_columns():
    def has_text(kind):
        return not (pa.types.is_primitive(kind) or kind == pa.list_(pa.int32()))

    return {(name, f.name) for name, schema in SCHEMAS.items() for f in schema if has_text(f.type)}


def test_every_text_column_has_a_decision():
    """Declare a new one as a TextColumn."""
    assert {
        (name, key) for name, table in TABLES.items() for key in table.text_columns
    } == text_columns()
    assert all(SCHEMAS[name].field(key).type == pa.string() for name, key in text_columns())


def test_a_path_is_removed_from_every_column_that_an_input_can_fill(small_trace):
    (run,) = reportgen.load(small_trace)
    tables = {
        name: make_table(
            name,
            {
                key: ["x" if text.redaction == Redaction.KEEP else "/home/zqj/zqj/a.c"]
                for key, text in table.text_columns.items()
            },
        )
        for name, table in TABLES.items()
        if table.text_columns
    }
    redacted = redact(replace(run.with_tables(**tables), name="zqj"))
    assert MARK not in repr([redacted.name, *(t.to_pylist() for t in redacted.tables.values())])


def test_a_column_without_a_decision_is_hidden(small_trace):
    (run,) = reportgen.load(small_trace)
    run = run.with_tables(later=pa.table({"note": ["zqj", None, "other", "zqj"]}))
    assert redact(run)["later"]["note"].to_pylist() == ["text-1", None, "text-2", "text-1"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Thread.run (/usr/lib/python3.11/threading.py:9)", "Thread.run (threading.py:9)"),
        ("torch/nn/module.py(15): call", "module.py(15): call"),
        ("f [{/home/a b/src/x.f90} {1,2}]", "f [{x.f90} {1,2}]"),
        ("!$omp parallel @/src/app/heat.c:12", "!$omp parallel @heat.c:12"),
        ("loop at ~/src/heat.c:12", "loop at heat.c:12"),
        ("send to node-a", "send to node-1"),
        ("operator/(Vec const&, double)", None),
        ("go/build.(*Context).matchFile", None),
        ("Lsun/nio/ch/Net;.poll(Ljava/io/File;)I", None),
        ("parallel fork/join [OpenMP]", None),
        ("memcpy@@GLIBC_2.14", None),
        ("Foo<-1>::bar", None),
    ],
)
def test_names_lose_their_places_and_nothing_else(small_trace, name, expected):
    assert Scrubber(reportgen.load(small_trace)[0]).name(name) == (expected or name)


@pytest.mark.parametrize(
    "text",
    [
        "https://bob:zqj@zqj.example",
        "x,amqp://zqj/zqj?zqj",
        "https://zqj.sh/",
        "my_mongodb+srv://[::1]/zqj",
        "zqj@zqj.com",
        "zqj.internal:5432",
    ],
)
def test_an_address_is_removed_as_a_name_and_as_a_module(small_trace, text):
    scrub = Scrubber(reportgen.load(small_trace)[0])
    assert re.fullmatch("(?:x,|my_)?address-[0-9a-f]{6}", scrub.name(text))
    assert re.fullmatch("address-[0-9a-f]{6}", scrub.code_file(text))
    assert scrub.code_file("https://zqj.example/zqj/app.js#zqj") == "app.js"


def test_files_of_one_name_stay_apart(small_trace):
    (run,) = reportgen.load(small_trace)
    functions = with_columns(run["functions"][:2], path=["/b/util.c", "/a/util.c"])
    paths = redact(run.with_tables(functions=functions))["functions"]["path"]
    assert paths.to_pylist() == ["folder-2/util.c", "util.c"]


def numbers(value):
    if isinstance(value, dict):
        return {k: numbers(v) for k, v in value.items() if k not in ("facts", "diagnostics")}
    if isinstance(value, list):
        return sorted(map(numbers, value), key=repr)
    return None if isinstance(value, str) else value


@pytest.mark.parametrize("example", ["mpi/imbalanced", "perf/perf.txt.gz", "scaling/timings.csv"])
def test_all_numbers_stay_the_same(example):
    runs = reportgen.load(EXAMPLES / example)[:2]
    redacted = [redact(run) for run in runs]
    before, after = (json.loads(render_json(reportgen.analyse(one))) for one in (runs, redacted))
    assert numbers(after) == numbers(before)
    assert len({run.name for run in redacted}) == len(runs)


def test_redacted_runs_are_compared_function_by_function(tmp_path):
    def side(*names):
        events = [span(f"read /data/{name}", n * 100, 50) for n, name in enumerate(names)]
        return reportgen.load(write_file(tmp_path / "a.json", trace_text(events)), redact=True)

    table = reportgen.compare(side("a", "b"), side("b", "c")).tables["comparison"]
    verdicts = table[table["scope"] == "function"]["verdict"]
    assert sorted(verdicts) == ["new", "removed", "unchanged"]


def test_a_bundle_loses_its_title_and_notes(planted, tmp_path):
    notes = write_file(tmp_path / "notes.md", "zqj")
    report = reportgen.analyse(reportgen.load(planted), title="zqj", notes=notes)
    again = reportgen.analyse(reportgen.load(write_bundle(tmp_path / "a.zip", report), redact=True))
    assert MARK not in again.notes.html + render_json(again).decode()
