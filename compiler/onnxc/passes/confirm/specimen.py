"""A model with its inputs and its right outputs, and parts of it that have their own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from onnxc.diagnostics import OnnxcError
from onnxc.ir import Model, Node, TensorType, Type, Value
from onnxc.passes.confirm.finding import NotRunError
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.runners import runner_of
from onnxc.rewrite.edits import Edits
from onnxc.rewrite.equivalents import portable_type
from onnxc.runtime.backends.base import Feeds, HangError, RunError
from onnxc.runtime.backends.isolated import Isolated
from onnxc.runtime.backends.ort import OnnxRuntime
from onnxc.runtime.judge.expectation import Expectation, Precision
from onnxc.runtime.runner import Runner
from onnxc.search.excerpt import Excerpt

_ORACLE_SECONDS = 120


class _Oracle(Isolated):
    """Generated inputs may crash onnxruntime, or keep a loop going. After a hang, no others are tried."""

    def call(self, function: Callable[[], Any], *, retries: bool) -> Any:
        try:
            return super().call(function, retries=retries)
        except HangError:
            raise NotRunError(f"onnxruntime takes over {self.seconds:g} seconds on it; give --inputs") from None


def oracle_of(compilation: Compilation, model: Model | None = None) -> Runner:
    """It shows what the model means: on onnxruntime with its optimizer off, in a child process."""
    runner = runner_of(compilation, model)
    has_integer_kernels = any("computes_quantized" in node.op.traits for node in (model or compilation.model).walk())
    runner.backend = _Oracle(OnnxRuntime(packs_weights=has_integer_kernels), _ORACLE_SECONDS)
    return runner


@dataclass(eq=False)
class Specimen:
    """`compilation` holds the model, which must stay as it is."""

    compilation: Compilation
    sets: Sequence[Feeds]
    precision: Precision
    is_part: bool = False

    @property
    def model(self) -> Model:
        return self.compilation.model

    @cached_property
    def expected(self) -> Expectation | None:
        """None if onnxruntime cannot run it."""
        try:
            return Expectation(self._oracle, self.sets, self.precision, is_part=self.is_part)
        except (RunError, OnnxcError):
            return None

    def part(self, nodes: Sequence[Node], feeds: Feeds, outputs: Sequence[Value] | None = None) -> Specimen | None:
        """Its inputs hold what the model computes there from `feeds`. None if that cannot be found."""
        excerpt = Excerpt(self.model, nodes)
        model, twins = excerpt.model, excerpt.twins
        rewriter = Edits(model)
        rewriter.rename(model.graph, self.model.graph.name)  # which is in the paths of nodes
        model.origin = self.model.origin  # some toolchains go by the producer's name
        try:
            inner = [value.name for value in excerpt.inputs if value.producer]
            known = {**feeds, **(self._oracle.values(feeds, inner) if inner else {})}
        except (RunError, OnnxcError):
            return None
        for value in excerpt.inputs:
            twin = twins[value]
            assert twin is not None
            rewriter.assume_type(twin, _stated(value, known.get(value.name)))
            rewriter.record_type(twin, twin.type)
        if outputs is not None:
            rewriter.set_graph_outputs(model.graph, [twins[value] or value for value in outputs])
        for value in outputs or excerpt.outputs:
            rewriter.record_type(twins[value] or value, _stated(value))
        fed = {name: known[value.name] for value, name in excerpt.inputs.items() if value.name in known}
        return Specimen(self.compilation.fork(model), [fed], self.precision, is_part=True)

    @cached_property
    def _oracle(self) -> Runner:
        return oracle_of(self.compilation)


def _stated(value: Value, data: Any = None) -> Type | None:
    if value.is_input:
        return value.declared or value.type
    if isinstance(value.type, TensorType) and value.shape is None and data is not None:
        return TensorType(value.dtype, np.shape(data))
    return portable_type(value)
