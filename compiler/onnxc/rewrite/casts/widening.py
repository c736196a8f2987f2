"""Computes a node in other element types, between casts. The op's traits say where that is exact."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from itertools import product

from onnxc.ir import Array, DType, Node, OpDef, Param, Tensor, TensorType, Value
from onnxc.ir.dtypes import FLOATS, INTEGERS
from onnxc.ir.types import tensor_kind
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.casts.conversion import ConvertedTensor, convert
from onnxc.rewrite.rule import Plan
from onnxc.schema.signature import type_misfits
from onnxc.target import Cause, Target

_SUBSTITUTES = (DType.i32, DType.i64, DType.f32, DType.f64, DType.i8, DType.u8, DType.u32, DType.u64)
"""In the order of how widely runtimes implement them."""
_SMALL = 4096
"""A constant up to this size is read, and converted at compile time."""


class Substitutes(IntEnum):
    """The types that may stand in for a node's own. Each level has those of the one before."""

    CHEAP = 0
    """No doubles for integers: few backends have them."""
    EXACT = 1
    LOSSY = 2


@dataclass(slots=True)
class _Group:
    """Values that must have one type, and the kinds that both versions of the op allow for it."""

    values: list[Value]
    kinds: frozenset[str]


def widen(node: Node, goal: OpDef, target: Target, allowed: Substitutes) -> Plan | None:
    """The same op in types that suit `goal` and the target too. None if its own types do, or if no others are exact."""
    if "type_sensitive" in node.op.traits or node.subgraphs():
        return None
    groups, violation = _groups(node, goal), target.violation(_retyped(node, goal, {}))
    if all(map(_as_it_is, groups)) if violation is None else violation.cause is Cause.OP:
        return None
    choices = product(*(_choices(group, node.op, target, allowed) for group in groups))
    for chosen in sorted(choices, key=lambda choice: sum(d != _as_it_is(g) for g, d in zip(groups, choice))):
        dtypes = {value: dtype for group, dtype in zip(groups, chosen) for value in group.values}
        fits = not any(type_misfits(_retyped(node, node.op, dtypes), node.op))
        if fits and not target.violation(_retyped(node, goal, dtypes)):
            return between_casts(node, dtypes, target)
    return None


def substitutes_of(node: Node, wanted: Mapping[Value, DType], target: Target) -> dict[Value, DType]:
    """The types of all that must change, so that these values are in other types. The caller sees that they fit.

    A parameter that does not allow the new type keeps its own. Empty if all do, or if the op would compute otherwise.
    """
    if "type_sensitive" in node.op.traits or node.subgraphs():
        return {}
    dtypes: dict[Value, DType] = {}
    for group in _groups(node, node.op):
        other = next((wanted[value] for value in group.values if value in wanted), None)
        if other is not None and tensor_kind(other) in group.kinds:
            if not all(_computes_alike(value, other, node.op, target) for value in group.values):
                return {}
            dtypes |= dict.fromkeys(group.values, other)
    return dtypes


def _computes_alike(value: Value, other: DType, op: OpDef, target: Target) -> bool:
    if value.dtype in FLOATS:
        return other in FLOATS
    if value.dtype in INTEGERS and _small_data(value, target) is not None and not _data_fits(value, other, target):
        return False
    for_integers = other in INTEGERS and "exact_in_wider_integers" in op.traits
    return for_integers or not op.traits.isdisjoint({"exact_in_wider_types", "exact_modulo_width"})


def holds(wide: DType, narrow: DType) -> bool:
    """Whether each value of `narrow` is one of `wide`."""
    if narrow in FLOATS:
        return wide is narrow or (wide in (DType.f32, DType.f64) and wide.bits > narrow.bits)
    if narrow not in INTEGERS:
        return narrow in (wide, DType.bool)
    return _spans(wide.whole_numbers, narrow.whole_numbers)


def holds_on(target: Target, wide: DType, narrow: DType) -> bool:
    """The same on a toolchain, whose floats may hold fewer integers than their type does."""
    return _spans(target.whole_numbers(wide), narrow.whole_numbers) if narrow in INTEGERS else holds(wide, narrow)


def _spans(outer: tuple[int, int], inner: tuple[int, int]) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _groups(node: Node, goal: OpDef) -> list[_Group]:
    by_variable: dict[tuple[int, str], _Group] = {}
    for value, params in _slots(node, goal):
        group = _Group([value], frozenset.intersection(*(param.kinds for param in params)))
        variables = [(side, param.type_var) for side, param in enumerate(params)]
        for other in [by_variable[variable] for variable in variables if variable in by_variable]:
            group = _Group(list(dict.fromkeys([*other.values, *group.values])), other.kinds & group.kinds)
            variables += [variable for variable, owner in by_variable.items() if owner is other]
        by_variable.update(dict.fromkeys(variables, group))
    return list({id(group): group for group in by_variable.values()}.values())


