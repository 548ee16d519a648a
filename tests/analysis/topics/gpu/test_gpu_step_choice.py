"""Which repeated range is the step, where no ProfilerStep says so."""

import pytest
from builders import US, report_of, rows, span, trace_text
from gpu_builders import job_report, launched

LAYER = ["gemm", "softmax"]
FORWARD = "model.py(20): forward"


def trace(*program):
    """A range is (name, *content), and a kernel a name or (name, microseconds), by default 100."""
    events, now = [], 0

    def run(item):
        nonlocal now
        name, *content = (item, 100) if isinstance(item, str) else item
        start = now
        if content and isinstance(content[0], int):
            events.extend(launched(name, now, now + 1, content[0] - 1))
            now += content[0]
            return
        for inner in content:
            run(inner)
        now += 0 if content else 8
        category = "cpu_op" if "::" in name else "user_annotation"
        events.append(span(name, start, now - start, cat=category))

    for item in program:
        run(item)
    # Of two equal spans, the first is the outer one.
    return events[::-1]


def layers(name, *inner):
    """Six ranges with the same kernels, which lie inside the ranges `inner`."""
    found = []
    for n in range(6):
        content = LAYER
        for wrapper in reversed(inner):
            content = [(wrapper.format(n), *content)]
        found.append((name.format(n), *content))
    return found


MODEL = ("nn.Module: Net_0", (FORWARD, *layers("nn.Module: Mixer_{}", "model.py(9): forward")))
TRAINING = (MODEL, ("backward", *LAYER * 8), ("Optimizer.step#SGD.step", *[("add", 2)] * 40))
NO_STEPS = {
    "wrapper entered idly": [*[("f.py(1): _fn",)] * 4, ("f.py(1): _fn", *LAYER * 9)],
    "wrapper with little to do": [*[("run", ("gemm", 5))] * 4, ("run", *["gemm"] * 20)],
    "named wrapper": [*[("do_step", ("gemm", 5))] * 4, ("do_step", *["gemm"] * 20)],
    "modules of one pass": [MODEL],
    "modules of two passes": [MODEL, MODEL],
    "modules without a model": layers("nn.Module: Mixer_{}", "model.py(9): forward"),
    "helper around each module": layers("util.py(3): call", "nn.Module: Mixer_{}"),
    "helper around each layer": layers("checkpoint", "model.layers.{}"),
    "helper inside each layer": layers("layer{}", "util.py(3): call"),
    "helper inside a pass": [(FORWARD, *layers("model.py(5): mix"))],
    "recurrence inside a pass": [(FORWARD, *layers("model.py(5): step"))],
    "helper inside two steps": [("train_step", *layers("mix"))] * 2,
    "NVTX layers": layers("layer {}"),
    "NVTX blocks": layers("TransformerBlock"),
    "operators": layers("vllm::unified_thing"),
    "the framework's own frames": layers("torch/nn/modules/module.py(1500): _call_impl"),
    "words that hold a step's": [*layers("criterion_writer"), *["gemm"] * 8],
    "batch norm": layers("batch_norm"),
    "two optimisers in turn": [*TRAINING, ("Optimizer.step#SGD.step", "add", "add")] * 4,
    "helper for any kernel": [("submit", name) for name in ("a", "b", "c") * 4],
    "many launches of little work": [*[("prepare_batch", ("fill", 5))] * 9, ("gemm", 9000)],
}
# The program, and the name and microseconds of its steps.
STEPS = {
    "training": ([("train.py(7): train_step", *TRAINING)] * 4, "train.py(7): train_step", 2880),
    "unnamed training": ([("train.py(7): update", *TRAINING)] * 4, "train.py(7): update", 2880),
    "only the optimiser marks it": (
        [*TRAINING] * 4,
        "interval between calls of Optimizer.step#SGD.step",
        2880,
    ),
    "inference": ([MODEL] * 4, "nn.Module: Net_0", 1200),
    "passes": ([("forward", *layers("layer {}"))] * 4, "forward", 1200),
    "under a decorator": (
        [("torch/utils/_contextlib.py(113): decorate_context", ("a.py(1): answer", MODEL))] * 4,
        "a.py(1): answer",
        1200,
    ),
    "in epochs": ([("epoch", *[("Iteration", *LAYER)] * 4)] * 3, "Iteration", 200),
    "first step tunes": ([("step", *LAYER * 50), *[("step", *LAYER)] * 4], "step", 200),
    "idle polls": ([("step",), ("step",), ("step", *LAYER)] * 3, "step", 200),
    "in a notebook": (
        [("asyncio/tasks.py(9): __step", ("shell.py(1): run_cell", *[("sweep", *LAYER)] * 4))],
        "sweep",
        200,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", NO_STEPS)
def test_a_part_of_a_step_is_no_step(tmp_path, case):
    report = job_report(tmp_path, trace(*NO_STEPS[case]))
    assert (rows(report, "steps", "name"), report.summary["time_per_step_s"]) == ([], None)


@pytest.mark.slow
@pytest.mark.parametrize("case", STEPS)
def test_a_loop_has_steps(tmp_path, case):
    program, name, time = STEPS[case]
    report = job_report(tmp_path, trace(*program))
    assert set(rows(report, "steps", "name")) == {(name,)}
    assert report.summary["time_per_step_s"] == pytest.approx(time * US)


def test_a_step_that_the_window_cuts_is_left_out(tmp_path):
    text = trace_text(trace(*[(f"ProfilerStep#{n}", *LAYER * 5) for n in range(4)]))
    report = report_of(tmp_path, text, window="900us:2100us")
    assert rows(report, "steps", "step") == [(1,)]
    assert report.summary["time_per_step_s"] == pytest.approx(1000 * US)
    assert report_of(tmp_path, text, window="900us:1500us").summary["time_per_step_s"] is None


def test_loading_the_weights_does_not_hide_the_steps(tmp_path):
    copy = launched("Memcpy HtoD", 5000, 5001, 90_000, cat="gpu_memcpy")
    report = job_report(tmp_path, [*trace(*[MODEL] * 4), *copy])
    assert report.summary["time_per_step_s"] == pytest.approx(1200 * US)
