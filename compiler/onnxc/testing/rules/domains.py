"""The cases that a `check` line stands for, and the tensors that they name."""

from __future__ import annotations

import math
import random
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx.parser

from onnxc.ir import Array, ArrayTensor, DType, Graph, Node, OpDef, SequenceType, TensorType, Type, Value
from onnxc.ir.dims import symbol
from onnxc.pat.evaluate import Evaluator
from onnxc.pat.scope import Scope
from onnxc.pat.syntax import Call, Check, Form, Literal, Term, options
from onnxc.rewrite import literals
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Site
from onnxc.runtime.inputs.numbers import plain
from onnxc.serde.lift import Lifter
from onnxc.target import Target

MOST_CASES = 120
"""A larger product is sampled, with a fixed seed."""
SYMBOL_SIZES = (3, 2, 4, 1)
"""Tried in turn for symbolic dims, until the case runs."""

Case = dict[str, Term]


def cases_of(check: Check, scope: Scope) -> Iterator[Case]:
    """Strings for the family's variable list the members that the line is for."""
    domains = []
    for name, term in check.domains:
        words = {each.value for each in options(term) if isinstance(each, Literal) and isinstance(each.value, str)}
        if not (words and name.id in scope.ops):
            domains.append((name.id, options(term)))
        elif str(scope.ops[name.id]) not in words:
            return
    total = math.prod(len(terms) for _, terms in domains)
    for number in range(total) if total <= MOST_CASES else random.Random(0).sample(range(total), MOST_CASES):
        case = {}
        for key, terms in domains:
            number, index = divmod(number, len(terms))
            case[key] = terms[index]
        yield case


def describe(case: Case) -> str:
    return ", ".join(f"{name}: {term.at.text}" for name, term in case.items())


@dataclass
class Tensors:
    """Makes the values of one case. Run-time ones become inputs of `graph`, with their data in `feeds`."""

    scope: Scope
    target: Target
    graph: Graph
    symbol_size: int
    feeds: dict[Value, Any] = field(default_factory=dict)
    has_symbols: bool = False

    def make(self, name: str, term: Term) -> Any:
        match term:
            case Form(op="const", operands=(inner,)):
                return self.freeze(self.make(name, inner))
            case Form(op="index", operands=(Literal(value=DType()), *_)):
                return self._random(name, term, None)
            case Call(args=(Form() as inner, low, high)) if term.callee.id == "within":
                return self._random(name, inner, (self._plain(low), self._plain(high)))
            case Call(args=(inner,)) if term.callee.id == "input":
                data = self._plain(inner)
                array = literals.to_array(data.tensor if isinstance(data, Value) else data)
                return self._input(name, TensorType(DType.from_numpy(array.dtype), array.shape), array)
            case Call(args=parts) if term.callee.id == "sequence":
                return self._sequence(name, [self.make(f"{name}{i}", part) for i, part in enumerate(parts)])
            case Call(args=(inner,)) if term.callee.id == "unranked":
                return self._unranked(name, self.make(name, inner))
            case Call(args=parts) if term.callee.id == "graph":
                proto = onnx.parser.parse_graph(" ".join(map(self._plain, parts)))
                return Lifter(self.target.registry, dict(self.target.opsets)).graph(proto, None)
        return self._plain(term)

    def freeze(self, thing: Any) -> Any:
        """Turn a run-time input into a constant with the same data."""
        if isinstance(thing, Value) and thing in self.feeds:
            thing.tensor = ArrayTensor(self.feeds.pop(thing))
            thing.type, thing.declared = thing.tensor.type, None
            thing.is_input = False
            self.graph.inputs.remove(thing)
            self.graph.add_initializer(thing)
        return thing

    def named_feeds(self) -> Mapping[str, Any]:
        return {value.name: array for value, array in self.feeds.items()}

    def _plain(self, term: Term) -> Any:
        site = Site(Node(OpDef("", "check", 0, known=False)), self.target)
        return Evaluator(self.scope, {}, site, Builder(self.target)).value(term)

    def _input(self, name: str, type_: Type, array: Array | list[Array]) -> Value:
        value = self.graph.add_input(Value(name, type_))
        value.declared = type_
        self.feeds[value] = array
        return value

    def _sequence(self, name: str, tensors: list[Value]) -> Value:
        self.graph.inputs = [value for value in self.graph.inputs if value not in tensors]
        return self._input(name, SequenceType(TensorType(tensors[0].dtype)), list(map(self.feeds.pop, tensors)))

    def _unranked(self, name: str, value: Value) -> Value:
        value.type = value.declared = TensorType(value.dtype)
        return value

    def _random(self, name: str, spec: Form, bounds: tuple[float, float] | None) -> Value:
        dtype, *dims = map(self._plain, spec.operands)
        self.has_symbols |= any(isinstance(dim, str) for dim in dims)
        sizes = [self.symbol_size if isinstance(dim, str) else dim for dim in dims]
        array = plain(np.random.default_rng(zlib.crc32(name.encode())), dtype, sizes, bounds)
        shape = tuple(symbol(dim) if isinstance(dim, str) else dim for dim in dims)
        return self._input(name, TensorType(dtype, shape), array)
