"""Finds the branches and loop bodies that some inputs never reach."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from onnxc.ir import Diagnostic, DType, Severity, TensorType
from onnxc.runtime.execute import Feeds
from onnxc.runtime.ranges import measure_on
from onnxc.runtime.runner import Runner

_MOST_NAMED = 4


def graphs_not_run(runner: Runner, sets: Sequence[Feeds]) -> list[str]:
    """Their paths. Each subgraph gets a marker, which is measured only if the subgraph runs."""
    if not runner.has_subgraphs:
        return []
    scratch = runner.instrument()
    one, markers = scratch.constant(np.ones(1, np.float32)), {}
    pending = [scratch.model.graph]
    for outer in pending:
        for node in outer:
            for graph in node.subgraphs() if node.op.traits & {"branches", "iterates"} else ():
                pending.append(graph)
                markers[graph] = scratch.emit(graph.sink, "Identity", [one])
                markers[graph].type = TensorType(DType.f32)
    paths = {marker: graph.path for graph, marker in markers.items()}
    reached = measure_on(runner, scratch, list(paths), sets)
    return list(dict.fromkeys(path for marker, path in paths.items() if marker not in reached))


def coverage_notes(paths: Sequence[str], consequence: str) -> Iterator[Diagnostic]:
    outermost = [path for path in dict.fromkeys(paths) if not any(path.startswith(f"{other}/") for other in paths)]
    if outermost:
        more = f" and {len(outermost) - _MOST_NAMED} more" if len(outermost) > _MOST_NAMED else ""
        message = f"these branches or loop bodies never ran{consequence}: {', '.join(outermost[:_MOST_NAMED])}{more}"
        remedy = "reach them with --inputs, --dim or --input-range"
        yield Diagnostic("branch-not-run", message, "", remedy, Severity.NOTE)
