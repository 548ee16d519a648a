"""Each phase of the Trace Event format, and how times are read."""

import json

import pytest
from builders import (
    US,
    analysed,
    event,
    gpu_span,
    load_one,
    messages,
    process_name,
    report_of,
    rows,
    span,
    thread_name,
    trace_text,
    values,
)


def span_rows(run):
    names = run["functions"]["name"].to_pylist()
    return [
        row | {"name": names[function]}
        for row, function in zip(run["spans"].to_pylist(), run.span_functions, strict=True)
    ]


def flows(run):
    spans = span_rows(run)
    return sorted(
        (spans[flow["source"]]["name"], spans[flow["target"]]["name"])
        for flow in run["flows"].to_pylist()
    )


def test_complete_events_nest_whatever_their_order(tmp_path):
    events = [span("leaf", 20, 10), span("leaf", 60, 5), span("mid", 10, 30), span("main", 0, 100)]
    report = report_of(tmp_path, trace_text(events))
    assert values(report) == {"main": 65, "mid": 20, "leaf": 15}
    assert values(report, "total") == {"main": 100, "mid": 30, "leaf": 15}
    assert values(report, "calls") == {"main": 1, "mid": 1, "leaf": 2}
    assert report.summary["elapsed_s"] == pytest.approx(100 * US)


def test_recursion_counts_once_in_the_total(tmp_path):
    events = [span("f", 0, 100), span("g", 10, 50), span("f", 20, 20)]
    report = report_of(tmp_path, trace_text(events))
    assert values(report) == {"f": 70, "g": 30}
    assert values(report, "total") == {"f": 100, "g": 50}


def test_overlapping_spans_keep_their_totals_and_share_the_time(tmp_path):
    run = load_one(tmp_path, trace_text([span("a", 0, 10), span("b", 5, 10)]), strict=True)
    assert values(analysed(run), "total") == {"a": 10, "b": 10}
    assert values(analysed(run)) == {"a": 5, "b": 10}
    assert "overlap" in messages(run)


def test_begin_and_end_pair_as_a_stack_after_sorting(tmp_path):
    events = [event("E", "", 9), event("B", "in", 2), event("B", "out", 0), event("E", "", 5)]
    assert values(report_of(tmp_path, trace_text(events))) == {"out": 6, "in": 3}


@pytest.mark.parametrize("header", [{}, {"viztracer_metadata": {}}])
@pytest.mark.parametrize("end", [5, 9])
def test_file_order_nests_begin_events_with_equal_times(tmp_path, header, end):
    events = [event("B", "out", 5), event("B", "in", 5), event("E", "", end), event("E", "", end)]
    spans = span_rows(load_one(tmp_path, trace_text(events, **header)))
    assert [(row["name"], row["parent"]) for row in spans] == [("out", -1), ("in", 0)]


def test_an_empty_span_inside_an_annotation_has_no_parent(tmp_path):
    events = [
        span("op", 0, 1, cat="cpu_op"),
        event("B", "capture", 2, cat="Trace"),
        event("B", "empty", 3),
        event("E", "empty", 3),
        event("E", "capture", 4, cat="Trace"),
    ]
    report = report_of(tmp_path, trace_text(events))
    assert values(report, "calls") == {"op": 1, "empty": 1}


def test_an_end_event_adds_its_arguments(tmp_path):
    events = [event("B", "f", 0, args={"a": 1}), event("E", "f", 1, args={"b": 2})]
    (text,) = load_one(tmp_path, trace_text(events))["arguments"]["json"].to_pylist()
    assert json.loads(text) == {"a": 1, "b": 2}


def test_unpaired_events_are_reported_but_need_no_repair(tmp_path):
    events = [event("E", "early", 0), event("B", "open", 10), span("last", 20, 30)]
    run = load_one(tmp_path, trace_text(events), strict=True)
    assert values(analysed(run), "total") == {"open": 40, "last": 30}
    assert run["spans"]["unfinished"].to_pylist() == [True, False]
    assert "without a begin" in messages(run)
    assert "never end" in messages(run)


def test_a_span_without_an_end_stops_with_its_parent(tmp_path):
    events = [event("B", "out", 0), event("B", "lost", 2), event("E", "out", 8), span("z", 20, 1)]
    assert values(report_of(tmp_path, trace_text(events)), "total") == {"out": 8, "lost": 6, "z": 1}


def test_missing_durations(tmp_path):
    events = [event("X", "cpu", 0, tdur=4), span("open", 10, -1), event("i", "end", 30)]
    report = report_of(tmp_path, trace_text(events))
    assert values(report) == {"cpu": 4, "open": 20}


def test_thread_cpu_time_comes_from_the_outermost_spans(tmp_path):
    events = [span("main", 0, 100, tdur=60), span("f", 10, 50, tdur=40)]
    assert report_of(tmp_path, trace_text(events)).summary["cpu_time_s"] == pytest.approx(60 * US)


