"""Inputs whose dims have one name, fed with every mix of 1 and a larger size that the original takes."""

from itertools import product

import numpy as np
import onnxruntime
import pytest
from onnx import numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException

import onnxc
from tests.support import model, normal, op_types

WEIGHTS = {"wq": (8, 8), "wk": (8, 8), "wv": (8, 8), "wo": (8, 8), "gamma": (8,), "words": (3, 8), "kinds": (3, 8)}
SIZES = "int64[4] heads = {0,0,2,4}, int64[3] joined = {0,0,8}, int64[2] middle = {1,2}, float low = {-9}"
ATTENTION = """
    q0 = MatMul(q, wq) q1 = Reshape(q0, heads) qt = Transpose<perm=[0,2,1,3]>(q1)
    k0 = MatMul(k, wk) k1 = Reshape(k0, heads) kt = Transpose<perm=[0,2,3,1]>(k1)
    v0 = MatMul(v, wv) v1 = Reshape(v0, heads) vt = Transpose<perm=[0,2,1,3]>(v1)
    wide = Unsqueeze(keep, middle) hidden = Cast<to=1>(wide) mask = Mul(hidden, low)
    scores = MatMul(qt, kt) masked = Add(scores, mask) p = Softmax(masked) mixed = MatMul(p, vt)
    back = Transpose<perm=[0,2,1,3]>(mixed) a = Reshape(back, joined) o = MatMul(a, wo)
    sum = Add(o, q) y = LayerNormalization(sum, gamma)"""
MODELS = {
    "apart": (
        f"""(float[b,n,8] q, float[b,n,8] k, float[b,n,8] v, bool[b,n] keep) => (float[b,n,8] y) <{SIZES}> {{
            {ATTENTION}}}""",
        "Attention",
    ),
    "encoder": (
        f"""(int64[b,n] ids, int64[b,n] types, bool[b,n] keep) => (float[b,n,8] y) <{SIZES}> {{
            e = Gather(words, ids) t = Gather(kinds, types) s = Add(e, t) q = LayerNormalization(s, gamma)
            k = Identity(q) v = Identity(q) {ATTENTION}}}""",
        "Attention",
    ),
    "rotary": (
        """(float[b,2,n,4] x, float[b,1,n,2] angles) => (float[b,2,n,4] y) {
            both = Concat<axis=-1>(angles, angles) cos = Cos(both) sin = Sin(both)
            low, high = Split<axis=-1, num_outputs=2>(x) minus = Neg(high) turned = Concat<axis=-1>(minus, low)
            p = Mul(x, cos) q = Mul(turned, sin) y = Add(p, q) }""",
        "RotaryEmbedding",
    ),
    "expand": (
        """(float[b,n] q, float[b,n] d) => (float[b,?] y) {
            m = Mul(q, d) dims = Shape(m) e = Expand(q, dims) y = Concat<axis=1>(e, m) }""",
        "Expand",
    ),
    "a Reshape that fits either way": (
        """(float[b,6] q, float[b,6] d) => (float[b,?] y, int64[2] z) <int64[1] rest = {-1}> {
            rows = Shape<end=1>(d) dims = Concat<axis=0>(rows, rest) y = Reshape(q, dims) z = Shape(y) }""",
        "Reshape",
    ),
}


def session(proto, *, shares_buffers):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_reuse = shares_buffers
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(proto.SerializeToString(), options)


def feeds_of(runner):
    def arrays(info):
        for shape in product(*([dim] if isinstance(dim, int) else [1, 3] for dim in info.shape)):
            noise = normal(*shape, seed=len(info.name) + ord(info.name[0]))
            yield noise if "float" in info.type else noise > 0 if "bool" in info.type else (noise > 0).astype(np.int64)

    names = [info.name for info in runner.get_inputs()]
    return [dict(zip(names, chosen)) for chosen in product(*map(arrays, runner.get_inputs()))]


@pytest.mark.parametrize("target", [None, "onnxruntime-cuda"])
@pytest.mark.parametrize("name", MODELS)
def test_the_result_runs_wherever_the_original_does(name, target):
    text, op = MODELS[name]
    original = model(f"g {text}", opset=23, ir_version=10)
    weights = ((key, normal(*shape, seed=index) / 2) for index, (key, shape) in enumerate(WEIGHTS.items()))
    original.graph.initializer.extend(numpy_helper.from_array(array, key) for key, array in weights if key in text)
    result = onnxc.optimize(original, target=target, assume="nonempty", disabled_rules="fragile_attention")
    assert any(kind.endswith(op) for kind in op_types(result))
    # Buffers are shared by the names of dims, so with that an original runs only by luck. A changed model always must.
    before, after = (
        session(original, shares_buffers=False),
        session(result, shares_buffers=result.graph != original.graph),
    )
    compared = 0
    for feeds in feeds_of(before):
        try:
            expected = before.run(None, feeds)
        except (Fail, InvalidArgument, RuntimeException):
            continue
        compared += 1
        for got, wanted in zip(after.run(None, feeds), expected, strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-3, strict=True)
    assert compared > 2
