"""Runs another quantizer as its own documentation advises: python quantizers.py PEER IN CALIBRATION_FOLDER OUT.

This file runs under the Python that has those tools, so it imports nothing of onnxc's.
"""

from __future__ import annotations

import importlib
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.version_converter
import onnxruntime
from onnxruntime import quantization as q

Samples = list[dict[str, Any]]
PRODUCTS = ["Conv", "MatMul", "Gemm"]


class Reader(q.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, samples: Samples) -> None:
        self.rest = iter(samples)

    def get_next(self) -> Any:
        return next(self.rest, None)


def nonempty(samples: Samples) -> Samples:
    """Their calibration fails on an empty cache."""
    return [sample for sample in samples if all(value.size for value in sample.values())]


def prepared(source: str, samples: Samples, out: str) -> None:
    model = importlib.import_module("onnxscript.optimizer").optimize(onnx.load(source))
    if next(o.version for o in model.opset_import if not o.domain) < 13:  # or no scales by channel
        model = onnx.version_converter.convert_version(model, 13)
    with tempfile.NamedTemporaryFile(suffix=".onnx") as folded:
        onnx.save(model, folded.name)
        try:
            q.quant_pre_process(folded.name, out, skip_symbolic_shape=True)
            onnxruntime.InferenceSession(out)
        except Exception:  # onnxscript breaks flan-t5
            q.quant_pre_process(source, out, skip_symbolic_shape=True)


def dynamic(source: str, samples: Samples, out: str, **options: Any) -> None:
    q.quantize_dynamic(source, out, **options)


def static(source: str, samples: Samples, out: str, **options: Any) -> None:
    reader = Reader(nonempty(samples))
    q.quantize_static(source, out, reader, activation_type=q.QuantType.QUInt8, per_channel=True, **options)


def blocks(source: str, samples: Samples, out: str, method: str = "", **options: Any) -> None:
    from onnxruntime.quantization import matmul_nbits_quantizer as n

    if method:
        options["algo_config"] = getattr(n, method)()
    quantizer = n.MatMulNBitsQuantizer(onnx.load(source), block_size=32, accuracy_level=4, **options)
    quantizer.process()
    onnx.save(quantizer.model.model, out)


def nncf_int8(source: str, samples: Samples, out: str) -> None:
    import nncf
    from nncf.quantization.advanced_parameters import OverflowFix

    model = onnx.load(source)
    kinds = [node.op_type for node in model.graph.node]
    family = nncf.ModelType.TRANSFORMER if kinds.count("MatMul") + kinds.count("Gemm") > 8 else None
    careful = nncf.AdvancedQuantizationParameters(overflow_fix=OverflowFix.ENABLE)
    options = {"model_type": family, "preset": nncf.QuantizationPreset.MIXED, "advanced_parameters": careful}
    onnx.save(nncf.quantize(model, nncf.Dataset(nonempty(samples)), **options), out)


def nncf_int4(source: str, samples: Samples, out: str) -> None:
    import nncf

    options = {"mode": nncf.CompressWeightsMode.INT4_ASYM, "group_size": 32, "awq": True, "scale_estimation": True}
    onnx.save(nncf.compress_weights(onnx.load(source), dataset=nncf.Dataset(samples), **options), out)


PEERS: dict[str, dict[str, Callable[[str, Samples, str], None]]] = {
    "int8": {
        "dynamic": dynamic,
        "dynamic-7bit": partial(
            dynamic, per_channel=True, reduce_range=True, op_types_to_quantize=["MatMul", "Gather"]
        ),
        "static-7bit": partial(static, reduce_range=True),
        "static-products": partial(static, reduce_range=True, op_types_to_quantize=PRODUCTS),
        "blocks-8bit": partial(blocks, bits=8, is_symmetric=True),
        "nncf": nncf_int8,
    },
    "int4": {
        "blocks": blocks,
        "blocks-embedding": partial(blocks, op_types_to_quantize=("MatMul", "Gather")),
        "k-quant": partial(blocks, method="KQuantWeightOnlyQuantConfig"),
        "nncf-awq": nncf_int4,
    },
}

if __name__ == "__main__":
    peer, model_path, folder, out_path = sys.argv[1:]
    write = {"prepared": prepared, **PEERS["int8"], **PEERS["int4"]}[peer]
    write(model_path, [dict(np.load(path)) for path in sorted(Path(folder).glob("*.npz"))], out_path)
