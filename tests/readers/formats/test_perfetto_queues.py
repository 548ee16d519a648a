"""Vulkan's submissions and the kernel's GPU jobs in Perfetto traces."""

import pytest
from builders import analysed, load_one, messages, rows
from nsys_builders import picked, spans_of
from perfetto_writer import MS, trace

import reportgen


def links(run):
    spans = spans_of(run)
    flows = picked(run["flows"], "source", "target", "kind")
    return sorted((kind, spans[a]["row"] or "thread", spans[b]["row"]) for a, b, kind in flows)


def placed(run, kind):
    found = [span for span in spans_of(run) if span["kind"] == kind]
    return sorted(picked(found, "row", "start", "duration"))


def kernel_events(*events):
    return {1: {1: 0, 2: [{1: time, 2: tid} | event for time, tid, event in events]}}


def job(fence, queued, run, done, tid=50, *, old=False):
    if old:
        ring = {2: fence, 6: "gfx"}
        return (queued, tid, {411: ring}), (run, 9, {412: ring}), (done, 0, {413: {1: fence}})
    ring = {1: "gfx", 4: "0000:03:00.0", 5: tid, 6: fence}
    return (queued, tid, {593: ring}), (run, 9, {594: ring}), (done, 0, {592: {1: tid, 2: fence}})


def test_a_submission_leads_through_its_queue_to_its_stages(tmp_path):
    names = {12: {23: {1: 1, 2: 50}, 24: [{1: 1, 2: "Graphics"}, {1: 2, 2: "Binning"}]}}
    stages = [{8: time, 53: {2: 100, 5: 1, 10: 7, 13: 1, 14: 2}} for time in (500, 700)]
    own, other = ({8: t, 65: {2: {1: 20, 2: p, 3: p, 4: 99, 6: 7}}} for t, p in ((0, 50), (9, 60)))
    run = load_one(tmp_path, trace(names | stages[0], stages[1], own, other))
    assert placed(run, "queue") == [("Vulkan queue 0", 20, 480)]
    assert links(run) == [
        *[("launch", "thread", "Graphics")] * 2,
        ("queue", "Vulkan queue 0", "Graphics"),
        ("queue", "thread", "Vulkan queue 0"),
    ]
    assert rows(analysed(run), "stream_queues", "delay_max_s") == [(pytest.approx(680e-9),)]


@pytest.mark.parametrize("old", [False, True])
def test_a_job_waits_in_the_scheduler_and_then_behind_the_one_before(tmp_path, old):
    events = [*job(1, 0, 10, 100, old=old), *job(2, 5, 20, 150, old=old)]
    events += [*job(1, 200, 210, 300, old=old), job(3, 250, 0, 0, old=old)[0]]
    run = load_one(tmp_path, trace(kernel_events(*reversed(events))))
    assert placed(run, "stream") == [("gfx", 10, 90), ("gfx", 100, 50), ("gfx", 210, 90)]
    assert placed(run, "queue") == [
        ("gfx: hardware", 20, 80),
        *(("gfx: scheduler", start, length) for start, length in ((0, 10), (5, 15), (200, 10))),
    ]
    assert ("queue", "gfx: scheduler", "gfx: hardware") in links(run)
    assert links(run).count(("launch", "thread", "gfx")) == 3
    assert "GPU jobs whose start or end" in messages(run)


@pytest.mark.slow
def test_programs_that_draw_share_the_gpu_and_may_leave_it_idle(tmp_path):
    events = []
    for frame in range(30):
        at = 10 * MS * frame
        events += [(at, 0, {409: b"x"}), *job(frame, at, at, at + MS)]
        events += job(frame, at + 1, at + 2, at + 2 * MS, tid=60)
    report = reportgen.analyse([load_one(tmp_path, trace(kernel_events(*events)))])
    (run,) = report.runs
    assert run.summary["gpu_utilisation"] == pytest.approx(60 / 292)
    assert "idle_device" not in run.tables["findings"]["id"].tolist()
    reportgen.write(report, html=tmp_path / "report.html", bundle=tmp_path / "run.rgb")
    assert len(reportgen.load(tmp_path / "run.rgb")[0]["flows"]) == 30 * (3 + 4)
