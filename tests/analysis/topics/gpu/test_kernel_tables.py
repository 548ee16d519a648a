import json
import random

import numpy as np
import pytest
from builders import US, gpu_span, rows, span, trace_text, write_file
from kernel_builders import gpu_report, launch, operator

import reportgen
from reportgen.analysis.topics.gpu.kernels.durations import duration_statistics, histograms
from reportgen.analysis.topics.gpu.kernels.launchers import launch_tree
from reportgen.analysis.topics.gpu.kernels.queues import depth_rows
from reportgen.analysis.topics.gpu.kernels.scopes import ALL_DEVICES, device_scopes
from reportgen.analysis.topics.gpu.kernels.shapes import flops_from_shapes
from reportgen.analysis.topics.gpu.kernels.tensor_cores import uses_tensor_cores
from reportgen.analysis.topics.gpu.kernels.totals import kernels_in

X = "\N{MULTIPLICATION SIGN}"


def micros(report, table, *columns):
    scale = [1 / US if key.endswith("_s") and "_per_" not in key else None for key in columns]
    return [
        tuple(
            round(v * by, 6) if by and v is not None else v
            for v, by in zip(row, scale, strict=True)
        )
        for row in rows(report, table, *columns)
    ]


def test_a_kernel_has_its_quantiles_and_its_costliest_configuration(tmp_path):
    small = {"grid": [1, 1, 1], "block": [32, 1, 1], "registers per thread": 16}
    large = {"grid": [8, 2, 1], "block": [256, 1, 1], "registers per thread": 40}
    events = [gpu_span("k", 100 * n, n, **small) for n in (1, 2, 3, 4)]
    events += [gpu_span("k", 900, 20, **large), gpu_span("bare", 1000, 1)]
    report = gpu_report(tmp_path, events)
    times = ("time_s", "mean_s", "min_s", "median_s", "p95_s", "max_s")
    assert micros(report, "kernels", "calls", *times)[0] == (5, 30, 6, 1, 3, 4 + 0.8 * 16, 20)
    assert rows(report, "kernels", "grid", "block", "registers", "configurations") == [
        (f"8{X}2{X}1", f"256{X}1{X}1", 40, 2),
        (None, None, None, None),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("longest", [1, 40, 10**4, 10**10, 2**58])
def test_statistics_and_histograms_agree_with_numpy(longest):
    rng = np.random.default_rng(longest)
    for low in (0, longest // 2, longest):
        group, duration = rng.integers(0, 40, 25), rng.integers(low, longest + 1, 25)
        batches = [(group[rows], duration[rows]) for rows in np.split(np.arange(25), [9, 9])]
        for key, row in duration_statistics(batches.__iter__).iterrows():
            expected = np.quantile(duration[group == key], (0, 0.5, 0.95, 1)) / 1e9
            assert list(row[["min_s", "median_s", "p95_s", "max_s"]]) == pytest.approx(expected)
        (classes,) = histograms([[own] for _, own in batches].__iter__)
        assert len(classes) <= 25
        below = [(duration / 1e9 <= limit * (1 + 1e-12)).sum() for limit in classes["up_to_s"]]
        assert classes["calls"].cumsum().tolist() == below
        assert below[-1] == 25


def test_device_time_goes_to_the_code_around_its_launch(tmp_path):
    events = [gpu_span("unlinked", 5000, 7)]
    for step, at in enumerate((0, 1000)):
        events += [operator(f"ProfilerStep#{step}", at, 100), operator("aten::mm", at + 10, 20)]
        events += launch("gemm", at + 12, at + 200, 30) + launch("own", at + 50, at + 300, 5)
    report = gpu_report(tmp_path, events)
    assert micros(report, "launchers", "name", "self_s", "total_s", "launches") == [
        ("aten::mm", 60, 60, 2),
        ("ProfilerStep", 10, 70, 4),
    ]
    analysed = report.analysis
    tree = launch_tree(analysed, ALL_DEVICES)

    def path(node):
        own = analysed.name_of(tree.function[node]).partition("#")[0]
        return own if tree.parent[node] < 0 else f"{path(tree.parent[node])};{own}"

    assert {path(node): round(share * 77) for node, share in enumerate(tree.share)} == {
        "unlinked": 7,
        "ProfilerStep": 70,
        "ProfilerStep;own": 10,
        "ProfilerStep;aten::mm": 60,
        "ProfilerStep;aten::mm;gemm": 60,
    }


def test_operators_have_stated_or_derived_flops(tmp_path):
    product = {"Input_Dims": [[8], [4, 5], [5, 8], []], "Input_type": ["c10::Half"] * 3}
    events = [
        operator("aten::linear", 0, 40, Input_Dims=[[4, 5], [8, 5]]),
        operator("aten::addmm", 1, 30, **product),
        *launch("ampere_fp16_s1688gemm", 2, 100, 30),
        *launch("reduce", 10, 130, 10),
        operator("aten::conv2d", 50, 20, Input_Dims=[[1, 3]], flops=5000),
        operator("aten::cudnn_convolution", 51, 10, Input_Dims=[[1, 3]]),
        *launch("conv", 52, 200, 20),
        operator("aten::relu", 80, 10, Input_Dims=[[9]]),
        *launch("relu", 82, 300, 1),
    ]
    columns = ("name", "shapes", "dtype", "calls", "flops", "flops_derived", "tensor_core_share")
    report = gpu_report(tmp_path, events)
    assert rows(report, "operator_shapes", *columns) == [
        ("aten::addmm", f"8, 4{X}5, 5{X}8", "Half", 1, 320, True, pytest.approx(0.75)),
        ("aten::conv2d", f"1{X}3", None, 1, 5000, False, None),
        ("aten::relu", "9", None, 1, None, None, None),
    ]
    assert report.tables["operator_shapes"]["flops_per_s"][0] == pytest.approx(320 / (40 * US))


def test_flops_of_convolutions():
    def forward(data, weight, stride, padding, transposed="False"):
        given = ["", "", "", stride, padding, "[1, 1]", transposed, "[0, 0]", "1"]
        arguments = {"Input Dims": [data, weight], "Concrete Inputs": given}
        return flops_from_shapes("aten::convolution", arguments)

    # ResNet's first layer has 118,013,952 multiplications for each image.
    data, weight = [2, 3, 224, 224], [64, 3, 7, 7]
    assert forward(data, weight, "[2, 2]", "[3, 3]") == 2 * 2 * 118_013_952
    assert forward([2, 64, 112, 112], weight, "[2]", "[3]", "True") == 2 * 2 * 118_013_952
    assert forward(data, weight, "[0, 0]", "[3, 3]") is None
    assert flops_from_shapes("aten::convolution", {"Input Dims": [data, weight]}) is None
    backward = {
        "Input Dims": [[2, 64, 112, 112], data, weight],
        "Concrete Inputs": [""] * 7 + ["False", "", "1", "[False, True, True]"],
    }
    assert flops_from_shapes("aten::convolution_backward", backward) == 2 * 2 * 118_013_952
    assert flops_from_shapes("aten::bmm", {"Input Dims": [[3, 4, 5], [3, 5, 6]]}) == 720


def test_odd_arguments_are_no_error(tmp_path):
    rng = random.Random(3)
    odd = [
        None,
        "x",
        -1,
        1e300,
        10**30,
        [],
        [[]],
        [[1, "a"]],
        [[[2]], 3],
        {"a": 1},
        True,
        [[2, 2]] * 20,
    ]
    keys = ("Input Dims", "Input type", "Concrete Inputs", "flops")
    settings = ("grid", "block", "registers per thread", "shared memory")
    events = []
    for n in range(300):
        name = rng.choice(("aten::mm", "aten::convolution", "aten::convolution_backward"))
        events.append(operator(name, 10 * n, 8, **{key: rng.choice(odd) for key in keys}))
        events += launch("k", 10 * n + 1, 10 * n + 5, 2, **{k: rng.choice(odd) for k in settings})
    assert micros(gpu_report(tmp_path, events), "kernels", "time_s") == [(600,)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("volta_h884gemm_128x64_ldg8_nn", True),
        ("cutlass_80_tensorop_s1688gemm_128x128_32x3_nn_align4", True),
        ("sm80_xmma_gemm_f32f32_tf32f32_f32_tn_n_tensor16x8x8_kernel", True),
        ("Cijk_Alik_Bljk_HHS_BH_MT64x16x32_MI16x16x1_SN", True),
        ("sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_ffma_aligna4", False),
        ("ampere_sgemm_32x32_sliced1x4_tn", False),
        ("gamma_summary_kernel", None),
    ],
)
def test_tensor_cores_by_name(name, expected):
    assert uses_tensor_cores(name) is expected


def test_delays_and_queues(tmp_path):
    # The calls return at 2, 12, 22 and 202.
    events = launch("a", 0, 30, 10) + launch("b", 10, 40, 10) + launch("c", 20, 50, 10)
    events += [*launch("early", 200, 201, 5), span("cudaFree", 300, 9, cat="cuda_runtime")]
    report = gpu_report(tmp_path, events)
    columns = ("launches", "delay_median_s", "delay_max_s", "queue_mean", "queue_max")
    assert micros(report, "stream_queues", *columns) == [(4, 28, 28, pytest.approx(84 / 199), 3)]
    assert depth_rows(report.analysis)["value"].tolist() == [1, 2, 3, 2, 1, 0, 0]
    assert micros(report, "api_calls", "name", "calls", "time_s") == [
        ("cudaFree", 1, 9),
        ("cudaLaunchKernel", 4, 8),
    ]


def test_transfers_by_kind_memory_and_size(tmp_path):
    events = [
        *launch("Memcpy HtoD (Pageable -> Device)", 0, 10, 40, bytes=4096),
        *launch("Memcpy HtoD (Pinned -> Device)", 5, 60, 10, bytes=4097),
        *launch("Memset (Device)", 8, 80, 1),
    ]
    report = gpu_report(tmp_path, events)
    assert rows(report, "transfers", "kind", "calls", "bytes", "bytes_per_s") == [
        ("HtoD", 2, 8193, pytest.approx(8193 / (50 * US))),
        ("memset", 1, None, None),
    ]
    assert micros(report, "device_transfers", "device", "source", "target", "time_s") == [
        (0, "pageable", "device", 40),
        (0, "pinned", "device", 10),
        (0, None, "device", 1),
    ]
    assert rows(report, "transfer_sizes", "up_to_bytes", "calls") == [(4096, 1), (16384, 1)]


def test_of_many_devices_the_extremes_can_be_shown_alone(tmp_path):
    events = [gpu_span("k", 0, 10 + device, device=device) for device in range(30)]
    report = gpu_report(tmp_path, [span("main", 0, 50), *events])
    analysed = report.analysis
    times = {
        s.label: round(kernels_in(analysed, s)["time_s"][0] / US) for s in device_scopes(analysed)
    }
    alone = {f"GPU {device}": 10 + device for device in (0, 1, 2, 3, 26, 27, 28, 29)}
    assert times == {"All devices": 735} | alone
    assert micros(report, "device_kernels", "device", "time_s") == [(n, 10 + n) for n in range(30)]


def training(kernel_us, size):
    events = []
    for at in range(0, 100_000, 10_000):
        events.append(operator("aten::mm", at, 50, Input_Dims=[[2, 3], [3, 4]]))
        events += launch("gemm<b>", at + 1, at + 100, kernel_us, device=at // 10_000 % 2)
        events += launch("Memcpy HtoD (Pinned -> Device)", at + 9, at + 20, size // 100, bytes=size)
    return trace_text(events, schemaVersion=1)


@pytest.mark.slow
def test_kernels_and_transfers_are_compared_and_kept_in_bundles(tmp_path):
    before = reportgen.load(write_file(tmp_path / "a.json", training(4000, 1000)))
    after = reportgen.load(write_file(tmp_path / "b.json", training(8000, 3000)))
    changes = reportgen.compare(before, after).tables["comparison"]
    found = {(r.scope, r.name, r.metric): r.change for r in changes.itertuples()}
    assert found["kernel", "gemm<b>", "time_s"] == pytest.approx(1)
    assert found["transfer", "HtoD", "bytes"] == pytest.approx(2)
    assert found["launcher", "aten::mm", "self_s"] == pytest.approx(8030 / 4010 - 1)

    paths = {kind: tmp_path / f"out.{kind}" for kind in ("html", "json", "bundle")}
    reportgen.write(reportgen.analyse(after), **paths)
    page = paths["html"].read_text()
    assert all(f'id="run1-{one}"' in page for one in ("kernels", "launches", "transfers"))
    assert "gemm<b>" not in page
    reportgen.write(reportgen.analyse(reportgen.load(paths["bundle"])), json=tmp_path / "again")
    first, second = (
        json.loads(path.read_text())["runs"][0]["tables"]
        for path in (paths["json"], tmp_path / "again")
    )
    for table in ("kernels", "transfers", "launchers", "operator_shapes", "stream_queues"):
        assert first[table] == second[table]
