define plus(x, addend) {
  when addend == none => x
  => Add(x, rounded_like(addend, x))
}

adapt microsoft_gelu {
  match com.microsoft.Gelu(x)
  => Gelu(x)
  check x: within(f32[4,8], -5, 5), opset: 17 | 20
}

adapt bias_gelu {
  match com.microsoft.BiasGelu(x, bias)
  => Gelu(Add(x, bias))
  check x: f32[2,3,8], bias: f32[8], opset: 17 | 20
}

adapt fast_gelu {
  match com.microsoft.FastGelu(x, bias?)
  => Gelu(plus(x, bias), approximate="tanh")
  check x: f32[2,3,8], bias: none | f32[8], opset: 17 | 20
}

adapt quick_gelu {
  match com.microsoft.QuickGelu(x, alpha=alpha)
  => Mul(x, Sigmoid(x if alpha == 1 else Mul(x, alpha)))
  check x: within(f32[4,8], -5, 5), alpha: 1.0 | 1.702
}

adapt bias_split_gelu {
  match com.microsoft.BiasSplitGelu(x, bias)
  let value, gate = Split@13(Add(x, bias), axis=-1)
  => Mul(value, Gelu(gate))
  check x: input([[[1.0, 2.0, 0.0, 9.0]]]), bias: [1.0, 1.0, 1.0, 1.0], expect: [[[1.682689, 30]]]
}

adapt bias_add {
  match com.microsoft.BiasAdd(x, bias, skip)
  => Add(Add(x, bias), skip)
  check x: input([[[1.0, 2.0]]]), bias: [10.0, 20.0], skip: input([[[100.0, 200.0]]]), expect: [[[111, 222]]]
}
