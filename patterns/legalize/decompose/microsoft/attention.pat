from "../attention.pat" import attended
from "activations.pat" import plus
from "quantized.pat" import integer_product
from onnxc.patterns.legalize.decompose.microsoft.attention_masks import filter_bias

define columns(x, start, count) {
  => Slice(x, [start], [start + count], [-1])
}

# The mask adds a finite value, so a query that sees no key still gets a Softmax of its scores.
define filtered(q, k, v, past_k, past_v, mask, bias, heads, scale, filter, causal) {
  require mask == none or maybe(rank(mask) != 1 or dim(mask, 0) != 3 * dim(q, 0) + 2)
    else "its mask holds the starts of packed sequences"
  let limits = filter_bias(q, k, past_k, mask, -10000.0 if filter == none else filter, causal)
  let total = bias if limits == none else plus(limits, bias)
  let y, keys, values, _ = attended(q, k, v, past_k, past_v, total, false, heads, heads, scale or none, 0, none, 0)
  => y, keys, values
}

# A mask with one column stands for none.
define unless_dummy(mask) {
  when mask == none or (rank(mask) == 2 and dim(mask, 1) == 1) => none
  => mask
}

define self_attention(projected, sizes, mask, past, bias, heads, scale, filter, causal) {
  require sizes != none or is_static(dim(projected, 2)) else "the hidden size is not known"
  let widths = sizes or [dim(projected, 2) // 3] * 3
  let y, keys, values = filtered(columns(projected, 0, widths[0]), columns(projected, widths[0], widths[1]),
    columns(projected, widths[0] + widths[1], widths[2]),
    none if past == none else Gather(past, 0), none if past == none else Gather(past, 1),
    unless_dummy(mask), bias, heads, scale, filter, causal)
  => y, Concat(Unsqueeze(keys, axes=[0]), Unsqueeze(values, axes=[0]), axis=0) if widths[1] == widths[2] else none
}

adapt microsoft_attention {
  match com.microsoft.Attention(x, w, b?, mask?, past?, bias?, num_heads=heads, qkv_hidden_sizes=sizes?, scale=scale?,
    mask_filter_value=filter?, unidirectional=causal, do_rotary=rotary?, past_present_share_buffer=shares?,
    rotary_embedding_dim=_)
  require not rotary else "it has a rotary embedding inside"
  require not shares else "its past and present share a buffer"
  => self_attention(plus(MatMul(x, w), b), sizes, mask, past, bias, heads, scale, filter, causal)
  check x: f32[2,3,5], w: f32[5,12], b: f32[12], heads: 2, causal: 0 | 1, filter: none | -2.0,
    mask: none | input(i32([2, 3])) | input(i32([3, 2, 1, 0])) | input(i32([[0, 1, 1], [1, 2, 0]]))
    | within(i32[2,3,3], 0, 1) | input(i32([[0], [0]]))
  check x: f32[2,3,5], w: f32[5,14], b: f32[14], bias: f32[1,2,3,3], heads: 2, sizes: [4,4,6], scale: 0.3, causal: 0
  check x: f32[2,3,5], w: f32[5,12], b: f32[12], mask: none | within(i32[2,4], 0, 1), past: f32[2,2,2,1,2], heads: 2,
    causal: 0 | 1, filter: -2.0, outputs: 2
}

adapt quantized_attention {
  match com.microsoft.QAttention(x, w, b, x_scale, w_scale, mask?, x_zero?, w_zero?, past?, num_heads=heads,
    scale=scale?, mask_filter_value=filter?, unidirectional=causal, do_rotary=rotary?,
    past_present_share_buffer=shares?)
  require not rotary else "it has a rotary embedding inside"
  require not shares else "its past and present share a buffer"
  # As the kernel does, this rounds to float16 only at the end.
  let projected = integer_product(x, w, x_scale, widened(w_scale), x_zero, w_zero, b)
  let y, present = self_attention(projected, none, mask, none if past == none else widened(past), none, heads,
    scale, filter, causal)
  => rounded_like(y, b), rounded_like(present, b)
  check x: u8[2,3,4], w: i8[4,12], b: f32[12], x_scale: 0.1, w_scale: 0.2, mask: none | input(i32([2, 3])),
    x_zero: u8(3), w_zero: i8(1), heads: 2, causal: 0 | 1, tolerance: 1e-3
}

adapt multi_head_attention {
  match com.microsoft.MultiHeadAttention(q, k, v, b?, mask?, bias?, past_k?, past_v?, num_heads=heads, scale=scale?,
    mask_filter_value=filter?, unidirectional=causal)
  require rank(q) == 3 and rank(k) in [3, 4] else "its inputs are packed"
  require rank(v) == rank(k) else "its values are not known to be laid out as its keys are"
  let width = dim(q, 2)
  # Keys and values that come by head are already projected.
  let is_biased = b != none and rank(k) == 3
  let queries = q if b == none else Add(q, columns(b, 0, width))
  let keys = Add(k, columns(b, width, width)) if is_biased else k
  let values = Add(v, columns(b, 2 * width, dim(v, 2))) if is_biased else v
  => filtered(queries, keys, values, past_k, past_v, mask, bias, heads, scale, filter, causal)
  check q: f32[2,3,4] | f32[2,1,4], k: f32[2,5,4], v: f32[2,5,6], b: none | f32[14], heads: 2, causal: 0 | 1,
    mask: none | input(i32([2, 5])) | within(i32[2,5], 0, 1), filter: -2.0
  check q: f32[2,3,4], k: f32[2,2,5,2], v: f32[2,2,5,2], b: none | f32[12], bias: none | f32[2,1,3,5], heads: 2,
    scale: 0.3, causal: 0
  check q: f32[2,3,4], k: f32[2,3,4], v: f32[2,3,4], past_k: f32[2,2,1,2], past_v: f32[2,2,1,2], heads: 2,
    mask: none | within(i32[2,3,4], 0, 1), filter: -2.0, causal: 0 | 1, outputs: 3
}
