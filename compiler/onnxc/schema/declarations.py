"""Reads the definition of a custom op from its entry in a dialect file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from onnxc.ir import Arity, AttrKind, AttrSpec, DType, OpDef, Param
from onnxc.ir.types import tensor_kind
from onnxc.schema.entries import EntryError, one_of, strings, table, typed

_ARITY_MARKS = {"?": Arity.OPTIONAL, "*": Arity.VARIADIC}
_PARAM = re.compile(r"\s*(\w+)([?*]?)\s*:\s*(\S+)\s*")
_CONTAINER = re.compile(r"(seq|optional)<(.+)>")
_BY_ONNX_NAME = {dtype.onnx_name: dtype for dtype in DType}


def declared_op(domain: str, name: str, version: int, entry: Any) -> OpDef:
    entry = table(entry, "inputs", "outputs", "types", "attributes")
    types = {variable: _kinds(variable, names) for variable, names in typed(entry.get("types", {}), dict).items()}
    inputs, outputs = (_params(entry.get(side, []), types) for side in ("inputs", "outputs"))
    attrs = {key: _attribute(key, spec) for key, spec in typed(entry.get("attributes", {}), dict).items()}
    if not outputs:
        raise EntryError("the op has no outputs", 'add, for example: outputs = ["y: f32"]')
    # Rules name inputs and attributes alike.
    for word, count in Counter([*(param.name for param in inputs), *attrs]).items():
        if count > 1:
            raise EntryError(f"two parameters are named '{word}'", "rename one")
    return OpDef(domain, name, version, inputs, outputs, attrs)


def _kinds(variable: str, names: Any) -> frozenset[str]:
    if not strings(names):
        raise EntryError(f"'{variable}' allows no type", f'list some: {variable} = ["f32", "f16"]')
    return frozenset(map(_kind, names))


def _kind(name: str, variables: tuple[str, ...] = ()) -> str:
    if container := _CONTAINER.fullmatch(name):
        return f"{container[1]}({_kind(container[2])})"
    if name not in DType.__members__ and name in _BY_ONNX_NAME:
        raise EntryError(f"unknown type '{name}'", f"write '{_BY_ONNX_NAME[name]}'")
    return tensor_kind(DType[one_of(name, [*variables, *DType.__members__], "type")])


def _params(texts: Any, types: Mapping[str, frozenset[str]]) -> tuple[Param, ...]:
    params = tuple(_param(text, types) for text in strings(texts))
    for param in params[:-1]:
        if param.arity is Arity.VARIADIC:
            raise EntryError(f"'{param.name}*' is not the last in its list", "only the last may repeat")
    return params


def _param(text: str, types: Mapping[str, frozenset[str]]) -> Param:
    if not (parts := _PARAM.fullmatch(text)):
        raise EntryError(f"expected 'name: type', found '{text}'", "write 'x: T', 'x?: T' if optional, or 'x*: T'")
    name, mark, variable = parts.groups()
    kinds = types.get(variable) or frozenset({_kind(variable, tuple(types))})
    return Param(name, variable, kinds, _ARITY_MARKS.get(mark, Arity.SINGLE))


def _attribute(name: str, entry: Any) -> AttrSpec:
    entry = table(entry, "type", "default", "required")
    if "type" not in entry:
        raise EntryError(f"attribute '{name}' has no type", 'add, for example: type = "int"')
    kinds = (str(kind) for kind in AttrKind if kind is not AttrKind.UNDEFINED)
    kind = AttrKind[one_of(entry["type"], kinds, "attribute type").upper()]
    required = typed(entry.get("required", False), bool)
    if "default" not in entry:
        return AttrSpec(kind, required)
    if required:
        raise EntryError(f"attribute '{name}' is required, yet has a default", "remove one of the two")
    return AttrSpec(kind, required, _default(kind, entry["default"]))


def _default(kind: AttrKind, value: Any) -> Any:
    match kind:
        case AttrKind.INT:
            return typed(value, int)
        case AttrKind.STRING:
            return typed(value, str)
        case AttrKind.FLOAT if type(value) in (int, float):
            return float(DType.f32.numpy.type(value))  # as a model would hold it
        case AttrKind.FLOAT:
            raise EntryError(f"expected a number, found {value!r}")
        case AttrKind.INTS | AttrKind.FLOATS | AttrKind.STRINGS if kind.element:
            return [_default(kind.element, item) for item in typed(value, list)]
    raise EntryError(f"an attribute of type {kind} can have no default")
