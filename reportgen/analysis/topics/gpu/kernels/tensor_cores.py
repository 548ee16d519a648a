"""Whether a kernel runs on matrix units (Tensor Cores, Matrix Cores), as far as its name tells."""

import re

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.gpu.kernels.device_work import WorkClass, work_classes
from reportgen.model.columns import Array
from reportgen.model.interning import cached_by_name
from reportgen.model.reduction import span_sums
from reportgen.model.schema import TrackKind

# Libraries name a kernel after its instruction (s1688gemm, MI16x16), or after a design that
# exists only for these units.
_USES = re.compile(
    r"(?<![a-z\d])[hsdcz](?:884|1688|16816|16832|16864)|(?<![a-z\d])i(?:8816|8832|16832|16864)"
    r"|tensorop|tensor\d+x\d+|warpgroupsize|(?<![a-z])(?:[hiw]mma|w?gmma|umma|mfma)|xdl"
    r"|nvjet|flash_(?:fwd|bwd)_(?:splitkv_|dq_dk_dv_\w+)?kernel|flashattn(?:fwd|bwd)sm|fmha_"
    r"|xmma_\w*(?:f16|tf32|e4m3|e5m2|i8i8)|_mi\d+x\d+"
)
_PLAIN = re.compile(r"ffma|simt|[_:][sd]gemm|_scudnn|^[sd]gemm|gemv|^cijk_")


@cached_by_name
def uses_tensor_cores(name: str) -> bool | None:
    """None where the name says nothing."""
    lower = name[:2000].lower()
    if _USES.search(lower) and "ffma" not in lower:
        return True
    return False if _PLAIN.search(lower) else None


@cached_per_run
def tensor_core_use(analysis: RunAnalysis) -> Array:
    """For each function: 1 if it uses them, 0 if it does not, and NaN if that is unknown."""
    use = np.full(len(analysis.functions), np.nan)
    work = np.flatnonzero(np.bincount(span_sums(analysis.run, TrackKind.STREAM)["function"]))
    kernels = work[work_classes(analysis)[work] == WorkClass.COMPUTE]
    for kernel in kernels.tolist():
        if (uses := uses_tensor_cores(analysis.name_of(kernel))) is not None:
            use[kernel] = uses
    return use
