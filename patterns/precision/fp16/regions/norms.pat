# Written-out normalizations. Squares pass 65504 long before the data does, and vanish long before it does.
# Where a spelling is not matched here, the range analysis still follows the squares.

pattern mean(x) {
  match ReduceMean(x, **_) | GlobalAveragePool(x) | Div(ReduceSum(x, **_), count) | Mul(ReduceSum(x, **_), const share)
}

pattern square(x) {
  match Mul(x, x) | Pow(x, 2.0)
}

pattern mean_square(x) {
  match ReduceMean(square(x), **_) | Div(ReduceSum(square(x), **_), count) | Mul(ReduceSum(square(x), **_), const share)
}

# Where the mean is far from zero, rounding it costs more than the deviations have to spare.
repair fp16_centring {
  match Sub(x, mean(x))
  => computed_in(f32)
  check x: within(f16[1,2,256], 300, 310), count: 256, share: 0.00390625, axes: [-1], tolerance: 0.2
}

# This also matches the second half of layer, instance and group norms, after the mean is subtracted.
repair fp16_rms_norm {
  match guarded = Add(mean_square(x), const eps)
  match root = Sqrt(guarded)
  match Div(x, root) | Mul(x, Reciprocal(root) | Div(1.0, root) | Pow(guarded, -0.5))
  => computed_in(f32)
  check x: within(f16[2,64], -20, 20), eps: 1e-5, count: 64, share: 0.015625, axes: [-1]
  check x: input(f16([[300, -300]])), eps: 1e-5, count: 2, share: 0.5, axes: [-1], expect: f16([[1, -1]])
}

# E[x^2] - E[x]^2 is a small difference of large numbers.
repair fp16_one_pass_variance {
  match Sub(mean_square(x), square(ReduceMean(x, **_)))
  => computed_in(f32)
  check x: input(f16([[299, 301]])), count: 2, share: 0.5, axes: [-1], expect: f16([[1]])
}

repair fp16_l2_norm {
  match length = ReduceL2(x, **_) | Sqrt(ReduceSum(square(x), **_))
  match Div(x, length | Max(length, const eps) | Add(length, const eps))
  => computed_in(f32)
  check x: input(f16([[300, 400]])), eps: 1e-4, axes: [-1], expect: f16([[0.6, 0.8]])
}

repair fp16_batch_statistics {
  match BatchNormalization(x, scale, bias, mean, var, training_mode=1, **_)
  => computed_in(f32)
  check x: f16[4,2,8], scale: f16[2], bias: f16[2], mean: f16[2], var: f16([1, 2]), outputs: 3
}

# Below this, float16 has too few digits left for the variance.
repair fp16_tiny_variance {
  match BatchNormalization(x, scale, bias, mean, const var, epsilon=eps, **_)
  require size(var) > 0 and min(elements(var)) + eps < 4e-6 else "float16 holds the variance well enough"
  => computed_in(f32)
  check x: f16[4,2,8], scale: f16[2], bias: f16[2], mean: f16[2], var: f16([0, 2]), eps: 1e-6
}
