"""Packages that only some commands need, and that an installation beside other tools may lack."""

from __future__ import annotations

import importlib
from typing import Any

from onnxc.diagnostics import Diagnostic, OnnxcError


def require_onnxruntime(purpose: str = "run models") -> Any:
    try:
        return importlib.import_module("onnxruntime")
    except ImportError as error:
        message = f"onnxruntime is needed to {purpose}, and cannot be imported: {error}"
        remedy = "install one build of it, such as onnxruntime, onnxruntime-gpu or onnxruntime-openvino"
        raise OnnxcError(Diagnostic("missing-package", message, remedy=remedy)) from None
