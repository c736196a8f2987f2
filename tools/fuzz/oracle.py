"""What a model computes on onnxruntime, and how far rounding alone could move each element of that.

An element is judged against its own noise: the spread that it shows when the operands of each op that rounds are
moved by a few roundings at random. So cancellation excuses an error, and a large neighbour does not.
"""

from __future__ import annotations

import copy
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper

from onnxc.runtime.backends.base import LoadError, RunError
from onnxc.runtime.backends.ort import runtime_errors
from tools.fuzz.graphs import node_lists
from tools.fuzz.sample import Array, Run, Sample

_RERUNS = 12
_MARGIN = 4
_JITTER = {False: 2.0**-19, True: 2.0**-9}
"""The relative noise, by whether it is for float16. Float64 gets float32's, in which attributes are written."""
_UNDERFLOW = {False: 1e-30, True: 2.0**-24}
_OVERFLOWING = {False: 1e18, True: 3e4}
_EXACT_OPS = frozenset({
    "Abs", "ArgMax", "ArgMin", "Ceil", "Clip", "Concat", "Constant", "ConstantOfShape", "DepthToSpace", "Dropout",
    "Equal", "Expand", "Flatten", "Floor", "Gather", "GatherElements", "GatherND", "GlobalMaxPool", "Greater",
    "GreaterOrEqual", "Hardmax", "Identity", "If", "IsNaN", "Less", "LessOrEqual", "Loop", "Max", "MaxPool", "Min",
    "Neg", "NonZero", "OneHot", "Pad", "QuantizeLinear", "Range", "ReduceMax", "ReduceMin", "Relu", "Reshape", "Round",
    "Scan", "SequenceAt", "SequenceConstruct", "Shape", "Sign", "Size", "Slice", "Split", "Squeeze", "Tile", "TopK",
    "Transpose", "Trilu", "Unsqueeze", "Where",
})  # fmt: skip
_ALGEBRAIC_OPS = frozenset({
    "Add", "AveragePool", "BatchNormalization", "Cast", "CastLike", "Conv", "ConvTranspose", "CumSum", "Div", "Einsum",
    "Gemm", "GlobalAveragePool", "MatMul", "Mean", "Mul", "Reciprocal", "ReduceMean", "ReduceSum", "Sqrt", "Sub", "Sum",
})  # fmt: skip
"""The error of any other op may be absolute near zero, as that of exp(x) - 1 is."""


class Session:
    """With no optimization. Nor are buffers reused, which onnxruntime plans by the names of dims."""

    def __init__(self, model: onnx.ModelProto) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.enable_mem_reuse = options.enable_mem_pattern = options.enable_cpu_mem_arena = False
        with runtime_errors(LoadError):
            self._session = onnxruntime.InferenceSession(
                model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
            )

    def run(self, feed: dict[str, Any]) -> list[Any]:
        with runtime_errors():
            return list(self._session.run(None, feed))


class Oracle:
    """Raises RunError if the model fails in a tame run. Any other run that fails is dropped."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.results: list[tuple[Run, list[Any]]] = []
        self._noisy: dict[tuple[bool, bool], Session] = {}
        session = Session(sample.model)
        for run in sample.runs:
            try:
                self.results.append((run, session.run(run.feed)))
            except RunError:
                if run.is_tame:
                    raise

    def difference(self, run: Run, wanted: list[Any], got: list[Any], *, as_half: bool = False) -> str | None:
        """The first element that rounding does not explain. `as_half` allows float16's rounding everywhere."""
        noise: list[Array] | None = None
        for index, (info, new, old) in enumerate(zip(self.sample.model.graph.output, got, wanted)):
            if new.dtype != old.dtype:
                return f"{new.dtype}, not {old.dtype} in '{info.name}'"
            if new.shape == old.shape and (new.tobytes() == old.tobytes() or not _beyond(new, old, 0, as_half).any()):
                continue
            if not run.is_tame and self._overflows(run):
                return None
            noise = noise or self._noise(run, wanted, as_half)
            if new.shape != old.shape:
                if noise[index].shape == old.shape:
                    return f"{list(new.shape)}, not {list(old.shape)} in '{info.name}'"
            elif (wrong := _beyond(new, old, noise[index], as_half)).any():
                return f"{new[wrong][0]}, not {old[wrong][0]} at {np.argwhere(wrong)[0].tolist()} of '{info.name}'"
        return None

    def _noise(self, run: Run, wanted: list[Any], as_half: bool) -> list[Array]:
        """For each output, how far each element moves. If its very shape does, one infinite number."""
        key = run.is_tame, as_half
        if key not in self._noisy:
            self._noisy[key] = Session(_Jitter(self.sample, *key).model)
        reruns = zip(*(self._noisy[key].run(run.feed) for _ in range(_RERUNS)))
        return [
            np.max([_distance(new, old) for new in others], axis=0)
            if all(new.shape == old.shape for new in others)
            else np.full([1] * (old.ndim + 1), np.inf)
            for old, others in zip(wanted, reruns)
        ]

    def _overflows(self, run: Run) -> bool:
        """Whether hard inputs drive a value out of range. Rewrites that regroup need not overflow alike."""
        if run.label == "special":
            return False
        arrays = self._exposed.run(run.feed)
        floats = (array for array in arrays if isinstance(array, np.ndarray) and array.dtype.kind == "f")
        return any((np.abs(array) >= _OVERFLOWING[array.dtype == np.float16]).any() for array in floats)

    @cached_property
    def _exposed(self) -> Session:
        model = copy.deepcopy(self.sample.model)
        names = [name for node in model.graph.node for name in node.output if name]
        del model.graph.output[:]
        model.graph.output.extend(onnx.ValueInfoProto(name=n) for n in names if n not in self.sample.ledger.steady)
        return Session(model if model.graph.output else self.sample.model)