@pytest.mark.slow
@pytest.mark.parametrize(("begin", "end"), ["be", "SF"])
def test_async_spans_pair_by_id_and_are_not_functions(tmp_path, begin, end):
    events = [
        span("main", 0, 50),
        event(begin, "load", 0, cat="net", id="0x1"),
        event(begin, "load", 5, cat="net", id="0x2"),
        event(end, "load", 20, cat="net", id="0x1", tid=2),
        event(end, "load", 45, cat="net", id="0x2"),
    ]
    run = load_one(tmp_path, trace_text(events))
    assert [row["duration"] for row in span_rows(run) if row["name"] == "load"] == [20_000, 40_000]
    assert values(analysed(run)) == {"main": 50}
    assert analysed(run).summary["spans"] == 1


@pytest.mark.parametrize(("scope", "durations"), [("local", [10, 18]), ("global", [8, 20])])
def test_local_ids_hold_within_one_process(tmp_path, scope, durations):
    steps = [("b", 0, 1), ("b", 2, 2), ("e", 10, 1), ("e", 20, 2)]
    events = [event(phase, "job", ts, pid=pid, id2={scope: "0x7"}) for phase, ts, pid in steps]
    run = load_one(tmp_path, trace_text(events))
    assert sorted(row["duration"] / 1000 for row in span_rows(run)) == durations


def test_a_flow_binds_to_the_spans_around_its_steps(tmp_path):
    events = [
        span("main", 0, 100),
        span("post", 10, 10),
        span("relay", 30, 10, tid=2),
        span("run", 50, 10, tid=3),
        event("s", "task", 15, cat="c", id=1),
        event("t", "task", 35, cat="c", id=1, tid=2),
        event("f", "task", 55, cat="c", id=1, tid=3, bp="e"),
        event("f", "task", 56, cat="other", id=1, tid=3, bp="e"),
    ]
    run = load_one(tmp_path, trace_text(events), strict=True)
    assert flows(run) == [("post", "relay"), ("relay", "run")]
    assert "without a partner" in messages(run)


def test_a_flow_end_without_a_binding_point_takes_the_next_span(tmp_path):
    events = [
        span("post", 0, 10),
        span("around", 10, 20, tid=2),
        span("next", 40, 10, tid=2),
        event("s", "task", 5, id=1),
        event("f", "task", 20, id=1, tid=2),
    ]
    assert flows(load_one(tmp_path, trace_text(events))) == [("post", "next")]


def test_instants_become_marks_in_their_scope(tmp_path):
    events = [
        event("i", "thread", 0),
        event("I", "process", 1, s="p"),
        event("i", "global", 2, s="g"),
        event("R", "navigation", 3),
        event("n", "step", 4, cat="net", id=1),
    ]
    run = load_one(tmp_path, trace_text(events))
    kinds = [*run["tracks"]["kind"].to_pylist(), None]
    assert [(m["name"], m["time"], kinds[m["track"]]) for m in run["marks"].to_pylist()] == [
        ("thread", 0, "thread"),
        ("process", 1000, "process"),
        ("global", 2000, None),
        ("navigation", 3000, "thread"),
        ("step", 4000, "async"),
    ]


def test_each_counter_argument_is_a_series(tmp_path):
    events = [
        event("C", "heap", 10, args={"used": "2.5", "free": 1}),
        event("C", "heap", 0, args={"used": 7, "note": "text"}),
    ]
    report = report_of(tmp_path, trace_text(events))
    assert rows(report, "counters", "name", "series", "value", "max") == [
        ("heap", "free", 1, 1),
        ("heap", "used", 2.5, 7),
    ]


def test_counters_with_different_ids_stay_apart(tmp_path):
    ids = [{"id": 1}, {"id": "0xa"}, {"id2": {"local": "0xb"}}]
    events = [event("C", "queue", n, args={"length": n}, **ident) for n, ident in enumerate(ids)]
    assert dict(rows(report_of(tmp_path, trace_text(events)), "counters", "name", "value")) == {
        "queue [1]": 0,
        "queue [0xa]": 1,
        "queue [0xb]": 2,
    }


def test_metadata_names_rows_and_stays_out_of_the_time_range(tmp_path):
    events = [process_name(100, "server"), thread_name("1", "io"), span("f", 500, 10)]
    report = report_of(tmp_path, trace_text(events))
    assert rows(report, "threads", "process", "name") == [("server", "io")]
    assert report.summary["elapsed_s"] == pytest.approx(10 * US)


def test_a_number_and_its_string_are_one_thread(tmp_path):
    events = [span("a", 0, 10), span("b", "2", "3", pid="100", tid="1"), {}]
    report = report_of(tmp_path, trace_text(events), strict=True)
    assert values(report) == {"a": 7, "b": 3}
    assert report.summary["threads"] == 1


