"""Runs a model once, as plainly as possible, to learn what it computes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import ModelProto

_UNSUPPORTED = ("NOT_IMPLEMENTED", "Unsupported model IR version", "is under development")


class RunError(Exception):
    """The runtime rejected the model, or failed on the inputs."""


class UnsupportedError(RunError):
    """The model may be fine, but the runtime lacks something that it needs."""


def run_onnxruntime(model: ModelProto, feeds: Mapping[str, Any]) -> list[Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        return list(session.run(None, dict(feeds)))
    except Exception as error:  # its exception classes share no base
        message = " ".join(str(error).split())
        unsupported = any(text in message for text in _UNSUPPORTED)
        raise (UnsupportedError if unsupported else RunError)(message) from None


def run_reference(model: ModelProto, feeds: Mapping[str, Any]) -> list[Any]:
    from onnx.reference import ReferenceEvaluator

    try:
        with np.errstate(all="ignore"):
            return list(ReferenceEvaluator(model).run(None, dict(feeds)))
    except Exception as error:  # it fails in every way on what it does not implement
        raise UnsupportedError(f"onnx.reference: {error}") from None
