"""A whole model: its main graph, local functions, imports and names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, TypeAlias

from onnxc.ir.attributes import Attribute
from onnxc.ir.graph import Graph, Node

FunctionId: TypeAlias = tuple[str, str, str]
"""Domain, name and overload."""


class Names:
    """Hands out names that clash with no other."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._last_suffix = dict.fromkeys(taken, 0)

    def fresh(self, hint: str) -> str:
        name = hint
        while name in self._last_suffix:
            self._last_suffix[hint] += 1
            name = f"{hint}_{self._last_suffix[hint]}"
        self._last_suffix[name] = 0
        return name


@dataclass(eq=False)
class Function:
    """A model-local function. `attrs` maps each attribute to its default, if it has one."""

    domain: str
    name: str
    overload: str
    body: Graph
    opsets: dict[str, int]
    attrs: dict[str, Attribute | None]
    origin: Any = None

    @property
    def id(self) -> FunctionId:
        return self.domain, self.name, self.overload


@dataclass(eq=False)
class Model:
    graph: Graph
    opsets: dict[str, int]
    ir_version: int
    functions: dict[FunctionId, Function] = field(default_factory=dict)
    origin: Any = None
    is_untouched: bool = True
    """False once a pass has run."""

    def callee(self, node: Node) -> Function | None:
        if not self.functions or node.op.known:
            return None
        return self.functions.get((node.op.domain, node.op.name, node.overload))

    def roots(self) -> list[tuple[Graph, dict[str, int]]]:
        """The main graph and each function body, with the opsets that it imports."""
        return [(self.graph, self.opsets), *((f.body, f.opsets) for f in self.functions.values())]

    def graphs(self) -> Iterator[Graph]:
        return chain.from_iterable(root.graphs() for root, _ in self.roots())

    def walk(self) -> Iterator[Node]:
        return chain.from_iterable(root.walk() for root, _ in self.roots())

    @cached_property
    def value_names(self) -> Names:
        """One table for all scopes, so that a new name can neither shadow nor be shadowed."""
        return Names([value.name for graph in self.graphs() for value in graph.values()])

    @cached_property
    def node_names(self) -> Names:
        return Names([node.name for node in self.walk()])
