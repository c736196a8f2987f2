from "onnxc/legalize/versions/shape_math.pat" import extent
from onnxc.patterns.legalize.decompose.loops import empty_state, linear_attention, split_last

define heads(x, count) {
  when x == none => none
  => split_last(as_type(x, f32), count)
}

adapt linear_attention_by_loop {
  match y, last, states = LinearAttention(q, k, v, past?, decay?, beta?, q_num_heads=q_heads, kv_num_heads=kv_heads,
    v_num_heads=v_heads, scale=scale, update_rule=_, chunk_size=_)
  let keys = heads(k, kv_heads)
  let values = heads(v, v_heads or kv_heads)
  let output, final, all_states = linear_attention(heads(q, q_heads), keys, values,
    empty_state(keys, values) if past == none else as_type(past, f32), heads(decay, v_heads or kv_heads),
    none if beta == none else as_type(beta, f32), keep_states=used(states))
  let kept_like = q if past == none else past
  let scaled = Mul(output, scale) if scale else Div(output, Sqrt(Cast(extent(keys, 3), to=f32)))
  => rounded_like(scaled, q), rounded_like(final, kept_like),
    rounded_like(all_states, kept_like) if used(states) else none
  check q: f32[2,3,8], k: f32[2,3,4], v: f32[2,3,6], past: none | f32[2,2,2,3], decay: f32[2,3,2] | f32[2,3,4],
    beta: f32[2,3,1], q_heads: 4, kv_heads: 2, v_heads: none, scale: 0.0, states: none, target: 11
  check q: f32[2,3,4], k: f32[2,3,4], v: f32[2,3,8], update_rule: "linear", q_heads: 2, kv_heads: 2, v_heads: 4,
    scale: 0.5, outputs: 3, opset: 29, target: 17
}

adapt causal_conv {
  match CausalConvWithState(x, w, bias?, past?, activation=activation, dilation=dilation)
  require is_static(shape(w)) else "the shape of the weight is not known"
  let history = (dim(w, 2) - 1) * dilation
  let samples = Pad(x, [0,0,history,0,0,0]) if past == none else Concat(past, x, axis=2)
  let length = extent(x, 2)
  # Conv rejects an input shorter than its kernel, so a chunk that may be empty gets a sample more.
  let may_be_empty = not is_static(shape(x)[2]) or dim(x, 2) == 0
  let fed = Pad(samples, [0,0,0,0,0,1]) if may_be_empty else samples
  let sums = Conv(fed, w, bias, group=dim(w, 0), dilations=[dilation])
  let y = Slice(sums, [0], [-1], [2]) if may_be_empty else sums
  => y if activation == "none" else Swish(y), Slice(samples, length, [2**31 - 1], [2])
  check x: f32[2,3,4] | f32[2,3,0], w: f32[3,1,3], bias: none | f32[3], past: none | f32[2,3,4], dilation: 2,
    activation: "silu", opset: 29, target: 11
  check x: f32[2,3,1], w: f32[3,1,1] | f32[3,1,4], dilation: none, activation: "none", target: 9
}
