"""Finds the values that are to be connected, and checks that each fits the input that it feeds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from onnxc.analysis.shapes.lattice import dims_of
from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError, did_you_mean
from onnxc.ir import Dim, OptionalType, SequenceType, Shape, TensorType, Type, Value
from onnxc.ir.types import kind_of
from onnxc.pipeline.composition.parts import Part


class Connection(NamedTuple):
    """`source` is an output or an input of the first model, and `sink` an input of the second."""

    source: Value
    sink: Value


def find_connections(first: Part, second: Part, names: Sequence[tuple[str, str]]) -> list[Connection]:
    given, taken = first.model.graph, second.model.graph.inputs
    found: dict[Value, Connection] = {}
    for output, input_ in names:
        source = _named(output, [*given.outputs, *given.inputs], first, "output")
        sink = _named(input_, taken, second, "input")
        if found.setdefault(sink, Connection(source, sink)).source is not source:
            raise UsageError(Diagnostic("bad-option", f"input '{input_}' is connected twice", second.name))
    return list(found.values())


def fit_connections(first: Part, second: Part, connections: Iterable[Connection]) -> None:
    """Refuses all misfits at once. The first model's inputs take the sizes that the second is built for."""
    misfits = []
    for source, sink in connections:
        first.compilation.infer()
        given, wanted = _known_type(source), sink.declared
        if remedy := _misfit(source.name, given, wanted):
            role = "output" if source.is_output else "input"
            message = f"{role} '{source.name}' of {first.name} is {given}, "
            message += f"but input '{sink.name}' of {second.name} takes {wanted}"
            misfits.append(Diagnostic("cannot-compose", message, remedy=remedy))
        elif source.shape is not None and isinstance(wanted, TensorType):
            for axis, size in enumerate(wanted.shape or ()):
                _hold_to(first, source, axis, size, f"input '{sink.name}' of {second.name} takes {wanted}")
    if misfits:
        raise OnnxcError(*misfits)


def _named(name: str, values: Sequence[Value], part: Part, role: str) -> Value:
    if value := next((value for value in values if value.name == name), None):
        return value
    names = list(dict.fromkeys(value.name for value in values if value.tensor is None))
    remedy = did_you_mean(name, names) or f"use one of {', '.join(names)}"
    raise UsageError(Diagnostic("unknown-value", f"{part.name} has no {role} '{name}'", remedy=remedy))


def _known_type(value: Value) -> Type | None:
    """As the model records it, with the sizes that inference proves."""
    declared = value.declared
    if not isinstance(declared, TensorType) or value.shape is None:
        return declared or value.type
    recorded = declared.shape if declared.shape and len(declared.shape) == value.rank else (None,) * len(value.shape)
    dims = (size if isinstance(size, int) else dim for size, dim in zip(value.shape, recorded))
    return TensorType(declared.dtype or value.dtype, tuple(dims))


def _misfit(name: str, given: Type | None, wanted: Type | None) -> str:
    """The remedy, if they do not fit."""
    if kind_of(given) and kind_of(wanted) and kind_of(given) != kind_of(wanted):
        if isinstance(given, TensorType) and isinstance(wanted, TensorType):
            return f"convert it first, with `onnxc opt --io-type={name}:{wanted.dtype}`"
        return "connect another value"
    if (one := _shape_within(given)) is not None and (other := _shape_within(wanted)) is not None:
        sizes = [(a, b) for a, b in zip(one, other) if isinstance(a, int) and isinstance(b, int)]
        if len(one) != len(other) or any(a != b for a, b in sizes):
            return "connect another value, or edit a model first, as with --input-shape or --channels-last"
    return ""


def _shape_within(type_: Type | None) -> Shape | None:
    while isinstance(type_, SequenceType | OptionalType):
        type_ = type_.element
    return type_.shape if isinstance(type_, TensorType) else None


def _hold_to(first: Part, source: Value, axis: int, size: Dim, reason: str) -> None:
    """A runtime checks the sizes of inputs only, and the second model's constants may hold this one."""
    compilation = first.compilation
    compilation.infer()
    if not isinstance(size, int) or isinstance(dim := (source.shape or ())[axis], int):
        return
    holders = [value for value in first.model.graph.inputs if dim is not None and dim in (value.shape or ())]
    for value in holders:
        pairs = zip(value.shape or (), dims_of(value.declared))
        type_ = TensorType(value.dtype, tuple(size if own == dim else declared for own, declared in pairs))
        compilation.note("interface-changed", f"input '{value.name}' is now {type_}, since {reason}")
        compilation.rewriter.declare(value, type_)
        compilation.rewriter.assume_type(value, type_)
    if not holders:
        message = f"dim {axis} of '{source.name}' may vary, but {reason}, and no runtime checks that any more"
        remedy = "fix the first model's sizes or free the second's, with --input-shape"
        compilation.warn("unchecked-size", message, remedy=remedy)
