import gzip

import pytest
from profile_writers import by_name, by_path, classes, load_files, messages, tau_profile
from pytest import approx

import reportgen

ROOT = ".TAU application"
MAIN = "int main(int, char **) C [{app.c} {3,1}-{9,1}]  "
FLAT = [
    (ROOT, 1, 1, 100),
    (MAIN, 1, 9, 99),
    ("a()", 1, 10, 40),
    ("b", 1, 20, 50),
    ("work", 4, 20, 60),
    ("MPI_Send()  ", 8, 40, 40, "MPI"),
]


def in_us(values):
    return {key: approx(value * 1e-6) for key, value in values.items()}


def with_paths(depth):
    """a and b each call work, which calls MPI_Send."""
    rows = {}
    paths = [((MAIN,), 1, 9, 99), ((MAIN, "a()"), 1, 10, 40), ((MAIN, "b"), 1, 20, 50)]
    for caller, own in (("a()", 5), ("b", 15)):
        paths.append(((MAIN, caller, "work"), 2, own, 30))
        paths.append(((MAIN, caller, "work", "MPI_Send()  "), 4, 30 - own, 30 - own))
    for path, *values in paths:
        name = " => ".join((ROOT, *path)[-depth:])
        rows[name] = [a + b for a, b in zip(rows.get(name, (0, 0, 0)), values, strict=True)]
    return FLAT + [(name, *values, "TAU_CALLPATH") for name, values in rows.items()]


@pytest.mark.slow
@pytest.mark.parametrize("depth", [0, 2, 3, 100])
def test_functions_are_exact_at_any_depth_of_call_paths(tmp_path, depth):
    timers = with_paths(depth) if depth else FLAT
    run = load_files(tmp_path, {"profile.0.0.0": tau_profile(timers)}, strict=True)
    names = [ROOT, "int main(int, char **)", "a", "b", "work", "MPI_Send"]
    assert by_name(run) == in_us({name: t[2] for name, t in zip(names, FLAT, strict=True)})
    assert by_name(run, "total") == in_us({name: t[3] for name, t in zip(names, FLAT, strict=True)})
    assert by_name(run, "calls")["MPI_Send"] == 8
    assert sum(by_path(run).values()) == approx(100_000)
    assert bool(len(run["totals"])) == (depth < 3)
    send = f"{ROOT};int main(int, char **);a;work;MPI_Send"
    # At depth 2, work takes 30 below either caller, so its 40 in MPI are halved.
    assert by_path(run).get(send) == {0: None, 2: 20_000}.get(depth, 25_000)
    assert (run.elapsed_s, run.ranks) == (approx(100e-6), [0])


def test_recursion_in_short_paths_keeps_the_time(tmp_path):
    timers = [(ROOT, 1, 1, 10), ("f", 5, 9, 9), (f"{ROOT} => f", 1, 2, 9), ("f => f", 4, 7, 7)]
    run = load_files(tmp_path, {"profile.0.0.0": tau_profile(timers)})
    assert by_name(run, "total") == in_us({ROOT: 10, "f": 9})
    assert sum(by_path(run).values()) == approx(10_000)


def test_groups_and_not_prefixes_tell_mpi_calls(tmp_path):
    timers = [(ROOT, 1, 1, 4), ("MPI_SETUP [{s.f} {2,7}-{9,9}]", 1, 1, 1), ('say "x" 1', 1, 1, 1)]
    timers.append(("MPI_Test() [THROTTLED]", 100001, 1, 1, "TAU_DISABLE"))
    run = load_files(tmp_path, {"profile.0.0.0": tau_profile(timers)})
    assert classes(run)["MPI_SETUP"] == classes(run)['say "x" 1'] == "computation"
    assert classes(run)["MPI_Test"] == "MPI point to point"
    assert "stopped timing" in messages(run)


