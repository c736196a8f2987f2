"""onnx's own evaluator, in NumPy."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from onnxc.runtime.backends.base import Backend, Feeds, Session, UnsupportedError
from onnxc.schema import Registry
from onnxc.serde import lift, lower
from onnxc.serde.tensor_protos import TensorLifter


class Reference(Backend):
    name = f"onnx.reference {onnx.__version__}"
    optimizes = False

    def load(self, model: onnx.ModelProto, folder: Path | None = None) -> Session:
        return _Session(lower(lift(model, Registry(), TensorLifter(folder))) if folder else model)


@dataclass
class _Session(Session):
    model: onnx.ModelProto

    def run(self, feeds: Feeds) -> list[Any]:
        from onnx.reference import ReferenceEvaluator

        try:
            with np.errstate(all="ignore"):
                return list(ReferenceEvaluator(self.model).run(None, dict(feeds)))
        except Exception as error:  # it fails in every way on what it does not implement
            raise UnsupportedError(f"onnx.reference: {error}") from None
