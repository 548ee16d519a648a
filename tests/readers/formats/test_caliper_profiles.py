import json

import pytest
from profile_writers import by_name, by_path, cali, load_files, messages, spot
from pytest import approx

import reportgen

OWN = "sum#time.duration"


def load(folder, text, **options):
    return load_files(folder, {"run.cali": text}, **options)


def test_a_spot_file_is_pooled(tmp_path):
    records = [
        ("", spot(0.25, 0.25, 1, 4)),
        ("main", spot(9, 11, 40, 4)),
        ("main;loop:cycle", spot(7, 8, 30, 4)),
        ("main;loop:cycle;mpi.function:MPI_Wait", spot(1, 3, 4, 2)),
    ]
    records = [(path, values | {"spot.channel": "regionprofile"}) for path, values in records]
    records.append(("main", spot(9, 11, 40, 4) | {"spot.channel": "timeseries"}))
    metadata = {"mpi.world.size": 4, "problem_size": 30, "version": "2.0", "user": "someone"}
    run = load(tmp_path, cali(records, **metadata), strict=True)
    assert (run.is_pooled, run.world_size, run.elapsed_s) == (True, 4, 11)
    assert by_name(run) == {"cycle": 26, "main": 10, "MPI_Wait": 4, "[outside regions]": 1}
    # Two of the four ranks never wait.
    assert by_path(run, "spreads", "min").keys() == {"[outside regions]", "main", "main;cycle"}
    assert by_path(run, "spreads", "max")["main;cycle;MPI_Wait"] == 3e9
    assert run.labels == {"problem_size": "30"}
    assert "someone" not in run["facts"]["value"].to_pylist()
    in_loop = dict(
        zip(run["frames"]["function"].to_pylist(), run["frames"]["in_loop"], strict=True)
    )
    assert [flag.as_py() for flag in in_loop.values()] == [False, False, True, True]


def test_an_old_spot_file_has_only_means(tmp_path):
    mean = "avg#inclusive#sum#time.duration"
    run = load(tmp_path, cali([("a", {mean: 5}), ("a;b;c", {mean: 2})], jobsize=3))
    assert by_name(run) == {"a": 9, "b": 0, "c": 6}


@pytest.mark.parametrize(
    ("column", "unit", "seconds"),
    [
        (OWN, None, 2),
        (OWN, "usec", 2e-6),
        ("sum#sum#time.duration.ns", None, 2e-9),
        ("scale#sum#time.duration.ns", "sec", 2),
    ],
)
def test_units(tmp_path, column, unit, seconds):
    run = load(tmp_path, cali([("f", {column: 2})], {column: unit}))
    assert by_name(run) == {"f": approx(seconds)}
    assert run["frames"]["in_loop"].to_pylist() == [None]


def test_snapshots_of_a_time_series_add_up(tmp_path):
    values = {OWN: 2, "max#time.duration": 9, "count": 7, "sum#region.count": 3}
    values |= {"sum#papi.PAPI_TOT_CYC": 50, "sum#ibw.bytes.written": 8, "any#topdown.retiring": 0.4}
    name = "f<a, b>=\\"
    run = load(tmp_path, cali([(f"main;{name}", values | {"mpi.rank": r}) for r in (0, 0, 1)]))
    assert run.ranks == [0, 1]
    assert (by_name(run)[name], by_name(run, "calls")[name], run.elapsed_s) == (6, 9, 4)
    assert by_name(run, "self", "PAPI_TOT_CYC")[name] == 150
    assert by_path(run, "measures", "value", kind="bytes_written") == {f"main;{name}": 24}
    stated = {(row["region"], row["key"], row["value"]) for row in run["stated"].to_pylist()}
    assert stated == {(f"main/{name}", "topdown.retiring", 0.4)}


def test_a_file_for_each_rank(tmp_path):
    for rank in range(2):
        text = cali([("f", {OWN: rank + 1})], **{"mpi.rank": rank, "mpi.world.size": 2})
        (tmp_path / f"{rank}.cali").write_text(text)
    (run,) = reportgen.load(tmp_path)
    assert (run.ranks, by_name(run)) == ([0, 1], {"f": 3})