def test_unread_phases_are_counted(tmp_path):
    events = [span("f", 0, 1), event("O", "object", 0), event("O", "object", 900)]
    report = report_of(tmp_path, trace_text(events), strict=True)
    assert rows(report, "diagnostics", "level", "count") == [("info", 2)]


def test_times_are_microseconds_whatever_the_display_unit(tmp_path):
    text = trace_text([span("f", -1.5, 2e3)], displayTimeUnit="ns")
    assert values(report_of(tmp_path, text)) == {"f": 2000}


@pytest.mark.parametrize("quote", ["", '"'])
def test_epoch_times_keep_their_nanoseconds(tmp_path, quote):
    text = trace_text([span("a", "A", 0.003), span("b", "B", 0.001)])
    text = text.replace('"A"', f"{quote}1700000000000000.001{quote}")
    run = load_one(tmp_path, text.replace('"B"', f"{quote}1700000000000000.002{quote}"))
    assert (run.origin_ns, run.wall_clock) == (1_700_000_000_000_000_001, True)
    assert [(s["start"], s["duration"], s["parent"]) for s in span_rows(run)] == [
        (0, 3, -1),
        (1, 1, 0),
    ]


def test_the_base_time_gives_the_wall_clock(tmp_path):
    base = 1_700_000_000 * 10**9
    run = load_one(tmp_path, trace_text([span("f", 5.25, 1)], baseTimeNanoseconds=base))
    assert (run.origin_ns, run.wall_clock) == (base + 5250, True)


@pytest.mark.parametrize(
    "events",
    [
        [event("B", "job", 0), event("E", "job", 120e6)],
        [event("i", "start", 0), span("job", 0, 120e6), event("i", "done", 120e6)],
    ],
)
def test_a_long_span_may_begin_at_time_zero(tmp_path, events):
    assert values(report_of(tmp_path, trace_text(events), strict=True)) == {"job": 120e6}


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": "), ("\n, ", ": ")])
def test_running_numbers_leave_the_arguments(tmp_path, separators):
    arguments = [
        {"External id": 1, "shape": [2], "Ev Idx": 2},
        {"shape": [2], "correlation": 5, "Ev Idx": 3},
        {"correlation": 6},
        {"text": '"correlation": 7'},
    ]
    events = [span("f", n, 1, args=args) for n, args in enumerate(arguments)]
    run = load_one(tmp_path, json.dumps(events, separators=separators))
    assert [json.loads(text) for text in run["arguments"]["json"].to_pylist()] == [
        {"shape": [2]},
        {"text": '"correlation": 7'},
    ]
    assert run["spans"]["correlation"].to_pylist() == [None, 5, 6, None]


def test_a_number_beyond_a_double_costs_only_its_own_link(tmp_path):
    events = [span("f", n, 1, args={"correlation": value}) for n, value in enumerate([4, "HUGE"])]
    run = load_one(tmp_path, trace_text(events).replace('"HUGE"', "1e999"))
    assert run["spans"]["correlation"].to_pylist() == [4, None]


def test_launches_are_linked_however_the_arguments_are_spaced(tmp_path):
    events = [
        span("cudaLaunchKernel", 0, 5, cat="cuda_runtime", args={"Ev Idx": 3, "correlation": 8}),
        gpu_span("gemm", 10, 5, correlation=8),
    ]
    run = load_one(tmp_path, json.dumps(events, separators=(" , ", " : ")))
    assert run["spans"]["correlation"].to_pylist() == [8, 8]
    assert len(run["flows"]) == 1
    assert run["arguments"]["json"].to_pylist() == ['{"device":0,"stream":7}']


def test_bind_id_links_the_very_spans_that_carry_it(tmp_path):
    events = [
        span("second reader", 70, 5, tid=4, bind_id="0xa", flow_in=True),
        span("post", 0, 10, bind_id="0xa", flow_out=True),
        span("starts with post", 0, 2),
        event("B", "relay", 20, pid=7, bind_id="0xa", flow_in=True, flow_out=True),
        event("E", "relay", 30, pid=7),
        span("reader", 50, 5, tid=3, bind_id="0xa", flow_in=True),
        span("without a source", 0, 5, tid=3, bind_id="0xb", flow_in=True),
        span("around an instant", 80, 9),
        event("i", "signal", 85, bind_id="0xa", flow_out=True),
        span("woken", 85, 5, tid=2, bind_id="0xa", flow_in=True),
    ]
    assert sorted(flows(load_one(tmp_path, trace_text(events), strict=True))) == [
        ("around an instant", "woken"),
        ("post", "relay"),
        ("relay", "reader"),
        ("relay", "second reader"),
    ]
