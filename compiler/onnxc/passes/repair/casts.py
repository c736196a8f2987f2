"""Adds the Casts that a node's signature calls for, where only one element type makes sense."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from onnxc.analysis.dataflow import Use
from onnxc.analysis.fold.constants import Constants
from onnxc.analysis.verifier.problems import path_of
from onnxc.analysis.verifier.regions import mismatched_returns
from onnxc.ir import DType, Node, Param, TensorType, Value
from onnxc.ir.dtypes import FLOATS, INTEGERS, SIGNED
from onnxc.ir.types import tensor_kind
from onnxc.passes.repair import integers
from onnxc.rewrite.casts.placement import Caster
from onnxc.rewrite.edits import Types
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind
from onnxc.schema.signature import misfits, type_misfits
from onnxc.serde.versions import read_alike
from onnxc.target import Target

_CONVERTIBLE = frozenset(d for d in INTEGERS if d.bits >= 8) | {DType.bool, DType.f16, DType.bf16, DType.f32, DType.f64}
_INDEX_TYPES = frozenset({DType.i32, DType.i64})


def mend_types(node: Node, rewriter: Rewriter, target: Target) -> None:
    if not any(type_misfits(node, node.op)):
        return
    for slots in _groups(node):
        param = node.op.input_param(slots[0])
        values = [value for slot in slots if (value := node.inputs[slot])]
        dtypes = {value.dtype for value in values}
        if param is None or not dtypes <= _CONVERTIBLE or any(value.optional for value in values):
            continue
        allowed = [dtype for dtype in DType if tensor_kind(dtype) in param.kinds]
        if not allowed or (len(dtypes) == 1 and dtypes <= set(allowed)):
            continue
        results = _results_sharing(node, param)
        if len(dtypes) == 1 and not set(allowed) <= _INDEX_TYPES and _move_to_wider_version(node, rewriter, target):
            return
        dtype: DType | None = None
        if results and not _recorded_types(results) and integers.is_promoted(node, values, allowed):
            dtype = DType.i64
        elif results and dtypes | _recorded_types(results) == {DType.bool}:
            if integers.replace_by_logical_ops(node, rewriter, target):
                return
        elif results and dtypes <= INTEGERS and set(allowed) <= FLOATS and integers.must_stay_exact(node, results):
            if len(dtypes) > 1 and (common := common_type([value.dtype for value in values if value.dtype])):
                convert_inputs(node, slots, common, rewriter, target)
            if integers.replace_by_integer_ops(node, rewriter, target):
                return
            dtype = integers.exact_float(values, allowed)
        else:
            dtype = _choose(values, results, allowed, target.inference.constants)
        if dtype:
            convert_inputs(node, slots, dtype, rewriter, target)
    target.inference.node(node)
    if any(type_misfits(node, node.op)) and not _move_to_wider_version(node, rewriter, target):
        integers.compute_in_wider_type(node, rewriter, target)


def mend_returns(node: Node, rewriter: Rewriter, target: Target) -> None:
    """Give the branches of an If one type, and a loop's carried values the type that they came in with."""
    for found in list(mismatched_returns(node)):
        value, partner = found.value, found.partner
        if not (isinstance(partner, TensorType) and partner.dtype and value.dtype):
            continue
        if node.op.key == "If":
            values = [graph.outputs[found.slot] for graph in node.subgraphs()]
            results = [result for result in [node.outputs[found.slot]] if result]
            if dtype := _choose(values, results, list(DType), target.inference.constants):
                for graph in node.subgraphs():
                    convert_inputs(graph.sink, [found.slot], dtype, rewriter, target)
        elif keeps_values(value, partner.dtype, target.inference.constants):
            convert_inputs(found.graph.sink, [found.slot], partner.dtype, rewriter, target)


def convert_inputs(node: Node, slots: Iterable[int], dtype: DType, rewriter: Rewriter, target: Target) -> None:
    readers: dict[Value, list[Use]] = {}
    for slot in slots:
        if (value := node.inputs[slot]) is not None and value.dtype is not dtype:
            readers.setdefault(value, []).append((node, slot))
    for value, uses in readers.items():
        detail = f"'{value.name}' is converted from {value.dtype} to {dtype}"
        rewriter.record("add_cast", Kind.REPAIR, path_of(node), detail)
        Caster(rewriter, target).feed(uses, value, dtype)
        rewriter.erase_unused([value])
        rewriter.degrade_types(Types.STALE)  # the results may change their type with it


def common_type(dtypes: list[DType]) -> DType | None:
    """The narrowest type for them all. Integers give way to floats, as in every framework."""
    ranked = sorted(_CONVERTIBLE, key=lambda dtype: (dtype.bits, dtype is not DType.bool, dtype))
    floats = [dtype for dtype in dtypes if dtype in FLOATS]
    kinds = [dtype for dtype in ranked if (dtype in FLOATS) == bool(floats)]
    return next((wide for wide in kinds if all(_holds(wide, dtype) for dtype in floats or dtypes)), None)


