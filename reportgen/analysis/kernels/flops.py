"""The floating-point operations of matrix products and convolutions, from their input shapes.

A multiplication and its addition count as two; the addition of a bias is not counted.
"""

import re
from math import prod
from typing import Any

from reportgen.analysis.kernels.arguments import whole_numbers

# The position of the first of the two factors among the inputs.
_PRODUCTS = {
    **dict.fromkeys(("aten::mm", "aten::bmm", "aten::_scaled_mm"), 0),
    **dict.fromkeys(("aten::addmm", "aten::baddbmm", "aten::_addmm_activation"), 1),
}
_FORWARD, _BACKWARD = "aten::convolution", "aten::convolution_backward"
COUNTABLE = (*_PRODUCTS, _FORWARD, _BACKWARD)


def _product(left: list[int], right: list[int]) -> int | None:
    fits = len(left) == len(right) >= 2 and left[-1] == right[-2]
    return 2 * prod(left) * right[-1] if fits else None


def _numbers(setting: str, count: int) -> list[int]:
    """From "[1, 1]". A single number holds for every dimension."""
    numbers = [int(one) for one in re.findall(r"\d{1,9}", setting)]
    return numbers * count if len(numbers) == 1 else numbers


def _forward(data: list[int], weight: list[int], settings: list[str]) -> int | None:
    """`settings` are stride, padding, dilation, and whether it is transposed."""
    if len(data) != len(weight) or len(data) < 3 or len(settings) < 4:
        return None
    sizes = data[2:]
    if settings[3] != "True":
        strides, paddings, dilations = (_numbers(one, len(sizes)) for one in settings[:3])
        if not len(strides) == len(paddings) == len(dilations) == len(sizes) or 0 in strides:
            return None
        sizes = [
            max(0, (size + 2 * padding - dilation * (width - 1) - 1) // stride + 1)
            for size, width, stride, padding, dilation in zip(
                sizes, weight[2:], strides, paddings, dilations, strict=True
            )
        ]
    return 2 * data[0] * prod(sizes) * prod(weight)


def _backward(
    output: list[int], data: list[int], weight: list[int], given: list[str]
) -> int | None:
    """The gradients of the input and of the weight each cost as much as the forward pass."""
    if not len(output) == len(data) == len(weight) >= 3 or len(given) < 11:
        return None
    positions = (data if given[7] == "True" else output)[2:]
    gradients = re.findall("True|False", given[10])[:2].count("True")
    return 2 * data[0] * prod(positions) * prod(weight) * gradients


def flops_from_shapes(operator: str, arguments: dict[str, Any]) -> float | None:
    """None where the operator is another, or the trace lacks a shape or setting."""
    dims, concrete = arguments.get("Input Dims"), arguments.get("Concrete Inputs")
    if operator not in COUNTABLE or not isinstance(dims, list):
        return None
    shapes = [(whole_numbers(one) or [])[:6] for one in (*dims[:3], None, None, None)]
    given = list(map(str, concrete)) if isinstance(concrete, list) else []
    if operator in _PRODUCTS:
        count = _product(*shapes[_PRODUCTS[operator] :][:2])
    elif operator == _FORWARD:
        count = _forward(shapes[0], shapes[1], given[3:])
    else:
        count = _backward(shapes[0], shapes[1], shapes[2], given)
    return float(count) if count else None
