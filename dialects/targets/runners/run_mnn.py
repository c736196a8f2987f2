"""Converts models with MNN's converter, and runs them on its CPU backend."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

import serving

_CONVERTED = "model.mnn"


def release() -> str:
    import _tools  # noqa: F401 (some builds of MNN have no converter)
    import MNN

    return f"MNN {MNN.version()}"


def load(examples: serving.Feeds, outputs: list[str]) -> serving.Run:
    import _tools  # the converter itself, without the usage reports that MNN.tools sends
    import MNN

    Path(_CONVERTED).unlink(missing_ok=True)
    _tools.mnnconvert(["", "-f", "ONNX", "--modelFile", serving.MODEL, "--MNNModel", _CONVERTED, "--bizCode", "onnxc"])
    if not Path(_CONVERTED).exists():
        raise RuntimeError("the converter failed")
    expr, module = MNN.expr, MNN.nn.load_module_from_file(_CONVERTED, list(examples), outputs)

    def variable(data: Any) -> Any:
        numpy_type, own_type = (np.float32, expr.float) if data.dtype.kind == "f" else (np.int32, expr.int)
        return expr.const(data.astype(numpy_type), list(data.shape), expr.NCHW, own_type)

    def run(feeds: serving.Feeds) -> Any:
        results = [expr.convert(result, expr.NCHW) for result in module.forward(list(map(variable, feeds.values())))]
        return [np.array(result.read()) for result in results]

    return run


if __name__ == "__main__":
    serving.main(release, load)
