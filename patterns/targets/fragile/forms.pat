# Forms that consumers often get wrong. Without a target, simplify brings none into a model that does not have it yet.

family Attend = Attention@23 | Attention@24

# tinygrad gives other results.
illegal fragile_grouped_heads for A in Attend {
  match A(q, k, q_num_heads=heads?, kv_num_heads=key_heads?, **_)
  when heads != key_heads or (heads == none and dim(q, 1) != dim(k, 1)) => refuse("the heads are grouped")
  check q: f32[1,2,2,2], k: f32[1,1,2,2], V: f32[1,1,2,2]
  check q: f32[1,2,4], k: f32[1,2,2], V: f32[1,2,2], heads: 2, key_heads: 1
  allow q: f32[1,2,2,2], k: f32[1,2,2,2], V: f32[1,2,2,2]
}

# TensorRT rejects it, and onnxruntime up to 1.26 caps the scores after the mask.
illegal fragile_soft_cap for A in Attend {
  match A(q, softcap=cap, **_)
  when cap > 0 => refuse("the scores are capped")
  check q: f32[1,1,2,2], K: f32[1,1,2,2], V: f32[1,1,2,2], cap: 2.0
  allow q: f32[1,1,2,2], K: f32[1,1,2,2], V: f32[1,1,2,2], cap: 0.0
}

# TensorRT rejects it.
illegal fragile_cache for A in Attend {
  match A(q, past_key=past, **_)
  => refuse("it holds the cache")
  check q: f32[1,1,2,2], K: f32[1,1,2,2], V: f32[1,1,2,2], past: f32[1,1,2,2], past_value: f32[1,1,2,2], outputs: 3
}

# pnnx then gives ncnn a product of another shape.
illegal fragile_gemm_factors {
  match Gemm(a, b, c?, alpha=alpha, beta=beta, **_)
  when alpha != 1 or (c != none and beta != 1) => refuse("a Gemm has a factor")
  check a: f32[2,2], b: f32[2,2], c: f32[2], alpha: 0.5, beta: 1.0 | 0.5
  allow a: f32[2,2], b: f32[2,2], c: f32[2], alpha: 1.0, beta: 1.0
}