def test_samples_and_parameters_do_not_add_to_the_timers(tmp_path):
    context, sample = f"[CONTEXT] {ROOT}", "[SAMPLE] hot [{a.c} {7}]"
    timers = [(ROOT, 1, 90, 100), ("g", 1, 10, 10), ("g [ <n> = <8> ]", 1, 10, 10, "TAU_PARAM")]
    timers += [(context, 8, 0, 80), (sample, 8, 80, 80), (f"{ROOT} => {context}", 8, 0, 80)]
    timers.append((f"{ROOT} => {context} => {sample}", 8, 80, 80))
    run = load_files(tmp_path, {"profile.0.0.0": tau_profile(timers)})
    assert by_name(run) == in_us({ROOT: 90, "g": 10})
    assert by_path(run, metric=1) == {f"{ROOT};hot": 80_000}
    assert not run.ranks


def test_a_workers_time_between_regions_is_idle(tmp_path):
    region = ("parallel (parallel begin/end) [OpenMP location: file:x.f <2, 4>]", 1, 6, 6, "OpenMP")
    text = tau_profile([(ROOT, 1, 4, 10), region])
    run = load_files(tmp_path, {"profile.0.0.0": text, "profile.0.0.1": text})
    assert by_name(run) == in_us({ROOT: 4, "[idle]": 4, region[0]: 12})
    assert classes(run)["[idle]"] == "idle"


def test_regions_keep_their_length_without_call_paths(tmp_path):
    fork, team, loop = (
        f"parallelfor ({kind}) [OpenMP location: file:k.c <9, 20>]"
        for kind in ("parallel fork/join", "parallel begin/end", "loop body")
    )
    timers = [(ROOT, 1, 5, 100), ("parallel begin/end [OpenMP]", 2, 1, 83), (fork, 2, 2, 85)]
    timers += [(team, 2, 2, 82), (loop, 2, 50, 80), ("kernel", 8, 40, 40)]
    run = load_files(tmp_path, {"profile.0.0.0": tau_profile(timers)})
    paths = by_path(run)
    assert sum(own for path, own in paths.items() if fork in path) == approx(85_000)
    assert (paths[f"{ROOT};{fork};{team};kernel"], paths[f"{ROOT};kernel"]) == (30_000, 10_000)
    assert by_name(run) == in_us({name: own for name, _, own, _ in timers})


def test_user_events_give_bytes_once(tmp_path):
    sent = "Message size sent to all nodes"
    events = [(sent, 8, 100), (f"[GROUP=MAX_MARKER] {sent}", 1, 100), ("Bytes Read", 1, 5)]
    events.append((f"{sent} : work => MPI_Send()  ", 8, 100))
    run = load_files(tmp_path, {"profile.0.0.0": tau_profile(FLAT, events)})
    assert by_path(run, "measures", "value") == {f"{ROOT};MPI_Send": 800}


def test_the_folders_of_several_metrics_are_one_run(tmp_path):
    files = {
        f"job/MULTI__{metric}/profile.{rank}.0.0": tau_profile(FLAT, metric=metric)
        for metric in ("PAPI_TOT_CYC", "TIME")
        for rank in range(2)
    }
    files["job/MULTI__TIME/profile.1.0.0.gz"] = gzip.compress(tau_profile(FLAT).encode())
    load_files(tmp_path, files)
    (run,) = reportgen.load(tmp_path)
    assert (run.name, run.ranks) == ("job", [0, 1])
    assert by_name(run)["work"] == approx(40e-6)
    assert by_name(run, "self", "PAPI_TOT_CYC")["work"] == 40
    assert "n&1" in run["tracks"]["name"].to_pylist()


def test_missing_empty_and_cut_off_ranks_give_a_partial_run(tmp_path):
    text = tau_profile(FLAT)
    files = {"profile.0.0.0": text, "profile.2.0.0": "", "profile.3.0.0": text[: text.index('"wo')]}
    run = load_files(tmp_path, files)
    assert (run.ranks, run.world_size) == ([0, 3], 4)
    assert by_name(run)["[cut off]"] == approx(60e-6)
    for words in ("profile.2.0.0 is empty", "profile.3.0.0 is cut off", "ranks are missing"):
        assert words in messages(run)
    with pytest.raises(reportgen.InputError, match="--strict"):
        load_files(tmp_path, files, strict=True)
