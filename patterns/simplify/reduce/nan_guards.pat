# PyTorch exports attention with Where(IsNaN(p), 0, p) behind the Softmax, for queries whose keys are all masked.
from onnxc.patterns.simplify.fuse.mask_bounds import has_one_fill, lowest, rows_reach_above
from onnxc.patterns.simplify.fuse.finite_scores import has_finite_scores, weighted_values

define has_a_key_in_every_row(mask) {
  let floor = lowest(dtype(mask))
  # In float16, a score and the lowest number may add up to -inf.
  when dtype(mask) == f16 => rows_reach_above(mask, floor / 2)
  # A range that ends at the lowest number may have been cut off there, as that of (1 - flags) * lowest is.
  => rows_reach_above(mask, floor) or (rows_reach_above(mask, -inf) and has_one_fill(mask, floor))
}

rewrite drop_nan_guard {
  match scores = Mul(MatMul(q, kt), const times) | Div(MatMul(q, kt), const over) | MatMul(q, kt)
  match p = shared Softmax(Add(scores, mask) | scores, axis=-1)
  match Where(IsNaN(p), const fill, p)
  require not is_const(kt) and (not is_const(q) or weighted_values(p) != none) else "it is no attention"
  require is_one_number(fill, p) and (mask == none or has_a_key_in_every_row(mask) or assume("unmasked-rows"))
  require has_finite_scores([scores], weighted_values(p))
  => p
  check q: f32[2,3,4], kt: f32[2,4,2], times: 0.5, over: 2.0, fill: 0.0, mask: [[0.0, -inf], [-inf, 1.0], [0.0, 0.0]],
    assume: "finite-scores"
}
