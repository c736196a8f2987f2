"""Inference on every one of ONNX's operator tests, with their inputs known to different degrees."""

import re
import warnings
from functools import cache

import numpy as np
import onnx
import pytest

from onnxc.analysis.shapes.catalog import check_shape_rules
from onnxc.analysis.shapes.lattice import is_resolved
from onnxc.ir.types import kind_of
from tests.analysis.shapes.claims import REGISTRY, false_claims, infer

_NAMES_SMALL_TYPES = onnx.defs.onnx_opset_version() >= 24  # an older onnx has NumPy types of its own for them


@cache
def cases():
    from onnx.backend.test.case.node import collect_testcases

    def named(infos, data):
        plain = (onnx.numpy_helper.to_array(d) if isinstance(d, onnx.TensorProto) else d for d in data)
        return {info.name: array for info, array in zip(infos, plain)}

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = collect_testcases(None)
    return [
        (test.name, test.model, named(test.model.graph.input, inputs), named(test.model.graph.output, outputs))
        for test in found
        for inputs, outputs in test.data_sets[:1]
        if _NAMES_SMALL_TYPES or not re.search("FLOAT8|INT4|BFLOAT|e4m3|e5m2|int4", test.name)
    ]


def variant(proto, feeds, dims, with_constants):
    """The model without its outputs' types. Small inputs may become constants, as parameters usually are."""
    copy = onnx.ModelProto()
    copy.CopyFrom(proto)
    graph = copy.graph
    for info in graph.output:
        info.ClearField("type")
    for index, info in reversed(list(enumerate(graph.input))):
        data = feeds.get(info.name)
        is_small = isinstance(data, np.ndarray | np.generic) and data.ndim <= 1 and data.size <= 12
        if with_constants and is_small and info.type.HasField("tensor_type"):
            graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(data), info.name))
            del graph.input[index]
        elif dims == "no ranks" and info.type.HasField("tensor_type"):
            info.type.tensor_type.ClearField("shape")
        elif dims == "symbolic":
            for axis, dim in enumerate(info.type.tensor_type.shape.dim):
                dim.dim_param = f"in{index}_{axis}"
    copy.ir_version = max(copy.ir_version, 4)
    return copy


@pytest.mark.parametrize(
    ("dims", "with_constants", "least_resolved"),
    [("static", True, 0.96), ("symbolic", True, 0.94), ("symbolic", False, 0.8), ("no ranks", False, 0)],
)
def test_no_claim_contradicts_the_expected_outputs(dims, with_constants, least_resolved):
    wrong, untyped, unresolved = [], [], []
    for name, proto, feeds, expected in cases():
        inference = infer(variant(proto, feeds, dims, with_constants))
        outputs = inference.model.graph.outputs
        wrong += [f"{name}: {claim}" for claim in (*false_claims(inference, feeds, expected), *inference.problems)]
        if all(node.op.known for node in inference.model.walk()) and not all(kind_of(v.type) for v in outputs):
            untyped.append(name)
        if not all(is_resolved(value.type) for value in outputs):
            unresolved.append(name)
    assert wrong == []
    assert untyped == []
    assert 1 - len(unresolved) / len(cases()) >= least_resolved


def test_every_built_in_entry_is_valid():
    check_shape_rules(REGISTRY, builtin=True)


@pytest.mark.parametrize("domain", ["", "ai.onnx.ml"])
def test_every_standard_op_has_a_rule(domain):
    assert [name for name in REGISTRY.names(domain) if REGISTRY.facts(domain, name).shape is None] == []
