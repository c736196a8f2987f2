# Forms that keep their relative precision near zero, and overflow only where the result does.

define log_twice(x) {
  => Add(Log(x), 0.6931471805599453)
}

adapt log1p {
  match Log1p(x)
  let wide = widened(x)
  let sum = Add(wide, 1.0)
  let log = Log(sum)
  # x as rounded by adding 1. The logarithm has the same error, so their ratio has none.
  let kept = Sub(sum, 1.0)
  let slope = Where(Greater(Abs(kept), 0.0), Div(log, kept), 1.0)
  => rounded_like(Where(Less(Abs(wide), 0.5), Mul(wide, slope), log), x)
  check x: within(f32[32], -1, 3) | f16[8] | input([-inf, -2.0, -1.0, 0.0, 3e38, inf, nan]), target: 9
}

adapt expm1 {
  match Expm1(x)
  let wide = widened(x)
  => rounded_like(Mul(Tanh(Mul(wide, 0.5)), Add(Exp(wide), 1.0)), x)
  check x: f32[32] | f16[8] | input([-inf, -100.0, 0.0, 88.0, 100.0, inf, nan]), target: 9
}

# exp(x) - 1, where dividing by the logarithm cancels the rounding of exp.
define exp_less_one(x) {
  let power = Exp(x)
  let rough = Sub(power, 1.0)
  let slope = Where(Greater(Abs(rough), 0.0), Div(rough, Log(power)), 1.0)
  => Where(Less(Abs(x), 0.5), Mul(x, slope), rough)
}

adapt tanh {
  match Tanh(x)
  let wide = widened(x)
  let fall = exp_less_one(Mul(Abs(wide), -2.0))
  => rounded_like(Mul(Sign(wide), Div(Neg(fall), Add(fall, 2.0))), x)
  check x: f32[32] | input([-inf, 0.0, 100.0, nan])
}

adapt cosh {
  match Cosh(x)
  let root = Exp(Mul(Abs(widened(x)), 0.5))
  => rounded_like(Add(Mul(Mul(root, 0.5), root), Div(0.5, Mul(root, root))), x)
  check x: f32[32] | input([-inf, -88.0, 0.0, nan]), target: 8
}

adapt sinh {
  match Sinh(x)
  let wide = widened(x)
  => rounded_like(Mul(Tanh(wide), Cosh(wide)), x)
  check x: f32[32] | input([-inf, -88.0, 0.0, nan]), target: 8
}

adapt asinh {
  match Asinh(x)
  let wide = widened(x)
  let size = Abs(wide)
  let square = Mul(size, size)
  let moderate = Log1p(Add(size, Div(square, Add(Sqrt(Add(square, 1.0)), 1.0))))
  => rounded_like(Mul(Sign(wide), Where(Greater(size, 1e9), log_twice(size), moderate)), x)
  check x: f32[32] | input([-inf, -1e30, 0.0, 1e5, nan])
}

adapt acosh {
  match Acosh(x)
  let wide = widened(x)
  let excess = Sub(wide, 1.0)
  let moderate = Log1p(Add(excess, Mul(Sqrt(excess), Sqrt(Add(wide, 1.0)))))
  => rounded_like(Where(Greater(wide, 1e9), log_twice(wide), moderate), x)
  check x: within(f32[32], 1, 5) | input([-1e30, 0.5, 1.0, 3e38, inf])
}

adapt atanh {
  match Atanh(x)
  let wide = widened(x)
  => rounded_like(Mul(Sub(Log1p(wide), Log1p(Neg(wide))), 0.5), x)
  check x: within(f32[32], -1, 1) | input([-1.0, 0.0, 1.0, 2.0])
}

adapt erf_of_integers {
  match Erf(x)
  require is_int(x)
  => rounded_like(Erf(Cast(x, to=f32)), x)
  check x: input([-9, -1, 0, 2, 9]), opset: 9, target: 13, expect: [-1, 0, 0, 0, 1]
}

define horner(sum, x, coefficient) {
  => Add(Mul(sum, x), coefficient)
}

# A minimax fit of atanh(erf(x)) / x, as a polynomial in x². Its relative error in erf is below 1e-7.
adapt erf {
  match Erf(x)
  require is_float(x)
  require dtype(x) != f64 else "it needs more precision than float32"
  let near = Clip(widened(x), -4.0, 4.0)
  let s = Mul(near, near)
  let high = horner(horner(horner(1.418978409e-07, s, -5.669090301e-06), s, 8.764017559e-05), s, -6.197901583e-04)
  => rounded_like(Tanh(Mul(near, horner(horner(horner(high, s, -1.918265513e-04), s, 0.1027690548), s, 1.128379274))),
    x)
  check x: within(f32[256], -5, 5) | input([-inf, 0.0, nan]), target: 8, tolerance: 1e-6
}
