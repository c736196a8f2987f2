"""fix-inputs: turn inputs into constants."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from onnxc.analysis.fold.constants import static_shape
from onnxc.diagnostics import UsageError
from onnxc.ir import Array, ArrayTensor, Diagnostic, DType, Value
from onnxc.passes.interface.lookup import input_names, settled_inputs, value_named
from onnxc.pipeline.agenda import Agenda
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface_edits import InterfaceEdit
from onnxc.pipeline.ir_version import raise_ir_version
from onnxc.pipeline.named_files import names_an_array
from onnxc.pipeline.pass_base import EditingPass, Pass
from onnxc.rewrite import literals
from onnxc.rewrite.rule import Declined, Kind


@dataclass(frozen=True)
class FixInputs(EditingPass):
    name = "fix-inputs"

    fixed_inputs: Mapping[str, Any] = field(default_factory=dict)

    def prerequisite(self, compilation: Compilation, agenda: Agenda) -> Pass | None:
        """The data must fit the shape that its input is to have."""
        inputs = compilation.model.graph.inputs
        for step in agenda.later("set-shapes"):
            if set(self.fixed_inputs) & {value.name for value in inputs} - settled_inputs(inputs, step.names()):
                return agenda.take(step, input_names(inputs))
        return None

    def edit(self, compilation: Compilation) -> InterfaceEdit:
        graph, rewriter, arrays = compilation.model.graph, compilation.rewriter, {}
        for name, given in self.fixed_inputs.items():
            value = value_named(name, graph.inputs, "input")
            try:
                arrays[name] = _fitted(_data(given, value), value)
            except (Declined, OSError, ValueError, EOFError) as error:
                message = f"input '{name}' is {value.type}, and cannot be fixed so: {error}"
                remedy = "give a number, a list in brackets, or a .npy file"
                raise UsageError(Diagnostic("bad-option", message, remedy=remedy)) from None
            rewriter.make_constant(value, ArrayTensor(arrays[name]))
            rewriter.record("fix_input", Kind.ADAPT, graph.path, f"'{name}' is now a constant")
        raise_ir_version(rewriter, 4)  # or it would have to stay among the inputs
        return InterfaceEdit(
            restrictions={name: partial(lambda fixed, given: fixed, array) for name, array in arrays.items()}
        )


def _data(given: Any, value: Value) -> Any:
    if names_an_array(given):
        return np.load(given, allow_pickle=False)
    if not isinstance(given, str) or (value.dtype is DType.string and not given.startswith("[")):
        return given
    return json.loads(given.lower() if value.dtype is DType.bool else given)


def _fitted(data: Any, value: Value) -> Array:
    """One number fills a shape that is fixed."""
    if value.dtype is None:
        raise ValueError("it is no tensor")
    array, shape = literals.to_array(data, value.dtype), value.shape
    if shape is None:
        return array
    if array.ndim == 0 and (sizes := static_shape(value)) is not None:
        return np.full(sizes, array)
    if array.ndim != len(shape) or any(isinstance(dim, int) and dim != size for dim, size in zip(shape, array.shape)):
        raise ValueError(f"the data has the shape {list(array.shape)}")
    return array
