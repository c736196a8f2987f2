"""Which function makes the cases of which op."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from onnxc.testing.probe.draw import Draw

Parameters: TypeAlias = dict[str, Any]
"""By schema name: an Operand, a list of them for a variadic input, an attribute's data, or None for neither.

The key "outputs" gives the number of outputs, and "omits_first" leaves the first of them without a name.
"""
Maker: TypeAlias = Callable[[Draw], Parameters]
_COMMON = (
    "Add", "AveragePool", "Cast", "Concat", "Conv", "ConvTranspose", "Div", "Expand", "Gather", "Gemm",
    "LayerNormalization", "MatMul", "MaxPool", "Mul", "Pad", "ReduceMax", "ReduceMean", "ReduceSum", "Reshape",
    "Resize", "Slice", "Softmax", "Split", "Sub", "Transpose", "Where",
)  # fmt: skip
"""The ops that most models and decompositions are made of."""


@dataclass(frozen=True)
class Subject:
    name: str
    make: Maker
    features: Sequence[str]
    """Expressions that may tell the op's good cases from its bad ones, besides those that every op has."""

    @property
    def weight(self) -> float:
        """Its share of the runs that combine several choices. Those of Resize interact most."""
        return 2 if self.name == "Resize" else 1 if self.name in _COMMON else 0.35


SUBJECTS: dict[str, Subject] = {}


def cases(names: str, *features: str) -> Callable[[Maker], Maker]:
    def register(make: Maker) -> Maker:
        SUBJECTS.update({name: Subject(name, make, features) for name in names.split()})
        return make

    return register


def first_input(draw: Draw, operand: Any) -> Parameters:
    """For functions that serve several ops, whose schemas name the input differently."""
    return {draw.op.inputs[0].name: operand}
