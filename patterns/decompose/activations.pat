adapt hard_swish {
  match HardSwish(x)
  => Mul(x, HardSigmoid(x, alpha=1 / 6, beta=0.5))
  check x: within(f32[4,8], -5, 5)
}

adapt gelu {
  match Gelu(x, approximate=approximate)
  let cubic = Mul(x, Add(Mul(Mul(x, x), 0.044715 * 0.7978845608028654), 0.7978845608028654))
  when approximate == "tanh" => Mul(Mul(x, 0.5), Add(Tanh(cubic), 1.0))
  => Mul(Mul(x, 0.5), Add(Erf(Div(x, sqrt(2))), 1.0))
  check x: within(f32[4,8], -5, 5), approximate: "none" | "tanh", target: 9 | 17
}
