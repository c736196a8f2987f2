"""Keeps apart the names that two models have in common. The first keeps its own, where it can."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from onnxc.analysis.shapes.lattice import dims_of, map_dims
from onnxc.diagnostics import Diagnostic, OnnxcError
from onnxc.ir import Dim, Expr, Model, TensorType, Value
from onnxc.ir.dims import symbol
from onnxc.ir.model import Names
from onnxc.pipeline.composition.connections import Connection
from onnxc.pipeline.composition.parts import Part

_WORD = re.compile(r"[^\W\d]\w*")


def separate_values(first: Part, second: Part, interface: Sequence[Value]) -> None:
    """Inputs and outputs that stay come before inner values."""
    own, other = ([v for graph in part.model.graph.graphs() for v in graph.values()] for part in (first, second))
    names = Names(value.name for value in (*own, *other))
    owners: dict[str, Part] = {}
    stays = set(interface)
    ranked = [(first, value) for value in own] + [(second, value) for value in other]
    for part, value in sorted(ranked, key=lambda pair: pair[1] not in stays):
        if owners.setdefault(value.name, part) is part:
            continue
        old, value.name = value.name, names.fresh(value.name)
        if value.pinned and part is first:
            message = f"training info or an annotation refers to '{old}', and {second.name} has that name too"
            raise OnnxcError(Diagnostic("cannot-compose", message, first.name, "change the other with --rename"))
        if value in stays and (value.tensor is None or part.model.ir_version >= 4):
            role = "input" if value.is_input else "output"
            remedy = f"to feed both from one input, give --connect {old}={old}" if value.is_input else ""
            message = f"{role} '{old}' is now '{value.name}', since {first.name} has that name too"
            part.compilation.note("interface-changed", message, remedy=remedy)


def separate_nodes(first: Model, second: Model) -> None:
    taken = {node.name for node in first.graph.walk() if node.name}
    names = Names([*taken, *(node.name for node in second.graph.walk())])
    for node in second.graph.walk():
        if node.name in taken:
            node.name = names.fresh(node.name)


def separate_functions(first: Model, second: Model) -> None:
    """Nor may a function come to stand for the other model's custom op."""
    nodes = [*first.walk(), *second.walk()]
    names = Names([*(node.op.name for node in nodes), *(name for m in (first, second) for _, name, _ in m.functions)])
    for model, other in ((second, first), (first, second)):
        taken = {key[:2] for key in other.functions} | {(node.op.domain, node.op.name) for node in other.walk()}
        callees = {node: function for node in model.walk() if (function := model.callee(node))}
        for function in model.functions.values():
            if (function.domain, function.name) in taken:
                function.name = names.fresh(function.name)
        for node, function in callees.items():
            node.op = replace(node.op, name=function.name)
        model.functions = {function.id: function for function in model.functions.values()}


def separate_dims(first: Model, second: Model, connections: Iterable[Connection]) -> None:
    """onnxruntime gives one buffer to tensors whose dims have the same names, so only connected dims share one."""
    taken, own = set(_dim_names(first)), list(dict.fromkeys(_dim_names(second)))
    names = Names([*taken, *own, *(word for name in own for word in _WORD.findall(name))])
    new = _connected_dims(connections)
    new |= {name: names.fresh(name) for name in own if name in taken and name not in new and name.isidentifier()}
    for name in own:
        if name not in new:  # exporters write a formula, such as "past + seq", as one name
            formula = _WORD.sub(lambda word: new.get(word[0], word[0]), name)
            new[name] = names.fresh(name) if formula == name and name in taken else formula
    for value in _values(second):
        renamed = map_dims(value.declared, lambda dim: symbol(new[str(dim)]) if isinstance(dim, Expr) else dim)
        value.declared = value.declared if renamed == value.declared else renamed


def _connected_dims(connections: Iterable[Connection]) -> dict[str, str]:
    """The names in the second model that meet one name of the first, and nothing else."""
    met: dict[str, set[Dim]] = {}
    for source, sink in connections:
        if isinstance(source.declared, TensorType) and isinstance(sink.declared, TensorType):
            for given, dim in zip(source.declared.shape or (), sink.declared.shape or ()):
                if isinstance(dim, Expr):
                    met.setdefault(str(dim), set()).add(given)
    return {name: str(dim) for name, (dim, *others) in met.items() if isinstance(dim, Expr) and not others}


def _values(model: Model) -> Iterator[Value]:
    return (value for graph in model.graphs() for value in graph.values())


def _dim_names(model: Model) -> Iterator[str]:
    return (str(dim) for value in _values(model) for dim in dims_of(value.declared) if isinstance(dim, Expr))
