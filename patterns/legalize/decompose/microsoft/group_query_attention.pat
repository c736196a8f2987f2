from "../attention.pat" import attended, by_head, for_each_query_head, heads_merged
from "attention.pat" import columns
from onnxc.patterns.legalize.decompose.microsoft.key_caches import appended, causal_bias, softmax_with_sink,
  token_positions

define turned(x, cos, sin, positions, interleaved) {
  => RotaryEmbedding(x, cos, sin, positions, interleaved=interleaved == 1, rotary_embedding_dim=2 * dim(cos, 1))
}

# The results for the padding of a prompt are not specified, and onnxruntime's own kernels differ on them.
adapt group_query_attention {
  match com.microsoft.GroupQueryAttention(q, k?, v?, past_k?, past_v?, last, total, cos?, sin?, positions?, bias?,
    sink?, num_heads=heads, kv_num_heads=kv_heads, scale=scale?, softcap=cap?, local_window_size=window,
    do_rotary=rotary?, rotary_interleaved=interleaved?, smooth_softmax=smooth)
  require is_static(dim(q, 2)) else "the hidden size is not known"
  require window != 0 else "its window holds no key"
  let width = dim(q, 2) // (heads + 2 * kv_heads if k == none else heads)
  let new_q = by_head(columns(q, 0, heads * width) if k == none else q, heads)
  let new_k = by_head(columns(q, heads * width, kv_heads * width) if k == none else k, kv_heads)
  let new_v = by_head(columns(q, (heads + kv_heads) * width, kv_heads * width) if k == none else v, kv_heads)
  let places = token_positions(new_q, last, positions, total)
  let queries = turned(new_q, cos, sin, places, interleaved) if rotary == 1 else new_q
  let keys = appended(past_k, turned(new_k, cos, sin, places, interleaved) if rotary == 1 else new_k, last, total)
  let values = appended(past_v, new_v, last, total)
  let _, _, _, scores = attended(queries, keys, values, none, none, causal_bias(queries, keys, last, bias, window),
    false, none, none, scale or none, cap or 0, none, 2)
  let sinks = like(q, [0] * heads) if sink == none and smooth == 1 else sink
  let weights = Softmax(scores, axis=3) if sinks == none else softmax_with_sink(scores, sinks)
  => heads_merged(Transpose(MatMul(weights, for_each_query_head(values, queries)), perm=[0,2,1,3])), keys, values
  check q: f32[2,3,32], k: f32[2,3,16], v: f32[2,3,16], last: i32([2, 2]), total: i32(3), heads: 4, kv_heads: 2,
    window: -1 | 2, smooth: -1 | 1, cap: none | 2.0, scale: none | 0.2, outputs: 3
  check q: f32[2,1,64], past_k: f32[2,1,4,16], past_v: f32[2,1,4,16], last: input(i32([4, 2])), total: input(i32(5)),
    cos: f32[9,8], sin: f32[9,8], positions: none | input([[3], [1]]), rotary: 1, interleaved: 0 | 1, heads: 2,
    kv_heads: 1, window: -1 | 2, smooth: -1, outputs: 3
  check q: f32[1,2,16], k: f32[1,2,8], v: f32[1,2,8], past_k: f32[1,1,8,8], past_v: f32[1,1,8,8],
    last: input(i32([4])), total: input(i32(5)), bias: none | f32[1,2,2,5], sink: none | f32[2], cap: 2.0, heads: 2,
    kv_heads: 1, window: -1, smooth: -1, outputs: 3
}