def _distance(one: Array, other: Array) -> Array:
    with np.errstate(all="ignore"):
        alike = (one == other) | ((one != one) & (other != other))
        gap = np.abs(one.astype(np.float64) - other.astype(np.float64))
    return np.where(alike, 0, np.where(np.isnan(gap), np.inf, np.where(gap == 0, 1, gap)))


def _beyond(new: Array, old: Array, noise: Any, as_half: bool) -> Array:
    if old.dtype.kind != "f":
        return np.asarray((new != old) & (noise == 0))
    is_half = as_half or old.dtype == np.float16
    size = np.abs(np.nan_to_num(old.astype(np.float64), posinf=0, neginf=0))
    allowed = _MARGIN * (noise + _JITTER[is_half] * size + _UNDERFLOW[is_half]) + 1e-3 * as_half
    return np.asarray((_distance(new, old) > allowed) & ~np.isnan(old))


class _Jitter:
    """A copy of the model with noise on the operands of each op that rounds."""

    def __init__(self, sample: Sample, is_tame: bool, as_half: bool) -> None:
        self.model = copy.deepcopy(sample.model)
        self.ledger, self.as_half = sample.ledger, as_half
        self.spared = self.ledger.steady | (self.ledger.wide if as_half else self.ledger.exact if is_tame else set())
        self.numbers = count()
        self.nodes: list[onnx.NodeProto] = []
        for nodes in list(node_lists(self.model)):
            self.nodes = []
            for node in nodes:
                self._add(copy.deepcopy(node))
            del nodes[:]
            nodes.extend(self.nodes)

    def _add(self, node: onnx.NodeProto) -> None:
        result = node.output[0]
        is_exact = node.op_type in _EXACT_OPS and not (self.as_half and node.op_type != "Constant")
        if is_exact or node.domain or result in self.spared:
            self.nodes.append(node)
            return
        dtype = self.ledger.dtypes.get(result)
        if node.op_type.startswith("Cast"):
            moved = int(TensorProto.FLOAT16 in (dtype, self.ledger.dtypes.get(node.input[0])) or self.as_half)
        else:
            moved = 1 if node.op_type in ("Resize", "Upsample", "Pow", *_EXACT_OPS) else len(node.input)
        for slot, name in enumerate(node.input[:moved]):
            if name in self.ledger.dtypes and name not in self.ledger.steady:
                node.input[slot] = self._jittered(name, self.ledger.dtypes[name], dtype == TensorProto.FLOAT16)
        self.nodes.append(node)
        for slot, name in enumerate(node.output if node.op_type not in _ALGEBRAIC_OPS | _EXACT_OPS else ()):
            if dtype := self.ledger.dtypes.get(name):
                node.output[slot] = f"jitter{next(self.numbers)}"
                radius = _JITTER[self.as_half or dtype == TensorProto.FLOAT16] / 2
                noise = self._random(node.output[slot], dtype, 0, radius)
                self.nodes.append(helper.make_node("Add", [node.output[slot], noise], [name]))

    def _jittered(self, name: str, dtype: int, is_half: bool) -> str:
        is_half |= self.as_half or dtype == TensorProto.FLOAT16
        moved = self._emit("Mul", name, self._random(name, dtype, 1, _JITTER[is_half]))
        return self._emit("Add", moved, self._random(name, dtype, 0, _UNDERFLOW[True])) if is_half else moved

    def _random(self, like: str, dtype: int, centre: float, radius: float) -> str:
        wide = self._emit("Cast", like, to=TensorProto.FLOAT)
        seed = next(self.numbers) * 7919 + 12345
        if self.model.opset_import[0].version < 22:
            noise = self._emit("RandomUniformLike", wide, low=centre - radius, high=centre + radius, seed=float(seed))
        else:  # where onnxruntime has no such kernel
            step, low, half = (self._emit("Constant", value_float=n) for n in (radius, centre - radius, 0.5))
            steps, training = self._emit("Expand", step, self._emit("Shape", wide)), self._emit("Greater", half, step)
            noise = self._emit("Add", self._emit("Dropout", steps, half, training, seed=seed), low)
        return self._emit("Cast", noise, to=dtype)

    def _emit(self, op: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [name := f"jitter{next(self.numbers)}"], **attributes))
        return name
