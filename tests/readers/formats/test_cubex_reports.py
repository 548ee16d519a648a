import random

import pytest
from profile_writers import by_name, by_path, classes, cube_members, load_files, messages, tar
from pytest import approx

import reportgen
from reportgen import InputError


def time(rows, name="time"):
    return name, "INCLUSIVE", "DOUBLE", "sec", rows


def counted(name, rows, unit="occ"):
    return name, "EXCLUSIVE", "UINT64", unit, rows


def load(folder, *arguments, **options):
    return load_files(folder, {"profile.cubex": tar(cube_members(*arguments, **options))})


@pytest.mark.parametrize(("order", "packed"), [("<", False), (">", False), (">", True)])
def test_the_two_kinds_of_metric_number_the_tree_differently(tmp_path, order, packed):
    paths = ["a", "a;b", "a;b;d", "a;b;d;f", "a;c", "a;c;e", "x", "x;y"]
    # a b c d f e, and only then the next root.
    totals = [[63], [14], [48], [12], [8], [32], [7], [3]]
    visits = [[n] for n in range(1, 9)]
    run = load(
        tmp_path, paths, [counted("visits", visits), time(totals)], order=order, packed=packed
    )
    assert by_name(run) == {"a": 1, "b": 2, "d": 4, "f": 8, "c": 16, "e": 32, "x": 4, "y": 3}
    assert by_name(run, "calls") == dict(zip("abdfcexy", range(1, 9), strict=True))
    assert (run.elapsed_s, run.ranks, run.world_size) == (70, [], None)


@pytest.mark.parametrize("seed", range(4))
def test_random_trees_keep_their_self_times(tmp_path, seed):
    rng = random.Random(seed)
    own, inclusive_order = {}, []

    def grow(path):
        own[path] = rng.randrange(1, 99)
        below = [f"{path};f{n}" for n in range(rng.randrange(4) * (path.count(";") < 3))]
        inclusive_order.extend(below)
        for child in below:
            grow(child)

    for root in "rst":
        inclusive_order.append(root)
        grow(root)
    totals = [[sum(v for p, v in own.items() if p.startswith(path))] for path in inclusive_order]
    run = load(tmp_path, list(own), [time(totals)])
    assert by_path(run) == {path: value * 1e9 for path, value in own.items()}


def test_ranks_threads_counters_and_bytes(tmp_path):
    metrics = [
        time([[5, 2, 6], [1, 0, 2], [1, 0, 1]]),
        ("PAPI_TOT_INS", "INCLUSIVE", "UINT64", "#", {0: [10, 0, 0], 2: [12, 0, 0]}),
        ("max_time", "EXCLUSIVE", "MAXDOUBLE", "sec", [[9, 9, 9]]),
        counted("bytes_sent", {1: [64, 0, 32]}, "bytes"),
    ]
    run = load(tmp_path, ["main", "main;MPI_Send", "main;mpi_setup_"], metrics, threads=(2, 1))
    assert (run.ranks, run.world_size, run.elapsed_s) == ([0, 1], 2, 6)
    assert {"n0", "n1"} < set(run["tracks"]["name"].to_pylist())
    assert run["metrics"]["name"].to_pylist() == ["time", "PAPI_TOT_INS"]
    assert by_name(run, "self", "PAPI_TOT_INS") == {"mpi_setup_": 12, "main": -2}
    assert by_path(run, "measures", "value", kind="bytes_sent") == {"main;MPI_Send": 96}
    assert classes(run)["mpi_setup_"] == "computation"


