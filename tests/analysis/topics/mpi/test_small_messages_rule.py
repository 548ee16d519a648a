"""The finding on many small messages."""

import pytest
from hpc_builders import Trace
from mpi_runs import Profile

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.findings.small_messages import small_messages

pytestmark = pytest.mark.slow


def found(run):
    return list(small_messages(RunAnalysis(run)))


def exchanging(count=2000, size=8, call=0.005, period=0.01, startup=0):
    trace = Trace(2)
    for rank in range(2):
        trace.call(rank, "MPI_Init", 0, startup)
        trace.call(rank, "exchange", startup, startup + count * period)
    for start in (startup + n * period for n in range(count)):
        trace.send(0, 1, start, start + call, bytes=size)
        trace.receive(1, 0, start, start + call, bytes=size)
    return trace.run()


@pytest.mark.parametrize("startup", [0, 500])
def test_the_gain_is_nine_tenths_of_one_ranks_time_in_them(startup):
    (finding,) = found(exchanging(startup=startup))
    assert (finding.id, finding.place) == ("small_messages", "exchange")
    assert (finding.value, finding.gain_s) == pytest.approx((0.5, 0.009))
    assert "MPI_Send(" in finding.sample


@pytest.mark.parametrize(
    "healthy",
    [{"count": 500}, {"size": 65536}, {"period": 0.1}, {"call": 0.9, "period": 1}],
    ids=["few", "large", "cheap", "waiting"],
)
def test_other_runs_stay_silent(healthy):
    assert not found(exchanging(**healthy))


@pytest.mark.parametrize("pooled", [True, False])
@pytest.mark.parametrize(("size", "gains"), [(16, [0.036]), (16_000, []), (None, [])])
def test_profiles_go_by_the_mean_size(pooled, size, gains):
    profile, summed = Profile(4, pooled), 4 if pooled else 1
    for rank in range(4 // summed):
        sent = {"bytes_sent": size * 10_000 * summed} if size else {}
        profile.add(rank, "main", 60 * summed)
        profile.add(rank, "main;MPI_Isend", 40 * summed, 10_000 * summed, **sent)
    assert [finding.gain_s for finding in found(profile.run())] == pytest.approx(gains)
