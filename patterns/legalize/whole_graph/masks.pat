# Attention masks, for toolchains that cannot test for NaN or choose by a truth. simplify/reduce/nan_guards.pat has
# already dropped the guards that no row needs.
from onnxc.patterns.common.neighbours import is_legal
from onnxc.patterns.simplify.fuse.finite_scores import has_finite_scores, weighted_values

define finite_mask(flags) {
  => Mul(Sub(flags, 1.0), 2.0**100)
}

# The keys to keep are known as truths. A huge finite mask and a factor then need no NaN, no infinity and no Where.
rewrite clear_masked_rows_by_a_factor {
  match scores = shared (Mul(MatMul(q, kt), const times) | Div(MatMul(q, kt), const over) | MatMul(q, kt))
  match mask = shared Where(keep, const zero, const hidden)
  match p = Softmax(Add(scores, mask), axis=-1)
  match is_nan = IsNaN(p)
  match y = Where(is_nan, const fill, p)
  require not is_legal(mask, is_nan, y) and dtype(p) in [f32, f64] and rank(keep) > 0
  require is_one_number(zero, keep) and is_one_number(hidden, keep) and is_one_number(fill, p)
  require item(zero) == 0 and item(hidden) == -inf and item(fill) == 0
  require has_finite_scores([scores], weighted_values(p))
  let flags = Cast(keep, to=dtype(p))
  => Mul(Softmax(Add(scores, finite_mask(flags)), axis=-1), ReduceMax(flags, axes=[-1]))
  check q: f32[2,3,4], kt: f32[2,4,2], times: 0.5, over: 2.0, zero: 0.0, hidden: -inf, fill: 0.0,
    keep: input([[true, false], [false, false], [true, true]]), without: "IsNaN", assume: "finite-scores"
}

rewrite find_masked_rows_in_the_mask {
  match scores = shared (Mul(MatMul(q, kt), const times) | Div(MatMul(q, kt), const over) | MatMul(q, kt))
  match p = Softmax(Add(scores, mask), axis=-1)
  match is_nan = IsNaN(p)
  match Where(is_nan, const fill, p)
  require not is_legal(is_nan) and rank(mask) > 0 and is_one_number(fill, p) and item(fill) == 0
  require dtype(p) != f16 and has_finite_scores([scores], weighted_values(p))
  let is_seen = Greater(ReduceMax(mask, axes=[-1]), -inf)
  => Mul(Softmax(Add(scores, Where(is_seen, mask, 0.0)), axis=-1), Cast(is_seen, to=dtype(p)))
  check q: f32[2,3,4], kt: f32[2,4,2], times: 0.5, over: 2.0, fill: 0.0, without: "IsNaN", assume: "finite-scores",
    mask: input([[0.0, -inf], [-inf, -inf], [-3.4028234663852886e38, -inf]])
}

# A toolchain without IsNaN is unlikely to be careful with the infinities that Attention's decomposition uses.
rewrite attention_with_a_finite_mask for A in Attention@23 | Attention@24 {
  match *ys = A(q, k, v, keep, scale=scale?, softcap=cap)
  require len(ys) == 1 and dtype(keep) == bool and dtype(q) == f32 and rank(q) == 4 and rank(keep) > 1
  require dim(keep, -1) == dim(k, 2) and not has_op("IsNaN") and has_finite_scores([q, k], v)
  let flags = Cast(keep, to=f32)
  => Mul(A(q, k, v, finite_mask(flags), scale=scale, softcap=cap), ReduceMax(flags, axes=[-1]))
  check q: f32[1,2,3,4], k: f32[1,2,2,4], v: f32[1,2,2,4], scale: none | 0.3, cap: 0.0, ys: 1, without: "IsNaN",
    keep: input([[true, false], [false, false], [true, true]]), assume: "finite-scores"
}

# Products with the truth are exact where neither side is infinite.
rewrite choose_constants_by_products {
  match y = Where(keep, const a, const b)
  require not is_legal(y) and dtype(y) == f32 and all(abs(array(a)) < inf) and all(abs(array(b)) < inf)
  let flags = Cast(keep, to=f32)
  => Add(Mul(flags, a), Mul(Sub(1.0, flags), b))
  check keep: bool[2,3], a: 0.0 | f32[3], b: -3.4028234663852886e38, without: "Where"
}
