"""A synthetic graphics trace with queue packets, and frames and wake-ups to go with it."""

from builders import event, gpu_span, load_one, process_name, span, thread_name, trace_text

from reportgen.model.columns import make_table

SOFTWARE, HARDWARE = 50, 51


def packet(name, ts, dur, queue=SOFTWARE, **args):
    return span(name, ts, dur, cat="queue_packet", pid=0, tid=queue, args={"device": 0} | args)


def graphics_trace():
    """1000 µs. `render` submits a draw and a present, and `loader` a paging packet and a signal."""
    events = [
        process_name(100, "game"),
        thread_name(1, "render"),
        thread_name(2, "loader"),
        thread_name(SOFTWARE, "submission", pid=0),
        thread_name(HARDWARE, "hardware", pid=0),
        span("draw_scene", 0, 200),
        span("vkQueueSubmit", 100, 40, args={"correlation": 1}),
        packet("scene", 120, 180, packet="render", correlation=1),
        packet("scene", 300, 100, HARDWARE, packet="render", correlation=1),
        gpu_span("shade", 400, 200, correlation=1),
        gpu_span("cull", 450, 100, stream=8, correlation=1),
        span("vkQueuePresentKHR", 600, 40, args={"correlation": 2}),
        packet("flip", 620, 180, packet="present", correlation=2),
        span("upload", 150, 50, tid=2, args={"correlation": 3}),
        packet("textures", 180, 220, packet="paging", correlation=3),
        span("fence", 420, 20, tid=2, args={"correlation": 4}),
        packet("Signal 7", 430, 120, correlation=4),
        packet("Wait 7", 820, 180),
        *(event("i", "VSync", ts, s="g") for ts in (260, 510, 760)),
        event("C", "Shader occupancy", 0, args={"vertex": 10, "pixel": 30, "unit": "%"}),
        event("C", "Shader occupancy", 500, args={"vertex": 20, "pixel": 60, "unit": "%"}),
    ]
    return trace_text(events, synthetic=True)


def _nanoseconds(values):
    return [None if value is None else value * 1000 for value in values]


def graphics_run(folder):
    """The trace with a frame on time, a late and a dropped one, and `loader` waking `render`."""
    run = load_one(folder, graphics_trace())
    track = {name: row for row, name in enumerate(run["tracks"]["name"].to_pylist())}
    times = {
        "time": [0, 300, 800],
        "duration": [300, 500, 200],
        "presented": [100, 400, 900],
        "gpu_start": [120, 380, None],
        "gpu_duration": [60, 220, None],
        "displayed": [260, 760, None],
    }
    presents = {name: _nanoseconds(values) for name, values in times.items()} | {
        "track": [track["game"]] * 3,
        "series": ["main"] * 3,
        "late": [False, True, False],
        "dropped": [False, False, True],
        "cause": [None, "GPU deadline missed", None],
    }
    switches = {
        "track": [track["render"]] * 4,
        "time": _nanoseconds([0, 200, 600, 640]),
        "core": [0] * 4,
        "running": [True, False] * 2,
    }
    wakeups = {"track": [track["render"]], "time": [430_000], "waker": [track["loader"]]}
    tables = {"presents": presents, "switches": switches, "wakeups": wakeups}
    return run.with_tables(**{name: make_table(name, table) for name, table in tables.items()})
