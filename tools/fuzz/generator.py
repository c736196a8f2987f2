"""Whole models: inputs, a run of recipes, subgraphs, functions and outputs."""

from __future__ import annotations

import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import onnx
from onnx import helper

from tools.fuzz import arithmetic, attention, hazards, idioms, layers, movement, oddities
from tools.fuzz.graphs import declared_dims
from tools.fuzz.sample import Ledger, Sample, runs_for
from tools.fuzz.scope import (
    BOOL,
    F16,
    F32,
    F64,
    FLOATS,
    I8,
    I32,
    I64,
    ONE,
    Recipe,
    Scope,
    Skip,
    Source,
    Value,
    describe,
    need,
    rounded,
    shaped,
)

OPSETS = (7, 8, 9, 10, 11, 11, 12, 13, 13, 14, 15, 16, 17, 17, 18, 18, 19, 20, 21, 22, 23, 23, 23, 24, 24, 25, 26, 27)
_DOMAIN = "local"
_THEMES: tuple[tuple[Recipe, ...], ...] = (
    (movement.transpose, movement.transpose, arithmetic.unary, arithmetic.binary, arithmetic.reduce),
    (movement.transpose, movement.reshape, movement.unit_axes, movement.flatten),
    (movement.concat, movement.concat, movement.split, movement.slice_, movement.gather, movement.unit_axes),
    (movement.expand, movement.expand, arithmetic.binary, arithmetic.where, arithmetic.cast),
    (movement.transpose, layers.gemm, layers.matmul),
    (arithmetic.cast, arithmetic.compare, arithmetic.logic, arithmetic.where),
)


def generate(seed: int) -> Sample:
    chooser = random.Random(seed)
    sizes = {name: (chooser.choice([1, 2, 3, 4]), chooser.choice([2, 4, 5, 6])) for name in ("n", "seq", "samples")}
    sizes |= {"past": (chooser.choice([0, 1]), 3), "nothing": (0, 0)}
    opset = min(chooser.choice(OPSETS), onnx.defs.onnx_opset_version())
    kind = chooser.random()
    source = Source(chooser, opset, sizes, is_static=kind < 0.3, ledger=Ledger(has_batch_of_one=kind < 0.04))
    s, symbols = Scope(source), () if source.is_static else ("n", "seq")
    for index in range(s.one_of(1, 2, 2, 3)):
        dtype = s.one_of(F32, F32, F32, F32, F32, F64, *([I64, I64, I32, BOOL, I8] if index else [F16]))
        rank = s.one_of(0 if index else 2, 1, 2, 2, 3, 3, 4, 4)
        dims = [s.one_of(*symbols, 1, 2, 3, 4, 4) if axis != 1 else s.one_of(2, 3, 4) for axis in range(rank)]
        s.input(*(F32, [1, *dims[1:]]) if source.ledger.has_batch_of_one else (dtype, dims))
    if s.chance(0.1):  # a default, which the second run overrides
        s.initializers.append(onnx.numpy_helper.from_array(s.data(F32, [1]), s.input(F32, [1]).name))
        source.inputs[-1] = source.inputs[-1]._replace(data=[None, s.data(F32, [1])])
    _grow(s, s.random.randint(2, 7))
    graph = helper.make_graph(s.nodes, "main", [each.info for each in source.inputs], _outputs(s), s.initializers)
    imports = [helper.make_opsetid("", s.opset), *[helper.make_opsetid(_DOMAIN, 1)] * bool(s.source.functions)]
    ir_version = max(helper.find_min_ir_version_for(imports[:1]), 9 if s.source.functions else 4)
    model = helper.make_model(graph, opset_imports=imports, ir_version=ir_version, functions=s.source.functions)
    model = onnx.shape_inference.infer_shapes(model) if s.chance(0.3) else model
    runs = runs_for(source.inputs, source.variations, chooser)
    is_allowed = {"empty": source.may_be_empty, "missing": source.may_be_missing}
    source.ledger.cuts = [value.name for value in _computed(s)]
    return Sample(model, [run for run in runs if is_allowed.get(run.label, True)], source.ledger)


def _grow(s: Scope, steps: int, recipes: dict[Recipe, int] | None = None) -> None:
    recipes = recipes or _RECIPES
    for _ in range(6 * steps):
        before = len(s.nodes)
        with suppress(Skip):
            s.random.choices(list(recipes), list(recipes.values()))[0](s)
        steps -= len(s.nodes) > before
        if steps <= 0:
            return