def test_a_task_counts_once_and_keeps_its_callees(tmp_path):
    task = "!$omp task|openmp|task"
    tasks, barrier, wait = "app;TASKS|openmp|artificial", "app;!$omp barrier", "app;!$omp taskwait"
    paths = ["app", tasks, f"{tasks};{task}", f"{tasks};{task};work"]
    paths += [barrier, f"{barrier};{task}", wait, f"{wait};{task}"]
    # app; TASKS, barrier and taskwait; the task and its callee; the two stubs.
    totals = [[20], [8], [7], [4], [8], [4], [6], [2]]
    visits = {0: [1], 2: [4], 3: [8], 4: [1], 5: [9], 6: [1], 7: [9]}
    run = load(tmp_path, paths, [time(totals), counted("visits", visits)])
    expected = {"app": 9, "!$omp barrier": 1, "!$omp taskwait": 2, "!$omp task": 4, "work": 4}
    assert by_name(run) == approx(expected)
    assert by_path(run)[f"{barrier};!$omp task;work"] == approx(3e9)
    assert by_name(run, "calls")["!$omp task"] == 4
    assert run.elapsed_s == 20


def test_a_post_processed_report_adds_no_metric_to_its_parent(tmp_path):
    metrics = [
        time([[10, 10], [4, 4]]),
        time([[10, 0], [4, 0]], "time/execution"),
        time([[3, 0], [3, 0]], "time/execution/mpi_latesender"),
        time([[0, 10], [0, 4]], "time/omp_idle_threads"),
        counted("bytes_sent", {1: [8, 0]}, "bytes"),
        counted("bytes_sent/bytes_sent_p2p", {1: [8, 0]}, "bytes"),
        time([[7, 0], [1, 0]], "critical_path"),
    ]
    run = load(tmp_path, ["main", "main;MPI_Recv"], metrics, threads=(2,))
    assert by_name(run) == {"main": 6, "MPI_Recv": 4}
    assert len(run["metrics"]) == 1
    assert by_path(run, "measures", "value", kind="late_sender") == {"main;MPI_Recv": 3e9}
    assert by_path(run, "measures", "value", kind="critical_path")["main"] == 6e9
    assert by_path(run, "measures", "value", kind="bytes_sent") == {"main;MPI_Recv": 8}


def test_a_sampled_call_and_its_wrapper_are_one_call(tmp_path):
    paths = ["MPI_Bcast|sampling", "MPI_Bcast|sampling;MPI_Bcast"]
    run = load(tmp_path, paths, [time([[5], [4]]), counted("visits", [[2], [3]])])
    assert by_path(run) == {"MPI_Bcast": 5e9}
    assert by_name(run, "calls") == {"MPI_Bcast": 3}


MEMBERS = cube_members(["main"], [time([[5]]), counted("visits", [[1]])])
ENTITY = b'<!DOCTYPE cube [<!ENTITY e "expanded">]><cube '


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (tar(MEMBERS)[:2048], "no anchor.xml"),
        (tar(MEMBERS | {"0.data": b"CUBEX.DATA123"}), "the metric time is damaged .*cut off"),
        (tar(MEMBERS | {"anchor.xml": b"<cube>\n<a"}), "anchor.xml is damaged .*line 2"),
        (
            tar(MEMBERS | {"anchor.xml": MEMBERS["anchor.xml"].replace(b"<cube ", ENTITY)}),
            "document type",
        ),
    ],
    ids=["cut", "data", "xml", "entity"],
)
def test_unusable_reports(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"profile.cubex: .*{cause}"):
        load_files(tmp_path, {"profile.cubex": content})


def test_a_damaged_lesser_metric_is_left_out(tmp_path):
    run = load_files(tmp_path, {"profile.cubex": tar(MEMBERS | {"1.index": b""})})
    assert by_name(run) == {"main": 5}
    assert "The metric visits is damaged" in messages(run)


def test_the_reports_of_one_folder_are_one_run(tmp_path):
    files = {"summary.cubex": tar(MEMBERS), "profile.cubex": tar(MEMBERS)}
    load_files(tmp_path, files | {"scorep.cfg": "SCOREP_TIMER='tsc'\nSCOREP_METRIC_PAPI=''\n"})
    (run,) = reportgen.load(tmp_path)
    assert by_name(run) == {"main": 5}
    settings = [row for row in run["facts"].to_pylist() if row["group"] == "environment"]
    assert [(row["key"], row["value"]) for row in settings] == [("SCOREP_TIMER", "tsc")]
