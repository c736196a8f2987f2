# PyTorch exports attention with Where(IsNaN(p), 0, p) behind the Softmax, for queries whose keys are all masked.
private from onnxc.patterns.helpers.masks import lowest, rows_reach_above

# In float16, a score and the lowest number may add up to -inf.
private define has_a_key_in_every_row(mask) {
  => rows_reach_above(mask, lowest(f16) / 2 if dtype(mask) == f16 else -inf) or assume("unmasked-rows")
}

# `finite-scores` speaks of the product of queries and keys, not of a sum that may hold a mask already.
rewrite drop_nan_guard {
  match scores = Mul(MatMul(q, kt), const times) | Div(MatMul(q, kt), const over) | MatMul(q, kt)
  match p = shared Softmax(Add(scores, mask) | scores, axis=-1)
  match Where(IsNaN(p), const fill, p)
  require is_one_number(fill, p) and (mask == none or has_a_key_in_every_row(mask)) and assume("finite-scores")
  => p
  check q: f32[2,3,4], kt: f32[2,4,2], times: 0.5, over: 2.0, fill: 0.0, mask: [[0.0, -inf], [-inf, 1.0], [0.0, 0.0]]
}

# The keys to keep are known as truths. A huge finite mask and a factor then need no NaN, no infinity and no Where.
rewrite clear_masked_rows_by_a_factor {
  match scores = shared (Mul(MatMul(q, kt), const times) | Div(MatMul(q, kt), const over) | MatMul(q, kt))
  match p = Softmax(Add(scores, shared Where(keep, const zero, const hidden)), axis=-1)
  match Where(IsNaN(p), const fill, p)
  require not (has_op("IsNaN") and has_op("Where")) and dtype(p) in [f32, f64] and rank(keep) > 0
  require is_one_number(zero, keep) and is_one_number(hidden, keep) and is_one_number(fill, p)
  require item(zero) == 0 and item(hidden) == -inf and item(fill) == 0 and assume("finite-scores")
  let flags = Cast(keep, to=dtype(p))
  => Mul(Softmax(Add(scores, Mul(Sub(flags, 1.0), 2.0**100)), axis=-1), ReduceMax(flags, axes=[-1]))
  check q: f32[2,3,4], kt: f32[2,4,2], times: 0.5, over: 2.0, zero: 0.0, hidden: -inf, fill: 0.0,
    keep: input([[true, false], [false, false], [true, true]]), without: "IsNaN"
}

rewrite find_masked_rows_in_the_mask {
  match scores = shared (Mul(MatMul(q, kt), const times) | Div(MatMul(q, kt), const over) | MatMul(q, kt))
  match p = Softmax(Add(scores, mask), axis=-1)
  match Where(IsNaN(p), const fill, p)
  require not has_op("IsNaN") and rank(mask) > 0 and is_one_number(fill, p) and item(fill) == 0
  require dtype(p) != f16 and assume("finite-scores")
  let is_seen = Greater(ReduceMax(mask, axes=[-1]), -inf)
  => Mul(Softmax(Add(scores, Where(is_seen, mask, 0.0)), axis=-1), Cast(is_seen, to=dtype(p)))
  check q: f32[2,3,4], kt: f32[2,4,2], times: 0.5, over: 2.0, fill: 0.0, without: "IsNaN",
    mask: input([[0.0, -inf], [-inf, -inf], [-3.4028234663852886e38, -inf]])
}
