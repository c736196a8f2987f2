"""Whatever onnxc folds, it folds to what onnxruntime computes. ONNXC_PROBES=1000 tries that many nodes of each op."""

import os
import random

import numpy as np
import onnx
import onnxruntime
import pytest

from onnxc.analysis.fold.evaluate import has_evaluator
from onnxc.analysis.fold.reference_limits import is_right_in_this_release
from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import Arity, AttrKind, DType
from onnxc.ir.types import tensor_kind
from onnxc.schema import Registry
from onnxc.serde import lift
from tests.analysis.fold.probes import PROBES
from tests.support import run

REGISTRY = Registry()
UNRUNNABLE = [name for name, facts in REGISTRY.dialects[""].ops.items() if "reference_defines" in facts.traits]
TRIALS = int(os.environ.get("ONNXC_PROBES", "30"))
OLDEST, NEWEST = 7, 26
"""The opsets that onnxruntime runs."""
IR_VERSION = min(onnx.IR_VERSION, 13)
DTYPES = [DType[name] for name in ("f32", "f32", "f32", "f16", "f64", "i64", "i32", "i8", "u8", "u64", "bool")]
TOLERANCES = {np.dtype(np.float16): 4e-3, np.dtype(np.float32): 1e-4, np.dtype(np.float64): 1e-4}
VALUES = {
    "normal": lambda rng, shape: rng.normal(0, 2, shape),
    "fractions": lambda rng, shape: rng.uniform(0.05, 0.95, shape),
    "positive": lambda rng, shape: rng.uniform(1, 9, shape),
    "ties": lambda rng, shape: rng.choice([-2.5, -1, -0.5, -0.0, 0, 0, 0.5, 1, 1.5, 2], shape),
    "large": lambda rng, shape: rng.choice([-120, -30, -1e-6, 1e-4, 3, 70, 120], shape),
    "special": lambda rng, shape: rng.choice([-np.inf, np.inf, np.nan, 0, 1, -2], shape),
}


def foldable_versions(name, domain=""):
    ops = (REGISTRY.version(domain, name, version) for version in REGISTRY.versions(domain, name))
    return [op for op in ops if has_evaluator(op, REGISTRY)]


