import pytest
from builders import US, gpu_span, rows, span
from kernel_builders import gpu_report, launch, operator

from reportgen.analysis.topics.gpu.kernels import TOPIC

FINDINGS = {rule.id for rule in TOPIC.results.rules}
MIB = 1 << 20


def gains(folder, events):
    found = rows(gpu_report(folder, events), "findings", "id", "gain_s")
    return {id: round(gain / US, 3) for id, gain in found if id in FINDINGS}


def copying(memory, call="cudaMemcpyAsync", size=MIB, takes=2):
    """Ten steps of a 300 µs copy and a 700 µs kernel, with no gaps."""
    events = []
    for at in range(1000, 11_000, 1000):
        name = f"Memcpy HtoD ({memory} -> Device)"
        events += launch(name, at - 5, at, 300, call=call, call_takes=takes, bytes=size)
        events += launch("k", at - 20, at + 300, 700)
    return events


def test_pageable_copies_could_take_half_as_long(tmp_path):
    assert gains(tmp_path, copying("Pageable")) == {"pageable_copies": 1500}


def test_a_pageable_synchronous_copy_is_one_finding(tmp_path):
    assert gains(tmp_path, copying("Pageable", "cudaMemcpy", takes=306)) == {
        "pageable_copies": 1500
    }


def test_synchronous_copies(tmp_path):
    assert gains(tmp_path, copying("Pinned", "hipMemcpy", takes=306)) == {
        "synchronous_copies": 1500
    }


@pytest.mark.slow
def test_pinned_or_small_copies_need_no_pinning_and_hidden_ones_are_healthy(tmp_path):
    assert gains(tmp_path, copying("Pinned")) == {"exposed_transfers": 1500}
    assert gains(tmp_path, copying("Pageable", size=1024)) == {"exposed_transfers": 1500}
    assert gains(tmp_path, [*copying("Pageable"), gpu_span("beside", 1000, 10_000, stream=9)]) == {}


def synchronising(kernel_us, pause_us, meanwhile="prepare"):
    """Ten steps: launch, wait for the kernel, and pause."""
    events, period = [], kernel_us + pause_us + 10
    for at in range(0, 10 * period, period):
        events += launch("k", at, at + 5, kernel_us)
        events.append(span("cudaStreamSynchronize", at + 5, kernel_us + 1, cat="cuda_runtime"))
        events.append(operator(meanwhile, at + kernel_us + 6, pause_us))
    return events


def test_a_blocking_call_costs_the_gap_after_it(tmp_path):
    assert gains(tmp_path, synchronising(800, 190)) == {"blocking_calls": 9 * 200}


def test_a_blocking_call_costs_no_more_than_it_waited(tmp_path):
    assert gains(tmp_path, synchronising(100, 890)) == {"blocking_calls": 9 * 100}


def test_waiting_for_a_busy_device_or_for_data_is_no_blocking_call(tmp_path):
    assert gains(tmp_path, synchronising(5000, 10)) == {}
    loader = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
    assert gains(tmp_path, synchronising(800, 190, loader)) == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("duration", "period", "ahead", "expected"),
    [
        (3, 10, False, {"launch_bound": 99 * 7 / 2}),
        # The launches came in time, the kernels are not tiny, or the host did something else.
        (3, 10, True, {}),
        (50, 70, False, {}),
        (3, 500, False, {}),
    ],
)
def test_tiny_kernels_that_wait_for_their_launch(tmp_path, duration, period, ahead, expected):
    events = []
    for n in range(100):
        start = 400 + n * period
        events += launch("tiny", 3 * n if ahead else start - 3, start, duration)
    assert gains(tmp_path, events) == expected


def test_a_collective_is_no_dominant_kernel(tmp_path):
    events = [gpu_span("ncclKernel_AllReduce", 0, 90), gpu_span("k", 90, 10)]
    assert ("dominant_kernel",) not in rows(gpu_report(tmp_path, events), "findings", "id")
