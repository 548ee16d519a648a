"""Limits on a run, and the figures that users bring."""

import json
import random

import pytest
from builders import gpu_span, load_one, trace_text, write_file
from comparing import calls, changes, checks, compared, write_trace

import reportgen
from reportgen.analysis.budgets.expression import parse_budget

TIMES = {"solve.constprop.0": 60, "less<int>(int)": 10, "io_read": 20, "io_write": 10}


def outcome(budget, *runs, **options):
    report = reportgen.analyse(runs or [calls(TIMES)], budgets=[budget], **options)
    assert report.passed == checks(report)[budget][0]
    return checks(report)[budget]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("budget", "passed"),
    [
        ("elapsed_s<0.11", True),
        ("elapsed_s < 100ms", False),
        ("elapsed_s<=100 ms", True),
        ("elapsed_s>1e-3min", True),
        ("functions[solve].self<61ms", True),
        ("function[solve]<59ms", False),
        ("functions[solve].self_share>=60%", True),
        ("functions[less<int>].calls<2", True),
        ("functions[io_*].self<25ms", False),
        ("functions.calls<=4", True),
    ],
)
def test_budgets_hold_or_break(budget, passed):
    result, message = outcome(budget)
    assert (result, "against a limit" in message) == (passed, True)


def test_sizes_have_binary_and_decimal_units(tmp_path):
    copy = gpu_span("Memcpy HtoD", 0, 5, "gpu_memcpy", bytes=2_100_000_000)
    run = load_one(tmp_path, trace_text([copy]))
    assert outcome("transfers[HtoD].bytes<2GiB", run)[0]
    assert not outcome("transfers[HtoD].bytes<2GB", run)[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("budget", "cause"),
    [
        ("parallel_efficiency>0.8", "does not record parallel_efficiency"),
        ("elapsd_s<1", "Did you mean elapsed_s?"),
        ("functions[io_raed]<1", "Did you mean io_read?"),
        ("functions[solve].slef<1", "Did you mean self?"),
        ("functions[solve].self:cycles<1", "the metrics are time"),
        ("kernels[gemm]<1s", "records no kernels"),
        ("elapsed_s<2GiB", "is a time, but the limit is a size"),
        ("functions[solve].self_share<80", "write 80%"),
        ("per_instance_s<1", "--per"),
    ],
)
def test_what_cannot_be_checked_fails_and_says_why(budget, cause):
    passed, message = outcome(budget)
    assert (passed, cause in message) == (False, True), message


def test_a_profile_without_a_clock_names_what_it_has(tmp_path):
    passed, message = outcome("elapsed_s<1", load_one(tmp_path, "main;solve 3\n"))
    assert not passed
    assert message.endswith("does not record elapsed_s. It has samples.")


@pytest.mark.parametrize(
    "text", ["", "elapsed_s", "a=1", "a<b", "a<1 or b<2", "a<1,5", "a<nan", "a<1e999", "a<1 weeks"]
)
def test_malformed_budgets_are_refused(text):
    with pytest.raises(reportgen.InputError, match="--budget"):
        parse_budget(text)


def test_random_budgets_pass_fail_or_are_refused():
    from reportgen.analysis.budgets.check import check_budget
    from reportgen.analysis.compare.instances import InstanceSelector

    draw, runs = random.Random(4), reportgen.analyse([calls(TIMES)]).runs
    words = ["functions", "threads", "files", "findings", "[", "]", "*", ".", "self", "name", "("]
    checked = 0
    for _ in range(400):
        text = "".join(draw.choices(words, k=draw.randrange(7))) + draw.choice(["<1", ">2%", "<"])
        try:
            checked += bool(check_budget(parse_budget(text), runs, InstanceSelector()).message)
        except reportgen.InputError:
            continue
    assert checked > 100


@pytest.mark.slow
def test_every_run_must_keep_a_budget_but_not_the_baseline():
    passed, message = outcome("elapsed_s<15ms", calls({"a": 10}), calls({"a": 20}, name="slow"))
    assert (passed, message) == (
        False,
        "20.0 ms in slow, against a limit of 15.0 ms; 1 of 2 runs break it",
    )
    assert compared({"a": 20}, {"a": 10}, budgets=["elapsed_s<15ms"]).passed


def side(folder, *figures, **options):
    for number, own in enumerate(figures):
        write_trace(folder / f"{number}.json", {"a": 10})
        if own:
            write_file(folder / f"{number}.figures.json", json.dumps(own))
    return reportgen.load(folder, **options)


@pytest.mark.slow
def test_figures_beside_runs_gate_with_their_noise(tmp_path):
    old = side(tmp_path / "old", *({"tokens/s": n} for n in (99, 100, 101)))
    slow = side(tmp_path / "slow", *({"tokens/s": n} for n in (79, 80, 81)))
    noisy = side(tmp_path / "noisy", *({"tokens/s": n} for n in (50, 80, 110)))
    report = compared(old, slow, budgets=["tokens/s>70"])
    row = changes(report, "figure")["tokens/s"]
    assert (row["change"], row["verdict"], report.passed) == (-0.2, "regressed", False)
    assert checks(report)["tokens/s>70"][0]
    assert all(run.tables["diagnostics"].empty for run in report.runs)
    assert compared(old, noisy).passed
    assert changes(compared(slow, old), "figure")["tokens/s"]["verdict"] == "improved"


def test_flags_win_over_entries_and_those_over_files(tmp_path):
    entry = {"path": str(tmp_path), "figures": {"b": [5, 6], "c": [7, 8]}}
    given = {"a": 1, "b": 1, "c": {"value": 1, "better": "lower"}}
    runs = side(tmp_path, given, given, descriptions=[entry], figures=["c=2,3", "a:higher"])
    table = reportgen.analyse(runs).runs[1].tables["figures"].fillna("")
    assert table.to_numpy().tolist() == [["a", 1, "higher"], ["b", 6, ""], ["c", 3, "lower"]]


def test_a_direction_is_never_guessed(tmp_path):
    runs = side(tmp_path, {"score": 1})
    with pytest.raises(reportgen.InputError, match="higher or lower"):
        compared(runs, runs)


@pytest.mark.parametrize(
    ("figures", "flag", "cause"),
    [
        ({"a": "fast"}, "b=1,2", "0.figures.json: figure a: the value must be a finite number"),
        ({"a": float("nan")}, "b=1,2", "finite"),
        ({"a": {"value": 1, "better": "up"}}, "b=1,2", '"higher" or "lower"'),
        ([1], "b=1,2", "names with values"),
        ({}, "b=1", "a value for each of 2 runs"),
        ({}, "b=x", "NAME=VALUE"),
    ],
)
def test_bad_figures_are_refused(tmp_path, figures, flag, cause):
    with pytest.raises(reportgen.InputError, match=cause):
        side(tmp_path, figures, {}, figures=[flag])
