"""Whether a node fits an op definition. Lifting, the verifier and the legalizer all ask this."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from onnxc.diagnostics import did_you_mean
from onnxc.ir import Arity, AttrRef, Node, OpDef, Param, Value
from onnxc.ir.attributes import LongList
from onnxc.ir.types import dtype_of_kind, kind_of
from onnxc.schema.dialect import OpFacts

_NO_SLOT = sys.maxsize
_SPELT = (int, float, str, AttrRef)


class Misfit(NamedTuple):
    code: str
    message: str
    hint: str = ""


def form_of(node: Node) -> Hashable:
    """Nodes of one form have the same misfits, types aside. Large graphs repeat a few forms."""
    attrs = [(name, kind, _spelling(value)) for name, (kind, value, _) in node.attrs.items()]
    return node.op, *map(bool, node.inputs), None, *map(bool, node.outputs), *attrs


def _spelling(value: Any) -> Hashable:
    if isinstance(value, LongList):
        return value
    if isinstance(value, list):
        return tuple(map(_spelling, value))
    return value if isinstance(value, _SPELT) else None


def form_misfits(node: Node, op: OpDef) -> Iterator[Misfit]:
    """Faults in which inputs, outputs and attributes are there."""
    yield from _count_misfits(node.inputs, op.inputs, op, "input")
    yield from _count_misfits(node.outputs, op.outputs, op, "output")
    for name, attribute in node.attrs.items():
        if (spec := op.attrs.get(name)) is None:
            if not name.startswith("__"):  # onnx reserves these for tools
                hint = did_you_mean(name, op.attrs)
                yield Misfit("unknown-attribute", f"{op} has no attribute '{name}'", hint)
        elif attribute.kind is not spec.kind:
            message = f"attribute '{name}' of {op} must be {spec.kind}, not {attribute.kind}"
            yield Misfit("attribute-type", message)
    for name, spec in op.attrs.items():
        if spec.required and name not in node.attrs:
            yield Misfit("missing-attribute", f"{op} needs attribute '{name}'")


def value_misfits(node: Node, op: OpDef, facts: OpFacts) -> Iterator[Misfit]:
    """Attribute values that this version does not allow, and choices of parameters that it does not leave open."""
    choices = facts.one_of.get(max((since for since in facts.one_of if since <= op.version), default=0), ())
    if choices and not any(name in node.attrs or node.input(op.input_index.get(name, _NO_SLOT)) for name in choices):
        yield Misfit("missing-parameter", f"{op} needs one of {', '.join(choices)}")
    for name, (_, value, _) in node.attrs.items():
        if isinstance(value, AttrRef) or name not in op.attrs:
            continue
        items = value if isinstance(value, list) else [value]
        if spans := facts.values.get(name):
            for item in items:
                if op.version not in spans.get(str(item), ()):
                    allowed = ", ".join(word for word, span in spans.items() if op.version in span)
                    yield Misfit("attribute-value", f"{op} does not allow {name}={item!r}", f"use {allowed}")
        if name in facts.minimum or name in facts.axes:
            least = min((item for item in items if isinstance(item, int)), default=None)
            if least is not None and least < facts.minimum.get(name, least):
                yield Misfit("attribute-range", f"{name}={value} of {op} is below {facts.minimum[name]}")
            is_early = name in facts.axes and op.version < facts.axes[name].negative_since
            if least and least < 0 and is_early and value != op.attrs[name].default:
                yield Misfit("negative-axis", f"{op} does not allow the negative {name}={value}")


def type_misfits(node: Node, op: OpDef) -> Iterator[Misfit]:
    """Types that this version does not take or give. A type that is not known passes."""
    bound: dict[str, tuple[str, Param]] = {}
    for values, param_at in ((node.inputs, op.input_param), (node.outputs, op.output_param)):
        for index, value in enumerate(values):
            if value is None or (kind := kind_of(value.type)) is None or (param := param_at(index)) is None:
                continue
            if kind not in param.kinds:
                message = f"{op} does not allow {_short(kind)} for '{param.name}'"
                yield Misfit("type-not-allowed", message)
            elif not param.mixed:
                first_kind, first = bound.setdefault(param.type_var, (kind, param))
                if first_kind != kind:
                    both = f"'{first.name}' is {_short(first_kind)} and '{param.name}' is {_short(kind)}"
                    both = f"has both {_short(first_kind)} and {_short(kind)}" if first is param else both
                    yield Misfit("type-mismatch", f"{op} needs one type, but {both}")


def misfits(node: Node, op: OpDef, facts: OpFacts) -> Iterator[Misfit]:
    yield from form_misfits(node, op)
    yield from value_misfits(node, op, facts)
    yield from type_misfits(node, op)


def fits_form(node: Node, op: OpDef, facts: OpFacts) -> bool:
    """Whether the node is spelt as this version is, types aside. A number out of range is wrong in every version."""
    if any(form_misfits(node, op)):
        return False
    return all(misfit.code == "attribute-range" for misfit in value_misfits(node, op, facts))


def _count_misfits(values: Sequence[Value | None], params: Sequence[Param], op: OpDef, side: str) -> Iterator[Misfit]:
    if len(values) > len(params) and not (params and params[-1].arity is Arity.VARIADIC):
        yield Misfit(f"extra-{side}", f"{op} has at most {len(params)} {side}s, not {len(values)}")
    for index, param in enumerate(params):
        if param.arity is Arity.VARIADIC:
            if side == "input" and None in values[index:] and not param.mixed:
                yield Misfit("missing-input", f"one of the inputs '{param.name}' of {op} has no name")
            elif len(values) - index < param.least:
                yield Misfit(f"missing-{side}", f"{op} needs at least {param.least} of {side} '{param.name}'")
        elif param.arity is Arity.SINGLE and (index >= len(values) or values[index] is None):
            yield Misfit(f"missing-{side}", f"{op} needs {side} '{param.name}'")


def _short(kind: str) -> str:
    return str(dtype_of_kind(kind) or kind)
