"""Reads dialect files. Several may describe one domain; later ones add to earlier ones."""

from __future__ import annotations

import sys
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from onnxc.ir import Arity, AttrKind, AttrSpec, Diagnostic, DType, OnnxcError, OpDef, Param
from onnxc.ir.diagnostics import did_you_mean
from onnxc.ir.ops import canonical_domain
from onnxc.ir.types import tensor_kind
from onnxc.schema.dialect import Axis, Dialect, OpFacts, Step

FORMAT = 1
_ARITY_MARKS = {"?": Arity.OPTIONAL, "*": Arity.VARIADIC}


class _EntryError(Exception):
    """An entry is wrong; the arguments are the message and the remedy."""


def read_dialect(text: str, path: str, dialects: dict[str, Dialect]) -> None:
    """Merge one file into `dialects`."""
    place = path
    try:
        document = tomllib.loads(text)
        if _typed(document.pop("format", FORMAT), int) > FORMAT:
            raise _EntryError(f"the file is in a format newer than {FORMAT}", "upgrade onnxc")
        if "domain" not in document:
            raise _EntryError("the file names no domain", 'begin it with: domain = "com.example"')
        domain = canonical_domain(_typed(document.pop("domain"), str))
        dialect = dialects.setdefault(domain, Dialect(domain))
        for section, content in document.items():
            place = f"{path}: {section}"
            _one_of(section, [*_DOMAIN_KEYS, *_OP_SECTIONS], "section")
            if section in _DOMAIN_KEYS:
                _DOMAIN_KEYS[section](dialect, content)
                continue
            for name, entry in _typed(content, dict).items():
                place = f"{path}: {section}.{name}"
                _OP_SECTIONS[section](dialect, name, entry)
    except (tomllib.TOMLDecodeError, _EntryError) as error:
        message, remedy = (*error.args, "")[:2] if isinstance(error, _EntryError) else (str(error), "")
        remedy = remedy or "see docs/dialects.md for the format"
        raise OnnxcError(Diagnostic("bad-dialect", message, place, remedy)) from None


def _typed(value: Any, expected: type) -> Any:
    if not isinstance(value, expected):
        names = {dict: "a table", list: "a list", str: "a string", int: "an integer"}
        raise _EntryError(f"expected {names[expected]}, found {value!r}")
    return value


def _one_of(word: Any, known: Iterable[str], what: str) -> str:
    known = list(known)
    if word not in known:
        remedy = did_you_mean(str(word), known) or f"use one of: {', '.join(known)}"
        raise _EntryError(f"unknown {what} '{word}'", remedy)
    return str(word)


def _table(value: Any, *keys: str) -> dict[str, Any]:
    return {_one_of(key, keys, "key"): entry for key, entry in _typed(value, dict).items()}


def _by_version(table: Any) -> dict[int, Any]:
    if not all(key.isdecimal() for key in _typed(table, dict)):
        raise _EntryError(f"expected version numbers as keys, found {list(table)}")
    return {int(key): value for key, value in table.items()}


def _facts(dialect: Dialect, op: str) -> OpFacts:
    return dialect.ops.setdefault(op, OpFacts())


def _schemas(dialect: Dialect, source: Any) -> None:
    dialect.schemas = _one_of(source, ("onnx", "onnxruntime"), "source of schemas")


def _bare_opset(dialect: Dialect, opset: Any) -> None:
    dialect.bare_opset = _typed(opset, int)


def _ir_versions(dialect: Dialect, table: Any) -> None:
    dialect.ir_versions |= {opset: _typed(ir, int) for opset, ir in _by_version(table).items()}


def _steps(dialect: Dialect, op: str, table: Any) -> None:
    for version, step in _by_version(table).items():
        _facts(dialect, op).steps[version] = Step(_one_of(step, Step, "class of step"))


def _traits(dialect: Dialect, trait: str, ops: Any) -> None:
    for op in _typed(ops, list):
        _facts(dialect, _typed(op, str)).traits |= {trait}


