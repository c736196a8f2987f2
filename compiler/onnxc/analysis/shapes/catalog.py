"""Reads the `[shapes]` table of a dialect: which rule each op has, and where its element types come from."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from onnxc.analysis.shapes import basic, control, indexing, layout, linear, ml, networks, resize, sequences, windows
from onnxc.analysis.shapes.contents import FOLLOWED_OPS
from onnxc.analysis.shapes.errors import UnknownError
from onnxc.analysis.shapes.formulas import Formula, FormulaError, compile_shape
from onnxc.analysis.shapes.site import RULES, Result, ShapeRule, Site
from onnxc.diagnostics import did_you_mean
from onnxc.ir import Arity, AttrRef, Diagnostic, DType, Node, OnnxcError, OpDef
from onnxc.ir.ops import op_key
from onnxc.ir.types import dtype_of_kind
from onnxc.schema import Registry

FAMILIES = (basic, control, indexing, layout, linear, ml, networks, resize, sequences, windows)
"""Importing them fills RULES."""

_Source = int | slice | str | DType
"""An input, a run of variadic inputs, an attribute that holds a type or a tensor, or a fixed type."""


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to infer one version of one op."""

    rule: ShapeRule | None
    sources: tuple[tuple[_Source, ...], ...]
    """For each formal output, the places to look for its element type, in order."""
    is_nested: bool = False
    is_followed: bool = False

    def dtype(self, node: Node, index: int) -> DType | None:
        for source in self.sources[min(index, len(self.sources) - 1)] if self.sources else ():
            if isinstance(source, DType):
                return source
            if isinstance(source, str):
                if given := node.attr(source):
                    return _dtype_in(given)
                continue
            for value in node.inputs[source if isinstance(source, slice) else slice(source, source + 1)]:
                if value is not None and (dtype := value.dtype) is not None:
                    return dtype
                if value is not None and isinstance(source, int):
                    return None
        return None


_NO_RECIPE = Recipe(None, ())


def recipe_for(op: OpDef, registry: Registry) -> Recipe:
    if not (op.known or op.outputs):
        return _NO_RECIPE
    facts = registry.facts_of(op)
    shape, types = _parts(facts.shape)
    rule = facts.fallback_shape if shape is None else _rule(shape, op.domain, op.name, registry)
    sources = tuple(_sources(op, index, types) for index in range(len(op.outputs)))
    return Recipe(rule, sources, inspect.isgeneratorfunction(rule), op.known and op.key in FOLLOWED_OPS)


def check_shape_rules(registry: Registry, *, builtin: bool = False) -> None:
    """Raise for each bad `[shapes]` entry of an op that a dialect file declares. Those of all ops if `builtin`."""
    problems = []
    for domain, dialect in registry.dialects.items():
        for name, facts in dialect.ops.items():
            if facts.shape is not None and (builtin or facts.definitions) and registry.versions(domain, name):
                try:
                    _check_entry(facts.shape, domain, name, registry)
                except FormulaError as error:
                    problems.append(bad_entry(op_key(domain, name), error))
    if problems:
        raise OnnxcError(*problems)


def bad_entry(op: str, error: FormulaError) -> Diagnostic:
    message, remedy = error.args
    return Diagnostic("bad-shape-rule", message, f"the [shapes] entry of {op}", remedy)


def _check_entry(entry: Any, domain: str, op_name: str, registry: Registry) -> None:
    versions, (shape, types) = registry.definitions(domain, op_name), _parts(entry)
    if shape is not None:
        _rule(shape, domain, op_name, registry)
    most = max(len(op.outputs) for op in versions)
    is_variadic = any(param.arity is Arity.VARIADIC for op in versions for param in op.outputs)
    if isinstance(shape, list) and len(shape) > most and not is_variadic:
        raise FormulaError(f"{len(shape)} shapes are given for {most} outputs", "give one for each output")
    known = [*DType.__members__, *(name for op in versions for name in (*op.input_index, *op.attrs))]
    for name in types:
        if name not in known:
            remedy = did_you_mean(name, known) or "name an input, an attribute or an element type"
            raise FormulaError(f"unknown source of a type '{name}'", remedy)


def _parts(entry: Any) -> tuple[Any, list[str]]:
    if not isinstance(entry, dict):
        return entry, []
    for key in entry:
        if key not in ("shape", "type"):
            raise FormulaError(f"unknown key '{key}'", "the keys are shape and type")
    return entry.get("shape"), _strings(entry.get("type", []))


def _strings(entry: Any) -> list[str]:
    found = [entry] if isinstance(entry, str) else entry
    if not (isinstance(found, list) and all(isinstance(text, str) for text in found)):
        raise FormulaError(f"expected a string or a list of strings, found {entry!r}", "see docs/shapes.md")
    return found


def _rule(shape: Any, domain: str, op_name: str, registry: Registry) -> ShapeRule:
    if isinstance(shape, str) and shape in RULES:
        return RULES[shape]
    # Loaded only for a formula, since a context holds no definition that it does not use.
    versions = registry.definitions(domain, op_name)
    if isinstance(shape, str) and shape.isidentifier() and not any(op.has_param(shape) for op in versions):
        inputs = [name for op in versions for name in op.input_index]
        remedy = did_you_mean(shape, [*RULES, *inputs]) or "docs/shapes.md lists the rules"
        raise FormulaError(f"'{shape}' is neither a shape rule nor an input", remedy)
    formulas = [compile_shape(text, versions) for text in _strings(shape)]
    if isinstance(shape, str):
        return formulas[0]
    return lambda site: [value and _attempt(formula, site) for formula, value in zip(formulas, site.node.outputs)]


def _attempt(formula: Formula, site: Site) -> Result:
    """One output's unknown rank should not cost the others theirs."""
    try:
        return formula(site)  # type: ignore[no-any-return]
    except UnknownError:
        return None


def _sources(op: OpDef, index: int, named: Sequence[str]) -> tuple[_Source, ...]:
    output = op.outputs[index]
    if len(output.kinds) == 1 and (only := dtype_of_kind(*output.kinds)):
        return (only,)
    places = (name if name in op.attrs else op.input_index.get(name, DType.__members__.get(name)) for name in named)
    listed = tuple(place for place in places if place is not None)
    if listed and output.type_var == op.outputs[0].type_var:
        return listed
    shared = tuple(
        slice(slot, None if param.arity is Arity.VARIADIC else slot + 1)
        for slot, param in enumerate(op.inputs)
        if param.type_var == output.type_var and not param.mixed
    )
    return shared + listed if shared else ()


def _dtype_in(attribute: Any) -> DType | None:
    if isinstance(attribute, int):
        return DType.from_code(attribute)
    if isinstance(attribute, str):
        return next((dtype for dtype in DType if dtype.onnx_name == attribute.lower()), None)
    return None if isinstance(attribute, AttrRef) else getattr(attribute, "dtype", None)
