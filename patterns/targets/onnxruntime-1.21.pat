# What the CPU kernels of this release and all older ones reject or compute wrongly.

illegal onnxruntime_bias_for_all_heads for A in com.microsoft.Attention | com.microsoft.MultiHeadAttention {
  match A(q, attention_bias=bias, num_heads=heads, **_)
  when heads > 1 and maybe(dim(bias, 1) == 1) and maybe(dim(bias, 0) != 1)
    => refuse("a bias that all heads share is read at the wrong place for later samples")
  check q: f32[2,2,4], heads: 2, bias: f32[2,1,2,2], weights: f32[4,12], key: f32[2,2,4], value: f32[2,2,4]
}
