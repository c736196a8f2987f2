# Brings the scores of an attention to the one form that attention.pat fuses: a product in four axes, plus a mask.
from "attention.pat" import divided, scaled
from onnxc.patterns.simplify.fuse.mask_bounds import only_hides_keys, rows_reach_above
from onnxc.patterns.simplify.fuse.finite_scores import has_finite_scores, weighted_values

pattern product(q, kt) {
  match y = scaled(MatMul(q, kt), times) | divided(MatMul(q, kt), over) | MatMul(q, kt)
  require has_op("Attention") and rank(y) == 4 and is_float(y) and not is_const(kt)
}

rewrite join_bias_and_mask {
  match scores = shared product(q, kt)
  match Softmax(Add(Add(scores, bias), mask), axis=-1)
  => Softmax(Add(scores, Add(bias, mask)), axis=-1)
  check q: f32[1,2,3,4], kt: f32[1,2,4,3], times: 0.5, over: 2.0, bias: f32[2,3,3], mask: f32[1,1,3], opset: 23
}

# A fill in place of a score acts as one that is added to it, if it swallows the score. A modest one does not, which
# shows in a row that is hidden throughout, and beside scores of its own size.
define as_addend(condition, fill, is_filled_if_true) {
  require size(fill) == 1 and item(fill) <= -8000 else "the scores are replaced by a number that does not hide them"
  require item(fill) == -inf or (item(fill) <= -1e29 and dtype(fill) != f64) or assume("unread-masked-rows")
    else "the fill does not swallow the scores"
  => Where(condition, fill, like(fill, 0)) if is_filled_if_true else Where(condition, like(fill, 0), fill)
}

rewrite add_fill_to_scores {
  match scores = shared product(q, kt)
  match filled = Where(condition, const first, scores) | Where(condition, scores, const second)
  match p = Softmax(Add(filled, mask) | filled, axis=-1)
  let added = as_addend(condition, first or second, first != none)
  require added and has_finite_scores([scores], weighted_values(p)) else "the fill would no longer clear a NaN"
  => Softmax(Add(scores, added if mask == none else Add(added, mask)), axis=-1)
  check q: f32[1,2,2,4], kt: f32[1,2,4,2], times: 0.5, over: 2.0, condition: input([[true, false], [true, true]]),
    first: -3e38, second: -inf, mask: f32[1,2], opset: 23, assume: "finite-scores"
}

# Attention keeps its Softmax in float32 by itself.
rewrite narrow_softmax {
  match scores = shared product(q, kt)
  match inner = Add(scores, mask) | Where(condition, const fill, scores) | scores
  match wide = Add(Cast(scores, to=f32), wide_mask) | Cast(inner, to=f32)
  match MatMul(Cast(Softmax(wide, axis=-1), to=to), v)
  require dtype(to) == dtype(q) and dtype(q) in [f16, bf16]
  let low = wide_mask if rows_reach_above(wide_mask, -1) else Max(wide_mask, -30000.0)
  when wide_mask == none => MatMul(Softmax(inner, axis=-1), v)
  when only_hides_keys(wide_mask) and (rows_reach_above(wide_mask, -1) or assume("unread-masked-rows")) =>
    MatMul(Softmax(Add(scores, Cast(low, to=to)), axis=-1), v)
  check q: f16[1,2,2,4], kt: f16[1,2,4,2], times: 0.5, over: 2.0, mask: f16[2,2], wide_mask: [[0.0, -1e9], [0.0, 0.0]],
    condition: input([false, true]), fill: -9.0, v: f16[1,2,2,4], to: f16, opset: 23
}

# The batch and the heads of `x`, merged into one axis.
pattern stacked(x) {
  match y = Reshape(x, target, allowzero=_)
  require rank(x) == 4 and shape(y) == [dim(x, 0) * dim(x, 1), *shape(x)[2:]]
}

rewrite unstack_heads {
  match flat = MatMul(stacked(q), Transpose(stacked(k), perm=[0,2,1]))
  match apart = Reshape(flat, four, allowzero=_)
  match p = Softmax(stacked(Add(apart, mask)) | flat, axis=-1)
  match y = Reshape(MatMul(p, stacked(v)), heads, allowzero=_)
  require has_op("Attention") and shape(k)[:2] == shape(q)[:2] == shape(v)[:2]
    and shape(y) == [*shape(q)[:3], dim(v, 3)]
  require mask == none or (shape(apart) == [*shape(q)[:3], dim(k, 2)] and broadcasts_into(mask, apart))
  let scores = MatMul(q, Transpose(k, perm=[0,1,3,2]))
  => MatMul(Softmax(scores if mask == none else Add(scores, mask), axis=-1), v)
  check q: f32[2,2,3,3], k: f32[2,2,3,3], v: f32[2,2,3,3], target: [4,3,3], four: [2,2,3,3], heads: [2,2,3,3],
    mask: f32[2,1,3,3], opset: 23
}
