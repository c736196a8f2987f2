"""Some toolchains accept a type, and silently use a narrower one. Each value of it then needs a proof."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

from onnxc.analysis.bounds import Bounds, index_bounds
from onnxc.analysis.bounds.transfer import MOST_ELEMENTS
from onnxc.analysis.dataflow import is_loop_counter
from onnxc.analysis.fold.constants import static_shape
from onnxc.ir import Diagnostic, DType, Graph, Node, Value
from onnxc.passes.legalize.blockers import listing
from onnxc.rewrite.casts.narrowing import Narrowing, assumption_for, is_mere_move, ways_to_allow
from onnxc.rewrite.rewriter import Rewriter
from onnxc.target import Target
from onnxc.target.description import Description

_SOME_SIZE = 32


def hidden_narrowings(description: Description, rewriter: Rewriter, target: Target) -> Iterator[Diagnostic]:
    """One refusal for each pair of types. What an assumption allows is recorded instead."""
    root = rewriter.model.graph
    indices = index_bounds(root, target.bounds)
    target = replace(target, bounds=target.bounds.given(_DynamicSizes(indices, target)))
    narrowing = cache(lambda narrow: Narrowing(narrow, target))
    unproved: dict[tuple[DType, DType], list[Value]] = {}
    for value, dtype, narrow in _narrowed(root, description, target):
        if narrowing(narrow).is_harmless(value):
            continue
        # The assumption covers computed integers, but not a large constant or an index into a large table.
        is_large = dtype.is_int and (value in indices or _is_constant(value, target))
        if (name := assumption_for(dtype)) in target.assumptions and not is_large:
            rewriter.assumptions.setdefault(name, []).append(_place(value))
        else:
            unproved.setdefault((dtype, narrow), []).append(value)
    for (dtype, narrow), (first, *others) in unproved.items():
        message = f"{description.name} uses {narrow} for {dtype}, which may not hold '{first.name}'"
        remedy = ways_to_allow(dtype)
        if dtype.is_int and (bounds := target.bounds.of(first)).magnitude < dtype.whole_numbers[1]:
            message += f": it ranges from {bounds.low} to {bounds.high}"
        if dtype.is_int and (first in indices or _is_constant(first, target)):
            remedy = "bound the inputs with --input-range=NAME:LOW,HIGH, or compute it outside the model"
        excerpt = listing([f"also '{other.name}'" for other in others])
        yield Diagnostic("target-blocker", message, _place(first), remedy, excerpt=excerpt)


def _narrowed(root: Graph, description: Description, target: Target) -> Iterator[tuple[Value, DType, DType]]:
    """Each value with its own type and one that the toolchain puts it in."""
    for value in (value for graph in root.graphs() for value in graph.values()):
        dtype = value.dtype
        if dtype is None or (dtype not in description.held_as and dtype not in description.computed_as):
            continue
        if _is_constant(value, target) and not any(_reads_all_digits(node, slot) for node, slot in value.uses):
            continue
        if description.casts_whole_inputs and dtype.is_int and _is_only_cast(value, root):
            continue
        if dtype in description.held_as:
            yield value, dtype, description.held_as[dtype]
        if dtype in description.computed_as and any(map(_computes, (value.producer, *value.users()))):
            yield value, dtype, description.computed_as[dtype]


def _is_only_cast(value: Value, root: Graph) -> bool:
    return value in root.inputs and all("converts" in node.op.traits for node, _ in value.uses)


def _reads_all_digits(node: Node, slot: int) -> bool:
    """A huge constant that is a limit, such as the end of a Slice, means the same once it is clamped."""
    traits, param = node.op.traits, node.op.input_param(slot)
    if slot == 1 and not traits.isdisjoint({"indexes_an_axis", "indexes_by_tuples"}):
        return True
    return not (is_mere_move(node) or "keeps_digits" in traits or (param and len(param.kinds) == 1))


def _computes(node: Node | None) -> bool:
    if node is None or node.graph is None or node is node.graph.sink:
        return False
    return not is_mere_move(node) and node.op.traits.isdisjoint({"converts", "ignores_elements"})


def _is_constant(value: Value, target: Target) -> bool:
    return target.inference.constants.stored(value) is not None


def _place(value: Value) -> str:
    return value.producer.path if value.producer else value.graph.path if value.graph else ""


@dataclass(frozen=True, eq=False)
class _DynamicSizes:
    """Takes each size that is left to run time as small, so that only what overflows at any size is refused.

    How large a tensor may be is the toolchain's own limit. With pinned dims this grants nothing.
    """

    indices: Mapping[Value, Bounds]
    target: Target

    def __call__(self, value: Value) -> Bounds | None:
        if value.dtype is None or not value.dtype.is_int:
            return None
        if self._is_size(value):
            return Bounds.between(_SOME_SIZE, _SOME_SIZE)
        unlimited = min(MOST_ELEMENTS - 1, value.dtype.whole_numbers[1])
        is_index = value in self.indices and self.indices[value].magnitude >= unlimited
        is_step = is_loop_counter(value) and self.target.bounds.of(value).magnitude >= unlimited
        return Bounds.between(-_SOME_SIZE, _SOME_SIZE) if is_index or is_step or self._is_count(value) else None

    def _is_size(self, value: Value) -> bool:
        elements = self.target.inference.elements(value) or ()
        if None not in elements and not all(isinstance(element, int) for element in elements):
            return True
        node = value.producer
        return node is not None and "ignores_elements" in node.op.traits and None in map(static_shape, node.operands)

    def _is_count(self, value: Value) -> bool:
        """Whether it is a position in a tensor of dynamic size, or a sum of flags over one."""
        if (node := value.producer) is None or not node.op.known or None not in map(static_shape, node.operands):
            return False
        rule = self.target.registry.facts_of(node.op).bounds
        if rule in ("sum", "running_sum"):
            return self.target.bounds.of(node.operands[0]).is_within(-1, 1)
        return rule == "position" or ("gives_positions_too" in node.op.traits and value is not node.outputs[0])
