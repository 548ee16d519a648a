import pytest
from builders import analysed
from profile_writers import load_files, messages, talp

from reportgen import InputError

S = 10**9
WHOLE = {
    "numCpus": 2,
    "numMpiRanks": 2,
    "cycles": 0,
    "elapsedTime": 10 * S,
    "usefulTime": 14 * S,
    "mpiTime": 6 * S,
    "ompLoadImbalanceTime": 0,
    "parallelEfficiency": 0.7,
    "mpiLoadBalance": 0.88,
    "ompLoadBalance": 1.0,
    "gpuLoadBalance": 0.0,
}


def load(folder, text):
    return load_files(folder, {"talp.json": text})


def stated(run, region="", rank=None):
    ranks = [*run["tracks"]["rank"].to_pylist(), None]
    rows = run["stated"].to_pylist()
    return {
        r["key"]: r["value"] for r in rows if (r["region"], ranks[r["track"]]) == (region, rank)
    }


def test_unused_models_are_not_stated(tmp_path):
    regions = {"Global": WHOLE, "solver": WHOLE | {"elapsedTime": S}, "never": {"elapsedTime": 0}}
    run = load(tmp_path, talp(Application=regions, metadata={"gitCommit": "0123456789ab"}))
    assert stated(run) == {
        "cpus": 2,
        "elapsed_s": 10,
        "useful_s": 14,
        "mpi_time_s": 6,
        "parallel_efficiency": 0.7,
        "load_balance": 0.88,
    }
    assert (stated(run, "solver")["elapsed_s"], stated(run, "never")) == (1, {})
    assert (run.is_pooled, run.elapsed_s, len(run["functions"])) == (True, 10, 0)
    assert run.labels == {"revision": "01234567"}


def test_openmp_without_mpi(tmp_path):
    whole = WHOLE | {"numMpiRanks": 0, "mpiTime": 0, "numOmpParallels": 3}
    run = load(tmp_path, talp(Application={"Global": whole}, Process={"Global": [{"rank": 0}]}))
    assert (run.ranks, run.world_size) == ([], None)
    assert {"omp_load_balance", "omp_imbalance_s"} <= stated(run).keys()
    assert not {"load_balance", "mpi_time_s"} & stated(run).keys()


def test_impossible_values_are_flagged_and_left_out(tmp_path):
    wrong = {
        "usefulTime": 10**6 * S,
        "cycles": -5,
        "mpiLoadBalanceIn": 0.25,
        "mpiLoadBalanceOut": 2.51,
    }
    text = talp(Application={"Global": WHOLE | wrong}).replace("0.88", "-nan")
    run = load(tmp_path, text)
    assert not [key for key in stated(run) if key.startswith(("cycles", "load", "useful"))]
    assert messages(run).count("impossible value") == 4


def test_version_3_5a_repeats_the_scheduling_time(tmp_path):
    whole = WHOLE | {"ompSchedulingTime": S, "ompSerializationTime": S}
    processes = [
        {"rank": n, "notUsefulMPI": n * S, "notUsefulOMPSerialization": 2 * S} for n in (0, 1)
    ]
    region = [{"name": "Application", "process": processes}]
    run = load(tmp_path, talp(Application={"Application": whole}, region=region))
    assert (run.ranks, stated(run)["omp_serial_s"]) == ([0, 1], 4)
    assert stated(run, rank=1) == {"mpi_time_s": 1, "omp_serial_s": 2}
    assert "only repeats" in messages(run)


def test_versions_before_3_5(tmp_path):
    factors = [{"name": "MPI Execution", "elapsedTime": S, "loadBalance": 0.5, "lbIn": 0.6}]
    run = load(
        tmp_path, talp(popMetrics=factors, popRaw=[{"name": "MPI Execution", "numRanks": 8}])
    )
    assert stated(run) == {"elapsed_s": 1, "load_balance": 0.5, "load_balance_in_node": 0.6}
    assert run.world_size == 8


@pytest.mark.parametrize(
    ("text", "cause"),
    [(talp(), "no TALP regions"), (talp(Application={"Global": WHOLE})[:-9], "line 15 .*cut off")],
    ids=["empty", "cut"],
)
def test_unusable_files(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, text)


def offloading(**figures):
    whole = WHOLE | {"parallelEfficiency": 0.45, "mpiParallelEfficiency": 0.9}
    whole |= {"mpiLoadBalance": 0.9, "mpiCommunicationEfficiency": 1.0} | figures
    return talp(Application={"Global": whole, "solver": whole})


@pytest.mark.slow
def test_time_in_the_gpu_runtime_is_a_factor_of_its_own(tmp_path):
    report = analysed(load(tmp_path, offloading(numGpus=2, deviceOffloadEfficiency=0.5)))
    assert report.summary["offload_efficiency"] == 0.5
    assert "lost to the host's time in the GPU runtime" in report.summary["verdict"]
    assert report.tables["region_efficiencies"]["offload_efficiency"].tolist() == [0.5]


def test_no_factor_is_blamed_for_a_loss_that_it_does_not_explain(tmp_path):
    summary = analysed(load(tmp_path, offloading(numGpus=0, deviceOffloadEfficiency=0))).summary
    assert (summary["parallel_efficiency"], summary["offload_efficiency"]) == (0.45, None)
    assert "lost to" not in summary["verdict"]
