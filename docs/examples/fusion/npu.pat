rewrite fuse_bias_swish {
  match h = Add(x, const b)
  match Mul(h, Sigmoid(h))
  require shape(b) == [dim(x, -1)] else "the bias is not one value for each channel"
  => com.example.BiasSwish(x, b)
  check x: f32[2,4] | f16[2,3,4], b: f32[4] | f16[4]
}

# What the op means. Tests run this in its place, and `decompose` uses it to take the op out again.
adapt bias_swish {
  match com.example.BiasSwish(x, b, beta=beta)
  let h = Add(x, b)
  => Mul(h, Sigmoid(Mul(h, beta)))
  check x: f32([[1, -1]]), b: f32([1, 1]), beta: 0.5, expect: [[1.4621172, 0]]
}
