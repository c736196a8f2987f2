"""Where elements come from: through control flow, and inside sequences and optionals."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, KeysView
from typing import NamedTuple, TypeAlias, TypeVar

from onnxc.ir import DType, Graph, Node, Value
from onnxc.ir.dtypes import FLOATS
from onnxc.ir.types import dtype_within

Use: TypeAlias = tuple[Node, int]
_T = TypeVar("_T")

CASTS = ("Cast", "CastLike")


class Channel(NamedTuple):
    """One route of data through a control-flow node. All that is on it has one element type.

    `entry` is the node's input that becomes the body's input `inside`; `exits` are the bodies' outputs that become
    the node's `result`. A loop-carried value has both halves.
    """

    entry: Use | None = None
    inside: Value | None = None
    exits: tuple[Use, ...] = ()
    result: Value | None = None

    @property
    def reads(self) -> list[Use]:
        uses = [self.entry, *self.exits] if self.entry else self.exits
        return [(node, slot) for node, slot in uses if node.input(slot) is not None]

    @property
    def sources(self) -> list[Value]:
        return [read(use) for use in self.reads]

    @property
    def defines(self) -> list[Value]:
        return [value for value in (self.inside, self.result) if value is not None]

    @property
    def is_carried(self) -> bool:
        return self.inside is not None and bool(self.exits)


def channels(node: Node) -> list[Channel]:
    """Empty for a node without subgraphs, and for one whose use of them is not known."""
    bodies = node.subgraphs()
    if not (bodies and node.op.known):
        return []
    match node.op.key:
        case "If":
            return [Channel(exits=tuple((b.sink, i) for b in bodies), result=v) for i, v in enumerate(node.outputs)]
        case "Loop":
            return _of_body(node, bodies[0], len(bodies[0].inputs) - 2, skip_in=2, skip_out=1)
        case "Scan":
            return _of_body(node, bodies[0], len(bodies[0].inputs) - node.attr("num_scan_inputs", 0))
        case "SequenceMap":
            return _of_body(node, bodies[0], 0)
    return []


def _of_body(node: Node, body: Graph, carried: int, skip_in: int = 0, skip_out: int = 0) -> list[Channel]:
    shift = max(len(node.inputs) - len(body.inputs), 0)  # Scan@8 begins with the sequence lengths
    ins = [((node, shift + i), value) for i, value in enumerate(body.inputs)][skip_in:]
    outs = [(((body.sink, skip_out + i),), node.output(i)) for i in range(len(body.outputs) - skip_out)]
    return [
        *(Channel(*one, *other) for one, other in zip(ins[:carried], outs)),
        *(Channel(*one) for one in ins[carried:]),
        *(Channel(None, None, *other) for other in outs[carried:]),
    ]


class Sources:
    """The values that each value is computed from or, across control flow, stands for."""

    def __init__(self, root: Graph) -> None:
        self._routed = {v: channel.sources for n in root.walk() for channel in channels(n) for v in channel.defines}

    def is_routed(self, value: Value) -> bool:
        return value in self._routed

    def __call__(self, value: Value) -> list[Value]:
        if value in self._routed:
            return self._routed[value]
        return [] if value.producer is None else data_operands(value.producer)


def data_operands(node: Node) -> list[Value]:
    """The operands whose elements matter."""
    if "ignores_elements" in node.op.traits:
        return []
    return node.operands[:1] if node.op.key in CASTS else node.operands


def summed_axes(node: Node) -> list[dict[int, str]]:
    """For each operand of a product, the axes that are summed over. Those with one label are summed together."""
    match node.op.key:
        case "MatMul":
            return [{-1: "k"}, {-1 if node.operands[1].rank == 1 else -2: "k"}]
        case "Gemm":
            return [{0 if node.attr("transA", 0) else 1: "k"}, {1 if node.attr("transB", 0) else 0: "k"}]
        case "Einsum":
            left, arrow, right = str(node.attr("equation", "")).replace(" ", "").partition("->")
            kept = set(right) if arrow else {label for label in left if left.count(label) == 1}
            terms = (term.partition("...") for term in left.split(","))
            axes = (dict(enumerate(head)) | dict(enumerate(tail, -len(tail))) for head, _, tail in terms)
            return [{axis: label for axis, label in term.items() if label not in kept} for term in axes]
    return []


def traced_back(value: Value, traits: tuple[str, ...] = ("rearranges", "converts")) -> Value:
    """Follows first operands back, for as long as their nodes have one of the traits."""
    while (node := value.producer) and node.operands and not node.op.traits.isdisjoint(traits):
        value = node.operands[0]
    return value


def is_loop_counter(value: Value) -> bool:
    body = value.owner if value.is_input else None
    return body is not None and body.parent is not None and body.parent.op.key == "Loop" and value is body.inputs[0]


def read(use: Use) -> Value:
    value = use[0].inputs[use[1]]
    assert value is not None
    return value


def element_type(value: Value) -> DType | None:
    return dtype_within(value.type)


def holds_floats(value: Value) -> bool:
    return element_type(value) in FLOATS


def all_operands(node: Node) -> list[Value]:
    """Its operands, and the outer values that its subgraphs read."""
    return [*node.operands, *node.captures()]


def reachable(start: Iterable[_T], step: Callable[[_T], Iterable[_T]]) -> KeysView[_T]:
    """The start, and all that repeated steps lead to, nearest first."""
    found = dict.fromkeys(start)
    for item in (queue := list(found)):
        fresh = dict.fromkeys(near for near in step(item) if near not in found)
        found |= fresh
        queue += fresh
    return found.keys()


def connected_groups(items: Iterable[_T], neighbours: Callable[[_T], Iterable[_T | None]]) -> Iterator[list[_T]]:
    """Neighbours that are not among the items link nothing."""
    left = set(order := list(items))
    for first in filter(left.__contains__, order):
        group = list(reachable([first], lambda item: (near for near in neighbours(item) if near and near in left)))
        left.difference_update(group)
        yield group


def needed_for(ends: Iterable[Value], given: Container[Value]) -> KeysView[Value]:
    """The ends, and the values that they are computed from, back to those that are given."""
    return reachable(ends, lambda value: all_operands(value.producer) if value.producer and value not in given else ())
