import pytest
from profile_writers import by_name, by_path, hpctoolkit, load_files, messages
from pytest import approx

import reportgen

CPU, MS = "CPUTIME (sec)", 10**6
SEND = (6, "PMPI_Send [libmpi.so.12]", 0, (7, "<unknown procedure> 0x24 [app]", 0))
TREE = [(2, "main", 1, (3, "line", 3), (4, "loop", 5, (5, "line", 6, SEND)))]
# Self: 1 s on line 3, 3 s on line 6, 2 s in PMPI_Send and 4 s below it.
VALUES = {1: [10, 50], 2: [10, 50], 3: [1, 50], 4: [9], 5: [9], 6: [6], 7: [4]}
PROFILES = [(1, 0, {1: [2], 2: [2]}), (0, 0, VALUES)]
TRACES = {1: [(MS, 0), *((n * MS, 2) for n in range(2, 6)), (6 * MS, 7), (8 * MS, 7)]}
DATABASE = hpctoolkit(TREE, [CPU, "cache-misses"], PROFILES, TRACES)
UNTRACED = {name: DATABASE[name] for name in ("meta.db", "profile.db")}
OWN = {"<main thread>": 0, "main": 6, "PMPI_Send": 2, "[unknown] app+0x24": 4}


@pytest.mark.slow
@pytest.mark.parametrize("files", [DATABASE, UNTRACED], ids=["traced", "untraced"])
def test_loops_and_lines_belong_to_their_function(tmp_path, files):
    run = load_files(tmp_path, files, strict=True)
    assert by_name(run, "self", CPU) == approx(OWN)
    assert by_name(run, "total", CPU)["main"] == approx(12)
    assert by_name(run, "self", "cache-misses")["main"] == 50
    assert (run.ranks, run.world_size) == ([0, 1], 2)
    lines = reportgen.analyse([run]).runs[0].tables["lines"].query("metric == @CPU")
    assert lines[["file", "line", "self"]].to_numpy().tolist() == [
        ["/a/b.c", 6, 3],
        ["/a/b.c", 3, 1],
    ]
    frames = {(row["line"], row["in_loop"]) for row in run["frames"].to_pylist()}
    assert frames == {(None, False), (3, False), (5, True), (6, True)}


def test_traced_samples_take_over_the_profiles_values(tmp_path):
    run = load_files(tmp_path, DATABASE)
    assert run["samples"]["weight"].to_pylist() == [1e9] * 4 + [2e9] * 2
    assert run["samples"]["time"].to_pylist() == [n * MS for n in (1, 2, 3, 4, 5, 7)]
    assert by_path(run, metric=0) == {
        "<main thread>;main": 2e9,
        "<main thread>;main;PMPI_Send": 2e9,
    }
    assert (run.elapsed_s, run.wall_clock) == (0.007, True)


def test_only_real_time_tells_the_length_of_an_untraced_run(tmp_path):
    assert load_files(tmp_path, UNTRACED).elapsed_s is None
    assert load_files(tmp_path, hpctoolkit(TREE, ["REALTIME (sec)"], PROFILES)).elapsed_s == 10


def test_a_damaged_trace_costs_only_the_timeline(tmp_path):
    run = load_files(tmp_path, DATABASE | {"trace.db": DATABASE["trace.db"][:50]})
    assert by_name(run, "self", CPU) == approx(OWN)
    assert "trace.db is damaged" in messages(run)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"meta.db": DATABASE["meta.db"]}, "profile.db, which holds the values"),
        (UNTRACED | {"meta.db": DATABASE["meta.db"][:400]}, "meta.db: .*cut off"),
        (UNTRACED | {"profile.db": b"HPCTOOLKITprof\5\0"}, "profile.db: has format version 5"),
    ],
    ids=["alone", "cut", "version"],
)
def test_unusable_databases(tmp_path, files, cause):
    with pytest.raises(reportgen.InputError, match=cause):
        load_files(tmp_path, files)
