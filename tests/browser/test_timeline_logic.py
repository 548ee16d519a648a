"""The timeline's modules that do not draw, against arithmetic and naive loops."""

import base64
import random
import zlib

import numpy as np
import pytest
from builders import span, trace_text, write_file

import reportgen
from reportgen.render.assets import link_modules
from reportgen.render.packing import pack_columns
from reportgen.sections.colours import Colours
from reportgen.sections.timeline.events import collect_events, viewer_data


@pytest.fixture(scope="module")
def call(browser):
    """call(script, argument) runs a function body that sees every export of the timeline."""
    page = browser.new_page()
    exports = """window.t = Object.assign({}, ...Object.values(modules));
        window.decode = (text) =>
            t.decodeTimeline(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);"""
    page.evaluate(f"() => {{ {link_modules('timeline/mount.js')}; {exports} }}")
    yield lambda script, argument=None: page.evaluate(f"(given) => {{ {script} }}", argument)
    page.close()


def inflated(packed):
    return base64.b64encode(zlib.decompress(base64.b64decode(packed))).decode()


@pytest.mark.parametrize("seed", range(5))
def test_columns_come_back_exactly(call, seed):
    chance = np.random.default_rng(seed)
    track = np.sort(chance.integers(-1, 4, 300))
    start = np.concatenate(
        [np.sort(chance.integers(0, 2**52, count)) for count in np.unique_counts(track).counts]
    )
    table = {
        "track": track,
        "start": start,
        "duration": chance.integers(0, 10**6, 300) * 1000,
        "target": chance.integers(0, 10**6, 300),
        "value": chance.normal(size=300),
        "flag": chance.random(300) < 0.5,
        "share": chance.integers(-100, 101, 300) / 100,
    }
    script = """return Object.entries(decode(given).tables.any)
        .map(([name, values]) => [name, [...values]])"""
    decoded = dict(call(script, inflated(pack_columns({}, {"any": table}))))
    assert decoded == {name: values.tolist() for name, values in table.items()}


@pytest.mark.parametrize("seed", range(15))
def test_lanes_coverage_and_self_time_of_random_spans(call, tmp_path, seed):
    chance = random.Random(seed)
    drawn = [(chance.randrange(40), chance.choice([0, 1, 2, 3, 5, 10, 30])) for _ in range(25)]
    spans = sorted([*drawn, (0, 1)], key=lambda one: (one[0], -one[1]))
    path = write_file(tmp_path / "t.json", trace_text(span("f", *one) for one in spans))
    analysed = reportgen.analyse(reportgen.load(path)).runs[0]._details.analysed
    low, high = sorted(chance.sample(range(50), 2))
    script = """
        const events = new t.Events([decode(given.data)]);
        const row = [...new t.TimelineTree(events).all].find(({ kind }) => kind === "thread");
        return {
          lanes: row.lanes.map(({ members }) => [...members]),
          working: row.working(...given.range),
          self: [...new t.CallPaths(events).selfTimes([given.range])],
        };"""
    data = inflated(pack_columns(*viewer_data(collect_events(analysed), Colours())))
    found = call(script, {"data": data, "range": [low * 1000, high * 1000]})

    assert sorted(event for lane in found["lanes"] for event in lane) == list(range(len(spans)))
    for lane in found["lanes"]:
        assert all(sum(spans[a]) <= spans[b][0] for a, b in zip(lane, lane[1:], strict=False))  # noqa: RUF007
    owners = [
        max(
            (n for n, (start, length) in enumerate(spans) if start <= tick < start + length),
            default=None,
        )
        for tick in range(low, high)
    ]
    assert found["self"] == [1000 * owners.count(n) for n in range(len(spans))]
    assert found["working"] == 1000 * (len(owners) - owners.count(None))


@pytest.mark.parametrize(
    ("view", "clock", "base", "labels"),
    [
        ([0, 4e9], None, "", ["0 s", "1 s", "2 s", "3 s", "4 s"]),
        ([1e6, 2e6], None, "", ["1 ms", "1.5 ms", "2 ms"]),
        ([-2e3, 2e3], None, "", ["-2 µs", "-1 µs", "0 µs", "1 µs", "2 µs"]),
        (
            [12_345_678_905, 12_345_678_945],
            None,
            "12.3456789 s",
            ["+10 ns", "+20 ns", "+30 ns", "+40 ns"],
        ),
        (
            [0, 4e8],
            [86_400, 950_000_000],
            "1970-01-02 00:00:00 UTC",
            ["+1 s", "+1.1 s", "+1.2 s", "+1.3 s"],
        ),
    ],
)
def test_ruler_labels(call, view, clock, base, labels):
    found = call("return t.rulerTicks(given[0], 4, given[1])", [view, clock])
    assert (found["base"], [tick["label"] for tick in found["ticks"]]) == (base, labels)


def test_zooming_keeps_its_anchor_and_its_bounds(call):
    assert call("return t.zoomed([0, 1000], 0.5, 200, [0, 1000])") == [100, 600]
    assert call("return t.zoomed([800, 1000], 2, 900, [0, 1000])") == [600, 1000]
    assert call("return t.zoomed([0, 12], 0.1, 0, [0, 1000])") == [0, 10]


@pytest.mark.parametrize(
    ("text", "nanoseconds"),
    [("1500", 1500), ("+2 ms", 2e6), ("-1.5us", -1500), ("1,200.5 s", 1200.5e9)],
)
def test_typed_offsets(call, text, nanoseconds):
    assert call("return t.parseOffset(given)", text) == nanoseconds


@pytest.mark.parametrize("seed", range(5))
def test_extremes_and_means_of_a_series(call, seed):
    chance = np.random.default_rng(seed)
    times = np.append(0, np.sort(chance.integers(0, 3000, 999)))
    values = chance.integers(-500, 500, 1000)
    stretches = [sorted(chance.choice(1000, 2, replace=False).tolist()) for _ in range(30)]
    script = """
        const series = new t.Series("", "", ...given.columns.map((one) => Float64Array.from(one)));
        return given.stretches.map(([a, b]) =>
          [series.extreme(-1, a, b), series.extreme(1, a, b), series.mean(3 * a, 3 * b)]);"""
    found = call(script, {"columns": [times.tolist(), values.tolist()], "stretches": stretches})
    each_tick = values[np.searchsorted(times, np.arange(3000), "right") - 1]
    expected = [
        [values[a:b].min(), values[a:b].max(), each_tick[3 * a : 3 * b].mean()]
        for a, b in stretches
    ]
    assert np.allclose(found, expected)


@pytest.mark.parametrize("seed", range(3))
def test_a_deep_queue_takes_no_more_lanes_than_its_depth(call, seed):
    chance = np.random.default_rng(seed)
    start = np.sort(chance.integers(0, 1000, 600))
    end = start + chance.integers(1, 300, 600)
    script = """
        const events = { start: given[0], end: given[1], segmentOf: () => ({ kind: "spans" }) };
        const depth = t.openIntervals("", ...given.map((times) => Float64Array.from(times).sort()));
        const lanes = t.intoLanes(events, Int32Array.from(given[0].keys()));
        return [lanes.map(({ members }) => [...members]), t.highestSum([depth])];"""
    lanes, highest = call(script, [start.tolist(), end.tolist()])
    assert len(lanes) == highest == max(((start <= t) & (t < end)).sum() for t in start) > 32
    assert sorted(event for lane in lanes for event in lane) == list(range(600))
    assert all((end[lane[:-1]] <= start[lane[1:]]).all() for lane in lanes)
