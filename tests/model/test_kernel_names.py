"""Kernels that communicate without NCCL."""

import pytest
from builders import US, rows
from gpu_builders import job_report, launched

from reportgen.model.ccl.kinds import collective_signature
from reportgen.model.operations import Op, classify_kernel

VLLM = "void vllm::cross_device_reduce_1stage<__nv_bfloat16, 2>(vllm::RankData*, int)"
COMMUNICATING = {
    VLLM: "allreduce",
    "_ZN5aiter26cross_device_reduce_2stageI14__hip_bfloat16Li8EEEvPNS_8RankDataE": "allreduce",
    "void aiter::allgather_vec<float, 8>(aiter::RankData*)": "allgather",
    "void tensorrt_llm::kernels::twoShotAllReduceKernel<half, 4>(Params)": "allreduce",
    "void flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel<1>()": "allreduce",
    "void (anonymous namespace)::multimem_all_reduce_kernel<float, 16>(float*)": "allreduce",
    "void reduce_scatter_kernel<Gather>()": "reduce-scatter",
    "allToAllV": "alltoall",
    "kuserbuffers_pushrecv(int, int)": "recv",
    "void deep_ep::intranode::dispatch<8, 768>(int4*)": "unknown",
    "nvshmemi_proxy_rma_entrypoint(void*)": "unknown",
    "void barrier_on_stream_kernel_threadgroup<(threadgroup_t)1>(int)": "barrier",
    "mscclKernel_Sum_float_LL": "unknown",
}
COMPUTING = [
    "void at::native::reduce_kernel<512, 1, AllReduceOp>()",
    "void at::native::_scatter_gather_elementwise_kernel<128, 4>()",
    "void cub::DeviceReduceKernel<int>()",
    "smallReduceKernel",
    "scatter_reduce_kernel",
    "warpAllReduceSum",
    "triton_poi_fused_all_gather_into_tensor_0",
    "all_gather_matmul_kernel",
    "void deep_ep::layout::get_dispatch_layout<256>()",
]


@pytest.mark.parametrize("name", COMMUNICATING)
def test_communication(name):
    assert classify_kernel(name) == Op.COMMUNICATION_KERNEL
    assert collective_signature([name], {}, None).operation == COMMUNICATING[name]


@pytest.mark.parametrize("name", COMPUTING)
def test_lookalikes_compute(name):
    assert classify_kernel(name) == Op.KERNEL


def test_a_custom_allreduce_is_exposed_communication(tmp_path):
    report = job_report(tmp_path, [*launched("gemm", 0, 10, 400), *launched(VLLM, 2, 410, 600)])
    times = [report.summary[key] for key in ("gpu_compute_s", "gpu_exposed_communication_s")]
    assert times == pytest.approx([400 * US, 600 * US])
    assert rows(report, "collective_operations", "operation", "calls") == [("allreduce", 1)]
