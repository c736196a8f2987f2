# What simplify never brings into a model, whatever the target: onnxruntime on CPU would no longer load it.

illegal fused_in_other_types for R in Gelu | HardSigmoid | HardSwish | RotaryEmbedding | Attention@23 | Attention@24 {
  match R(x, **rest)
  when not known(dtype(x)) or dtype(x) not in [f32, f16] => refuse("it has a kernel for f32 and f16 only")
  check R: "Gelu" | "HardSigmoid" | "HardSwish" | "Attention@23" | "Attention@24", x: f64[1,1,2,2], K: f64[1,1,2,2],
    V: f64[1,1,2,2]
  check R: "RotaryEmbedding", x: bf16[1,1,2,2], cos_cache: bf16[1,2,1], sin_cache: bf16[1,2,1]
}

illegal attention_after_24 {
  match Attention(q, **rest)
  when opset() > 24 => refuse("it has no kernel after opset 24")
  check q: f32[1,1,2,2], K: f32[1,1,2,2], V: f32[1,1,2,2], opset: 25
}

illegal gemm_in_other_types {
  match Gemm(a, **rest)
  when not known(dtype(a)) or dtype(a) not in [f32, f16, f64] => refuse("it has no kernel for integers or bf16")
  check a: i32[2,2], B: i32[2,2]
  allow a: f32[2,2], B: f32[2,2]
}

illegal fill_in_other_types {
  match y = ConstantOfShape(dims, **rest)
  when dtype(y) not in [f16, f32, f64, i32, i64, bool] => refuse("it has no kernel for this type at some opsets")
  check dims: [2], value: u8([1])
  allow dims: [2], value: f32([1])
}

illegal split_in_other_types {
  match Split(x, **rest)
  when not known(dtype(x)) or dtype(x) not in [f32, f16, i32, i64] =>
    refuse("it has no kernel for this type at some opsets")
  check x: f64[2], num_outputs: 2, outputs: 2
  allow x: f32[2], num_outputs: 2, outputs: 2
}
