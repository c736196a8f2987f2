adapt hard_swish {
  match HardSwish(x)
  => Mul(x, HardSigmoid(x, alpha=1 / 6, beta=0.5))
  check x: within(f32[4,8], -5, 5)
}
