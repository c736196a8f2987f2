"""Finds the few nodes on which a toolchain goes wrong.

First comes the shortest prefix of the model that shows the trouble, since a prefix has the model's own inputs, and
so suits any toolchain that the model does. Then its start is cut away, with the real values as inputs.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from onnxc.analysis.dataflow import all_operands, needed_for, reachable
from onnxc.ir import DType, Graph, Node, Value
from onnxc.passes.confirm.examiner import Examiner, Symptom, Trouble
from onnxc.passes.confirm.specimen import Specimen
from onnxc.search.bisection import bisect
from onnxc.search.excerpt import dense_literal, outermost

_LARGEST_GROUP = 64
_MOST_SHRINKING_RUNS = 24
_MOST_SKIPS = 6
_MOST_READERS = 8


@dataclass(frozen=True)
class Fault:
    """`group` are nodes of the `prefix`. Alone they make `small`, which shows the `symptom`."""

    prefix: Specimen
    group: Sequence[Node]
    small: Specimen
    symptom: Symptom

    def __str__(self) -> str:
        ops = [str(node.op) for node in self.group]
        listed = ", ".join(ops) if len(ops) <= _MOST_READERS else f"a group of {len(ops)} nodes"
        return f"{self.symptom.trouble} on {listed}" + " together" * (1 < len(ops) <= _MOST_READERS)


class Locator:
    def __init__(self, examiner: Examiner, whole: Specimen, symptom: Symptom) -> None:
        self._examiner, self._whole, self._symptom = examiner, whole, symptom
        whole.compilation.infer()
        self._nodes = _as_needed(whole.model.graph)
        ends = [index + 1 for index, node in enumerate(self._nodes[:-1]) if _can_end_a_prefix(node)]
        self._cuts = [0, *ends, len(self._nodes)]
        """The lengths of the prefixes that may be tried."""
        self._shown = {len(self._nodes): (whole, symptom)}

    def faults(self) -> Iterator[Fault]:
        """The first. If the trouble goes away in a longer prefix, the cut was its cause, and the next follows."""
        good: int | None = 0
        while good is not None:
            good, bad = self._narrow(good)
            yield self._fault(good, bad)
            later = [cut for cut in self._cuts[:-1] if cut > bad]
            tried = (later[2**power - 1] for power in range(len(later).bit_length()))
            good = next((cut for cut in tried if self._is_good(cut)), None)

    def _narrow(self, good: int) -> tuple[int, int]:
        bad, skips = min(cut for cut in self._shown if cut > good), 0
        while (between := [cut for cut in self._cuts if good < cut < bad]) and skips < _MOST_SKIPS:
            middle = between[(len(between) - 1 - skips) // 2 if skips < len(between) else 0]
            if (is_good := self._is_good(middle)) is None:
                self._cuts.remove(middle)
                skips += 1
            else:
                good, bad, skips = (middle, bad, 0) if is_good else (good, middle, 0)
        return good, bad

    def _is_good(self, cut: int) -> bool | None:
        """None if it cannot be told, as when a prefix does not load though the whole does."""
        nodes, outputs = self._prefix(cut)
        prefix = self._whole.part(nodes, self._symptom.feeds, outputs)
        is_wrong = self._symptom.trouble is Trouble.WRONG
        if prefix is None or (is_wrong and prefix.expected is None):
            return None
        if (symptom := self._examine(prefix, f"the first {cut} of {len(self._nodes)} nodes")) is None:
            return True
        if is_wrong and symptom.trouble is not Trouble.WRONG:
            return None
        self._shown[cut] = prefix, symptom
        return False

    def _prefix(self, cut: int) -> tuple[list[Node], list[Value]]:
        """Only floats leave it, as all toolchains can give those."""
        inside = dict.fromkeys(self._nodes[:cut])
        results = (value for node in inside for value in node.results if value.dtype is DType.f32)
        outputs = [value for value in results if any(outermost(user) not in inside for user, _ in value.uses)]
        needed = {value.producer for value in needed_for(outputs, ())}
        return [node for node in inside if node in needed], outputs

    def _fault(self, good: int, bad: int) -> Fault:
        """Grows a group round the nodes that the bad prefix adds, until it shows the trouble, and then shrinks it."""
        prefix, symptom = self._shown[bad]
        sound = {value.name for node in self._prefix(good)[0] for value in node.results}
        nodes = _as_needed(prefix.model.graph)
        added = [node for node in nodes if sound.isdisjoint(value.name for value in node.results)]
        nearest, last_run = list(reachable(added[::-1], _neighbours)), self._examiner.runs + _MOST_SHRINKING_RUNS
        best, tried = Fault(prefix, nodes, prefix, symptom), set[tuple[Node, ...]]()

        def shows(chosen: Sequence[Node]) -> bool:
            nonlocal best
            group = [node for node in nodes if node in chosen]
            if not group or tuple(group) in tried or self._examiner.runs >= last_run:
                return False
            tried.add(tuple(group))
            small = prefix.part(group, symptom.feeds)
            found = small and self._examine(small, f"a group of {len(group)} nodes")
            if small and found and found.resembles(symptom):
                best = Fault(prefix, group, small, found)
                return True
            return False

        size = max(len(added), 1)
        while size < min(len(nodes), _LARGEST_GROUP) and not shows(nearest[:size]):
            size *= 2
        if len(best.group) > _LARGEST_GROUP:
            return Fault(prefix, nearest[: max(len(added), _MOST_READERS)][::-1], prefix, symptom)
        bisect(lambda: len(best.group), lambda cut: shows([*best.group[: cut.start], *best.group[cut.stop :]]))
        return best

    def _examine(self, part: Specimen, doing: str) -> Symptom | None:
        expected = part.expected if self._symptom.trouble is Trouble.WRONG else None
        return self._examiner.examine(part.model, part.sets, expected, doing)


def _as_needed(graph: Graph) -> list[Node]:
    """The nodes in an order in which each comes just before its first reader, so that few values cross a cut."""
    done: dict[Node, None] = {}
    pending = [(value.producer, False) for value in reversed(graph.outputs)]
    while pending:
        node, is_ready = pending.pop()
        if is_ready and node:
            done[node] = None
        elif node and node not in done and dense_literal(node) is None:
            pending += [(node, True), *((value.producer, False) for value in reversed(all_operands(node)))]
    return list(done)


def _can_end_a_prefix(node: Node) -> bool:
    """What reads only constants is a weight to most toolchains, which they cannot give as an output."""
    is_computed = any(value.tensor is None for value in all_operands(node))
    return is_computed and any(value.dtype is DType.f32 and value.is_used for value in node.results)


def _neighbours(node: Node) -> Iterator[Node]:
    """The producers of its operands, and then the other readers of those."""
    operands = all_operands(node)
    yield from (value.producer for value in operands if value.producer and dense_literal(value.producer) is None)
    readers = (outermost(user) for value in operands for user in value.users()[:_MOST_READERS])
    yield from (reader for reader in readers if reader.results)
