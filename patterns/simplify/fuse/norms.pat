# The fused ops keep their statistics in float32, so float64 is left as it is.
from onnxc.patterns.simplify.reduce.data_movement import first_of_last_axes

pattern mean(x, axes) {
  match ReduceMean(x, axes=const axes, keepdims=1, noop_with_empty_axes=_)
}

# x / sqrt(mean(x * x) + eps), over the axes from `axis` on.
pattern unit_power(x, eps, axes) {
  match v = Add(mean(Mul(x, x) | Pow(x, 2.0), axes), const eps)
  match Div(x, Sqrt(v) | Pow(v, 0.5)) | Mul(x, Pow(v, -0.5))
  require dtype(x) in [f32, f16] and is_one_number(eps, x)
}

pattern standardized(x, eps, axes) {
  match unit_power(Sub(x, mean(x, axes)), eps, axes)
}

# A scale or bias in the form that the fused op takes: with just the normalized dims.
define affine(p, x, axis) {
  let dims = shape(x)[axis:]
  when shape(p) == dims => p
  when is_const(p) and rank(p) <= rank(x) and shape(p)[axis:] == dims and size(p) == prod(dims) => Reshape(p, dims)
}

define first_axis(x, axes) {
  let axis = first_of_last_axes(axes, rank(x))
  require axis != none else "the axes are not the last ones"
  require x and nonempty(shape(x)[axis:]) else "there is nothing to normalize"
  => axis
}

rewrite fuse_layer_norm {
  match Mul(standardized(x, eps, axes), g)
  require has_op("LayerNormalization") else "the opset has no LayerNormalization"
  let axis = first_axis(x, axes)
  => LayerNormalization(x, affine(g, x, axis), axis=axis, epsilon=item(eps))
  check x: f32[2,4,4], eps: 1e-2, axes: [-1] | [1], g: f32[4]
  check x: f32[2,3,4], eps: 1e-2, axes: [1,2], g: const f32[1,3,4]
}

rewrite fuse_layer_norm_bias {
  match Add(LayerNormalization(x, g, B=none, axis=axis, **rest), b)
  => LayerNormalization(x, g, affine(b, x, axis % rank(x) - rank(x)), axis=axis, **rest)
  check x: f32[2,4,4], g: f32[4], b: f32[4] | const f32[1,1,4] | const f32[4,1] | f32[2,4,4], axis: -1 | 2
}

rewrite fuse_rms_norm {
  match Mul(unit_power(x, eps, axes), g)
  require has_op("RMSNormalization") else "the opset has no RMSNormalization"
  let axis = first_axis(x, axes)
  => RMSNormalization(x, affine(g, x, axis), axis=axis, epsilon=item(eps))
  check x: f32[2,4,4], eps: 1e-2, axes: [-1] | [1], g: f32[4]
}

rewrite fuse_widened_rms_norm {
  match Mul(Cast(unit_power(Cast(x, to=f32), eps, axes), to=f16), g)
  require has_op("RMSNormalization") and dtype(x) == f16 else "the opset has no RMSNormalization for this"
  let axis = first_axis(x, axes)
  => RMSNormalization(x, affine(g, x, axis), axis=axis, epsilon=item(eps))
  check x: f16[2,8], eps: 1e-2, axes: [-1], g: f16[8]
}

# Keras scales the reciprocal of the deviation first, and applies it to the input and the mean apart.
rewrite fuse_spread_layer_norm {
  match m = mean(x, axes)
  match d = Sub(x, m)
  match root = Sqrt(Add(mean(Mul(d, d) | Pow(d, 2.0), axes), const eps))
  match factor = Div(g, root) | Mul(Reciprocal(root), g)
  match Add(Mul(x, factor), Sub(b, Mul(m, factor)))
  require has_op("LayerNormalization") and dtype(x) == f32 else "the opset has no LayerNormalization for this type"
  require is_one_number(eps, x) else "epsilon is not one number"
  require item(eps) > 0 else "the root may be 0, and then the two forms give other infinities"
  let axis = first_axis(x, axes)
  => LayerNormalization(x, affine(g, x, axis), affine(b, x, axis), axis=axis, epsilon=item(eps))
  check x: f32[2,3,4], eps: 1e-2, axes: [-1], g: f32[4], b: f32[4]
}

# Parallel branches normalize one input, each with its own scale.
rewrite scale_shared_layer_norm {
  match Mul(shared LayerNormalization(x, const ones, axis=-1, epsilon=eps), const g)
  require is_filled(ones, 1) and shape(g) == shape(x)[-1:]
  => LayerNormalization(x, g, epsilon=eps)
  check x: f32[2,4], ones: [1.0, 1.0, 1.0, 1.0], g: f32[4], eps: 1e-2
}