def _droppable(dialect: Dialect, attribute: str, ops: Any) -> None:
    for op in _typed(ops, list):
        _facts(dialect, _typed(op, str)).droppable |= {attribute}


def _values(dialect: Dialect, op: str, table: Any) -> None:
    for attribute, allowed in _typed(table, dict).items():
        spans = _facts(dialect, op).values.setdefault(attribute, {})
        for value, span in _typed(allowed, dict).items():
            first, last = span if isinstance(span, list) and len(span) == 2 else (span, sys.maxsize - 1)
            spans[value] = range(_typed(first, int), _typed(last, int) + 1)


def _minimum(dialect: Dialect, op: str, table: Any) -> None:
    _facts(dialect, op).minimum |= {name: _typed(least, int) for name, least in _typed(table, dict).items()}


def _required_choice(dialect: Dialect, op: str, table: Any) -> None:
    for version, names in _by_version(table).items():
        _facts(dialect, op).one_of[version] = tuple(_typed(name, str) for name in _typed(names, list))


def _axes(dialect: Dialect, op: str, table: Any) -> None:
    for name, entry in _typed(table, dict).items():
        entry = _table(entry, "of", "negative")
        of_output = _one_of(entry.get("of", "input"), ("input", "output"), "owner of axes") == "output"
        _facts(dialect, op).axes[name] = Axis(of_output, _typed(entry.get("negative", 1), int))


def _shapes(dialect: Dialect, op: str, rule: Any) -> None:
    _facts(dialect, op).shape = rule


def _ops(dialect: Dialect, op: str, versions: Any) -> None:
    for version, entry in _by_version(versions).items():
        entry = _table(entry, "inputs", "outputs", "types", "attributes")
        types = {
            variable: frozenset(_kind(name) for name in _typed(names, list))
            for variable, names in _typed(entry.get("types", {}), dict).items()
        }
        inputs, outputs = (
            tuple(_param(text, types) for text in _typed(entry.get(side, []), list)) for side in ("inputs", "outputs")
        )
        attrs = {name: _attr(spec) for name, spec in _typed(entry.get("attributes", {}), dict).items()}
        _facts(dialect, op).definitions[version] = OpDef(dialect.domain, op, version, inputs, outputs, attrs)


def _kind(name: Any) -> str:
    return tensor_kind(DType[_one_of(name, DType.__members__, "element type")])


def _param(text: Any, types: Mapping[str, frozenset[str]]) -> Param:
    """ "x: T" is required, "x?: T" optional and "x*: T" variadic. An element type may stand for T."""
    name, colon, variable = (part.strip() for part in _typed(text, str).partition(":"))
    if not (name and colon):
        raise _EntryError(f"expected 'name: type', found '{text}'")
    _one_of(variable, [*types, *DType.__members__], "type")
    kinds = types.get(variable) or frozenset({_kind(variable)})
    return Param(name.rstrip("?*"), variable, kinds, _ARITY_MARKS.get(name[-1], Arity.SINGLE))


def _attr(entry: Any) -> AttrSpec:
    entry = _table(entry, "type", "default", "required")
    kind = AttrKind[_one_of(entry.get("type"), map(str, AttrKind), "attribute type").upper()]
    spec = AttrSpec(kind, bool(entry.get("required")), entry.get("default"))
    if kind is AttrKind.FLOAT and isinstance(spec.default, int | float):
        return replace(spec, default=float(DType.f32.numpy.type(spec.default)))
    return spec


_DOMAIN_KEYS: dict[str, Callable[[Dialect, Any], None]] = {
    "schemas": _schemas,
    "bare_opset": _bare_opset,
    "ir_versions": _ir_versions,
}
_OP_SECTIONS: dict[str, Callable[[Dialect, str, Any], None]] = {
    "ops": _ops,
    "steps": _steps,
    "traits": _traits,
    "droppable": _droppable,
    "values": _values,
    "minimum": _minimum,
    "one_of": _required_choice,
    "axes": _axes,
    "shapes": _shapes,
}