def keeps_values(value: Value, dtype: DType, constants: Constants) -> bool:
    """Whether converting loses no more than the rounding of a float."""
    source = value.dtype
    if source is None or not {source, dtype} <= _CONVERTIBLE:
        return False
    if _holds(dtype, source) or dtype in (DType.f32, DType.f64):
        return True
    if (data := constants.of(value)) is None:
        return False
    with np.errstate(all="ignore"):
        converted = data.astype(dtype.numpy)
        if dtype not in FLOATS:
            return bool(np.array_equal(converted, data))
        # A weight may round to zero among its many neighbours, but an epsilon may not.
        vanishes = data.size == 1 and data.any() and not converted.any()
        return not vanishes and np.array_equal(np.isfinite(converted), np.isfinite(data))


def _groups(node: Node) -> Iterator[list[int]]:
    """The input slots that must share a type."""
    groups: dict[str | int, list[int]] = {}
    for slot, value in enumerate(node.inputs):
        if value is not None and (param := node.op.input_param(slot)):
            is_fixed = len(param.kinds) == 1
            groups.setdefault(slot if param.mixed or is_fixed else param.type_var, []).append(slot)
    yield from groups.values()


def _results_sharing(node: Node, param: Param) -> list[Value]:
    if param.mixed or param.type_var.startswith("tensor("):
        return []
    params = map(node.op.output_param, range(len(node.outputs)))
    return [value for value, own in zip(node.outputs, params) if value and own and own.type_var == param.type_var]


def _recorded_types(results: list[Value]) -> set[DType | None]:
    return {value.declared.dtype for value in results if isinstance(value.declared, TensorType)}


def _choose(values: list[Value], results: list[Value], allowed: list[DType], constants: Constants) -> DType | None:
    dtypes = [value.dtype for value in values if value.dtype]
    common = common_type(dtypes)
    recorded = [value.declared.dtype for value in results if isinstance(value.declared, TensorType)]
    # A float constant adapts to the tensor that it meets, so that one double does not widen a whole network.
    varying = [value.dtype for value in values if value.dtype in FLOATS and not constants.is_constant(value)]
    recorded = [dtype for dtype in recorded if dtype in dtypes or common not in allowed]
    preferred = [*recorded[:1], common_type([dtype for dtype in varying if dtype]) if varying else None]
    for dtype in preferred:
        if dtype and dtype in allowed and all(keeps_values(value, dtype, constants) for value in values):
            return dtype
    if allowed == [DType.bool]:
        # Not(3) may be meant bit by bit; as a condition, or with a bool result, a number has one reading.
        return DType.bool if not results or DType.bool in recorded or DType.bool in dtypes else None
    if common is None or common in allowed:
        return common
    if set(allowed) <= _INDEX_TYPES:
        # Sizes, indices and axes are whole numbers, whatever type brought them.
        fixed = [value for value in values if constants.is_constant(value)]
        return max(allowed) if all(keeps_values(value, max(allowed), constants) for value in fixed) else None
    if DType.f32 in allowed and set(allowed) <= FLOATS and not (common in FLOATS and results):
        return DType.f32
    return common  # which another version may take


def _holds(wide: DType, narrow: DType) -> bool:
    if wide is narrow or narrow is DType.bool:
        return True
    if wide in FLOATS:
        return wide.bits > narrow.bits
    return narrow in INTEGERS and wide.bits > narrow.bits and (wide in SIGNED or narrow not in SIGNED)


def _move_to_wider_version(node: Node, rewriter: Rewriter, target: Target) -> bool:
    """A node whose types came with another opset was written for that one."""
    op, registry = node.op, target.registry
    facts = registry.facts_of(op)
    for version in sorted(registry.versions(op.domain, op.name), key=lambda version: abs(version - op.version)):
        other = registry.version(op.domain, op.name, version)
        if other is not op and read_alike(node, op, other, registry) and not any(misfits(node, other, facts)):
            rewriter.record("read_as", Kind.REPAIR, node.path, f"its types are those of {other}")
            rewriter.set_op(node, other)
            return True
    return False


def cast_outputs(rewriter: Rewriter, target: Target) -> None:
    """Callers rely on the element type that an output declares, so a result of another type gets a Cast."""
    graph = rewriter.model.graph
    for value in dict.fromkeys(graph.outputs):
        wanted = value.declared.dtype if isinstance(value.declared, TensorType) else None
        if value.is_input or not wanted or not value.dtype or value.dtype is wanted:
            continue
        same_family = {value.dtype, wanted} <= INTEGERS and wanted.bits >= 32
        is_narrowed = wanted in (DType.f16, DType.bf16) and value.dtype in (DType.f32, DType.f64)
        if same_family or is_narrowed or keeps_values(value, wanted, target.inference.constants):
            slots = [slot for slot, output in enumerate(graph.outputs) if output is value]
            convert_inputs(graph.sink, slots, wanted, rewriter, target)
