"""A site in one form, with all the numbers that writing it takes."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from onnxc.ir import Array, Value
from onnxc.passes.precision.quantization.layers import Layer, Site
from onnxc.passes.precision.quantization.quantized_type import QuantizedTensor, QuantizedType
from onnxc.passes.precision.quantization.smoothing import UNSMOOTHED, Smoothing
from onnxc.target.quantization import Form


@dataclass(eq=False)
class Choice:
    """`noise` is the variance that it adds to the site's results, as a share of their power."""

    site: Site
    form: Form
    noise: float = 0.0
    smoothing: Smoothing = UNSMOOTHED
    weights: dict[Hashable, QuantizedTensor] = field(default_factory=dict)
    """By `Layer.weight_key`."""
    biases: dict[Layer, Array] = field(default_factory=dict)
    types: dict[Value, QuantizedType] = field(default_factory=dict)
    """Of the inputs and results that have static scales."""
    row_zero_point: int = 0
