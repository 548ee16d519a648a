"""The headline is one sentence with at most two numbers, and never calls a doubtful run healthy."""

import re

import pytest
from builders import (
    EXAMPLES,
    analysed,
    gpu_span,
    load_one,
    perf_thread,
    report_of,
    span,
    trace_text,
)
from hpc_builders import Trace

import reportgen
from reportgen.analysis.core.prose import Name, split_first_sentence
from reportgen.model.schema import Level, RunState

WORK = {"main;solve": 160, "main;load": 120, "main;check": 120}


def headline(report):
    text = report.summary["headline"]
    assert len(re.findall(r"(?<![\w.,])\d", text)) <= 2
    assert report.summary["verdict"].startswith(text)
    return text


def ranks_with(loads):
    trace = Trace(len(loads))
    for rank, load in enumerate(loads):
        trace.call(rank, "solve", 0, load)
    trace.collective("MPI_Barrier", "barrier", [(load, max(loads) + 1) for load in loads])
    return analysed(trace.run())


def test_a_flaw_has_its_saving_in_the_numbers_that_are_left():
    # The mean is 59 of the busiest rank's 99, in a run of 100.
    text = headline(ranks_with([39, 39, 99]))
    assert text.startswith("Rank 2 has more work than the others")
    assert text.endswith("; evening that out would save about 40 % of the run.")


def test_a_healthy_run_says_what_bounds_it(tmp_path):
    expected = "The run looks healthy: computation bounds it, above all in solve."
    assert headline(report_of(tmp_path, perf_thread(WORK))) == expected
    assert "healthy, with a parallel efficiency of 99 %" in headline(ranks_with([99, 99]))


def test_a_loss_without_a_finding_is_not_healthy(tmp_path):
    idle = report_of(tmp_path, trace_text([span("main", 0, 1000), gpu_span("k", 400, 100)]))
    assert headline(idle) == "No single fix stands out, but the GPU is idle for 90 % of the run."
    asleep = report_of(tmp_path, perf_thread(WORK) + perf_thread({"main;save": 1}, start=3))
    assert headline(asleep).startswith("The program is off the CPU for 80 % of the run")
    waiting = report_of(tmp_path, "main;price 100\nmain;nanosleep 900\n")
    assert headline(waiting).startswith("The run waits for 90 % of its time")


def test_a_function_that_dominates_is_not_called_healthy_unread(tmp_path):
    text = headline(report_of(tmp_path, perf_thread({"main;solve": 300, "main;load": 100})))
    assert (
        text
        == "No flaw shows without the source, but the statements of solve take 75 % of the work."
    )


@pytest.mark.slow
def test_a_slight_flaw_is_named_in_place_of_health():
    (run,) = reportgen.load(EXAMPLES / "python/profile.prof")
    assert headline(analysed(run)).endswith(
        "slight flaw shows: the program makes a great many tiny calls."
    )


def test_spans_alone_do_not_show_health(tmp_path):
    report = report_of(tmp_path, trace_text([span("build", 0, 900), span("link", 900, 100)]))
    assert headline(report).startswith("No known flaw shows in this recording")


@pytest.mark.parametrize(
    ("state", "expected"),
    [(RunState.FAILED, "It failed."), (RunState.INCOMPLETE, "No flaw shows in this damaged")],
)
def test_a_failed_or_cut_run_is_not_healthy(tmp_path, state, expected):
    run = load_one(tmp_path, perf_thread(WORK))
    report = analysed(run.with_diagnostic(Level.WARNING, "outcome", "It failed.", state=state))
    assert headline(report).startswith(expected)
    assert "healthy" not in report.summary["verdict"]


def test_too_few_samples_take_the_headline(tmp_path):
    report = report_of(tmp_path, perf_thread({"main;solve": 6, "main;load": 2}))
    assert headline(report) == "With only 8 samples, the shares of functions are rough."


def test_a_sentence_ends_neither_in_a_name_nor_in_a_number():
    prose = ("It is ", Name("a. b"), ", for 1.5 s. Then ", Name("c"), ".")
    assert split_first_sentence(prose) == (("It is ", "a. b", ", for 1.5 s."), ("Then ", "c", "."))


def test_the_most_time_is_not_said_to_go_to_work_that_takes_less_than_a_wait(tmp_path):
    events = [span("parse", 0, 300), span("nanosleep", 300, 450), span("save", 750, 250)]
    assert headline(report_of(tmp_path, trace_text(events))).endswith(
        "among the functions at work the most time goes to parse."
    )