def filled(spec, dtype, values, rng):
    if not isinstance(spec, tuple):
        return np.array(spec, np.int64) if isinstance(spec, list) else np.asarray(spec)
    data = np.asarray(VALUES[values](rng, spec))
    if dtype.numpy.kind == "f":
        return data.astype(dtype.numpy)
    if values == "special" and dtype is not DType.bool:
        limits = np.iinfo(dtype.numpy)
        return np.asarray(rng.choice(np.array([limits.min, limits.max, limits.max // 3, 1, 2], dtype.numpy), spec))
    return np.nan_to_num(data, posinf=1, neginf=1).astype(np.int64).astype(dtype.numpy)


def draw(name, choose, rng):
    """One node as a model whose inputs are all constant, and words that describe it."""
    opset = choose.choice([max(op.version, OLDEST) for op in foldable_versions(name) if op.version <= NEWEST])
    op, probe, values = REGISTRY.select("", name, opset), choose.choice(PROBES[name]), choose.choice(list(VALUES))
    specs, attrs = dict(enumerate(probe.inputs)), {}
    for key, choices in probe.choices.items():
        if (choice := choose.choice(choices)) is not None and key in op.attrs and not isinstance(choice, tuple):
            attrs[key] = onnx.numpy_helper.from_array(choice) if op.attrs[key].kind is AttrKind.TENSOR else choice
        elif choice is not None and key in op.input_index:
            specs[op.input_index[key]] = choice
    params = [op.input_param(slot) for slot, spec in specs.items() if isinstance(spec, tuple)]
    dtype = choose.choice([t for t in DTYPES if all(tensor_kind(t) in p.kinds for p in params if p)])
    arrays = {f"x{slot}": filled(spec, dtype, values, rng) for slot, spec in specs.items() if spec is not None}
    inputs = [f"x{slot}" if f"x{slot}" in arrays else "" for slot in range(max(specs) + 1)]
    node = onnx.helper.make_node(name, inputs, [f"y{index}" for index in range(probe.outputs)])
    node.attribute.extend(onnx.helper.make_attribute(k, v, attr_type=op.attrs[k].kind) for k, v in attrs.items())
    outputs = [onnx.ValueInfoProto(name=output) for output in node.output]
    graph = onnx.helper.make_graph(
        [node], "g", [], outputs, [onnx.numpy_helper.from_array(a, n) for n, a in arrays.items()]
    )
    proto = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", opset)], ir_version=IR_VERSION)
    fixed = [spec if isinstance(spec, tuple) else np.asarray(spec).tolist() for spec in specs.values()]
    return proto, f"{op} {dtype} {values} {fixed} {attrs}"


def folded(proto):
    inference = Inference(lift(proto, REGISTRY), REGISTRY)
    inference.run()
    return [inference.constants.of(value) for value in inference.model.graph.outputs]


def by_onnxruntime(proto, results):
    """None if it cannot run the node. It returns only NumPy's own types, so others come back as float32."""
    for output, result in zip(proto.graph.output, results):
        if result.dtype.isbuiltin != 1:
            proto.graph.node.append(onnx.helper.make_node("Cast", [output.name], [output.name + "f"], to=1))
            output.name += "f"
    try:
        return run(proto, {})
    except Exception:  # its errors share no base
        return None


def agree(ours, theirs):
    ours = ours if ours.dtype.isbuiltin == 1 else ours.astype(np.float32)
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return False
    if (tolerance := TOLERANCES.get(ours.dtype)) is None:
        return np.array_equal(ours, theirs)
    typical = np.median(np.abs(theirs[np.isfinite(theirs)])) if np.isfinite(theirs).any() else 0
    return np.allclose(ours, theirs, rtol=tolerance, atol=tolerance * max(float(typical), 0.1), equal_nan=True)


@pytest.mark.parametrize("name", sorted(PROBES))
def test_folding_agrees_with_onnxruntime(name):
    choose, rng = random.Random(name), np.random.default_rng(0)
    compared, wrong = 0, []
    for _ in range(TRIALS * (5 if name in ("Cast", "Conv", "Pad", "Resize") else 1)):
        proto, words = draw(name, choose, rng)
        ours = folded(proto)
        if all(result is not None for result in ours) and (theirs := by_onnxruntime(proto, ours)):
            compared += 1
            wrong += [] if all(map(agree, ours, theirs)) else [words]
    assert not wrong, "\n".join([f"{len(wrong)} of {compared} differ", *wrong])
    assert compared >= TRIALS // 15 or not is_right_in_this_release(name)


def test_every_op_that_can_be_folded_is_probed():
    names = [(domain, name) for domain in ("", "ai.onnx.ml", "com.microsoft") for name in REGISTRY.names(domain)]
    assert {name for domain, name in names if foldable_versions(name, domain)} == {*PROBES, *UNRUNNABLE}


@pytest.mark.parametrize("name", UNRUNNABLE)
def test_only_an_op_that_onnxruntime_lacks_goes_unprobed(name):
    known = onnxruntime.capi.onnxruntime_pybind11_state.get_all_operator_schema()
    assert "Add" in (names := {schema.name for schema in known})
    assert name not in names


@pytest.mark.parametrize("name", sorted(PROBES))
def test_every_parameter_is_probed(name):
    named = {key for probe in PROBES[name] for key in probe.choices}
    positional = max(len(probe.inputs) for probe in PROBES[name])
    for op in foldable_versions(name):
        inputs = {param.name for param in op.inputs[positional:] if param.arity is not Arity.VARIADIC}
        # Only tf_crop_and_resize reads roi, and it is never folded.
        assert op.version < OLDEST or {*op.attrs, *inputs} - named <= {"roi"}
