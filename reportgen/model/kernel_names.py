"""Which device kernels exchange data with other devices, by their names."""

import re

_LIBRARY = re.compile(r"(?:void )?(?:[nrp]|ms|one)ccl", re.IGNORECASE)
_ANONYMOUS = "(anonymous namespace)::"
# In lower case, with an underscore between any two words.
_COMMUNICATES = re.compile(
    # The collectives of vLLM, SGLang, AITER, TensorRT-LLM, FlashInfer, XLA and PyTorch itself.
    r"_(?:all_?reduce|all_?gatherv?|reduce_?scatterv?|all_?(?:to)?_?all[sv]?|cross_device_reduce"
    # Transformer Engine, DeepEP, NVSHMEM and rocSHMEM.
    r"|k?userbuffers|deep_ep_int(?:ra|er)node|(?:nv|roc)_?shmem[ix]?|barrier_on_stream)_"
)
# Products that overlap a collective, reductions within a block, and the kernels that Inductor
# names after the collective whose input they prepare.
_COMPUTES = re.compile(r"gemm|matmul|_(?:warp|block)_all_?reduce_|^_triton_(?:poi|red|per|tem)_")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def name_words(name: str) -> list[str]:
    """The words of a name in any style, in lower case and without numbers."""
    return [word.lower() for word in _WORD.findall(name)]


def kernel_base_name(name: str) -> str:
    """A kernel's name up to its template arguments and parameters."""
    return re.split(r"[<(]", name.replace(_ANONYMOUS, ""), maxsplit=1)[0]


def is_communication_kernel(name: str) -> bool:
    own = kernel_base_name(name)
    words = f"_{'_'.join(name_words(own))}_"
    return bool(
        _LIBRARY.match(own) or (_COMMUNICATES.search(words) and not _COMPUTES.search(words))
    )
