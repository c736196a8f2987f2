from "shape_math.pat" import typed

# Axes other than the channel's.
define others(x) {
  => [0, *range(2, rank(x))]
}

define per_channel(x, values) {
  when rank(x) <= 2 => values
  => Unsqueeze(values, axes=range(1, rank(x) - 1))
}

define blend(running, current, momentum) {
  => typed(Add(Mul(typed(running, dtype(current)), momentum), Mul(current, 1 - momentum)), dtype(running))
}

adapt batch_norm_test_flag {
  match *ys = BatchNormalization@6(x, scale, b, mean, var, is_test=test, **rest)
  require test or len(ys) > 1 else "is_test=0 asks for training, but a single output for inference"
  when test => BatchNormalization@7(x, scale, b, mean, var, outputs=1, **rest)
  => BatchNormalization@7(x, scale, b, mean, var, outputs=5, **rest)
  check x: input([[3.0]]), scale: [2.0], b: [1.0], mean: [1.0], var: [4.0], test: 1, ys: 1, expect: [[3]]
  check x: input([[0.0], [4.0]]), scale: [2.0], b: [1.0], mean: [0.0], var: [0.0], momentum: 0.5, test: 0, ys: 3,
    expect: [[[-1], [3]], [1], [2]], target: 14
}

# With spatial=0, each position has parameters of its own.
adapt batch_norm_per_position {
  match *ys = BatchNormalization@7(x, scale, b, mean, var, spatial=0, epsilon=eps, momentum=_)
  require len(ys) == 1 else "it is training"
  when rank(scale) == 1 => BatchNormalization@9(x, scale, b, mean, var, epsilon=eps)
  => Add(Mul(Sub(x, mean), Div(scale, Sqrt(Add(var, eps)))), b)
  check x: f32["n",2,3], scale: f32[2,3], b: f32[2,3], mean: f32[2,3], var: within(f32[2,3], 1, 2), eps: 0.1, ys: 1
  check x: f32[2,3], scale: f32[3], b: f32[3], mean: f32[3], var: within(f32[3], 1, 2), eps: 0.1, ys: 1
}

adapt batch_norm_training_flag {
  match y, new_mean, new_var, saved_mean, saved_var = BatchNormalization@9(x, scale, b, mean, var, **rest)
  require not used(saved_var) else "saved_var is used, and runtimes disagree on what it holds"
  let normal, means, vars = BatchNormalization@14(x, scale, b, mean, var, training_mode=1, **rest)
  when not (new_mean or new_var or saved_mean or saved_var) =>
    BatchNormalization@14(x, scale, b, mean, var, outputs=1, **rest)
  => normal, means, vars, ReduceMean(x, axes=others(x), keepdims=0) if used(saved_mean) else none
  check x: f32[2,3,4], scale: f32[3], b: f32[3], mean: f32[3], var: within(f32[3], 1, 2), epsilon: 0.1, outputs: 1
  check x: input([[0.0], [4.0]]), scale: [2.0], b: [1.0], mean: [0.0], var: [0.0], momentum: 0.5, saved_var: none,
    expect: [[[-1], [3]], [1], [2], [2]]
}

define trained(x, scale, b, mean, var, eps, m) {
  let wide = f64 if f64 in [dtype(x), dtype(mean)] else f32
  let data = typed(x, wide)
  let centre = ReduceMean(data, axes=others(x), keepdims=0)
  let centred = Sub(data, per_channel(x, centre))
  let spread = ReduceMean(Mul(centred, centred), axes=others(x), keepdims=0)
  let gain = Div(typed(scale, wide), Sqrt(Add(spread, eps)))
  let y = Add(Mul(centred, per_channel(x, gain)), per_channel(x, typed(b, wide)))
  => typed(y, dtype(x)), blend(mean, centre, m), blend(var, spread, m)
}

# Training is spelt out, since few runtimes train with the older version.
adapt batch_norm_without_training_flag {
  match BatchNormalization@14(x, scale, b, mean, var, training_mode=training, epsilon=eps, momentum=m)
  when training => trained(x, scale, b, mean, var, eps, m)
  => BatchNormalization@9(x, scale, b, mean, var, epsilon=eps, momentum=m)
  check x: f32[2,3,4] | f32[4,3], scale: f32[3], b: f32[3], mean: f32[3], var: within(f32[3], 1, 2), eps: 0.1, m: 0.7,
    training: 1, outputs: 3
  check x: f32[2,3,4], scale: f32[3], b: f32[3], mean: f32[3], var: within(f32[3], 1, 2), eps: 0.1, m: 0.7, training: 0
}
