"""Small models on two real toolchains, which the dev extra installs at the releases that the targets name."""

import shlex
import sys
from contextlib import closing

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.runtime.backends.base import RunError
from onnxc.runtime.backends.command import Command
from onnxc.target.loader import BUILTIN_FOLDER
from onnxc.testing.probe.case import Case
from tests.support import model, normal, run


def weighted(text, opset, inputs, **shapes):
    proto = model(text, opset, 10, com_microsoft=1)
    for seed, (name, shape) in enumerate(shapes.items()):
        proto.graph.initializer.append(onnx.numpy_helper.from_array(normal(*shape, seed=seed) / 2, name))
    return Case(proto, inputs)


CASES = {
    "convolutions": weighted(
        """g (float[n,3,9,9] x) => (float[n,4,?,?] y) <float[4] scales = {1, 1, 2, 2}> {
          c = Conv <auto_pad = "SAME_LOWER", strides = [2, 2]> (x, w)
          a = HardSwish(c)
          p = AveragePool <kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1> (a)
          y = Resize <mode = "linear"> (p, , scales) }""",
        22,
        {"x": normal(1, 3, 9, 9)},
        w=(4, 3, 2, 2),
    ),
    "guarded attention": weighted(
        """g (float[n,2,5,4] q, float[n,1,1,5] mask) => (float[n,2,5,4] y) <float zero = {0}> {
          k = Transpose <perm = [0, 1, 3, 2]> (q)  s = MatMul(q, k)  m = Add(s, mask)  p = Softmax(m)
          nan = IsNaN(p)  g = Where(nan, zero, p)  h = MatMul(g, q)
          y = RMSNormalization(h, gain) }""",
        23,
        {"q": normal(1, 2, 5, 4), "mask": np.float32([[[[0, 0, 0, -1e4, -1e4]]]])},
        gain=(4,),
    ),
    "onnxruntime's own ops": weighted(
        """g (float[n,3,4] x) => (float[n,3,4] y) {
          h = com.microsoft.FusedMatMul <transB = 1, alpha = 0.5> (x, w)
          a = com.microsoft.QuickGelu(h)
          y = com.microsoft.SkipSimplifiedLayerNormalization(a, x, gain) }""",
        17,
        {"x": normal(1, 3, 4)},
        w=(4, 4),
        gain=(4,),
    ),
    "a recurrent layer": weighted(
        """g (float[4,n,3] x) => (float[4,2,n,2] y) {
          y = GRU <hidden_size = 2, direction = "bidirectional"> (x, w, r) }""",
        14,
        {"x": normal(4, 1, 3)},
        w=(2, 6, 3),
        r=(2, 6, 2),
    ),
    "PyTorch's padded average": weighted(
        """<ir_version: 8, producer_name: "pytorch", opset_import: ["": 17]>
        g (float[n,2,5,5] x) => (float[n,2,5,5] y) { y = AveragePool <kernel_shape = [3,3], pads = [1,1,1,1]> (x) }""",
        17,
        {"x": normal(1, 2, 5, 5)},
    ),
    "norms and slopes behind a Conv": weighted(
        """g (float[n,3,6] x) => (float[n,12,6] y) {
          c = Conv(x, w)  i = InstanceNormalization(c, gain, gain)  d = Conv(i, v)  y = PRelu(d, slopes) }""",
        17,
        {"x": normal(1, 3, 6)},
        w=(12, 3, 1),
        v=(12, 12, 1),
        gain=(12,),
        slopes=(6,),
    ),
    "logits that are read on": weighted(
        "g (float[n,3,4] x) => (float[n,3,4] logits, float[n,3,4] y) { logits = MatMul(x, w)  y = Add(logits, b) }",
        17,
        {"x": normal(1, 3, 4)},
        w=(4, 4),
        b=(1, 4),
    ),
    "labels from large log-likelihoods": weighted(
        """g (float[n,6] x) => (int64[?] y) <float shift = {-200}, int64[1] axes = {1}, int64[1] flat = {-1}> {
          s = Add(x, shift)  r = ReduceLogSumExp(s, axes)  c = Cast <to = 7> (r)  y = Reshape(c, flat) }""",
        18,
        {"x": normal(3, 6)},
    ),
    "trees": Case(
        model(
            """g (float[n,2] x) => (float[n,1] y) {
              y = ai.onnx.ml.TreeEnsembleRegressor <n_targets = 1, nodes_treeids = [0,0,0,0,0,1],
                nodes_nodeids = [0,1,2,3,4,0], nodes_featureids = [0,0,1,0,0,0],
                nodes_values = [0.0,0.0,0.5,0.0,0.0,0.0],
                nodes_modes = ["BRANCH_LEQ", "LEAF", "BRANCH_LT", "LEAF", "LEAF", "LEAF"],
                nodes_truenodeids = [1,0,3,0,0,0], nodes_falsenodeids = [2,0,4,0,0,0], target_treeids = [0,0,0,1],
                target_nodeids = [1,3,4,0], target_ids = [0,0,0,0], target_weights = [1.0,2.0,4.0,8.0]> (x) }""",
            ai_onnx_ml=1,
        ),
        {"x": np.float32([[0, 9], [1, 0], [1, 0.5]])},
    ),
}


@pytest.fixture(scope="module", params=["opencv@5.1", "tract@0.23"])
def toolchain(request):
    runner = BUILTIN_FOLDER / f"runners/run_{request.param.partition('@')[0]}.py"
    with closing(Command(shlex.join([sys.executable, str(runner)]), 120)) as command:
        yield request.param, command


@pytest.mark.parametrize("name", CASES)
def test_the_toolchain_computes_what_the_model_meant(toolchain, name):
    (target, command), case = toolchain, CASES[name]
    shapes = {name: data.shape for name, data in case.feeds.items()}
    compiled = onnxc.optimize(case.model, target=target, input_shapes=shapes)
    for got, wanted in zip(command.run(compiled, case.feeds), run(case.model, case.feeds), strict=True):
        np.testing.assert_allclose(got.ravel(), wanted.ravel(), rtol=1e-3, atol=1e-4)


def test_the_toolchain_does_need_the_help(toolchain):
    case = CASES["onnxruntime's own ops"]
    with pytest.raises(RunError):
        toolchain[1].run(case.model, case.feeds)
