"""What the name of a range says about whether it can be the program's step."""

import re
from dataclasses import dataclass

from reportgen.model.kernel_names import name_words

_STEP = re.compile(r"[a-z]*step|iter|iterate|iteration|(?:mini|micro)?batch")
_PASS_WORDS = {"forward", "fwd", "prefill"}
_LAYER_WORDS = {"layer", "layers"}
_MODULE_PART_WORDS = _LAYER_WORDS | {"block", "blocks", "cell", "attention"}
# Parts of a model, operators, phases of a step, and code that only passes calls on.
_PART_WORDS = _MODULE_PART_WORDS | {
    *("attn", "mlp", "ffn", "encoder", "decoder", "expert", "head", "stage", "shard"),
    *("gemm", "matmul", "mm", "bmm", "linear", "conv", "convolution", "norm", "batchnorm"),
    *("softmax", "op", "operator", "kernel", "launch"),
    *("backward", "bwd", "optimizer", "optimiser", "optim", "scaler", "scheduler"),
    *("wrapper", "wrapped", "helper", "hook"),
}
_MODULE = "nn.Module: "
_LIBRARY_RANGE = re.compile(r"(?:aten|autograd|torch|c10d?|thrust|cub)::|<|cu(?:blas|dnn|fft)")
_LIBRARY_FILE = re.compile(r"(?:^|[/\\])(?:torch|jax|jaxlib|triton|cupy|tensorflow)[/\\]")
_OPERATOR_MODULES = ("cpu_op", "Operator")


@dataclass(frozen=True)
class RangeName:
    says_step: bool
    # It is a part of a step, however often it repeats.
    is_part: bool
    # It is a model's pass or layer, so that whatever runs inside it is a part.
    holds_parts: bool
    # One particular layer or module, which every step enters again.
    is_numbered_layer: bool


def read_range_name(name: str, module: str, path: str) -> RangeName:
    own = name.replace(path, "") if path else name
    words, is_module = set(name_words(own)), name.startswith(_MODULE)
    # `__iter__` and asyncio's `__step` are the language's.
    says_step = not is_module and "__" not in own and any(map(_STEP.fullmatch, words))
    in_library = bool(_LIBRARY_FILE.search(path))
    is_part = bool(
        words & (_MODULE_PART_WORDS if is_module else _PART_WORDS)
        or _LIBRARY_RANGE.match(name)
        or (in_library and "optim" in path)
        # Older PyTorch versions give the user's ranges the category of operators.
        or (not says_step and (in_library or module in _OPERATOR_MODULES))
    )
    is_layer = is_module or bool(words & _LAYER_WORDS)
    return RangeName(
        says_step=says_step and not is_part,
        is_part=is_part,
        holds_parts=is_layer or bool(words & _PASS_WORDS),
        is_numbered_layer=is_layer and not path and any(map(str.isdigit, name)),
    )
