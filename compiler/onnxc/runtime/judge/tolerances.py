"""The relative errors that rounding explains, for each float type."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from onnxc.ir import DType


class Tolerances(NamedTuple):
    model: float
    """For an output of a whole model."""
    toolchain: float
    """For each element of one op's result on another toolchain, whose kernels may approximate."""
    rule: float
    """For each element of the two sides of a rule, on one runtime."""
    rounding: float
    """What a few roundings in a row add up to. Float attributes are float32, which limits float64."""


_TABLE = {
    DType.f64: Tolerances(model=1e-3, toolchain=2e-3, rule=1e-6, rounding=1e-7),
    DType.f32: Tolerances(model=1e-3, toolchain=2e-3, rule=1e-4, rounding=8e-6),
    DType.f16: Tolerances(model=5e-2, toolchain=2e-2, rule=1e-2, rounding=4e-3),
    DType.bf16: Tolerances(model=1e-1, toolchain=1e-1, rule=5e-2, rounding=2e-2),
}

QUANTIZED = {"int8": 0.05, "int4": 0.2}
"""For the error that `fidelity` measures. docs/quantization.md says where they come from."""


def tolerances(dtype: DType) -> Tolerances:
    """Floats of 8 bits or fewer get those of bfloat16."""
    return _TABLE.get(dtype, _TABLE[DType.bf16])


def default_tolerance(narrow_types: Collection[DType] = ()) -> float:
    """The error allowed between two models that compute in these types, besides float32."""
    return max(tolerances(dtype).model for dtype in (DType.f32, *narrow_types))
