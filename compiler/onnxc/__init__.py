"""onnxc: a rewriting compiler for ONNX models.

The names below and those of `onnxc.extend` are the public interface. Other submodules are not.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onnxc.api import Context, check, compile_file, compose, compose_files, optimize
    from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError
    from onnxc.pipeline.report import Report

__version__ = "0.1.0"
__all__ = [
    "Context",
    "Diagnostic",
    "OnnxcError",
    "Report",
    "UsageError",
    "check",
    "compile_file",
    "compose",
    "compose_files",
    "optimize",
]

_HOMES = {**dict.fromkeys(["Diagnostic", "OnnxcError", "UsageError"], "diagnostics"), "Report": "pipeline.report"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `onnxc --help` does not wait for onnx."""
    if name not in __all__:
        raise AttributeError(f"module 'onnxc' has no attribute '{name}'")
    return getattr(importlib.import_module(f"onnxc.{_HOMES.get(name, 'api')}"), name)
