# Round without a comparison, for toolchains that lack those too. From 2**23 on, every float32 is whole.
adapt round_by_signs {
  match Round(x)
  require dtype(x) == f32
  let near = Clip(x, -2.0**23, 2.0**23)
  let below = Floor(near)
  let is_odd = Sub(below, Mul(Floor(Mul(below, 0.5)), 2.0))
  let side = Sign(Sub(Sub(near, below), 0.5))
  => Add(Floor(x), Clip(Add(Mul(side, 2.0), is_odd), 0.0, 1.0))
  check x: within(f32[4,8], -5, 5)
    | input([-2.5, -1.5, -0.5, -0.49999997, 0.49999997, 0.5, 1.5, 2.5, 8388607.5, 1e30, -inf, nan])
}
