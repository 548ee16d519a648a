"""What the verdict and the findings say of GPU runs, also where processes share a GPU."""

import pytest
from builders import US, analysed, gpu_span, rows, span
from gpu_builders import findings_of, job_of, job_report, training
from kernel_builders import gpu_report, launch
from nsys_builders import Export, global_id

import reportgen
from reportgen.analysis.topics.gpu.kernels.totals import running_time_s

MS = 1_000_000


def ids(report):
    return report.tables["findings"]["id"].tolist()


def starved(count=30):
    """Kernels of 200 µs, each after 800 µs in `prepare`."""
    events = [span("main", 0, 1000 * count + 200)]
    for start in range(0, 1000 * count, 1000):
        events += [span("prepare", start + 200, 790), *launch("k", start + 995, start + 1000, 200)]
    return events


def test_the_verdict_says_why_the_device_idles_and_one_finding_names_the_function(tmp_path):
    report = gpu_report(tmp_path, starved())
    # 30 kernels and 29 gaps: 6 of 29.2 ms.
    assert (
        "Of the 29.2 ms from first to last work, it computes for 21 % and is idle for 79 %, "
        "mostly while the host is in prepare."
    ) in report.summary["verdict"]
    assert "costliest function" not in report.summary["verdict"]
    assert ids(report) == ["idle_device"]


def test_a_late_first_kernel_is_told_and_overlapping_launches_count_once(tmp_path):
    events = [span("set_up", 0, 700), gpu_span("k", 700, 200), gpu_span("k", 800, 200, stream=9)]
    report = gpu_report(tmp_path, events)
    expected = "It has no work in the first 700 µs, when the host is mostly in set_up."
    assert expected in report.summary["verdict"]
    assert running_time_s(report.analysis, "k") == pytest.approx(300 * US)


def test_a_range_around_all_launches_explains_no_gap(tmp_path):
    report = gpu_report(tmp_path, [one for one in starved() if one["name"] != "prepare"])
    assert "mostly waiting for the host." in report.summary["verdict"]
    (finding,) = report.tables["findings"].to_dict("records")
    assert "the host runs untraced code" in finding["measured"]


def test_host_time_beside_a_working_device_is_no_hotspot(tmp_path):
    events = [span("setup", 0, 300), *launch("k", 300, 305, 700), span("poll_result", 305, 700)]
    assert "dominant_hotspot" not in ids(gpu_report(tmp_path, events))


def test_a_device_that_always_computes_gets_its_costliest_kernel(tmp_path):
    report = gpu_report(tmp_path, [gpu_span("a", 10, 750), gpu_span("b", 760, 250)])
    assert "The costliest kernel is a, with 75 % of the kernel time." in report.summary["verdict"]


def test_uneven_devices_of_one_process_are_named(tmp_path):
    report = gpu_report(tmp_path, [gpu_span("a", 10, 1000), gpu_span("a", 10, 250, device=1)])
    assert "GPU 0 is busy for 100 %, but GPU 1 only for 25 %." in report.summary["verdict"]


def test_the_verdict_has_the_time_of_a_step(tmp_path):
    report = job_report(tmp_path, *training([[890, 890]] * 4))
    assert "A step takes 1.00 ms." in report.summary["verdict"]


@pytest.mark.slow
def test_a_slower_step_is_not_small_beside_the_whole_run(tmp_path):
    runs = [job_of(tmp_path / str(time), training([[time]] * 100)) for time in (890, 1090)]
    table = reportgen.compare(runs[:1], runs[1:]).tables["comparison"]
    assert table.query("name == 'time_per_step_s'")["verdict"].tolist() == ["regressed"]


def test_system_calls_of_the_runtime_get_advice_on_the_runtime(tmp_path):
    export = Export().call("cudaMalloc", 0, 90 * MS).named("OSRT_API", "ioctl", MS, 89 * MS)
    export.call("cudaLaunchKernel", 90 * MS, 91 * MS, 1).kernel("k", 91 * MS, 100 * MS, 1)
    finding = findings_of(analysed(export.load(tmp_path)), "dominant_hotspot")["dominant_hotspot"]
    assert "The device's runtime makes these system calls" in finding["next_step"]


def test_a_step_is_never_the_costliest_function(tmp_path):
    events = [span("ProfilerStep#7", 0, 1000, cat="user_annotation"), span("aten::mm", 10, 200)]
    report = gpu_report(tmp_path, events)
    assert "The costliest function is aten::mm, with 20 %" in report.summary["verdict"]
    assert ids(report) == []


def test_ranks_without_host_events_keep_their_devices_apart(tmp_path):
    report = job_report(tmp_path, [gpu_span("a", 0, 10)], [gpu_span("a", 0, 10)])
    assert report.tables["devices"]["name"].tolist() == ["rank 0 › GPU 0", "rank 1 › GPU 0"]