def chain(s: Scope) -> None:
    """Related ops, each on the result of the last, since most rewrites join two neighbours."""
    theme = s.one_of(*_THEMES)
    for _ in range(s.one_of(3, 4, 5)):
        with suppress(Skip):
            s.one_of(*theme)(s)
        s.focus = s.values[-1]


def constant_subgraph(s: Scope) -> None:
    """Any recipes at all, on constants alone."""
    others, dtype = s.values, s.one_of(F32, F32, F32, F16, F64, I64)
    s.values = [s.weight(dtype, s.one_of([2, 3], [1, 2, 3], [1, 2, 2, 3], [1, 4, 2, 2], [2, 1, 2, 1, 2]))]
    _grow(s, s.one_of(2, 3, 4), _ON_VALUES)
    s.values = others + s.values[1:]


def _computed(s: Scope) -> list[Value]:
    inputs = {each.info.name for each in s.source.inputs}
    return [value for value in s.values if value.name not in inputs]


def _outputs(s: Scope) -> list[onnx.ValueInfoProto]:
    """Most of the values that nothing reads, and a few that something does."""
    read = {name for node in s.nodes for name in node.input}
    made = _computed(s) or [s.op("Identity", s.values[0])]
    chosen = [value for value in made[:-1] if s.chance(0.04 if value.name in read else 0.9)] + made[-1:]
    chosen += [value for value in made if value.name in s.source.declared]
    sized = s.chance() and not any(isinstance(dim, str) for each in s.source.inputs for dim in each.dims)
    infos = [describe(value, [dim[0] for dim in value.shape] if sized else _dim_names(s, value)) for value in chosen]
    return list({info.name: info for info in (*infos, *map(describe, s.loose_ends))}.values())


def _dim_names(s: Scope, output: Value) -> Sequence[int | str | None] | None:
    """Exporters are often told to name an output's dims as an input's, whatever their sizes."""
    alike = [dims for each in s.source.inputs if len(dims := declared_dims(each.info)) == output.rank]
    if output.name in s.source.declared or not alike or s.chance(0.85):
        return s.source.declared.get(output.name)
    return [dim if isinstance(dim, str) else None for dim in s.one_of(*alike)]


def _returned(s: Scope, like: Value) -> Value:
    """A result of the scope's own nodes, with the type of `like`."""
    own = {name for node in s.nodes for name in node.output}
    fitting = [v for v in s.values if (v.dtype, v.shape) == (like.dtype, like.shape)] or [like]
    value = s.one_of(*fitting[-2:])
    return value if value.name in own else s.op("Identity", value)


def _either(one: Value, other: Value) -> Value:
    grain = None if one.grain is None or other.grain is None else max(one.grain, other.grain)
    return replace(one, bound=max(one.bound, other.bound), grain=grain)


def _condition(s: Scope) -> Value:
    """Known at compile time, from the shapes alone, or only from the data."""
    flag = Value("", BOOL, (), 1, 0)
    match s.one_of("constant", "shape", "data", "data"):
        case "constant":
            return s.weight(BOOL, [])
        case "shape":
            x = s.pick(test=lambda v: v.rank)
            dim = movement.dim_of(s, x, s.random.randrange(x.rank))
            return s.op(s.one_of("Equal", "Greater"), dim, s.constant(s.one_of(1, 2, 3)), like=shaped(flag, [ONE]))
    x = s.pick([F32], lambda v: v.is_exact and v.rank)
    return s.op("Greater", s.op("ReduceMax", x, like=shaped(x, ()), keepdims=0), s.constant(1.5, F32), like=flag)


def branch(s: Scope) -> None:
    need(s.depth < 2)
    flag, like = _condition(s), s.pick()
    branches, results = [], []
    for _ in range(2):
        inner = Scope(s.source, s)
        _grow(inner, s.random.randint(0, 3))
        results.append(_returned(inner, like))
        branches.append(inner.graph([], results[-1:]))
    s.result(s.node("If", flag, then_branch=branches[0], else_branch=branches[1])[0], _either(*results))


