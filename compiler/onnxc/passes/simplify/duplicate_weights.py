"""Keeps one of each set of equal constants, unless a toolchain may hold them in different forms."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Iterator

from onnxc.analysis.weights import WHOLE_SAMPLE, digest, sample
from onnxc.ir import DType, Graph, Node, Tensor, Value
from onnxc.passes.simplify.cleanup import Cleanup, is_named_outside


class Fingerprints:
    """Keys that are equal just when the tensors' bits are.

    A large tensor is sampled only once another has its type, and read in full only once another has its sample.
    """

    def __init__(self) -> None:
        self._samples: dict[Tensor, bytes] = {}
        self._digests: dict[Tensor, bytes] = {}

    def of(self, tensors: list[Tensor]) -> dict[Tensor, Hashable]:
        """Leaves out those that are already known to be unique."""
        alike = [tensor for group in _groups({t: (t.dtype, t.shape) for t in tensors}, tensors) for tensor in group]
        self._samples = {tensor: self._samples.get(tensor) or sample(tensor) for tensor in dict.fromkeys(alike)}
        keys: dict[Tensor, Hashable] = {t: (t.dtype, t.shape, found) for t, found in self._samples.items()}
        suspects = [tensor for group in _groups(keys, alike) for tensor in group]
        self._digests = {t: self._digests.get(t) or digest(t) for t in suspects if not _is_sampled_whole(t)}
        return {tensor: (keys[tensor], self._digests.get(tensor)) for tensor in suspects}


def merge_weights(cleanup: Cleanup, fingerprints: Fingerprints) -> None:
    weights = {graph: dict(_weights(cleanup, graph)) for graph in cleanup.root.graphs()}
    tensors = [tensor for own in weights.values() for tensor in own.values()]
    if len(tensors) < 2 or not (keys := fingerprints.of(tensors)):
        return
    visible: dict[Graph | None, ChainMap[Hashable, Value]] = {None: ChainMap()}
    for graph, own in weights.items():
        outer = visible[graph.outer]
        first: dict[Hashable, Value] = {}
        visible[graph] = inherited = outer.new_child()
        for value, tensor in own.items():
            if tensor not in keys:
                continue
            key = keys[tensor], _role(value)
            if (twin := first.get(key)) is None:
                twin = first[key] = outer.get(key, value)
            if twin is not value:
                _merge(cleanup, value, twin)
            elif value.producer is None and not _is_sampled_whole(tensor):
                # Small ones stay in each subgraph, since shape inference in onnx and runtimes looks no further.
                inherited[key] = value


def _weights(cleanup: Cleanup, graph: Graph) -> Iterator[tuple[Value, Tensor]]:
    """In an order in which each is visible wherever the later ones are."""
    literals = [value for node in graph if node.op.key == "Constant" for value in node.results]
    for value in (*graph.initializers, *literals):
        tensor = cleanup.constants.stored(value)
        if isinstance(tensor, Tensor) and tensor.dtype is not None and value.is_used:
            yield value, tensor


def _role(weight: Value) -> frozenset[tuple[str, int]]:
    """Each op that reads it, with the operand that it is. Empty if none of them packs its weights."""
    pending, readers, is_packed = [weight], set[tuple[str, int]](), False
    while pending:
        for node, slot in pending.pop().uses:
            if slot == 0 and not node.op.traits.isdisjoint({"converts", "quantizing"}):
                pending += node.results
            else:
                readers.add((node.op.key, slot))
                is_packed |= _packs(node) or _is_bias(weight, node)
    return frozenset(readers if is_packed else ())


def _packs(node: Node | None) -> bool:
    return node is not None and "packs_weights" in node.op.traits


def _is_bias(weight: Value, reader: Node) -> bool:
    """Or a scale. Toolchains fuse either into the layer before it."""
    is_table = bool(weight.rank) and weight.dtype is not None and weight.dtype.is_float
    return is_table and any(_packs(operand.producer) for operand in reader.operands)


def _merge(cleanup: Cleanup, value: Value, twin: Value) -> None:
    if not is_named_outside(value) and cleanup.try_record("merge_weights", value):
        cleanup.rewriter.redirect(value.uses, twin)
        cleanup.rewriter.erase_unused([value])


def _groups(keys: dict[Tensor, Hashable], tensors: list[Tensor]) -> list[list[Tensor]]:
    """Those that share their key with another."""
    groups: dict[Hashable, list[Tensor]] = {}
    for tensor in tensors:
        groups.setdefault(keys[tensor], []).append(tensor)
    return [group for group in groups.values() if len(group) > 1]


def _is_sampled_whole(tensor: Tensor) -> bool:
    return tensor.dtype not in (None, DType.string) and tensor.size * 16 <= WHOLE_SAMPLE