def test_one_unnamed_rank_is_not_taken_for_the_sum_of_all(tmp_path):
    run = load(tmp_path, cali([("f", {OWN: 8})], **{"mpi.world.size": 4}))
    assert (run.is_pooled, run.elapsed_s) == (False, 8)
    assert "one of the job's 4 ranks" in messages(run)


def test_a_sampled_profile_follows_its_call_stacks(tmp_path):
    call = "source.function#callpath.address"
    values = {"count": 20, "scount": 0.02, "module#cali.sampler.pc": "/lib/libm.so"}
    run = load(tmp_path, cali([(f"{call}:main;{call}:sin;solver", values)], {"scount": "sec"}))
    assert by_path(run, metric=0) == {"main;sin": 2e7}
    assert by_name(run, "self", "samples")["sin"] == 20
    assert run["functions"]["module"].to_pylist() == ["", "libm.so"]
    assert run.elapsed_s is None


def test_damage_is_counted(tmp_path):
    text = cali([("a", {OWN: 1}), ("b", {OWN: "x"})]) + "__rec=ctx,ref=99\n__rec=node,id=70,at"
    run = load(tmp_path, text)
    assert by_name(run) == {"a": 1}
    for words in ("the first is line 9", "no numbers", "cut off"):
        assert words in messages(run)


def test_a_file_without_times_says_what_it_has(tmp_path):
    with pytest.raises(reportgen.InputError, match=r"no column of summed times.*max#memory"):
        load(tmp_path, cali([("a", {"max#memory": 1})]))


def json_split(rows):
    return json.dumps(
        {
            "data": rows,
            "columns": ["inclusive#sum#time.duration", "mpi.rank", "path"],
            "column_metadata": [{"is_value": True}, {"is_value": True}, {"is_value": False}],
            "nodes": [{"label": "main"}, {"label": "f", "parent": 0}, {"label": "x", "parent": 2}],
        }
    )


@pytest.mark.parametrize(("fraction", "unit"), [(0, 1e-6), (0.5, 1)])
def test_json_split_holds_microseconds_only_as_whole_numbers(tmp_path, fraction, unit):
    rows = [[10, 0, 0], [4, 0, 1.0], [12, 1, 0], [1 + fraction, 1, None], [5, 1, 2], [5, 1]]
    run = load_files(tmp_path, {"run.json": json_split(rows)})
    expected = {"main": 18, "f": 4, "[outside regions]": 1 + fraction}
    assert by_name(run) == approx({name: value * unit for name, value in expected.items()})
    assert run.ranks == [0, 1]
    assert [row["count"] for row in run["diagnostics"].to_pylist() if row["repair"]] == [2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("host", "gpu", "unit"),
    [
        ("scale#sum#cupti.host.duration", "scale#cupti.activity.duration", 1),
        ("#scale#sum#cupti.host.duration", "#scale#cupti.activity.duration", 1),
        ("sum#rocm.host.duration", "sum#rocm.activity.duration", 10**9),
    ],
)
def test_an_activity_profile_has_the_time_of_the_host_and_of_the_gpu(tmp_path, host, gpu, unit):
    records = [("main", {host: unit}), ("main;solve", {host: 3 * unit})]
    run = load(tmp_path, cali([*records, ("main;solve", {gpu: 9 * unit})]), strict=True)
    report = reportgen.analyse([run]).runs[0]
    found = report.tables["functions"].set_index(["metric", "name"])["total"]
    assert (found["time", "main"], found["time", "solve"], found["GPU time", "main"]) == (4, 3, 9)
    assert (report.summary["elapsed_s"], report.summary["cpu_time_s"]) == (4, None)


def test_the_time_of_regions_comes_before_that_of_the_gpu_tracer(tmp_path):
    run = load(tmp_path, cali([("f", {"sum#cupti.host.duration": 5 * 10**9, OWN: 2})]))
    assert by_name(run) == {"f": 2}
