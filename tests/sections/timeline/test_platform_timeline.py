"""Frames, wake-ups, queues and stacked metrics in the timeline's data and its static picture."""

import random

import numpy as np
import pytest
from builders import event, gpu_span, load_one, span, trace_text
from platform_builders import graphics_run

import reportgen
from reportgen.analysis.timeline.events import collect_events
from reportgen.model.columns import make_table
from reportgen.sections.colours import FRAME_COLOURS, Colours
from reportgen.sections.timeline.coarsen import downsample_events
from reportgen.sections.timeline.picture import timeline_picture

pytestmark = pytest.mark.slow


def events_of(run):
    return collect_events(reportgen.analyse([run]).runs[0].analysis)


def picture_rows(run):
    picture = timeline_picture([(events_of(run), 0)], Colours())
    return {row.label: row for row in picture.rows}, picture.caption


def column_at(microseconds):
    return microseconds * 280 // 1000


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return graphics_run(tmp_path_factory.mktemp("graphics"))


def test_a_frame_lasts_until_it_is_displayed_or_its_last_known_step(run):
    frames = events_of(run).tables["frames"]
    assert frames["duration"].tolist() == [260_000, 460_000, 100_000]
    assert frames["gpuEnd"].tolist() == [180_000, 300_000, -1]
    assert frames["status"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("seed", range(5))
def test_a_wakeup_lasts_until_its_thread_is_next_switched_in(run, seed):
    chance = random.Random(seed)
    switches = [
        (chance.randrange(3), t, chance.random() < 0.5) for t in chance.sample(range(99), 30)
    ]
    wakeups = [(chance.randrange(4), time) for time in sorted(chance.sample(range(110), 30))]
    tables = {
        "switches": dict(
            zip(("track", "time", "running"), zip(*switches, strict=True), strict=True)
        ),
        "wakeups": dict(zip(("track", "time"), zip(*wakeups, strict=True), strict=True)),
    }
    changed = run.with_tables(**{name: make_table(name, table) for name, table in tables.items()})
    expected = []
    for track, time in wakeups:
        later = sorted((at, on) for own, at, on in switches if own == track and at >= time)
        expected.append(later[0][0] - time if later and later[0][1] else -1)
    assert events_of(changed).tables["wakeups"]["delay"].tolist() == expected


def test_the_picture_has_queues_frames_refreshes_and_stacks(run):
    rows, _ = picture_rows(run)
    depth = rows["submission ≤ 2"].occupancy
    assert [depth[column_at(t)] for t in (50, 150, 250)] == pytest.approx([0, 0.5, 1])
    frames = rows["game (100) ≤ 500 µs"]
    assert [frames.occupancy[column_at(t)] for t in (100, 500, 900)] == [0.6, 1, 0.4]
    assert [frames.colours[column_at(t)] for t in (100, 500, 900)] == [
        FRAME_COLOURS[key] for key in ("cpu", "late", "dropped")
    ]
    assert np.flatnonzero(rows["VSync"].occupancy).tolist() == [
        column_at(t) for t in (260, 510, 760)
    ]
    stack = rows["Shader occupancy ≤ 80 %"].layers
    assert [shares[column_at(100)] for _, shares in stack] == pytest.approx([10 / 80, 30 / 80])


def test_the_picture_derives_a_queue_from_launches_and_says_so(tmp_path):
    events = [
        span("launch", 0, 10, args={"correlation": 1}),
        gpu_span("work", 400, 600, correlation=1),
    ]
    rows, caption = picture_rows(load_one(tmp_path, trace_text(events)))
    assert sum(rows["stream 7 ≤ 1"].occupancy) == pytest.approx(0.4 * 280)
    assert "derived from its launches" in caption


def test_frames_alone_make_a_picture(run):
    empty = {name: run[name][:0] for name in ("spans", "flows", "marks", "counters")}
    rows, _ = picture_rows(run.with_tables(**empty))
    assert list(rows) == ["Frames", "game (100) ≤ 500 µs"]


@pytest.mark.parametrize(
    ("readings", "stacked"),
    [
        ([{"a": 60, "b": 41, "unit": "%"}], True),
        ([{"a": 0.6, "b": 0.3, "unit": "share"}], True),
        ([{"a": 60, "b": 60, "unit": "%"}], False),
        ([{"a": 0.1, "b": 0.2}], False),
        ([{"a": 10, "unit": "%"}], False),
        ([{"a": 60, "unit": "%"}, {"b": 60, "unit": "%"}], False),
    ],
)
def test_shares_that_are_read_together_and_fit_a_whole_are_stacked(tmp_path, readings, stacked):
    events = [event("C", "units", time, args=args) for time, args in enumerate(readings)]
    counters = events_of(load_one(tmp_path, trace_text([span("f", 0, 9), *events]))).counters
    assert {counter["stacked"] for counter in counters} == {stacked}


def test_coarsening_keeps_dropped_frames_and_the_sum_of_a_stack(run):
    time, part = np.arange(1000) * 1000, np.arange(1000) % 2 * 100.0
    counters = {
        "time": np.tile(time, 2),
        "name": ["units"] * 2000,
        "series": ["a"] * 1000 + ["b"] * 1000,
        "value": np.concatenate([part, 100 - part]),
        "unit": ["%"] * 2000,
    }
    tables = {"counters": counters, "presents": {"time": time, "dropped": time == 333_000}}
    events = events_of(run.with_tables(**{n: make_table(n, t) for n, t in tables.items()}))
    coarse = downsample_events(events, 0.1)
    assert coarse.tables["frames"]["number"].tolist() == sorted([*range(0, 1000, 10), 333])
    readings = coarse.tables["readings"]
    stacked = np.array([counter["stacked"] for counter in coarse.counters])[readings["track"]]
    assert readings["value"][stacked].tolist() == [50] * 200
