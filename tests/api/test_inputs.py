"""What the public functions take besides paths and runs, and how they refuse the rest."""

import cProfile
import io
import pstats

import numpy as np
import pandas as pd
import pytest
from builders import EXAMPLES, write_file

import reportgen
from reportgen import InputError

PROFILE = EXAMPLES / "python/profile.prof"


def functions(given):
    (run,) = reportgen.analyse(given).runs
    return run.tables["functions"].set_index("name")


def costs(**seconds):
    return pd.DataFrame({"name": [*seconds], "self_s": [*seconds.values()]})


def test_lists_keep_their_order_and_objects_get_distinct_names(tmp_path):
    a, b = (write_file(tmp_path / f"{name}.folded", "main;f 1\n") for name in "ab")
    runs = reportgen.load([b, costs(f=1)], tmp_path.glob("a.*"), (costs(f=2),))
    assert [run.name for run in runs] == ["b", "DataFrame (1)", "a", "DataFrame (2)"]
    assert [run.name for run in reportgen.analyse([a, runs[0]]).runs] == ["a", "b"]


def test_statistics_give_the_profilers_own_values():
    def leaf():
        pass

    with cProfile.Profile() as profiler:
        for _ in range(7):
            leaf()
    stats = pstats.Stats(profiler)
    (own,) = [values[2] for key, values in stats.stats.items() if key[2] == "leaf"]
    for given in (stats, profiler):
        row = functions(given).loc["leaf"]
        assert (row["calls"], row["self"]) == (7, pytest.approx(own, abs=1e-9))


@pytest.mark.slow
def test_a_reports_table_of_functions_loads_again():
    before = functions(PROFILE)
    with pytest.raises(InputError, match='"self" has no unit'):
        reportgen.load(before)
    after = functions(before.assign(unit="s"))
    kept = ["module", "self", "total", "calls", "path", "line"]
    pd.testing.assert_frame_equal(
        *(one.sort_values(["self", "total", "name"])[kept] for one in (before, after))
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"name": ["f", "g"], "self_ms": [1500, 500]},
        {"Name": ["f", "g"], "Self": pd.to_timedelta([1.5, 0.5], "s")},
        {"name": ["f", "g", "f"], "self": [1, 500, 0.5], "unit": ["s", "ms", "s"]},
        {"stack": ["g;f", ["g"]], "self_us": [1.5e6, 5e5]},
        {"name": ["g", "f"], "start_ms": [0, 100], "end_ms": [2000, 1600]},
        {
            "name": ["g", "f"],
            "start": pd.to_datetime(["2020-01-01 10:00:00.0", "2020-01-01 10:00:00.1"]),
            "duration": pd.to_timedelta([2, 1.5], "s"),
        },
    ],
)
def test_a_frames_units_are_those_that_it_states(columns):
    assert functions(pd.DataFrame(columns))["self"].to_dict() == {"f": 1.5, "g": 0.5}


def test_a_frame_of_timings_is_a_scaling_study():
    frame = pd.DataFrame({"ranks": [1, 2], "time": pd.to_timedelta([8000, 5000], "ms")})
    assert [run.elapsed_s for run in reportgen.load(frame.set_index("ranks"))] == [8, 5]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"name": ["f"], "start": [0], "end_ms": [1]}, '"start" has no unit'),
        ({"size": [1], "time": [3.0]}, '"time" has no unit'),
        ({"name": ["f"], "time_s": [3.0]}, r"columns \(name, time_s\) are not those"),
        ({"name": [], "self_s": []}, "has no rows"),
        ({"self_s": [1]}, 'needs a column "name"'),
        ({"name": ["f", None], "self_s": [1, 1]}, 'row 2, column "name"'),
        ({"name": ["f", "g"], "self_s": [1, np.nan]}, 'row 2, column "self_s"'),
        ({"name": ["f"], "self_s": [-1]}, "no amount of 0 or more"),
        ({"name": ["f"], "self": [1], "unit": ["days"]}, "is no unit"),
        ({"name": ["f"], "self_s": [2], "total_ms": [5]}, "is less than"),
        ({"name": ["f"], "self_s": [2], "total_count": [5]}, "another unit"),
        ({"stack": [3], "self_s": [1]}, "is no call stack"),
    ],
)
def test_an_unusable_frame_is_refused_with_the_cause(columns, message):
    with pytest.raises(InputError, match=f"DataFrame: .*{message}"):
        reportgen.load(pd.DataFrame(columns))


@pytest.mark.slow
def test_compare_takes_paths_and_the_verdict_tells_the_result():
    old, new = (EXAMPLES / f"history/build-0{number}.prof" for number in (7, 8))
    report = reportgen.compare(str(old), [new], checkout=None)
    assert [run.name for run in report.runs] == ["baseline: build-07", "candidate: build-08"]
    assert "slower" in report.verdict
    assert "solve" in report.verdict


def test_the_verdict_of_one_run_and_of_several():
    one = reportgen.analyse(costs(slow_part=9, rest=1))
    assert one.verdict == one.runs[0].summary["verdict"]
    assert "slow_part" in one.verdict
    assert "2 runs" in reportgen.analyse([costs(f=1), costs(f=2)]).verdict


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: reportgen.load(None), "load got None; give a path"),
        (lambda: reportgen.load({"a": 1}), "load got a value of type dict"),
        (lambda: reportgen.load(io.StringIO("main 1")), "type StringIO"),
        (lambda: reportgen.load(cProfile.Profile()), "holds no calls"),
        (lambda: reportgen.load([]), "no input was given"),
        (lambda: reportgen.load(PROFILE, window=(1, 2)), r"window=\(1, 2\): give text"),
        (lambda: reportgen.analyse([3]), "analyse got a value of type int; give runs"),
        (lambda: reportgen.analyse(costs(f=1)["self_s"]), "type Series"),
        (lambda: reportgen.analyse(costs(f=1), scaling="both"), "choose from strong, weak"),
        (lambda: reportgen.analyse(PROFILE, style="brief"), "a result of house_style"),
        (lambda: reportgen.analyse(PROFILE, budgets=[5]), "a list whose items are text"),
        (lambda: reportgen.compare(costs(f=1), 2.0), "the candidate got a value of type float"),
        (lambda: reportgen.compare(PROFILE, PROFILE, note="x"), "Did you mean notes"),
        (lambda: reportgen.write([], html="x.html"), "write got a value of type list"),
        (lambda: reportgen.write(None, html=True), "html=True: give text or a path"),
        (lambda: reportgen.house_style(accent=0x0B7A5F), "accent=.*give text"),
    ],
)
def test_anything_else_gets_a_clear_error(call, message):
    with pytest.raises(InputError, match=message):
        call()
