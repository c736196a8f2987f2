"""Takes float64 down to float32, and refuses a model that needs its digits or its range."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from onnxc.analysis.dataflow import CASTS, element_type, reachable, read
from onnxc.diagnostics import Diagnostic, OnnxcError, raise_errors
from onnxc.ir import ArrayTensor, Attribute, AttrKind, DType, Model, Node, Tensor, Value
from onnxc.ir.dtypes import FLOATS, INTEGERS
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.runners import fits_its_imports, runner_of
from onnxc.rewrite.casts import Unit, Units, retype
from onnxc.rewrite.rule import Kind
from onnxc.runtime.backends.base import RunError
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.inputs.sets import input_sets
from onnxc.runtime.verify.comparison import Comparison, Trial
from onnxc.target import Target

_SINGLE = np.finfo(np.float32)
_LARGEST, _SMALLEST = float(_SINGLE.max), float(_SINGLE.smallest_normal)
_WHOLE = 1 << 24
"""Up to here, float32 holds every integer."""
_FILL = 1e300
"""A number that is this large stands for infinity, whatever reads it."""


def holds_float64(model: Model) -> bool:
    return any(element_type(value) is DType.f64 for graph in model.graphs() for value in graph.values())


def narrow_float64(compilation: Compilation, request: InputRequest, tolerance: float | None) -> None:
    """The model must have no functions."""
    try:
        original = _trial(compilation, request)
    except RunError as error:
        original = None
        compilation.note("edit-unverified", f"float32 was compared with nothing: the float64 model cannot run: {error}")
    raise_errors(_clamp_constants(compilation))
    root, target = compilation.model.graph, compilation.target()
    units = Units(root, DType.f64, DType.f32, target.inference.constants, {*root.inputs, *root.outputs})
    for unit in _on_large_integers(units, target):
        unit.obstacle = unit.obstacle or "it computes with integers that float32 may not hold"
    for unit in units:
        for node in unit.places if unit.obstacle else ():
            remedy = "if the integers are small, say so with --input-range" if "integers" in unit.obstacle else ""
            compilation.warn("kept-wide", f"the node stays in f64: {unit.obstacle}", node.path, remedy)
    compilation.rewriter.record("convert", Kind.REWRITE, root.path, "f64 becomes f32")
    retype(units, {unit for unit in units if not unit.obstacle}, compilation.rewriter, target)
    compilation.refresh()
    if original:
        _check(compilation, original, tolerance)


def _trial(compilation: Compilation, request: InputRequest) -> Trial:
    if not fits_its_imports(compilation):
        raise RunError("it has nodes of another opset")
    runner = runner_of(compilation)
    return Trial.of(runner, input_sets(runner, request).all)


def _check(compilation: Compilation, original: Trial, tolerance: float | None) -> None:
    compilation.infer()
    try:
        result = Trial.of(runner_of(compilation), original.sets)
    except RunError as error:
        raise OnnxcError(Diagnostic("cannot-run", f"in float32, the model cannot run: {error}")) from None
    if (comparison := Comparison(original, result, tolerance)).failed:
        remedy = "keep float64; or give real data with --inputs, or raise --tolerance"
        raise OnnxcError(*comparison.mismatches(remedy, "in float32, "))


def _clamp_constants(compilation: Compilation) -> list[Diagnostic]:
    """A mask's fill must stay finite, and an epsilon above 0. A factor beyond the range has no such stand-in."""
    rewriter, errors = compilation.rewriter, []
    for value, tensor in list(_doubles(compilation)):
        data = tensor.numpy()
        sizes = np.abs(data[np.isfinite(data)])
        if (peak := sizes.max(initial=0)) == 0 or _SMALLEST <= peak <= _LARGEST:
            continue
        if peak < _FILL and (reader := next(filter(_scales, value.users()), None)):
            message = f"'{value.name}' holds {peak:g}, which is beyond float32, and {reader.op.name} scales by it"
            errors.append(Diagnostic("does-not-fit", message, reader.path, "keep float64, or rescale the model"))
            continue
        limited = np.copysign(np.clip(np.abs(data), _SMALLEST if peak < 1 else 0, _LARGEST), data)
        clamped = ArrayTensor(np.where(np.isfinite(data) & (data != 0), limited, data))
        compilation.note("clamped", f"'{value.name}' holds {peak:g}, and gets the nearest number of float32")
        if value.producer is None:
            rewriter.set_tensor(value, clamped)
        else:
            rewriter.set_attribute(value.producer, "value", Attribute(AttrKind.TENSOR, clamped))
    return errors


def _doubles(compilation: Compilation) -> Iterator[tuple[Value, Tensor]]:
    for graph in compilation.model.graphs():
        for value in graph.values():
            is_filled = value.producer and value.producer.op.key in ("Constant", "ConstantOfShape")
            tensor = value.producer.attr("value") if value.producer and is_filled else value.tensor
            if isinstance(tensor, Tensor) and tensor.dtype is DType.f64:
                yield value, tensor


def _scales(node: Node) -> bool:
    return node.op.key in ("Div", "Mul", "Pow") or "sums_products" in node.op.traits


def _on_large_integers(units: Units, target: Target) -> list[Unit]:
    """Those between a Cast of large integers and a result that is no float, with no other float coming in."""
    counted: dict[Value, Unit] = {}
    ends = []
    for node in units.root.walk():
        unit, varying = (
            units.of_node.get(node),
            [v for v in node.operands if not target.inference.constants.is_constant(v)],
        )
        floats = [value for value in varying if value.dtype in FLOATS]
        is_start = node.op.key in CASTS and _may_be_large(node.operands[0], target)
        if is_start or (floats and all(value in counted for value in floats)):
            counted |= {value: unit for value in node.results if unit and value.dtype is DType.f64}
            if floats and "ignores_elements" not in node.op.traits and any(v.dtype not in FLOATS for v in node.results):
                ends += [*filter(None, [unit]), *(counted[value] for value in floats)]
    return list(reachable(ends, lambda unit: [counted[v] for v in map(read, unit.reads) if v in counted]))


def _may_be_large(value: Value, target: Target) -> bool:
    return value.dtype in INTEGERS and target.bounds is not None and target.bounds.of(value).magnitude > _WHOLE
