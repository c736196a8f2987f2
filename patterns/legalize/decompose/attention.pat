from "masking.pat" import hides_every_key, with_low_rows_lifted, with_lowest_as_infinity
from "onnxc/legalize/versions/shape_math.pat" import extent
from onnxc.patterns.legalize.decompose.index_tables import head_of_each_query, visible_keys
from onnxc.patterns.simplify.fuse.mask_bounds import may_have_finite_fill
from onnxc.patterns.legalize.decompose.index_tables import is_real_key, ready_for_heads

# Inputs of rank 3 are [batch, sequence, heads * size]; those of rank 4 are [batch, heads, sequence, size].
define head_shape(x, count) {
  when is_static(dim(x, 2)) => [0, 0, count, dim(x, 2) // count]
  => Concat(i64([0, 0, count]), Div(extent(x, 2), [count]), axis=0)
}

define is_by_head(x, count) {
  => count == none or rank(x) == 4
}

define by_head(x, count) {
  when is_by_head(x, count) => x
  => Transpose(Reshape(ready_for_heads(x), head_shape(x, count)), perm=[0,2,1,3])
}

define heads_merged(x) {
  let width = dim(x, 2) * dim(x, 3)
  when is_static(width) and width > 0 => Reshape(x, [0, 0, width])
  => Squeeze(Reshape(x, Concat(i64([0, 0, 1]), Mul(extent(x, 2), extent(x, 3)), axis=0)), axes=[2])
}

define with_past(past, x) {
  when past == none => x
  => Concat(past, x, axis=2)
}

define for_each_query_head(x, queries) {
  when dim(x, 1) == dim(queries, 1) or dim(x, 1) == 1 => x
  => Gather@1(x, head_of_each_query(queries, x), axis=1)
}

define additive(mask, q) {
  when mask == none => none
  when dtype(mask) == bool => Where(mask, like(q, 0), like(q, -inf))
  => rounded_like(mask, q)
}

# The lengths of the queries and of all keys, each as a list of one.
define query_count(q) {
  => extent(q, -2)
}

define key_count(k, past) {
  when past == none => extent(k, -2)
  => Add(extent(past, 2), extent(k, -2))
}

define covers_all_keys(mask, k, past) {
  when dim(mask, -1) == dim(k, -2) + (0 if past == none else dim(past, 2)) => true
  => false
}

# From version 24, the keys beyond a short mask are hidden.
define padded(mask, q, k, past) {
  let missing = Sub(key_count(k, past), extent(mask, -1))
  when mask == none or covers_all_keys(mask, k, past) => mask
  => Pad(additive(mask, q), Concat([0] * (2 * rank(mask) - 1), missing, axis=0), like(q, -inf))
}

# All that is added to the scores, or none.
define bias_of(mask, q, k, past, lengths, causal, left, right) {
  let limits = additive(visible_keys(q, k, past, lengths, left, 0 if causal else right), q)
  when limits == none => additive(mask, q)
  when mask == none => limits
  => Add(additive(mask, q), limits)
}

# Kernels want a row for each query.
define as_matrix(mask, q, k, past) {
  => Expand(mask, Concat(query_count(q), key_count(k, past), axis=0))
}

# Beyond its length a cache may hold anything, and adding -inf to NaN would not hide it.
define without_padding(cache, lengths) {
  when lengths == none => cache
  => Where(is_real_key(cache, lengths, -2), cache, 0.0)
}

# `is_blind` is none, or says of each query whether it sees no key.
define attended_within(q, k, v, past_k, past_v, lengths, bias, is_blind, q_heads, kv_heads, scale, cap, precision,
  mode) {
  let queries = by_head(q, q_heads)
  let keys = with_past(past_k, by_head(k, kv_heads))
  let values = with_past(past_v, by_head(v, kv_heads))
  let usual_scale = rounded_like(Reciprocal(Sqrt(Cast(extent(queries, 3), to=f64 if dtype(q) == f64 else f32))), q)
  # Scaling first keeps float16 scores from overflowing.
  let scaled = Mul(queries, usual_scale if scale == none else scale)
  let scores = MatMul(scaled, Transpose(for_each_query_head(keys, queries), perm=[0,1,3,2]))
  let capped = Mul(Tanh(Div(scores, cap)), cap) if cap > 0 else scores
  let real = capped if lengths == none else Where(is_real_key(capped, lengths, -1), capped, 0.0)
  let biased = real if bias == none else Add(real, bias)
  let shares = rounded_like(Softmax(biased if precision == none else as_type(biased, dtype(precision)), axis=3), q)
  let weights = shares if is_blind == none else Where(is_blind, 0.0, shares)
  let mixed = for_each_query_head(without_padding(values, lengths), queries)
  let y = rounded_like(MatMul(rounded_like(weights, v), mixed), q)
  => y if is_by_head(q, q_heads) else heads_merged(Transpose(y, perm=[0,2,1,3])), keys, values,
    scores if mode == 0 else capped if mode == 1 else biased if mode == 2 else weights
}

define attended(q, k, v, past_k, past_v, bias, may_hide_all, q_heads, kv_heads, scale, cap, precision, mode) {
  let is_blind = hides_every_key(bias, 23) if may_hide_all else none
  => attended_within(q, k, v, past_k, past_v, none, bias, is_blind, q_heads, kv_heads, scale, cap, precision, mode)
}

adapt attention {
  match Attention@23(q, k, v, mask?, past_k?, past_v?, is_causal=causal, q_num_heads=q_heads?, kv_num_heads=kv_heads?,
    scale=scale?, softcap=cap, softmax_precision=precision?, qk_matmul_output_mode=mode)
  let bias = bias_of(mask, q, k, past_k, none, causal, -1, -1)
  => attended(q, k, v, past_k, past_v, bias, mask != none, q_heads, kv_heads, scale, cap, precision, mode)
  check q: f32[2,4,"s",4], k: f32[2,2,3,4], v: f32[2,2,3,5], causal: 0 | 1, scale: none | 0.3, cap: 0.0, mode: 0,
    mask: none | f32[3,3] | input([[true, false, true], [false, false, false], [false, true, true]]), target: 11
  check q: f32[2,3,8], k: f32[2,3,4], v: f32[2,3,6], past_k: f32[2,2,1,2], past_v: f32[2,2,1,3], mask: f32[3,4],
    q_heads: 4, kv_heads: 2, causal: 0, cap: 2.0, precision: 1, mode: 1 | 2 | 3, outputs: 4, target: 18
}

adapt attention_up {
  match Attention@23(q, k, v, mask?, past_k?, past_v?, **rest)
  when mask == none or dim(mask, -1) != 1 or covers_all_keys(mask, k, past_k) =>
    Attention@24(q, k, v, mask, past_k, past_v, **rest)
  => Attention@24(q, k, v, as_matrix(mask, q, k, past_k), past_k, past_v, **rest)
  check q: f32[1,2,3,4], k: f32[1,2,5,4], v: f32[1,2,5,4], mask: none | f32[3,5], is_causal: 0 | 1
  check q: input([[[[0.0]]]]), k: input([[[[1.0], [2.0]]]]), v: input([[[[1.0], [3.0]]]]), mask: input([[0.5]]),
    expect: [[[[2]]]]
}

adapt attention_without_spare_head_counts {
  match *ys = Attention@24(q, k, v, mask?, past_k?, past_v?, lengths?, q_num_heads=q_heads?, kv_num_heads=kv_heads?,
    qk_matmul_output_mode=mode, **rest)
  require lengths == none or len(ys) == 1 else "the other outputs would lose the keys beyond the lengths"
  require len(ys) != 2 else "it gives the present keys without the values"
  require mode != 2 or not may_have_finite_fill(mask) else "the masked scores would show another fill"
  let bias = with_lowest_as_infinity(mask) if may_have_finite_fill(mask) else mask
  let is_split = is_by_head(q, q_heads)
  => Attention@25(q, without_padding(k, lengths), without_padding(v, lengths), bias, past_k, past_v, lengths,
    q_num_heads=none if is_split else q_heads, kv_num_heads=none if is_split else kv_heads,
    qk_matmul_output_mode=mode, **rest)
  check q: f32[1,2,2,4], k: f32[1,2,2,4], v: f32[1,2,2,4], q_heads: 2, kv_heads: 2, mode: 0, ys: 1,
    mask: none | f32[2,2] | input([[0, -inf], [-3.4028234663852886e38, -3.4028234663852886e38]])
  check q: f32[1,3,4], k: f32[1,3,4], v: f32[1,3,4], q_heads: 2, kv_heads: 2, mode: 0, ys: 1,
    lengths: none | input([2])
}

adapt attention_without_lengths {
  match *ys = Attention@24(q, k, v, mask?, past_k?, past_v?, lengths?, is_causal=causal, **rest)
  require lengths == none or len(ys) == 1 else "the other outputs would lose the keys beyond the lengths"
  let full = padded(mask, q, k, past_k)
  let bias = bias_of(full, q, k, past_k, lengths, causal, -1, -1)
  when lengths == none => Attention@23(q, k, v, full, past_k, past_v, is_causal=causal, **rest)
  => Attention@23(q, without_padding(k, lengths), without_padding(v, lengths), as_matrix(bias, q, k, past_k), past_k,
    past_v, **rest)
  check q: f32[2,2,3,4], k: f32[2,2,5,4], v: f32[2,2,5,4], mask: none | f32[3,5], lengths: none | input([2, 5]),
    causal: 0 | 1, ys: 1
  check q: input([[[[0.0]]]]), k: input([[[[1.0], [2.0]]]]), v: input([[[[1.0], [3.0]]]]),
    mask: input([[0.5]]) | input([[true]]), causal: 0, ys: 1, expect: [[[[1]]]]
}

adapt attention_without_windows {
  match Attention@25(q, k, v, mask?, past_k?, past_v?, lengths?, is_causal=causal, left_window_size=left,
    right_window_size=right, qk_matmul_output_mode=mode, **rest)
  require mode != 2 or not may_have_finite_fill(mask) else "the masked scores would show another fill"
  require nonempty(q, k, v) else "onnxruntime's kernel for versions 23 and 24 fails on an empty tensor"
  let total = bias_of(padded(mask, q, k, past_k), q, k, past_k, lengths, causal, left, right)
  let bias = with_low_rows_lifted(total) if may_have_finite_fill(mask) else total
  # onnxruntime's kernel neither broadcasts a mask of rank 1, nor pads a short one.
  let is_whole = mask == none or (rank(mask) > 1 and covers_all_keys(mask, k, past_k))
  when left < 0 and right < 0 and not may_have_finite_fill(mask) and is_whole =>
    Attention@24(q, k, v, mask, past_k, past_v, lengths, is_causal=causal, qk_matmul_output_mode=mode, **rest)
  => Attention@24(q, k, v, as_matrix(bias, q, k, past_k), past_k, past_v, qk_matmul_output_mode=mode, **rest)
  check q: f32[2,2,3,4], k: f32[2,2,5,4], v: f32[2,2,5,4], mask: none | f32[3,5] | f32[5],
    lengths: none | input([2, 5]), causal: 0 | 1, left: -1 | 1, right: -1, mode: 0
  check q: f32[2,2,2,4], k: f32[2,2,2,4], v: f32[2,2,2,4], causal: 0 | 1, left: -1, right: -1 | 1, mode: 0,
    mask: none | input([[-3.4028234663852886e38, 0], [-3.4028234663852886e38, -3.4028234663852886e38]])
}

adapt attention_with_lengths {
  match Attention@24(q, k, v, mask?, past_k?, past_v?, lengths?, is_causal=causal, q_num_heads=q_heads?,
    kv_num_heads=kv_heads?, scale=scale?, softcap=cap, softmax_precision=precision?, qk_matmul_output_mode=mode)
  let bias = bias_of(padded(mask, q, k, past_k), q, k, past_k, lengths, causal, -1, -1)
  let is_blind = hides_every_key(bias, 24) if mask != none or lengths != none else none
  => attended_within(q, k, v, past_k, past_v, lengths, bias, is_blind, q_heads, kv_heads, scale, cap, precision, mode)
  check q: f32[2,2,3,4], k: f32[2,2,5,4], v: f32[2,2,5,4], mask: none | f32[3,5], lengths: none | input([2, 5]),
    causal: 0 | 1, cap: 0.0, mode: 0
}

adapt attention_with_windows {
  match Attention@25(q, k, v, mask?, past_k?, past_v?, lengths?, is_causal=causal, q_num_heads=q_heads?,
    kv_num_heads=kv_heads?, scale=scale?, softcap=cap, softmax_precision=precision?, qk_matmul_output_mode=mode,
    left_window_size=left, right_window_size=right)
  let bias = bias_of(padded(mask, q, k, past_k), q, k, past_k, lengths, causal, left, right)
  let is_blind = hides_every_key(bias, 25) if mask != none or lengths != none or left >= 0 else none
  => attended_within(q, k, v, past_k, past_v, lengths, bias, is_blind, q_heads, kv_heads, scale, cap, precision, mode)
  check q: f32[2,2,5,4], k: f32[2,2,2,4], v: f32[2,2,2,4], causal: 0 | 1, left: -1 | 1, right: -1 | 0, cap: 0.0, mode: 0
}
