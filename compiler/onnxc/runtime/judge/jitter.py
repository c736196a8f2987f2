"""Runs a model as another toolchain might: each result is rounded in another way, and ties fall at random.

Moving only the inputs, as `noise` does, would miss what float16 or other kernels do inside a model.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing, suppress

import numpy as np

from onnxc.analysis.fold.constants import literal_of
from onnxc.ir import DType, Node, Value
from onnxc.runtime.backends.base import Feeds, RunError
from onnxc.runtime.instrumented import Instrumented
from onnxc.runtime.judge.noise import Outputs
from onnxc.runtime.runner import Runner

_RUNS = 8
"""A tie falls the same way in all of them once in 256 times."""
_EXACT = frozenset({"copies_elements", "exact_in_wider_types", "gives_whole_numbers", "reads_bits"})
_MOVED_TYPES = (DType.f32, DType.f16, DType.bf16)
_TINY = 1e-30


def jittered(runner: Runner, sets: Sequence[Feeds], size: float) -> list[list[Outputs]]:
    """For each set, the outputs of several runs in which numbers move by up to `size` times their own."""
    found: list[list[Outputs]] = [[] for _ in sets]
    scratch, names = runner.instrument(), [name for name, _ in runner.outputs]
    nodes = [node for node in scratch.model.walk() if not (node.subgraphs() or literal_of(node))]
    rounded = [(node, value) for node in nodes if _EXACT.isdisjoint(node.op.traits) for value in node.results]
    rounded = [(node, value) for node, value in rounded if value.dtype in _MOVED_TYPES]
    ranked = [(n, slot) for n in nodes if "ranks_elements" in n.op.traits for slot in _ranked_operands(n)]
    runner.emulate(scratch)
    with suppress(RunError):
        jitter = _Jitter(scratch, size)
        for _, value in rounded:
            jitter.round_otherwise(value)
        for node, slot in ranked:
            jitter.break_ties(node, slot)
        loaded = runner.load(scratch)
        with closing(loaded.session):
            for feeds, runs in zip(sets, found):
                for _ in range(_RUNS):
                    with suppress(RunError):  # as when a moved number gives an index that is out of range
                        runs.append(dict(zip(names, loaded.run(feeds))))
    return found


def _ranked_operands(node: Node) -> list[int]:
    return [slot for slot, value in enumerate(node.inputs) if value and value.dtype in _MOVED_TYPES and value.rank != 0]


class _Jitter:
    def __init__(self, scratch: Instrumented, size: float) -> None:
        self._scratch, self._size, self._seed = scratch, size, 0.0
        self._one, self._sixteen, self._tiny = (scratch.constant(np.array(n, np.float32)) for n in (1, 16, _TINY))

    def round_otherwise(self, value: Value) -> None:
        """Round numbers stay, since they may be counts, masks or scales."""
        emit, node = self._scratch.emit, value.producer
        assert node is not None
        node.set_output(node.outputs.index(value), exact := self._scratch.value())
        at = node.next
        sixteenths = emit(at, "Mul", [exact, self._sixteen])
        moves = emit(at, "Cast", [emit(at, "Greater", [sixteenths, emit(at, "Floor", [sixteenths])])], to=DType.f32)
        factor = emit(at, "Add", [emit(at, "Mul", [moves, self._draw(at, exact)]), self._one])
        emit(at, "Mul", [exact, factor], value)

    def break_ties(self, node: Node, slot: int) -> None:
        emit, value = self._scratch.emit, node.inputs[slot]
        assert value is not None
        draw = self._draw(node, value)
        moved = emit(node, "Mul", [value, emit(node, "Add", [draw, self._one])])
        node.set_input(slot, emit(node, "Add", [moved, emit(node, "Mul", [draw, self._tiny])]))

    def _draw(self, anchor: Node, like: Value) -> Value:
        self._seed += 7919  # the first draws of neighbouring seeds are alike
        return self._scratch.emit(
            anchor, "RandomUniformLike", [like], low=-self._size, high=self._size, seed=self._seed
        )
