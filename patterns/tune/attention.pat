# onnxruntime's own Attention holds the three projections and their biases too.
from "linear.pat" import bias_or_zeros, linear, product
from "../targets/multi_head.pat" import as_bias, cleared, takes
from onnxc.patterns.simplify.fuse.mask_bounds import flags_behind, looked_up, only_hides_keys
from onnxc.patterns.simplify.fuse.producers import is_softmax_of_product
from onnxc.patterns.simplify.fuse.broadcast_heads import stretches

pattern attention(q, k, v, mask, bias, heads, scale, causal) {
  match y = Attention@23(q, k, v, mask?, q_num_heads=heads, kv_num_heads=heads, scale=scale?, is_causal=causal)
    | Attention@24(q, k, v, mask?, q_num_heads=heads, kv_num_heads=heads, scale=scale?, is_causal=causal)
    | com.microsoft.MultiHeadAttention(q, k, v, attention_bias=bias?, num_heads=heads, scale=scale?,
      unidirectional=causal)
  require is_only_output(y) and dim(q, -1) == dim(k, -1) == dim(v, -1)
}

# Without a bias, the CUDA kernel lays its heads out in a way that only its slowest path reads.
rewrite fuse_projections {
  match attention(linear(x, wq, bq) | product(x, wq), linear(x, wk, bk) | product(x, wk),
    linear(x, wv, bv) | product(x, wv), mask?, bias?, heads, scale?, causal)
  require takes(x, x, mask, causal)
  let b = Concat(bias_or_zeros(bq, wq), bias_or_zeros(bk, wk), bias_or_zeros(bv, wv), axis=0)
  let y = com.microsoft.Attention(x, Concat(wq, wk, wv, axis=1), b, attention_bias=bias or as_bias(mask, x),
    num_heads=heads, scale=scale, unidirectional=causal)
  => cleared(y, mask)
  check x: f32[2,2,3], wq: f32[3,4], wk: f32[3,4], wv: f32[3,4], bq: f32[4], bk: f32[4], bv: f32[4], heads: 2,
    mask: none | input([[0, -inf], [-inf, -inf]]) | input([[true, false], [false, false]]), bias: none | f32[1,2,2,2],
    scale: none | 0.3, causal: 0 | 1, opset: 23
}

pattern for_each_query(padding, dims) {
  match Expand(padding, dims) | Cast(Expand(padding, dims), to=f16)
}

# Lengths open the float16 kernels that skip the padding. On sm70 to sm89 those give other results at padded positions.
rewrite mask_as_lengths {
  match com.microsoft.Attention(x, w, b, attention_bias=shared for_each_query(padding, dims), **rest)
  require dtype(x) == f16 and rank(padding) == 4 and shape(padding)[1:3] == [1, 1] and only_hides_keys(padding)
  require stretches(dim(padding, 0), dim(x, 0)) and stretches(dim(padding, 3), dim(x, 1))
  require assume("right-padded") and assume("unread-padding")
  let kept = Expand(Cast(Equal(Squeeze(padding, axes=[1,2]), 0), to=i32), Shape(x, end=2))
  => com.microsoft.Attention(x, w, b, ReduceSum(kept, axes=[1], keepdims=0), **rest)
  check x: f16[2,3,4], w: f16[4,12], b: f16[12], dims: [2,1,3,3], num_heads: 2, assume: "right-padded,unread-padding",
    padding: [[[[0.0, 0.0, -1e4]]], [[[0.0, -1e4, -1e4]]]] | f16([[[[0.0, 0.0, -1e4]]], [[[0.0, -1e4, -1e4]]]])
}

# One lookup does the arithmetic that turns flags into a bias.
rewrite look_up_bias {
  match com.microsoft.Attention(x, w, b, attention_bias=shared Expand(padding, dims), **rest)
  require flags_behind(padding) != none
  => com.microsoft.Attention(x, w, b, attention_bias=Expand(looked_up(padding), dims), **rest)
  check x: f32[2,3,4], w: f32[4,12], b: f32[12], dims: [2,1,3,3], num_heads: 2, assume: "binary-masks",
    padding: Mul(Sub(1.0, Cast(input([[[[1, 1, 0]]], [[[0, 1, 1]]]]), to=f32)), -9.0)
}

illegal slow_attention_kernel for A in Attention@23 | Attention@24 {
  match A(q, k, v, mask?, past?, q_num_heads=heads?, kv_num_heads=groups?, **_)
  when dtype(q) == f32 and (dim(q, 1) != dim(k, 1) if rank(q) == 4 else heads != groups) =>
    refuse("grouped heads have a fused kernel only in 16 bits, as with --precision=f16")
  when mask != none and past != none =>
    refuse("with a mask, this attention has no flash kernel, and a fused one only where the number of keys divides by 4")
  check q: f32[1,2,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2]
  check q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], mask: f32[2,3], past: f32[1,1,1,2], past_value: f32[1,1,1,2],
    outputs: 3
  allow q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2]
}

illegal written_attention {
  match MatMul(weights, values)
  require is_softmax_of_product(weights)
  when not has_op("Attention") =>
    refuse("this attention is not fused: at this opset only MultiHeadAttention could hold it")
  => refuse("this attention is in no form that can be fused")
  check weights: Softmax(MatMul(f32[1,1,2,2], f32[1,1,2,2])), values: f32[1,1,2,2], opset: 21 | 23
}
