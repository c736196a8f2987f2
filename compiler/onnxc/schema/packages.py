"""Packages that only some commands need, and that an installation beside other tools may lack."""

from __future__ import annotations

import importlib.util
import re
import sys
from pathlib import Path
from typing import Any

from onnxc.diagnostics import Diagnostic, OnnxcError


def require_onnxruntime(purpose: str = "run models") -> Any:
    try:
        return importlib.import_module("onnxruntime")
    except ImportError as error:
        message = f"onnxruntime is needed to {purpose}, and cannot be imported: {error}"
        remedy = "install one build of it, such as onnxruntime, onnxruntime-gpu or onnxruntime-openvino"
        raise OnnxcError(Diagnostic("missing-package", message, remedy=remedy)) from None


def onnxruntime_version() -> str:
    """Empty if it is absent. Importing it only for this would cost a small compile a tenth of its time, and 20 MB."""
    if "onnxruntime" in sys.modules:
        return getattr(sys.modules["onnxruntime"], "__version__", "")
    spec = importlib.util.find_spec("onnxruntime")
    source = Path(spec.origin).read_text(encoding="utf-8") if spec and spec.origin else ""
    return found[1] if (found := re.search(r'^__version__ = "(.*)"', source, re.MULTILINE)) else ""