def loop(s: Scope) -> None:
    need(s.depth < 2)
    x, inner = s.pick(FLOATS, lambda v: v.bound <= 8), Scope(s.source, s)
    trips = s.one_of(1, 2, 3)
    step, going = inner.result(s.name(), Value("", I64, (), 3, 0)), Value(s.name(), BOOL, (), 1, 0)
    state = inner.result(s.name(), rounded(x, max(x.bound, 1)))
    _grow(inner, s.random.randint(1, 3))
    mixed = arithmetic.combine(inner, "Add", state, _returned(inner, state))
    carried, again = inner.op("Tanh", mixed, like=rounded(x, 1)), inner.op("Identity", going)
    scanned = inner.op("Identity", inner.pick())
    body = inner.graph([step, going, state], [again, carried, scanned])
    names = s.node("Loop", s.constant(trips), s.constant(True, BOOL), x, outputs=2, body=body)
    s.result(names[0], carried)
    s.result(names[1], shaped(scanned, [(trips, trips), *scanned.shape]))


def scan(s: Scope) -> None:
    need(s.depth < 2 and s.opset >= 9)
    x, inner = s.pick(FLOATS, lambda v: v.rank and v.bound <= 8), Scope(s.source, s)
    row, total = inner.result(s.name(), shaped(x, x.shape[1:])), Value(s.name(), x.dtype, (), 1, None)
    _grow(inner, s.random.randint(1, 2))
    results = [inner.op("Tanh", total), arithmetic.combine(inner, "Add", _returned(inner, row), total)]
    body, backward = inner.graph([total, row], results), s.maybe([1])
    names = s.node(
        "Scan", s.constant(1, x.dtype), x, outputs=2, body=body, num_scan_inputs=1, scan_input_directions=backward
    )
    s.result(names[0], total)
    s.result(names[1], shaped(results[1], x.shape))


def _define(s: Scope, inner: Scope, inputs: list[Value], output: Value, **attributes: Any) -> str:
    imports = [helper.make_opsetid("", s.opset), helper.make_opsetid(_DOMAIN, 1)]
    name, formals = s.name("F"), [value.name for value in inputs]
    s.source.functions.append(
        helper.make_function(_DOMAIN, name, formals, [output.name], inner.nodes, imports, **attributes)
    )
    return name


def _call(s: Scope, function: str, arguments: list[Value], like: Value, **attributes: Any) -> Value:
    names = [value.name for value in arguments]
    s.nodes.append(helper.make_node(function, names, [result := s.name()], domain=_DOMAIN, **attributes))
    return s.result(result, like)


def function(s: Scope) -> None:
    """A function of random nodes, called once or twice."""
    need(s.depth < 2 and s.opset >= 9)
    arguments, inner = [s.pick() for _ in range(s.one_of(1, 2))], Scope(s.source, in_function=True)
    inner.depth = s.depth + 1
    formals = [inner.result(s.name("p"), value) for value in arguments]
    _grow(inner, s.random.randint(1, 4))
    result = _returned(inner, inner.values[-1])
    name = _define(s, inner, formals, result)
    _call(s, name, arguments, result)
    if s.chance():
        _call(s, name, [s.op("Abs", arguments[0]), *arguments[1:]], result)


def generic_function(s: Scope) -> None:
    """One function for several ranks and types, with attributes and an optional input."""
    need(s.opset >= 11)
    inner = Scope(s.source, in_function=True)
    x, limit = (Value(s.name("p"), F32, (), 1, None) for _ in range(2))
    y = inner.op("Clip", inner.op("LeakyRelu", x), limit)
    inner.nodes[0].attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    y = inner.op("Softmax", y)
    inner.nodes[-1].attribute.append(helper.make_attribute_ref("axis", onnx.AttributeProto.INT))
    name = _define(s, inner, [x, limit], y, attributes=["axis"], attribute_protos=[helper.make_attribute("alpha", 0.5)])
    for _ in range(2):
        given = s.pick([F32], lambda v: v.rank > 1 and v.bound <= 8)
        attributes = {"axis": s.maybe(0, 1, -1), "alpha": s.maybe(0.25)}
        _call(s, name, [given, *[s.constant(0, F32)] * s.chance()], rounded(given, 1), **attributes)


_ON_VALUES: dict[Recipe, int] = {**arithmetic.RECIPES, **movement.RECIPES, **layers.RECIPES, **idioms.RECIPES}
_RECIPES = _ON_VALUES | attention.RECIPES | oddities.RECIPES | hazards.RECIPES
_RECIPES |= {chain: 25, constant_subgraph: 12, branch: 4, loop: 2, scan: 1, function: 3, generic_function: 1}
