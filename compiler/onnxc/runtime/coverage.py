"""Finds the branches and loop bodies that some inputs never reach."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from onnxc.ir import Diagnostic, DType, Graph, Severity, TensorType, Value
from onnxc.runtime.backends.base import Feeds, RunError
from onnxc.runtime.instrumented import Instrumented
from onnxc.runtime.ranges import Meter
from onnxc.runtime.runner import Runner

_MOST_NAMED = 4


class Coverage:
    """Each subgraph gets a marker, which is measured only if the subgraph runs."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._unreached: dict[Value, str] = {}
        self._heavy: set[Value] = set()
        if runner.has_subgraphs:
            scratch = runner.instrument()
            self._mark(scratch, scratch.model.graph)
            self._meter = Meter(runner, scratch, list(self._unreached))

    @property
    def not_run(self) -> list[str]:
        """The paths of the subgraphs that no set has reached."""
        return list(dict.fromkeys(self._unreached.values()))

    def add(self, sets: Sequence[Feeds]) -> Coverage:
        for marker in self._meter.measure(sets) if self._unreached else ():
            self._unreached.pop(marker, None)
        return self

    def search(self, candidates: Iterable[Feeds]) -> Iterator[Feeds]:
        """Adds and gives those that reach a further subgraph with a heavy op, which is what a search is worth."""
        pending = iter(candidates)
        while (wanted := self._heavy & self._unreached.keys()) and (feeds := next(pending, None)) is not None:
            with suppress(RunError):
                if wanted & self._meter.measure([feeds]).keys():
                    self._runner.run(feeds)  # the markers need only a part of the model
                    self.add([feeds])
                    yield feeds

    def _mark(self, scratch: Instrumented, outer: Graph) -> None:
        for node in list(outer):
            for graph in node.subgraphs() if node.op.traits & {"branches", "iterates"} else ():
                marker = scratch.emit(graph.sink, "Identity", [scratch.constant(np.ones(1, np.float32))])
                marker.type = TensorType(DType.f32)
                self._unreached[marker] = graph.path
                if any("heavy" in inner.op.traits for inner in graph.walk()):
                    self._heavy.add(marker)
                self._mark(scratch, graph)


def coverage_notes(paths: Sequence[str], consequence: str) -> Iterator[Diagnostic]:
    outermost = [path for path in dict.fromkeys(paths) if not any(path.startswith(f"{other}/") for other in paths)]
    if outermost:
        more = f" and {len(outermost) - _MOST_NAMED} more" if len(outermost) > _MOST_NAMED else ""
        message = f"these branches or loop bodies never ran{consequence}: {', '.join(outermost[:_MOST_NAMED])}{more}"
        remedy = "reach them with --inputs, --dim or --input-range"
        yield Diagnostic("branch-not-run", message, "", remedy, Severity.NOTE)
