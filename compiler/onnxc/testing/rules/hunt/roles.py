"""Tells an example's data from the tensors that steer its ops, which take other values."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from dataclasses import replace

from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import DType, Type
from onnxc.ir.types import TensorType, tensor_kind
from onnxc.schema import Registry
from onnxc.testing.rules.hunt.example import Example, Role

_INDEX_KINDS = {tensor_kind(DType.i32), tensor_kind(DType.i64)}
_QUANTIZATION = re.compile("(scale|zero_point)$")
_MOST_ELEMENTS = 50_000


def has_vendor_op(example: Example, registry: Registry) -> bool:
    """Such an op has no standard. Only its kernel says what it takes."""
    return not all(registry.is_strict(step.op.domain) for step in example.steps)


def with_roles(example: Example, registry: Registry) -> Example:
    """A leaf is a setting if less can be inferred without its data."""
    tensors = example.having(Role.DATA)
    is_vendors = has_vendor_op(example, registry)
    informed = _types(example, tensors, registry)

    def role(name: str) -> Role:
        if is_vendors and any(_QUANTIZATION.search(param.name) for param in example.params_of(name)):
            return Role.SETTING  # such kernels do not check that a scale is one moderate number
        if _types(example, tensors.keys() - {name}, registry) != informed:
            return Role.SETTING
        return Role.INDEX if any(param.kinds <= _INDEX_KINDS for param in example.params_of(name)) else Role.DATA

    return example.with_leaves({name: replace(leaf, role=role(name)) for name, leaf in tensors.items()})


def with_constants_apart(example: Example, named: Collection[str]) -> Example:
    """Equal literals share one initializer. Each use gets a leaf of its own, so that it can change alone."""
    for place, step in enumerate(example.steps):
        for slot, name in enumerate(step.inputs):
            if name and name in example.leaves and name not in named and (param := step.op.input_param(slot)):
                own = example.fresh_name(param.name)
                step = step.with_input(slot, own)
                example = example.with_leaves({own: example.leaves[name]}).with_steps({place: step})
    return example.pruned()


def is_small(example: Example, registry: Registry) -> bool:
    """Whether its settings ask for no more memory than a test should use."""
    shapes = [t.shape or () for t in _types(example, example.leaves, registry) if isinstance(t, TensorType)]
    return all(math.prod(max(d, 1) for d in shape if isinstance(d, int)) <= _MOST_ELEMENTS for shape in shapes)


def _types(example: Example, constants: Collection[str], registry: Registry) -> list[Type | None]:
    model, _ = example.with_constants(constants).build()
    Inference(model, registry).run()
    return [_without_symbols(value.type) for node in model.graph for value in node.results]


def _without_symbols(type_: Type | None) -> Type | None:
    if isinstance(type_, TensorType) and type_.shape:
        return TensorType(type_.dtype, tuple(dim if isinstance(dim, int) else None for dim in type_.shape))
    return type_
