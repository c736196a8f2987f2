"""Compare onnxc's float16 rounding with PyTorch's half arithmetic, op by op and on whole models.

This needs torch, which onnxc does not install. It exits 1 if a model's outputs are past the float16 tolerance.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper
from onnx.reference import ReferenceEvaluator
from torch.nn import functional

from onnxc.ir import DType
from onnxc.runtime.backends.base import Feeds
from onnxc.runtime.judge.tolerances import default_tolerance
from onnxc.runtime.runner import Runner
from onnxc.schema import Registry
from onnxc.serde import lift


def _convolution(transposed: bool) -> Callable[..., Any]:
    def run(x: Any, w: Any, bias: Any = None, *, group: int = 1, **window: Any) -> Any:
        rank = x.ndim - 2
        pads = window.get("pads", [0] * 2 * rank)
        if pads[:rank] != pads[rank:] or window.get("auto_pad", b"NOTSET") != b"NOTSET":
            raise NotImplementedError("only explicit, symmetric padding")
        strides, dilations = (window.get(name, [1] * rank) for name in ("strides", "dilations"))
        extra = window.get("output_padding", [0] * rank)
        return torch.convolution(x, w, bias, strides, pads[:rank], dilations, transposed, extra, group)

    return run


def _reduction(reduce: Callable[..., Any]) -> Callable[..., Any]:
    def run(x: Any, given: Any = None, *, axes: Any = None, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Any:
        axes = axes if given is None else given.tolist()
        return x if noop_with_empty_axes and not axes else reduce(x, axes or list(range(x.ndim)), bool(keepdims))

    return run


def _batch_norm(x: Any, scale: Any, bias: Any, mean: Any, var: Any, epsilon: float = 1e-5, momentum: float = 0) -> Any:
    return functional.batch_norm(x, mean, var, scale, bias, eps=epsilon)


ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(torch, name.lower())
        for name in "Add Sub Mul Div Pow Sqrt Reciprocal Exp Log Erf Tanh Sigmoid MatMul".split()  # noqa: SIM905
    },
    "BatchNormalization": _batch_norm,
    "Conv": _convolution(transposed=False),
    "ConvTranspose": _convolution(transposed=True),
    "GlobalAveragePool": lambda x: x.mean(list(range(2, x.ndim)), keepdim=True),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (x * alpha + beta).clamp(0, 1),
    "ReduceMean": _reduction(torch.mean),
    "ReduceSum": _reduction(torch.sum),
    "Softmax": lambda x, axis=-1: x.softmax(axis),
}
"""These run on the device. Any other node runs on onnx's reference evaluator, which suits those that only move data."""


def run_in_torch(model: onnx.ModelProto, feeds: Feeds, device: str) -> dict[str, Any]:
    opsets = {entry.domain: entry.version for entry in model.opset_import}
    values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer} | dict(feeds)
    for node in model.graph.node:
        given = {name: values[name] for name in node.input if name}
        if node.op_type in ARITHMETIC and values[node.input[0]].dtype.kind == "f":
            operands = [torch.tensor(values[name], device=device) if name else None for name in node.input]
            attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
            results = [ARITHMETIC[node.op_type](*operands, **attributes).cpu().numpy()]
        else:
            alone = helper.make_graph([node], "alone", [], [])  # a bare node would be given its newest meaning
            results = list(ReferenceEvaluator(alone, opsets=opsets).run(list(node.output), given))
        values |= zip(node.output, results)
    return {output.name: values[output.name] for output in model.graph.output}


def run_rounded(model: onnx.ModelProto, feeds: Feeds) -> dict[str, Any]:
    registry = Registry()
    return Runner(lift(model, registry), registry).run(feeds)


def compare_op(op: str, device: str) -> str:
    """Elementwise ops see every finite float16, so overflow and subnormals are covered."""
    random = np.random.default_rng(0)
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    every = every[np.isfinite(every)]

    def normal(*shape: int) -> Any:
        return random.standard_normal(shape).astype(np.float16)

    image, channel = normal(2, 32, 24, 24), normal(32)
    operands = {
        **{name: [every, random.permutation(every)] for name in ("Add", "Sub", "Mul", "Div")},
        **{name: [image, normal(32, 32, 3, 3)] for name in ("Conv", "ConvTranspose")},
        **{name: [image] for name in ("GlobalAveragePool", "ReduceMean", "ReduceSum", "Softmax")},
        "BatchNormalization": [image, channel, normal(32), normal(32), np.abs(channel)],
        "MatMul": [normal(128, 1024), normal(1024, 128)],
        "Pow": [every, np.array(2, np.float16)],
    }.get(op, [every])
    feeds = {f"x{index}": operand for index, operand in enumerate(operands)}
    *inputs, output = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT16, feeds[name].shape if name in feeds else None)
        for name in (*feeds, "y")
    )
    graph = helper.make_graph([helper.make_node(op, list(feeds), ["y"])], op, inputs, [output])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    ours, real = run_rounded(model, feeds)["y"], run_in_torch(model, feeds, device)["y"]
    same, finite = (ours == real) | np.isnan(ours) & np.isnan(real), np.isfinite(ours) & np.isfinite(real)
    return f"| {op} | {same.mean():.2%} | {_error(ours[finite], real[finite]):.1e} | {np.sum(~same & ~finite)} |"


def _error(got: Any, wanted: Any) -> float:
    exact = wanted.astype(np.float64)
    return float(np.linalg.norm(got - exact) / (np.linalg.norm(exact) or 1))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.fp16_check", description=__doc__)
    parser.add_argument("--device", default="cuda")
    help_ = "a float16 model, its inputs, and its outputs in float32; the last two as .npz"
    parser.add_argument("--model", nargs=3, type=Path, action="append", default=[], metavar="FILE", help=help_)
    args = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False  # or the nodes that were kept in float32 would not be
    print("| Op | Equal results | Relative error | Infinity or NaN on one side |\n|---|---|---|---|")
    print(*(compare_op(op, args.device) for op in sorted(ARITHMETIC)), sep="\n")
    print("\n| Model | Error, rounded | Error, PyTorch | One against the other |\n|---|---|---|---|")
    agree = True
    for path, inputs, outputs in args.model:
        model, feeds, exact = onnx.load(path), dict(np.load(inputs)), dict(np.load(outputs))
        ours, real = run_rounded(model, feeds), run_in_torch(model, feeds, args.device)
        pairs = ((ours, exact), (real, exact), (ours, real))
        errors = [np.max([_error(got[name], wanted[name]) for name in exact]) for got, wanted in pairs]
        print(f"| {path.stem} | {' | '.join(f'{error:.1e}' for error in errors)} |")
        agree &= bool(errors[-1] <= default_tolerance([DType.f16]))
    return 0 if agree else 1


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        sys.exit(main())
