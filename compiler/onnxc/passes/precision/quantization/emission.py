"""Writes choices into a model in the standard's own terms, as QuantizeLinear and DequantizeLinear around float ops."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

import numpy as np

from onnxc.ir import Array, ArrayTensor, DType, Node, Tensor, Value
from onnxc.passes.precision.quantization.choice import Choice
from onnxc.passes.precision.quantization.layers import Action, Layer
from onnxc.passes.precision.quantization.quantized_type import TINY, QuantizedTensor, QuantizedType, levels_of
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rewriter import Rewriter
from onnxc.target import Target

_OPSET_OF_NARROW_SCALES = 19


@dataclass
class Emission:
    """`twin` gives what a value of the model that was measured is in this one."""

    rewriter: Rewriter
    target: Target
    twin: Callable[[Value], Value]
    _constants: dict[Hashable, Value] = field(default_factory=dict)
    _types: dict[Value, QuantizedType] = field(default_factory=dict)
    """Of the results that have been quantized."""

    def write(self, choices: Iterable[Choice]) -> None:
        for choice in choices:
            for layer in choice.site.layers:
                self._replace(layer, choice)

    def _replace(self, layer: Layer, choice: Choice) -> None:
        build, result = Builder(self.target), self.twin(layer.result)
        first, *others = (self.twin(node.result).producer for node in layer.nodes)
        assert first is not None and result.producer is not None
        if layer.action is Action.READS:
            old, weight = first.operands, self._weight(build, layer, choice)
            self.rewriter.insert_before(first, build.nodes)
            self.rewriter.redirect([(first, layer.slot)], weight)
            self.rewriter.erase_unused(old)
            return
        if layer.action is Action.LOOKS_UP:
            new = self._lookup(build, first, layer, choice)
        elif layer.action is Action.NOTHING:
            inputs = {self.twin(value): self._input(build, layer, value, choice) for value in layer.inputs}
            new = _copy(build, first, [value and inputs.get(value, value) for value in first.inputs])
        else:
            new = self._sums(build, first, layer, choice)
            new = build.op("Add", new, first.operands[-1]) if layer.has_addend else new
        for clamp in (node for node in others if node and "clamps" in node.op.traits):
            new = _copy(build, clamp, [new, *clamp.inputs[1:]])
        if choice.form.quantizes_output:
            self._types[result] = choice.types[layer.result]
            new = _round_trip(build, new, self._types[result])
        self.rewriter.replace(result.producer, build.plan([new]), self.target)

    def _lookup(self, build: Builder, node: Node, layer: Layer, choice: Choice) -> Value:
        entries = build.op("Gather", self._weight(build, layer, choice), node.inputs[1])
        return self._divided(build, entries, layer, choice)

    def _sums(self, build: Builder, node: Node, layer: Layer, choice: Choice) -> Value:
        form, is_matrix = choice.form, layer.action is Action.MULTIPLIES
        x, weight = self._input(build, layer, layer.inputs[0], choice), self._weight(build, layer, choice)
        if choice.site.does(Action.LOOKS_UP):
            weight = build.op("Transpose", weight, perm=[1, 0])
        if form.expands_on_load and (factors := choice.smoothing.factors) is not None:
            weight = build.op("Mul", weight, build.constant(_like(layer, 1 / factors[:, None])))
        bias = self._bias(build, layer, choice) if layer in choice.biases else None
        if not (is_matrix or form.per_row):
            return _copy(build, node, [x, weight, *filter(None, [bias])])
        steps = None
        if form.per_row and form.activations:
            axes = [-1] if is_matrix else [1] if layer.is_pointwise else list(range(1, len(layer.shape)))
            steps = _row_steps(build, x, axes, form.activations, choice.row_zero_point)
            zero_point = np.array(choice.row_zero_point, form.activations.numpy)
            unit = QuantizedType(form.activations, np.ones((), np.float32), zero_point)
            x = _round_trip(build, build.op("Div", x, steps), unit)
        y = build.op("MatMul", x, weight) if is_matrix else _copy(build, node, [x, weight])
        y = y if steps is None else build.op("Mul", y, steps)
        return y if bias is None else build.op("Add", y, bias)

    def _divided(self, build: Builder, x: Value, layer: Layer, choice: Choice) -> Value:
        if (factors := choice.smoothing.factors) is None:
            return x
        inverses = _like(layer, _by_channel(1 / factors, layer))
        return build.op("Mul", x, self._constant(layer, "factors", factors, inverses))

    def _input(self, build: Builder, layer: Layer, original: Value, choice: Choice) -> Value:
        x, factors, offsets = self.twin(original), choice.smoothing.factors, choice.smoothing.offsets
        if choice.form.expands_on_load:
            return x
        x = self._divided(build, x, layer, choice)
        if offsets is not None:
            shifts = _like(layer, -offsets / (1 if factors is None else factors))
            x = build.op("Add", x, self._constant(layer, "offsets", offsets, shifts))
        type_ = choice.types.get(original)
        return x if type_ is None or type_ is self._types.get(x) else _round_trip(build, x, type_)

    def _weight(self, build: Builder, layer: Layer, choice: Choice) -> Value:
        weight: QuantizedTensor = choice.weights[layer.weight_key]
        type_, scale = weight.type, weight.type.scale
        is_cast = layer.dtype is not DType.f32 and self.target.opsets[""] < _OPSET_OF_NARROW_SCALES
        stored = scale if is_cast else np.maximum(_like(layer, scale), np.finfo(layer.dtype.numpy).smallest_subnormal)
        parts = [self._constant(layer, "levels", weight, weight.levels), self._constant(layer, "scale", scale, stored)]
        if not (type_.block and type_.storage.is_signed):
            parts.append(self._constant(layer, "zero", type_.zero_point, type_.zero_point))
        real = build.op("DequantizeLinear", *parts, axis=type_.axis, block_size=type_.block or None)
        return build.op("Cast", real, to=layer.dtype) if is_cast else real

    def _bias(self, build: Builder, layer: Layer, choice: Choice) -> Value:
        """An integer kernel adds it to the sums as they are, so it has their scale."""
        bias = choice.biases[layer].astype(layer.dtype.numpy)
        if not choice.form.quantizes_output:
            return build.constant(_by_channel(bias, layer) if choice.form.per_row else bias)
        scale = choice.types[layer.inputs[0]].scale * choice.weights[layer.weight_key].type.scale
        levels = np.clip(np.rint(bias.astype(np.float64) / scale), *levels_of(DType.i32)).astype(np.int32)
        return build.op("DequantizeLinear", build.constant(levels), build.constant(scale), axis=0)

    def _constant(self, layer: Layer, role: str, source: object, data: Array | Tensor) -> Value:
        """One in the main graph for each `source`, which all readers share."""
        if (key := id(source)) not in self._constants:
            tensor = data if isinstance(data, Tensor) else ArrayTensor(data)
            root, hint = self.rewriter.model.graph, f"{layer.result.name}_{role}"
            self._constants[key] = self.rewriter.add_constant(root, hint, tensor)
        return self._constants[key]


def _like(layer: Layer, data: Array) -> Array:
    with np.errstate(over="ignore"):  # the search then rejects the choice
        return data.astype(layer.dtype.numpy, copy=False)


def _by_channel(vector: Array, layer: Layer) -> Array:
    return vector.reshape(-1, *[1] * (len(layer.shape) - 2))


def _copy(build: Builder, node: Node, inputs: Iterable[Value | None]) -> Value:
    build.nodes.append(copy := Node(node.op, inputs, dict(node.attrs), [Value()]))
    build.target.inference.node(copy)
    return copy.result


def _round_trip(build: Builder, x: Value, type_: QuantizedType) -> Value:
    grid = build.constant(type_.scale), build.constant(type_.zero_point)
    return build.op("DequantizeLinear", build.op("QuantizeLinear", x, *grid), *grid)


def _row_steps(build: Builder, x: Value, axes: list[int], storage: DType, zero_point: int) -> Value:
    """As `smoothing.row_steps` computes them."""
    rooms = dict(zip(("ReduceMin", "ReduceMax"), np.subtract(levels_of(storage), zero_point).tolist()))
    needed = [build.op("Mul", build.op(name, x, axes=axes), 1 / room) for name, room in rooms.items() if room]
    return build.op("Max", *needed, TINY)
