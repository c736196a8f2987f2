"""Other element types."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from onnxc.ir import Array, ArrayTensor, Attribute, AttrKind, DType, Tensor
from onnxc.ir.types import tensor_kind
from onnxc.runtime.inputs.flavours import VARIED, Values
from onnxc.runtime.rounding import TYPE_ATTRIBUTES
from onnxc.testing.rules.hunt.example import Example, Role

PRECISION_ATTRIBUTES = TYPE_ATTRIBUTES & {"compute_type", "precision", "softmax_precision", "stash_type"}
"""Those that name the type of an op's arithmetic, and not of its result."""


def other_types(example: Example, values: Values) -> Iterator[Example]:
    """For all the tensors of one type together, and for each alone where its ops may allow that."""
    leaves = example.having(Role.DATA, Role.INDEX, Role.SETTING)
    for old in dict.fromkeys(leaf.dtype for leaf in leaves.values()):
        alike = [name for name, leaf in leaves.items() if leaf.dtype is old]
        data = [name for name in alike if leaves[name].role is Role.DATA]
        for new in VARIED if old in VARIED else ():
            groups = [_allowing(example, names, new) for names in (data, alike)]
            groups += [(name,) for name in _allowing(example, alike, new) if _has_own_type(example, name)]
            for names in dict.fromkeys(filter(None, groups)) if new is not old else ():
                yield retyped(example, names, new)


def _allowing(example: Example, names: Collection[str], dtype: DType) -> tuple[str, ...]:
    return tuple(name for name in names if all(tensor_kind(dtype) in p.kinds for p in example.params_of(name)))


def _has_own_type(example: Example, name: str) -> bool:
    for step in example.steps:
        variables = [(given, param.type_var) for given, param in zip(step.inputs, step.op.inputs) if given]
        own = {variable for given, variable in variables if given == name}
        if any(given != name and variable in own for given, variable in variables):
            return False
    return True


def retyped(example: Example, names: Collection[str], dtype: DType) -> Example:
    return example.with_data({name: converted(example.leaves[name].data, dtype) for name in names})


def converted(data: Any, dtype: DType) -> Array:
    array = np.asarray(data)
    with np.errstate(all="ignore"):
        if array.dtype.kind == "f" and dtype.numpy.kind in "iu":
            array = np.clip(np.rint(np.nan_to_num(array)), -100, 100)
        return np.asarray(abs(array) if dtype.numpy.kind == "u" else array).astype(dtype.numpy)


def all_retyped(example: Example, old: Collection[DType], new: DType, *, precisions: bool = False) -> Example:
    """Every tensor of the `old` types that may have the new one, and every attribute that names one of them."""

    def changed(name: str, attribute: Attribute) -> Attribute:
        kind, value, _ = attribute
        if (
            kind is AttrKind.INT
            and name in TYPE_ATTRIBUTES - (set() if precisions else PRECISION_ATTRIBUTES)
            and value in old
        ):
            return Attribute(kind, int(new))
        if isinstance(value, Tensor) and value.dtype in old:
            return Attribute(kind, ArrayTensor(converted(value.numpy(), new)))
        return attribute

    names = _allowing(example, [name for name, leaf in example.leaves.items() if leaf.dtype in old], new)
    steps = tuple(replace(s, attrs={name: changed(name, a) for name, a in s.attrs.items()}) for s in example.steps)
    return replace(retyped(example, names, new), steps=steps)
