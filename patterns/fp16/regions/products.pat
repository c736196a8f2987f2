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
