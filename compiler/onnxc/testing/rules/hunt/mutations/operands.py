"""Optional inputs and outputs that the example leaves out, or has."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from onnxc.ir import Arity, DType, Param
from onnxc.ir.types import tensor_kind
from onnxc.runtime.inputs.flavours import VARIED, Flavour, Values
from onnxc.testing.rules.hunt.example import Example, Leaf, Role
from onnxc.testing.rules.hunt.mutations.attributes import highest_rank, other_lists
from onnxc.testing.rules.hunt.mutations.sizes import axes_by_size


def other_operands(example: Example, values: Values) -> Iterator[Example]:
    for place, step in enumerate(example.steps):
        for slot, param in enumerate(step.op.inputs):
            if param.arity is Arity.VARIADIC:
                yield from _longer_and_shorter(example, place, values)
            elif param.arity is Arity.OPTIONAL and slot < len(step.inputs) and step.inputs[slot]:
                if "iterates" not in step.op.traits:  # it might never end
                    yield example.with_steps({place: step.with_input(slot, None)}).pruned()
            elif param.arity is Arity.OPTIONAL:
                name = example.fresh_name(param.name)
                for leaf in _leaves_for(example, param, values):
                    yield example.with_leaves({name: leaf}).with_steps({place: step.with_input(slot, name)})
    root = example.steps[example.root]
    if (param_out := root.op.output_param(len(root.outputs))) and param_out.arity is Arity.OPTIONAL:
        name = example.fresh_name(param_out.name)
        longer = example.with_steps({example.root: replace(root, outputs=(*root.outputs, name))})
        yield replace(longer, outputs=(*example.outputs, name))


def _longer_and_shorter(example: Example, place: int, values: Values) -> Iterator[Example]:
    step = example.steps[place]
    if not step.inputs or (last := example.leaves.get(step.inputs[-1] or "")) is None:
        return
    yield example.with_steps({place: replace(step, inputs=step.inputs[:-1])}).pruned()
    if last.role is Role.DATA and last.dtype and last.dtype in VARIED:
        name, leaf = (
            example.fresh_name("extra"),
            replace(last, data=values.draw(Flavour.ORDINARY, last.dtype, last.data.shape)),
        )
        yield example.with_leaves({name: leaf}).with_steps({place: step.with_input(len(step.inputs), name)})


def _leaves_for(example: Example, param: Param, values: Values) -> Iterator[Leaf]:
    """Schemas give no shapes, so this guesses from the other tensors."""
    present = [leaf.dtype for leaf in example.having(Role.DATA).values()]
    allowed = [
        d for d in (*present, DType.i64, DType.f32, *VARIED) if d and d in VARIED and tensor_kind(d) in param.kinds
    ]
    if not allowed:
        return
    dtype = allowed[0]
    if param.kinds <= {tensor_kind(DType.i32), tensor_kind(DType.i64)}:
        for option in (1, *other_lists(None, highest_rank(example))[:10]):
            yield Leaf(np.array(option, dtype.numpy), is_const=True, role=Role.SETTING)
        return
    shapes = [
        (),
        *((size,) for size in axes_by_size(example)),
        *(v.data.shape for v in example.having(Role.DATA).values()),
    ]
    for shape in dict.fromkeys(shapes):
        yield Leaf(values.draw(Flavour.POSITIVE, dtype, shape), is_const=True)
