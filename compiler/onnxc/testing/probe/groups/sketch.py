"""Builds the model of one case of a group, and the models of its single nodes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from onnxc.ir import DType
from onnxc.runtime.inputs.numbers import on_grid
from onnxc.schema import Registry
from onnxc.testing.probe.case import SUBJECT, Assembly, Sample
from onnxc.testing.probe.draw import Operand, Traits


class Sketch:
    """Values go by their names."""

    def __init__(self, traits: Traits, registry: Registry) -> None:
        self._assembly, self._registry = Assembly(traits), registry
        self._random = np.random.default_rng(0)
        self._count = 0
        self._fits_opset = True
        self.slack = 0.0
        """An absolute error that the group's result may have."""

    def fed(self, *shape: int, low: float = -3, high: float = 3) -> str:
        return self._assembly.add(self._name(), Operand(on_grid(self._random, DType.f32, shape, (low, high))))

    def weight(self, *shape: int, dtype: DType = DType.f32, low: float = -2, high: float = 2) -> str:
        return self.constant(on_grid(self._random, dtype, shape, (low, high)), dtype)

    def constant(self, data: Any, dtype: DType = DType.f32) -> str:
        return self._assembly.add(self._name(), Operand(np.asarray(data, dtype.numpy), is_constant=True))

    def op(self, key: str, *inputs: str, **settings: Any) -> str:
        return self.ops(key, 1, *inputs, **settings)[0]

    def root(self, key: str, *inputs: str, **settings: Any) -> str:
        """The node that the group's pattern has as its root."""
        result = self.op(key, *inputs, **settings)
        self._assembly.nodes[-1].name = SUBJECT
        return result

    def ops(self, key: str, count: int, *inputs: str, **settings: Any) -> list[str]:
        """A setting becomes an attribute or the next input, whichever the opset makes it."""
        op = self._registry.select("", key, self._assembly.traits.opset)
        self._fits_opset &= op is not None and all(map(op.has_param, settings))
        as_inputs = [name for name in settings if op and name in op.input_index]
        operands = [*inputs, *(self.constant(settings.pop(name), DType.i64) for name in as_inputs)]
        outputs = [self._name() for _ in range(count)]
        self._assembly.nodes.append(helper.make_node(key, operands, outputs, **settings))
        return outputs

    def sample(self, outputs: Sequence[str]) -> Sample | None:
        return self._assembly.sample(list(outputs)) if self._fits_opset else None

    def single_nodes(self) -> Iterator[Sample]:
        """Each node alone, on the values that it gets in the group. One that reads only constants has no model.

        Casts are left out, since alone they would test the types of the toolchain's outputs.
        """
        whole = self._assembly
        names = [name for node in whole.nodes for name in node.output]
        sample = self.sample(names)
        assert sample is not None
        operands = {name: Operand(data) for name, data in (whole.feeds | dict(zip(names, sample.expected))).items()}
        operands |= {weight.name: Operand(numpy_helper.to_array(weight), is_constant=True) for weight in whole.weights}
        for node in (node for node in whole.nodes if node.op_type != "Cast"):
            alone = Assembly(whole.traits)
            for name in dict.fromkeys(node.input):
                alone.add(name, operands[name])
            alone.nodes.append(node)
            if single := alone.sample(list(node.output)):
                yield single

    def _name(self) -> str:
        self._count += 1
        return f"value_{self._count}"