def _slots(node: Node, goal: OpDef) -> Iterator[tuple[Value, list[Param]]]:
    """Each typed tensor, with its parameter in the node's own version and, if it has one there, in `goal`."""
    for index, value in enumerate(node.inputs):
        if value is not None and value.dtype and (own := node.op.input_param(index)):
            other = goal.input_param(goal.input_index.get(own.name, index))
            yield value, [own, other] if other and own.name not in goal.attrs else [own]
    for index, value in enumerate(node.outputs):
        if value is not None and value.dtype and (own := node.op.output_param(index)):
            yield value, [own, other] if (other := goal.output_param(index)) else [own]


def _as_it_is(group: _Group) -> DType | None:
    """The group's one type, if it is allowed."""
    dtype = group.values[0].dtype
    uniform = all(value.dtype is dtype for value in group.values)
    return dtype if dtype and uniform and tensor_kind(dtype) in group.kinds else None


def _choices(group: _Group, op: OpDef, target: Target, allowed: Substitutes) -> list[DType]:
    def suits(value: Value, other: DType) -> bool:
        is_dear = allowed is Substitutes.CHEAP and value.dtype not in FLOATS
        if other is DType.f64 and value.dtype is not other and (is_dear or not target.has_doubles):
            return False
        return _is_exact(value, other, op, target) or (allowed is Substitutes.LOSSY and _is_close(value, other, op))

    candidates = dict.fromkeys([*(value.dtype for value in group.values if value.dtype), *_SUBSTITUTES])
    legal = [dtype for dtype in candidates if tensor_kind(dtype) in group.kinds]
    return [dtype for dtype in legal if all(suits(value, dtype) for value in group.values)]


def _is_exact(value: Value, other: DType, op: OpDef, target: Target) -> bool:
    dtype = value.dtype
    if dtype is None or dtype is other or (dtype in FLOATS and holds(other, dtype)):
        return True
    if dtype not in INTEGERS and dtype is not DType.bool:
        return False
    if other in FLOATS and "real_valued" in op.traits:
        return other is DType.f64 or holds(other, dtype)
    if other in INTEGERS and dtype in INTEGERS and "exact_modulo_width" in op.traits and other.bits >= dtype.bits:
        return True
    if "exact_in_wider_types" in op.traits or (other in INTEGERS and "exact_in_wider_integers" in op.traits):
        return other is not DType.bool and (holds_on(target, other, dtype) or _data_fits(value, other, target))
    return False


def _is_close(value: Value, other: DType, op: OpDef) -> bool:
    """Only low digits are lost. A narrower integer would lose the high ones, so it is never offered."""
    if value.dtype is DType.f64:
        return other is DType.f32
    return value.dtype in INTEGERS and other is DType.f64 and "exact_in_wider_types" in op.traits


def _data_fits(value: Value, other: DType, target: Target) -> bool:
    if (data := _small_data(value, target)) is None:
        return False
    return _spans(target.whole_numbers(other), (int(data.min(initial=0)), int(data.max(initial=0))))


def _small_data(value: Value, target: Target) -> Array | None:
    stored = target.inference.constants.stored(value)
    if isinstance(stored, Tensor) and stored.size <= _SMALL:
        return stored.numpy()
    return None


def _retyped(node: Node, op: OpDef, dtypes: dict[Value, DType]) -> Node:
    """A copy of the node in other types. Constants stay constant, since a target may ask for that."""

    def output(value: Value | None) -> Value | None:
        return value and Value(type=TensorType(dtypes[value], value.shape) if value in dtypes else value.type)

    def operand(value: Value | None) -> Value | None:
        if value is None or dtypes.get(value, value.dtype) is value.dtype:
            return value
        if isinstance(value.tensor, Tensor) and not value.is_input:
            return Value(tensor=ConvertedTensor(value.tensor, dtypes[value]))
        return output(value)

    return Node(op, map(operand, node.inputs), node.attrs, map(output, node.outputs))


def between_casts(node: Node, dtypes: dict[Value, DType], target: Target) -> Plan | None:
    builder = Builder(target)
    widened = {value: _cast(builder, value, dtypes.get(value)) for value in dict.fromkeys(node.operands)}
    twin = _retyped(node, node.op, dtypes)
    twin.inputs, twin.attrs = [value and widened[value] for value in node.inputs], dict(node.attrs)
    builder.nodes.append(twin)
    expected = [(value.type, value.dtype) for value in twin.results]
    target.inference.node(twin)
    for value, (type_, dtype) in zip(twin.results, expected):
        if value.dtype not in (None, dtype) and dtype:
            return None  # an attribute fixes the result's type, whatever the operands are
        value.type = value.type or type_
    return builder.plan(
        [old and new and _cast(builder, new, old.dtype) for old, new in zip(node.outputs, twin.outputs)]
    )


def _cast(builder: Builder, value: Value, dtype: DType | None) -> Value:
    """A large weight keeps its narrow type in the file."""
    return convert(builder, value, dtype, fold=_small_data(value, builder.target) is not None) if dtype else value
