"""Groups of similar ranks, their representatives, and outliers."""

import numpy as np
import pytest
from builders import analysed, rows
from gpu_builders import job_report, training
from pytest import approx
from rank_builders import job, planted, profile

from reportgen.analysis.topics.ranks.clustering import MAX_GROUPS, cluster
from reportgen.analysis.topics.ranks.wording import format_all_ranks, format_ranks_briefly

NOISES = {
    "normal": lambda random, shape: random.standard_normal(shape),
    "even": lambda random, shape: random.uniform(-2, 2, shape),
    "skewed": lambda random, shape: random.gamma(4, 0.5, shape),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("count", [32, 200, 3000])
def test_noise_alone_is_one_group_without_outliers(noise, count):
    random = np.random.default_rng(count)
    for width in (0.05, 0.5, 3, 20):
        group, is_far = cluster(width * NOISES[noise](random, (count, 3)))
        assert (group.max(), is_far.sum()) == (0, 0)


def test_a_smooth_slope_is_one_group():
    for count in (32, 1000):
        group, is_far = cluster(np.linspace(0, 50, count)[:, None])
        assert (group.max(), is_far.sum()) == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("sizes", [(20, 12), (60, 30, 10), (9000, 700, 280, 20)])
def test_planted_groups_and_outliers_are_found_in_any_order(sizes, seed):
    random = np.random.default_rng(seed)
    truth = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    matrix = 6 * np.eye(6)[truth] + 0.15 * random.standard_normal((len(truth), 6))
    strays = np.flatnonzero(truth == 0)[:2]
    matrix[strays, [4, 5]] += 8, -3
    group, is_far = cluster(matrix)
    assert group.tolist() == truth.tolist()
    assert np.argwhere(is_far).tolist() == [[strays[0], 4], [strays[1], 5]]


def test_groups_whose_tails_touch_are_told_apart():
    values = np.random.default_rng(0).standard_normal(4000) * 2 + np.repeat([0, 12], [2500, 1500])
    group, _ = cluster(values[:, None])
    assert (group == np.repeat([0, 1], [2500, 1500])).mean() > 0.99


def test_a_difference_too_small_to_matter_parts_nothing():
    group, is_far = cluster(np.repeat([0, 0.9, 0.4], [50, 49, 1])[:, None])
    assert (group.max(), is_far.sum()) == (0, 0)


def test_the_number_of_groups_is_bounded():
    group, _ = cluster(np.repeat(np.arange(40) * 5.0, 20)[:, None])
    assert group.max() + 1 == MAX_GROUPS


@pytest.mark.slow
def test_a_trace_has_its_groups_and_outliers_in_tables():
    report = analysed(job(*planted()))
    assert rows(report, "rank_groups", "group", "size", "ranks", "representative") == [
        (1, 126, "1-31,64-99,101-159", 1),
        (2, 32, "32-63", 32),
    ]
    assert rows(report, "rank_groups", "description")[1][0] == (
        "4.00 ms more in solve (14.0 ms against 10.0 ms), 4.00 ms less in MPI_Allreduce. "
        "All ranks of node n1."
    )
    keys = ("rank", "node", "against_group", "differs_in", "time_s", "usual_s", "excess_share")
    # A rank's time is 21 ms.
    assert rows(report, "rank_outliers", *keys) == [
        (100, "n3", 1, "solve", approx(0.020), approx(0.010), approx(10 / 21)),
        (0, "n0", 1, "write", approx(0.003), 0, approx(3 / 21)),
    ]
    members = dict(rows(report, "rank_members", "rank", "group"))
    assert [members[rank] for rank in (0, 1, 32, 100)] == [None, 1, 2, None]


@pytest.mark.slow
def test_few_ranks_are_not_grouped():
    assert "rank_groups" not in analysed(job([10] * 30 + [20])).tables


@pytest.mark.slow
def test_a_slope_says_how_wide_it_is():
    report = analysed(job(np.linspace(10, 20, 41)))
    ((size, representative, words),) = rows(
        report, "rank_groups", "size", "representative", "description"
    )
    assert (size, representative) == (41, 20)
    assert "range from 10.0 ms to 20.0 ms in solve" in words


def test_a_profile_is_grouped_without_the_start_of_mpi():
    times = {"MPI_Init": [5] * 20 + [50] * 20, "fluid": [80, 0] * 20, "solid": [0, 80] * 20}
    groups = rows(analysed(profile(times)), "rank_groups", "size", "representative", "description")
    assert [row[:2] for row in groups] == [(20, 0), (20, 1)]
    assert groups[1][2] == "An extra 80.0 ms in solid, none of the usual 80.0 ms in fluid."


def test_the_steps_between_counts_of_samples_are_no_groups():
    hits = np.random.default_rng(0).binomial(12, 0.3, 500)
    run = profile({"a": 10 * hits, "b": 10 * (12 - hits)}, "cpu-clock", sampled=True)
    assert rows(analysed(run), "rank_groups", "size") == [(500,)]


@pytest.mark.slow
def test_a_slow_device_is_an_outlier(tmp_path):
    times = [1000] * 32
    times[7] = 1500
    report = job_report(tmp_path, *training([times, times]))
    assert rows(report, "rank_outliers", "rank", "differs_in", "time_s", "usual_s") == [
        (7, "device compute", approx(0.003), approx(0.002))
    ]


def test_ranks_as_ranges():
    assert format_all_ranks(np.array([0, 1, 2, 5, 7, 8])) == "0-2,5,7-8"
    assert format_ranks_briefly(np.arange(0, 2048, 32)) == "0, 32, … 2016, in steps of 32"
    assert format_ranks_briefly(np.arange(64)) == "0\N{EN DASH}63"
