"""Compares a node's parameters with literals, with earlier bindings and with their defaults."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from onnxc.ir import DType, Node, Value
from onnxc.pat.data import data_of, equal
from onnxc.pat.defaults import default_of, implied_default, is_default
from onnxc.pat.state import Slot, State
from onnxc.pat.syntax import Call
from onnxc.rewrite import literals
from onnxc.rewrite.builder import Rest
from onnxc.rewrite.rule import Declined
from onnxc.target import Target

_MOST_COMPARED = 64
"""A name that is used twice also matches two equal constants, up to this size."""


class Comparer:
    """What is not known to be equal counts as different."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.registry = target.registry
        self.constants = target.inference.constants

    def same(self, one: Any, other: Any) -> bool:
        if one is other:
            return True
        if isinstance(one, Value) and isinstance(other, Value) and one.type != other.type:
            return False
        try:
            return _is_small(one) and _is_small(other) and equal(one, other, self.constants)
        except Declined:
            return False

    def is_literal(self, wanted: Any, slot: Slot) -> bool:
        if wanted is None:
            is_implied = slot.name in self.registry.facts_of(slot.node.op).defaults
            return slot.given is None or (is_implied and is_default(slot.node, slot.name, self.target))
        given = implied_default(slot.node, slot.name, self.target) if slot.given is None else slot.given
        if given is None or not _is_small(given):
            return False
        try:
            actual = data_of(given, self.constants)
            if isinstance(given, Value):
                wanted = (_number_in_type if isinstance(wanted, int | float) else _in_type)(wanted, given.dtype)
                is_boxed = isinstance(actual, list | np.ndarray) and np.ndim(wanted) == 0 and np.size(actual) == 1
                if is_boxed and _adds_no_dims(given, slot.node):
                    actual = np.reshape(actual, ()).item()
            return equal(self._from_front(wanted, slot), self._from_front(actual, slot), self.constants)
        except Declined:
            return False

    def _from_front(self, axes: Any, slot: Slot) -> Any:
        """So that `axes=[-1]` matches `axes=[2]` at rank 3."""
        node = slot.node
        axis = self.registry.facts_of(node.op).axes.get(slot.name)
        if axis is None or not (rank := (node.result if axis.of_output else node.operands[0]).rank):
            return axes
        return _shifted(axes, rank)

    def unmatched(self, call: Call, node: Node, rest: Rest, state: State) -> Iterator[str]:
        """The unmentioned parameters that differ from their defaults, or from an earlier `**rest` of that name."""
        if call.rest is None:
            yield from rest.significant()
        elif isinstance(earlier := state.bound.get(call.rest.id), Rest):
            for name in {**earlier.given, **rest.given}:
                if name not in earlier.given:
                    is_same = rest.is_default(name) and self._defaults_agree(node, name, state)
                else:
                    mine = rest.given[name] if name in rest.given else default_of(node, name, self.target)
                    is_same = self.same(earlier.given[name], mine)
                if not is_same:
                    yield name

    def _defaults_agree(self, node: Node, name: str, state: State) -> bool:
        """A default may depend on the node, as `kernel_shape` does."""
        defaults = (default_of(other, name, self.target) for other in state.nodes if other.op.key == node.op.key)
        return all(self.same(node.param(name), default) for default in defaults)


def _in_type(data: Any, dtype: DType | None) -> Any:
    return literals.to_python(literals.to_array(data, dtype))


_number_in_type = lru_cache(maxsize=256, typed=True)(_in_type)


def _shifted(axes: Any, rank: int) -> Any:
    if isinstance(axes, list | np.ndarray):
        return [_shifted(axis, rank) for axis in axes]
    return axes + rank if axes < 0 else axes


def _is_small(thing: Any) -> bool:
    """False only where the thing is a tensor that is known to be large."""
    shape = thing.shape if isinstance(thing, Value) else None
    return math.prod(dim for dim in shape or () if isinstance(dim, int)) <= _MOST_COMPARED


def _adds_no_dims(constant: Value, node: Node) -> bool:
    """A one-element tensor acts as a scalar only if broadcasting it leaves the rank alone."""
    rank = constant.rank or 0
    return rank == 0 or any((other.rank or 0) >= rank for other in node.operands if other is not constant)