def test_a_call_that_is_still_running_keeps_the_device_waiting_for_the_host(tmp_path):
    events = launch("a", 0, 10, 100) + launch("lazy", 20, 1000, 10, call_takes=975)
    events += launch("queued", 997, 1500, 10)
    assert rows(gpu_report(tmp_path, events), "devices", "host_wait_s", "sync_wait_s") == [
        pytest.approx((890 * US, 490 * US))
    ]


def test_the_kernels_of_one_graph_are_not_launch_bound(tmp_path):
    events = [span("cudaGraphLaunch", 0, 2000, cat="cuda_runtime", args={"correlation": 1})]
    events += [gpu_span("tiny", 10 + 20 * n, 5, correlation=1) for n in range(90)]
    assert "launch_bound" not in ids(gpu_report(tmp_path, events))


@pytest.mark.parametrize(("stream", "later", "expected"), [(7, 900, 1), (8, 0, 0)])
def test_pinned_copies_are_a_finding_unless_kernels_hide_them(tmp_path, stream, later, expected):
    name = "Memcpy HtoD (Pinned -> Device)"
    events = launch(name, 0, 10, 900, call="cudaMemcpyAsync", bytes=2**20)
    events += launch("k", 3, 10 + later, 1000 - later, stream=stream)
    found = list(findings_of(gpu_report(tmp_path, events), "exposed_transfers").values())
    assert [(one["value"], one["gain_s"]) for one in found] == [
        pytest.approx((0.9, 450 * US))
    ] * expected


@pytest.mark.parametrize(("memory", "expected"), [("Pageable", [9 * 305 * US]), ("Pinned", [])])
def test_an_asynchronous_read_into_pageable_memory_blocks(tmp_path, memory, expected):
    events, name = [], f"Memcpy DtoH (Device -> {memory})"
    for at in range(1000, 11_000, 1000):
        takes = 698 if memory == "Pageable" else 2
        events += launch("k", at - 5, at, 690)
        events += launch(name, at - 1, at + 690, 5, call="cudaMemcpyAsync", call_takes=takes)
    found = findings_of(gpu_report(tmp_path, events), "blocking_calls").values()
    assert [one["gain_s"] for one in found] == pytest.approx(expected)


def test_the_kernels_of_msccl_communicate(tmp_path):
    report = gpu_report(tmp_path, [gpu_span("mscclKernel_Sum_half_LL", 10, 100)])
    assert rows(report, "devices", "compute_s") == [(0,)]


def taking_turns(folder, gpus):
    """Four processes, of which each runs a kernel in every fourth millisecond."""
    export = Export().add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value="node")
    for gpu in set(gpus):
        export.add("TARGET_INFO_GPU", id=gpu, name="A100", busLocation=f"0000:0{gpu}:00.0")
    for number, gpu in enumerate(gpus):
        pid = 100 + number
        export.add("TARGET_INFO_CUDA_DEVICE", pid=pid, cudaId=0, gpuId=gpu)
        for turn in range(1, 26):
            start = (4 * turn + number) * MS
            export.call("cudaLaunchKernel", start, start + 1000, turn, global_id(pid, pid))
            export.kernel(f"k{turn % 5}", start, start + MS, turn, pid=pid)
    return export.load(folder)


def test_processes_that_share_a_gpu_keep_it_busy_together(tmp_path):
    report = analysed(taking_turns(tmp_path, [0, 0, 0, 0]))
    assert report.summary["gpu_utilisation"] == 1
    assert "the GPU was busy for 100 %" in report.summary["verdict"]
    # Each has 24 gaps of 3 ms.
    assert (
        rows(report, "devices", "busy_share", "sharing_processes", "others_s")
        == [pytest.approx((0.25, 4, 0.072))] * 4
    )
    assert ids(report) == []


def test_the_same_number_in_two_processes_can_be_two_gpus(tmp_path):
    report = analysed(taking_turns(tmp_path, [0, 1, 2, 3]))
    assert report.summary["gpu_utilisation"] == pytest.approx(0.25)
    assert rows(report, "devices", "sharing_processes", "others_s") == [(1, 0)] * 4
    assert ids(report) == ["idle_device"]


@pytest.mark.slow
def test_sharing_is_on_the_page_and_outlasts_redaction(tmp_path):
    taking_turns(tmp_path, [0, 0, 1, 1])
    report = reportgen.analyse(reportgen.load(tmp_path / "run.sqlite", redact=True))
    assert report.runs[0].summary["gpu_utilisation"] == pytest.approx(0.5)
    (page,) = reportgen.write(report, html=tmp_path / "report.html")
    assert "Processes share a GPU." in page.read_text()
