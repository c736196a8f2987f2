"""Tells the user which dims to pin for a toolchain that needs static shapes."""

from __future__ import annotations

import shlex

from onnxc.analysis.fold.constants import static_shape
from onnxc.ir import Diagnostic, Model, Value


def dims_to_pin(model: Model, toolchain: str) -> Diagnostic | None:
    if not (dynamic := [v for v in model.graph.inputs if v.tensor is None and static_shape(v) is None]):
        return None
    listing = ", ".join(f"'{value.name}' is {value.declared or value.type}" for value in dynamic)
    remedy = f"put a size in place of each name in: {' '.join(map(_flag, dynamic))}"
    message = f"{toolchain} needs static shapes, but {listing}"
    return Diagnostic("needs-static-shapes", message, model.graph.path, remedy)


def _flag(value: Value) -> str:
    dims = "SIZES" if value.shape is None else ",".join(map(str, value.shape))
    return shlex.quote(f"--input-shape={value.name}:{dims}")
