rewrite square_by_multiplying {
  match Pow(x, 2.0)
  => Mul(x, x)
  check x: f32[2,3]
}
