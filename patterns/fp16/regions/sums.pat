# A product of two activations may overflow where their mean, or a sum with cancellation, would not.
repair fp16_dot_product for R in ReduceSum | ReduceMean {
  match R(Mul(a, b), **_)
  require not is_const(a) and not is_const(b) else "one factor is a constant"
  => computed_in(f32)
  check a: input(f16([300, 300])), b: input(f16([300, -300])), axes: [-1], expect: f16([0])
}

# Exporters write positions times frequencies so. It adds nothing up, so a narrow type would gain nothing.
repair fp16_outer_product {
  match MatMul(a, b)
  require dim(a, -1) == 1 else "it is no outer product"
  => computed_in(f32)
  check a: f16[4,1], b: f16[1,3]
}

# Any number of updates may meet in one element. onnxruntime on CPU also refuses to run these in float16.
repair fp16_scatter_reduction for S in ScatterElements | ScatterND {
  match S(data, indices, updates, reduction=how, **_)
  require how != "none" else "it only copies"
  => computed_in(f32)
  check data: f16[1,1], indices: [[0], [0]], updates: f16[2,1], how: "add" | "max"
}
