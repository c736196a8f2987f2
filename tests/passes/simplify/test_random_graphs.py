"""Random graphs of the ops that rules look at, with the operands that rules look for."""

import random

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.passes.simplify.support import simplified


class Writer:
    """Tracks shapes for n = 5, a size that no other dim has. Targets that involve it are computed from Shape."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.nodes, self.weights = [], []
        self.shapes = {"x": (5, 2, 1, 4)}

    def constant(self, data, dtype=np.int64):
        self.weights.append(numpy_helper.from_array(np.array(data, dtype), f"weight{len(self.weights)}"))
        return self.weights[-1].name

    def emit(self, op, *inputs, shape=None, **attributes):
        name = f"/layer/value{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], f"/layer/node{len(self.nodes)}", **attributes))
        if shape is not None:
            self.shapes[name] = tuple(shape)
        return name

    def dims(self, shape):
        parts = [self.size(dim) if dim % 5 == 0 else self.constant([dim]) for dim in shape]
        return self.emit("Concat", *parts, axis=0)

    def size(self, dim):
        source = self.rng.choice([name for name, shape in self.shapes.items() if 5 in shape])
        index = self.constant(self.shapes[source].index(5))
        n = self.emit("Unsqueeze", self.emit("Gather", self.emit("Shape", source), index), self.constant([0]))
        return self.emit("Mul", n, self.constant([dim // 5]))

    def step(self):
        x = self.rng.choice(list(self.shapes)[-3:])
        steps = [self.unary, self.scalar, self.binary, self.transpose, self.reshape, self.unit, self.cut, self.expand]
        self.rng.choice(steps)(x, self.shapes[x])

    def unary(self, x, shape):
        if self.rng.random() < 0.3:
            self.emit("Cast", self.emit("Cast", x, to=self.rng.choice([1, 6, 9, 11])), to=1, shape=shape)
        else:
            self.emit(self.rng.choice(["Identity", "Relu", "Neg", "Abs", "Floor", "Dropout"]), x, shape=shape)

    def scalar(self, x, shape):
        dims = self.rng.choice([(), (1,), (1,) * min(len(shape) + 1, 5), [dim for dim in shape[-1:] if dim % 5]])
        operands = [x, self.constant(np.full(dims, self.rng.choice([0, 1, 2, -3])), np.float32)]
        self.rng.shuffle(operands)
        self.emit(
            self.rng.choice(["Add", "Sub", "Mul", "Min", "Max"]), *operands, shape=np.broadcast_shapes(shape, dims)
        )

    def binary(self, x, shape):
        fits = [name for name, dims in self.shapes.items() if all(a in (1, b) for a, b in zip(dims[::-1], shape[::-1]))]
        other = self.rng.choice(fits)
        self.emit(
            self.rng.choice(["Add", "Sub", "Max"]), x, other, shape=np.broadcast_shapes(shape, self.shapes[other])
        )

    def transpose(self, x, shape):
        perm = self.rng.sample(range(len(shape)), len(shape))
        self.emit("Transpose", x, perm=perm, shape=[shape[axis] for axis in perm])

    def reshape(self, x, shape):
        cut = self.rng.randrange(len(shape))
        dims = [*shape[:cut], int(np.prod(shape[cut : cut + 2])), *shape[cut + 2 :]]
        if self.rng.random() < 0.5:
            self.rng.shuffle(dims)
        self.emit("Reshape", x, self.dims(dims), allowzero=1, shape=dims)

    def unit(self, x, shape):
        if len(shape) > 1 and 1 in shape and self.rng.random() < 0.6:
            axis = shape.index(1)
            self.emit("Squeeze", x, self.constant([axis - len(shape)]), shape=shape[:axis] + shape[axis + 1 :])
        elif len(shape) < 5:
            axis = self.rng.randrange(len(shape) + 1)
            self.emit("Unsqueeze", x, self.constant([axis]), shape=(*shape[:axis], 1, *shape[axis:]))

    def cut(self, x, shape):
        axis = self.rng.randrange(len(shape))
        bounds = [(0, 2**63 - 1, 1), (-1, -(2**63), -1)] + [(0, 1, 1), (1, 99, 1), (0, -1, 1)] * (shape[axis] in (2, 4))
        start, end, step = self.rng.choice(bounds)
        dims = (*shape[:axis], len(range(shape[axis])[start:end:step]), *shape[axis + 1 :])
        self.emit("Slice", x, *(self.constant([number]) for number in (start, end, axis, step)), shape=dims)

    def expand(self, x, shape):
        dims = [self.rng.choice([1, 2]) if dim == 1 else dim for dim in shape]
        self.emit("Expand", x, self.dims(dims), shape=dims)

    def model(self, steps):
        while len(self.shapes) <= steps:
            self.step()
        names = [*self.rng.sample(list(self.shapes)[1:-1], 2), list(self.shapes)[-1]]
        outputs = [helper.make_tensor_value_info(name, 1, [None] * len(self.shapes[name])) for name in names]
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", 2, 1, 4])
        graph = helper.make_graph(self.nodes, "g", [x], outputs, self.weights)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])


@pytest.mark.parametrize("seed", range(60))
def test_results_are_exactly_the_same_at_every_size(seed):
    proto = Writer(seed).model(14)
    feeds = [{"x": np.random.default_rng(n).normal(0, 3, (n, 2, 1, 4)).astype(np.float32)} for n in (5, 1, 0)]
    assert simplified(proto, *feeds, tolerance=0).ByteSize() <= proto.ByteSize()
