# The standard's Attention as onnxruntime's own ops, which any opset can have.
private from "../decompose/masking.pat" import hides_every_key
private from onnxc.patterns.helpers.masks import lift_factor, lowest

family Attend = Attention@23 | Attention@24

# Its kernels multiply a bias by log2(e), which the lowest number would not survive.
private define floor_of(x) {
  => lowest(dtype(x)) * lift_factor(dtype(x))
}

# A mask as `attention_bias` for the queries `q`, and for each query whether it sees no key. Either may be none.
define bias_and_blind_rows(mask, q) {
  let full = mask if rank(mask) == 4 else Unsqueeze(mask, axes=range(4 - rank(mask)))
  let chosen = Where(full, like(q, 0), like(q, floor_of(q)))
  let is_blind = hides_every_key(full, 23)
  when mask == none => none, none
  when dtype(mask) == bool => chosen, LessOrEqual(ReduceMax(chosen, axes=[-1]), floor_of(q))
  when is_blind == none => full, none
  => Max(full, floor_of(q)), is_blind
}

# The standard gives zeros for a query that sees no key, and these kernels a mean.
define cleared(y, is_blind) {
  when is_blind == none or assume("unmasked-rows") or (dtype(y) == f16 and assume("unread-masked-rows")) => y
  when dim(is_blind, 1) == 1 => Where(Squeeze(is_blind, axes=[1]), 0, y)
}

# In float16 some of these kernels keep the scores in that type, as the written-out form does.
define takes(q, mask, causal) {
  require rank(q) == 3 and dtype(q) != f64 else "the heads are split already"
  require mask == none or (not causal and dtype(mask) in [bool, dtype(q)] and rank(mask) >= 2)
    else "the kernel does not take this mask"
  => dtype(q) != f16 or assume("finite-scores")
}

adapt attention_as_multi_head for A in Attend {
  match A(q, k, v, mask?, q_num_heads=heads, kv_num_heads=heads, scale=scale?, is_causal=causal)
  require not causal or dim(q, 1) == dim(k, 1) else "the two ops align a causal mask differently"
  require (mask == none or shape(mask)[-2:] == [dim(q, 1), dim(k, 1)]) and takes(q, mask, causal)
  let bias, is_blind = bias_and_blind_rows(mask, q)
  => cleared(com.microsoft.MultiHeadAttention(q, k, v, attention_bias=bias, num_heads=heads, scale=scale,
    unidirectional=causal), is_blind)
  check q: f32[2,2,8], k: f32[2,2,8], v: f32[2,2,4], heads: 2, scale: none | 0.3, causal: 0 | 1, target: 21,
    mask: none | [[0.5, -1.0], [0.0, 2.0]] | input([[0, -inf], [-inf, -inf]]) | input([[true, false], [false, false]])
}
