"""The matcher's state: the bindings so far, and the parameter at hand."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from onnxc.ir import Node


@dataclass(slots=True)
class State:
    """What has matched so far. `shared` nodes may have users outside the match. Backtracking keeps old states."""

    bound: dict[str, Any]
    nodes: tuple[Node, ...] = ()
    shared: tuple[Node, ...] = ()

    def bind(self, name: str, thing: Any) -> State:
        return self if name == "_" else State({**self.bound, name: thing}, self.nodes, self.shared)

    def with_names(self, bound: dict[str, Any]) -> State:
        return State(bound, self.nodes, self.shared)

    def without(self, names: Container[str]) -> State:
        return self.with_names({name: thing for name, thing in self.bound.items() if name not in names})

    def with_members(self, lists: Mapping[str, str], members: Sequence[State]) -> State:
        """Join matches that each extend this one. `lists` names the list that collects each of their own names."""
        bound = self.bound | {lists[name]: [member.bound.get(name) for member in members] for name in lists}
        nodes = (node for member in members for node in member.nodes[len(self.nodes) :])
        shared = (node for member in members for node in member.shared[len(self.shared) :])
        return State(bound, (*self.nodes, *nodes), (*self.shared, *shared))


@dataclass(slots=True)
class Slot:
    """A parameter of a node, and what is given for it: a Value, an attribute's data, or None."""

    node: Node
    name: str
    given: Any
    default: Any = None
    """What a name binds to if nothing is given. Only a parameter that the pattern names has one."""
