"""Rows that are masked throughout, on the CPU and under a model of CUDA's masking."""

import itertools

import numpy as np
import pytest

import onnxc
from tests.passes.simplify.support import weighted
from tests.support import model, normal, ops, run
from tools.fuzz.cuda import with_cuda_masking

LOWEST = np.finfo(np.float32).min
QKV = {"q": normal(1, 1, 3, 4), "k": normal(1, 1, 4, 3), "v": normal(1, 1, 3, 4, seed=1)}
KEEP = np.array([[1, 0, 1], [0, 0, 0], [0, 0, 0]])
CAUSAL = np.tril(np.ones((3, 3), bool))
GUARD = "nan = IsNaN(p) w = Where(nan, zero, p)"


def written(mask, guard="w = Identity(p)"):
    text = f"""g (float[1,1,3,4] q, float[1,1,4,3] k, float[1,1,3,4] v, bool[3,3] keep, bool[3,3] causal,
        int64[3,3] flags, float[3,3] given) => (float[1,1,3,4] y) <float zero = {{0}}, float one = {{1}}> {{
        {mask} s = MatMul(q, k) m = Add(s, mask) p = Softmax(m) {guard} y = MatMul(w, v) }}"""
    return weighted(
        text, 23, lowest=LOWEST, edge=np.float32(-1e30), low=np.float32(-1e9), endless=np.float32(-np.inf), bias=(3, 3)
    )


def simplified(proto, **options):
    return onnxc.optimize(proto, "simplify", disabled_rules="fragile_attention", **options)


def assert_fused_exactly(proto, given=0, flags=KEEP, **options):
    result = simplified(proto, **options)
    feed = QKV | {"keep": KEEP.astype(bool), "causal": CAUSAL, "flags": flags}
    for rows in np.reshape(given, (-1, 3, 3)) if np.ndim(given) else [np.zeros((3, 3))]:
        feed["given"] = rows.astype(np.float32)
        for runnable in (result, with_cuda_masking(result)):
            np.testing.assert_allclose(run(runnable, feed)[0], run(proto, feed)[0], atol=1e-5)
    return ops(result).replace("Transpose ", "")


@pytest.mark.parametrize(
    ("mask", "added"),
    [
        ("mask = Where(keep, zero, low)", "Where"),
        ("mask = Where(keep, zero, lowest)", "Where"),
        ("mask = Where(keep, zero, edge)", "Where"),
        ("pad = Where(keep, zero, lowest) mask = Add(pad, bias)", "Where Add Max"),
        ("f = Cast<to=1>(flags) h = Sub(one, f) mask = Mul(h, lowest)", "Cast Sub Mul ReduceMax Greater Mul Where"),
        ("pad = Where(keep, zero, edge) mask = Where(causal, pad, lowest)", "Where Where ReduceMax Greater Mul Where"),
    ],
)
def test_a_masked_row_keeps_its_mean(mask, added):
    assert assert_fused_exactly(written(mask)) == f"{added} Attention"


@pytest.mark.parametrize(
    "mask",
    [
        "f = Cast<to=1>(flags) h = Sub(one, f) mask = Mul(h, lowest)",
        "pad = Where(keep, zero, lowest) mask = Add(pad, pad)",
    ],
)
def test_the_guard_still_clears_a_row_whose_mask_overflows(mask):
    # The Abs keeps the layer from being fused, which would take the guard in.
    proto = written(mask, "nan = IsNaN(p) cleared = Where(nan, zero, p) w = Abs(cleared)")
    feed = QKV | {"keep": KEEP.astype(bool), "causal": CAUSAL, "flags": 2 * KEEP - 1, "given": normal(3, 3)}
    np.testing.assert_allclose(run(simplified(proto, assume="finite-scores"), feed)[0], run(proto, feed)[0], atol=1e-5)


