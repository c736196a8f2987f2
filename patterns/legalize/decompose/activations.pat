define scaled(x, factor) {
  when factor == 1 => x
  => Mul(x, factor)
}

define hyperbolic_gelu(x) {
  => Tanh(Mul(x, Add(Mul(Mul(x, x), 0.044715 * 0.7978845608028654), 0.7978845608028654)))
}

adapt relu {
  match Relu(x)
  => Max(x, 0)
  check x: f32[4,8] | i32[9] | input([-9007199254740993, 9007199254740993]), opset: 14, target: 11
}

adapt leaky_relu {
  match LeakyRelu(x, alpha=alpha)
  => Sub(Relu(x), Mul(Relu(Neg(x)), alpha))
  check x: f32[4,8] | input([-inf, inf, nan]), alpha: 0.1 | -2.0
}

adapt prelu {
  match PRelu(x, slope)
  # An infinite slope would turn the zeros into NaN.
  when is_float(x) and max([0, *elements(abs(array(slope)))]) < inf => Sub(Relu(x), Mul(Relu(Neg(x)), slope))
  => Where(Less(x, 0), Mul(x, slope), x)
  check x: f32[2,3,4], slope: const f32[3,1] | f32[]
  check x: input([-3, 4]), slope: [2], expect: [-6, 4]
}

adapt elu {
  match Elu(x, alpha=alpha)
  let wide = widened(x)
  => rounded_like(Add(Relu(wide), scaled(Expm1(Neg(Relu(Neg(wide)))), alpha)), x)
  check x: f32[4,8] | f16[8] | input([-inf, 200.0, nan]), alpha: 1.0 | -0.5
}

adapt selu {
  match Selu(x, alpha=alpha, gamma=gamma)
  => Mul(Elu(x, alpha=alpha), gamma)
  check x: f32[4,8], alpha: 1.5, gamma: 1.1
}

adapt celu {
  match Celu(x, alpha=alpha)
  let wide = widened(x)
  let negative_part = Neg(Relu(Neg(wide)))
  when alpha > 0 and dtype(x) == f32 => scaled(Elu(scaled(x, 1 / alpha)), alpha)
  => rounded_like(Add(Relu(wide), Mul(Expm1(Div(negative_part, alpha)), alpha)), x)
  check x: f32[4,8], alpha: 2.0 | -2.0, target: 11
}

adapt thresholded_relu {
  match ThresholdedRelu(x, alpha=alpha)
  => Where(Greater(widened(x), alpha), x, 0.0)
  check x: f32[4,8] | input([-inf, inf, nan, 0.5]), alpha: 0.5 | -1.0, target: 9
}

adapt shrink {
  match Shrink(x, bias=bias, lambd=lambd)
  require dtype(x) not in [i64, u64] else "no float holds every 64-bit integer"
  let wide = widened(x) if is_float(x) else as_type(x, f64)
  => rounded_like(Where(Less(wide, -lambd), Add(wide, bias), Where(Greater(wide, lambd), Sub(wide, bias), 0.0)), x)
  check x: f32[4,8] | i32[9], bias: 0.0 | 1.5, lambd: 0.5
}

adapt sigmoid {
  match Sigmoid(x)
  => rounded_like(Reciprocal(Add(Exp(Neg(widened(x))), 1.0)), x)
  check x: f32[4,8] | input([-inf, -200.0, 200.0, inf])
}

adapt hard_sigmoid {
  match HardSigmoid(x, alpha=alpha, beta=beta)
  => Clip(Add(Mul(x, alpha), beta), 0.0, 1.0)
  check x: within(f32[4,8], -5, 5), alpha: 0.3, beta: 0.4
}

adapt hard_swish {
  match HardSwish(x)
  => Mul(x, HardSigmoid(x, alpha=1 / 6, beta=0.5))
  check x: within(f32[4,8], -5, 5)
}

adapt softplus {
  match Softplus(x)
  let wide = widened(x)
  => rounded_like(Add(Relu(wide), Log1p(Exp(Neg(Abs(wide))))), x)
  check x: f32[4,8] | input([-200.0, -20.0, 200.0, inf])
}

adapt softsign {
  match Softsign(x)
  => Div(x, Add(Abs(x), 1.0))
  check x: f32[4,8]
}

adapt mish {
  match Mish(x)
  => Mul(x, Tanh(Softplus(x)))
  check x: within(f32[4,8], -30, 30), target: 17
}

adapt swish {
  match Swish(x, alpha=alpha)
  => Mul(x, Sigmoid(scaled(x, alpha)))
  check x: within(f32[4,8], -5, 5), alpha: 1.0 | 0.5, target: 17
}

adapt gelu {
  match Gelu(x, approximate=approximate)
  let wide = widened(x)
  when approximate == "tanh" => rounded_like(Mul(Mul(wide, 0.5), Add(hyperbolic_gelu(wide), 1.0)), x)
  => rounded_like(Mul(Mul(wide, Add(Erf(Div(wide, sqrt(2))), 1.0)), 0.5), x)
  check x: within(f32[4,8], -5, 5) | f16[8], approximate: "none" | "tanh", target: 9 | 17
}

adapt swiglu {
  match SwiGLU(a, b, alpha=alpha)
  => Mul(Swish(a, alpha=alpha), b)
  check a: f32[4,8], b: f32[4,8], alpha: 1.0 | 0.5, target: 17
}

adapt geglu {
  match GeGLU(a, b, approximate=approximate)
  => rounded_like(Mul(Gelu(widened(a), approximate=approximate), widened(b)), a)
  check a: f32[4,8], b: f32[4,8], approximate: "none" | "tanh", target: 20
}
