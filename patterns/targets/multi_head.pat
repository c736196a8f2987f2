# The standard's Attention as onnxruntime's own ops, which any opset can have.
from onnxc.patterns.simplify.fuse.mask_bounds import lift_factor, lowest, rows_reach_above
from onnxc.patterns.simplify.fuse.producers import unexpanded

family Attend = Attention@23 | Attention@24

# Its kernels multiply a bias by log2(e), which the lowest number would not survive.
define floor_of(x) {
  => lowest(dtype(x)) * lift_factor(dtype(x))
}

define with_four_axes(mask) {
  => mask if rank(mask) == 4 else Unsqueeze(mask, axes=range(4 - rank(mask)))
}

# A mask as `attention_bias` for the queries `q`.
define as_bias(mask, q) {
  when mask == none => none
  when dtype(mask) == bool => Where(with_four_axes(mask), like(q, 0), like(q, floor_of(q)))
  when rows_reach_above(mask, lowest(dtype(mask))) => with_four_axes(mask)
  # Below any row that has been lifted, so that -inf still hides a key there. Float16 has no room for that.
  => Max(with_four_axes(mask), floor_of(q) if dtype(q) == f16 else 0.6 * lowest(dtype(q)))
}

# Whether each query sees no key, in a shape that broadcasts against the result.
define is_blind(mask, q) {
  let full = with_four_axes(mask)
  let level = floor_of(q) if dtype(mask) == bool else lowest(dtype(q))
  let bias = as_bias(mask, q) if dtype(mask) == bool else full
  require dim(full, 1) == 1 else "a row of the mask may be hidden throughout, and it differs between heads"
  when dim(full, 2) == 1 => LessOrEqual(ReduceMax(bias, axes=[3], keepdims=0), level)
  => Squeeze(LessOrEqual(ReduceMax(bias, axes=[3]), level), axes=[1])
}

# The standard gives zeros for a query that sees no key, and these kernels a mean.
define cleared(y, mask) {
  when mask == none or (is_float(mask) and rows_reach_above(mask, lowest(dtype(mask)))) => y
  when assume("unmasked-rows") or (dtype(y) == f16 and assume("unread-masked-rows")) => y
  => Where(is_blind(unexpanded(mask), y), 0, y)
}

# No kernel broadcasts the last two axes of a mask, so a dim that is known only at run time is right or fails loudly.
define is_spelt_out(given, needed) {
  => not is_static(given) or given == needed
}

# In float16 some of these kernels keep the scores in that type, as the written-out form does.
define takes(q, k, mask, causal) {
  require rank(q) == 3 and dtype(q) != f64 else "the heads are split already"
  require mask == none or (not causal and dtype(mask) in [bool, dtype(q)] and is_spelt_out(dim(mask, -2), dim(q, 1))
    and is_spelt_out(dim(mask, -1), dim(k, 1))) else "the kernel does not take this mask"
  => dtype(q) != f16 or assume("finite-scores")
}

adapt attention_as_multi_head for A in Attend {
  match A(q, k, v, mask?, q_num_heads=heads, kv_num_heads=heads, scale=scale?, is_causal=causal)
  require not causal or dim(q, 1) == dim(k, 1) else "the two ops align a causal mask differently"
  require takes(q, k, mask, causal)
  => cleared(com.microsoft.MultiHeadAttention(q, k, v, attention_bias=as_bias(mask, q), num_heads=heads, scale=scale,
    unidirectional=causal), mask)
  check q: f32[2,2,8], k: f32[2,2,8], v: f32[2,2,4], heads: 2, scale: none | 0.3, causal: 0 | 1, target: 21,
    mask: none | [[0.5, -1.0], [0.0, 2.0]] | input([[0, -inf], [-inf, -inf]]) | input([[true, false], [false, false]])
    | input([[-inf, -1e30], [-1e30, -inf]])
}