def test_any_mask_is_fused_exactly_if_nan_is_cleared():
    rows = list(itertools.product([0, -1e9, -9e29, -1e30, -2e35, LOWEST, -np.inf], repeat=3))
    assert_fused_exactly(written("mask = Identity(given)", GUARD), given=rows[1:], assume="finite-scores")


def test_a_fill_of_minus_infinity_stays_if_nan_is_cleared():
    proto = written("mask = Where(keep, zero, endless)", GUARD)
    assert assert_fused_exactly(proto, assume="finite-scores") == "Where Attention"


def test_a_mask_that_may_give_nan_needs_an_assumption():
    proto = written("pad = Where(keep, zero, lowest) limit = Where(causal, zero, lowest) mask = Add(pad, limit)")
    assert "Attention" not in ops(simplified(proto))
    assert ops(simplified(proto, assume="unmasked-rows")).endswith("Add Transpose Attention")


@pytest.mark.parametrize(("fill", "flags"), [("low", KEEP * 3 - 1), ("lowest", KEEP * 2)])
def test_an_integer_mask_may_hold_other_numbers_than_flags(fill, flags):
    proto = written(f"f = Cast<to=1>(flags) h = Sub(one, f) mask = Mul(h, {fill})")
    assert assert_fused_exactly(proto, flags=flags).endswith("Attention")


@pytest.mark.parametrize("options", [{"assume": "binary-masks"}, {"input_ranges": {"flags": (0, 1)}}])
def test_flags_make_the_mask_cheaper_to_prepare(options):
    proto = written("f = Cast<to=1>(flags) h = Sub(one, f) mask = Mul(h, lowest)")
    assert assert_fused_exactly(proto, **options) == "Cast Sub Mul Max Attention"


@pytest.mark.parametrize(("source", "opset"), [(23, 11), (23, 22), (23, 25), (25, 24), (25, 22)])
def test_another_opset_masks_as_the_model_did(source, opset):
    proto = model("""g (float[1,1,4,4] q, float[1,1,2,4] k, float[4,2] m) => (float[1,1,4,4] y) {
        y = Attention(q, k, k, m) }""", source)  # fmt: skip
    mask = np.array([[LOWEST, LOWEST], [LOWEST, -np.inf], [-1e9, -1e9], [0, LOWEST]], np.float32)
    feed = {"q": normal(1, 1, 4, 4), "k": normal(1, 1, 2, 4), "m": mask}
    np.testing.assert_allclose(run(onnxc.optimize(proto, opset=opset), feed)[0], run(proto, feed)[0], atol=1e-6)


@pytest.mark.parametrize("opset", [13, 23, 25])
def test_a_cache_may_hold_anything_beyond_its_length(opset):
    proto = model("""g (float[2,1,4] q, float[2,3,4] k, float[2,3,4] v, int64[2] n) => (float[2,1,4] y) {
        y = Attention<q_num_heads=2, kv_num_heads=2>(q, k, v, "", "", "", n) }""", 24)  # fmt: skip
    feed = {"q": normal(2, 1, 4), "k": normal(2, 3, 4), "v": normal(2, 3, 4, seed=1), "n": np.array([2, 1])}
    (expected,) = run(proto, feed)
    feed["k"][:, 2:], feed["v"][1, 1:] = np.nan, np.inf
    np.testing.assert_allclose(run(onnxc.optimize(proto, opset=opset), feed)[0], expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(0, 3, 8), (2, 0, 8), (2, 3, 8)])
def test_decomposed_rotary_embedding_takes_empty_inputs(shape):
    proto = model("""g (float[b,s,w] x, float[b,s,2] c) => (float[b,s,w] y) {
        y = RotaryEmbedding<num_heads=2, interleaved=1>(x, c, c) }""", 23)  # fmt: skip
    feed = {"x": normal(*shape), "c": normal(*shape[:2], 2)}
    (got,), (expected,) = run(onnxc.optimize(proto, opset=18), feed), run(proto, feed)
    assert got.shape == shape
    np.testing.assert_allclose(got, expected, atol=1e-6)
