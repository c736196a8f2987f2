# The experimental ops, as onnxruntime computes them.

adapt experimental_affine {
  match leftover.experimental.Affine(x, alpha=alpha, beta=beta)
  => Add(Mul(x, alpha), beta)
  check x: input([1.0, -2.0]), alpha: 2.0, beta: 0.5, expect: [2.5, -3.5]
}

adapt experimental_scale {
  match leftover.experimental.Scale(x, scale=scale)
  => Mul(x, scale)
  check x: input([1.0, -2.0]), scale: 2.0, expect: [2, -4]
}

adapt experimental_scaled_tanh {
  match leftover.experimental.ScaledTanh(x, alpha=alpha, beta=beta)
  => Mul(Tanh(Mul(x, beta)), alpha)
  check x: input([2.0, -100.0]), alpha: 2.0, beta: 0.5, expect: [1.5231883, -2]
}

adapt experimental_softplus {
  match leftover.experimental.ParametricSoftplus(x, alpha=alpha, beta=beta)
  => Mul(Softplus(Mul(x, beta)), alpha)
  check x: input([0.0, 100.0]), alpha: 3.0, beta: 0.5, expect: [2.0794415, 150]
}

adapt experimental_image_scaler {
  match leftover.experimental.ImageScaler(x, scale=scale, bias=bias?)
  when bias => Add(Mul(x, scale), [[[b]] for b in bias])
  => Mul(x, scale)
  check x: input([[[[1.0, 2.0]], [[3.0, 4.0]]]]), scale: 2.0, bias: [1.0, 5.0], expect: [[[[3, 5]], [[11, 13]]]]
  check x: input([[[[1.0, 2.0]]]]), scale: 2.0, bias: none, expect: [[[[2, 4]]]]
}

# The border is left, top, right and bottom. `scale` is a height and a width, which then replace the last two.
adapt experimental_crop {
  match leftover.experimental.Crop(x, border=border, scale=extent?)
  require len(border) == 4 and min(border) >= 0 and (extent == none or len(extent) in [0, 2])
  let left, top, right, bottom = border
  when extent => Slice(x, [top, left], [top + extent[0], left + extent[1]], [2, 3])
  => Slice(x, [top, left], [-bottom or 2**31 - 1, -right or 2**31 - 1], [2, 3])
  check x: input([[[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]]]), border: [1,0,0,1], extent: none, expect: [[[[2, 3]]]]
  check x: input([[[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]]]), border: [0,1,0,0], extent: [1,2], expect: [[[[4, 5]]]]
}

adapt experimental_mean_variance_norm {
  match leftover.experimental.MeanVarianceNormalization(x, across_channels=across, normalize_variance=scales)
  let axes = [axis for axis in ([0,1,2,3] if across else [0,2,3]) if axis < rank(x)]
  when scales => MeanVarianceNormalization(x, axes=axes)
  => Sub(x, ReduceMean(x, axes=axes))
  check x: input([[[1.0, 5.0], [0.0, 2.0]]]), across: 0, scales: 1, expect: [[[-1, 1], [-1, 1]]]
  check x: input([[[1.0, 5.0], [0.0, 2.0]]]), across: 1, scales: 0, expect: [[[-1, 3], [-2, 0]]]
}

adapt experimental_slice {
  match leftover.experimental.DynamicSlice(x, starts, ends, axes?)
  => Slice(x, starts, ends, axes)
  check x: input([[1.0, 2.0, 3.0]]), starts: input([1]), ends: [9], axes: [1], expect: [[2, 3]]
}

adapt experimental_given_fill {
  match leftover.experimental.GivenTensorFill(shape=dims, values=values)
  require prod(dims) == len(values)
  => Reshape(f32(values), dims)
  check dims: [2,1], values: [1.0, 2.0], expect: [[1], [2]]
}

adapt experimental_constant_fill {
  match leftover.experimental.ConstantFill(x?, dtype=type, extra_shape=extra?, input_as_shape=is_shape, shape=given?,
    value=value)
  require (x == none) != (given == none) else "it needs either an input or a shape"
  let front = i64(given) if x == none else as_type(x, i64) if is_shape else Shape(x)
  => Expand(as_type(f32(value), dtype(type)), Concat(front, i64(extra), axis=0) if extra else front)
  check x: input([2]), type: 1, extra: [1], is_shape: 1, given: none, value: 3.0, expect: [[3], [3]]
  check x: input([7.0]), type: 1, extra: none, is_shape: 0, given: none, value: 3.0, expect: [3]
}

adapt device_copy for C in leftover.experimental.MemcpyFromHost | leftover.experimental.MemcpyToHost {
  match C(x)
  => x
  check x: input([1.0, 2.0]), expect: [1, 2]
}
