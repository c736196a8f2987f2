# What is left of normalizations after fusion has no scale, and the fused ops need one.
from "onnxc/simplify/fuse/norms.pat" import first_axis, standardized, unit_power

define ones(x, axis) {
  require is_static(shape(x)[axis:]) else "the normalized dims are not known"
  => ConstantOfShape(shape(x)[axis:], value=like(x, [1]))
}

rewrite fuse_bare_layer_norm {
  match standardized(x, eps, axes)
  require has_op("LayerNormalization") else "the opset has no LayerNormalization"
  let axis = first_axis(x, axes)
  => LayerNormalization(x, ones(x, axis), axis=axis, epsilon=item(eps))
  check x: f32[2,3,4], eps: 1e-2, axes: [-1]
}

rewrite fuse_bare_rms_norm {
  match unit_power(x, eps, axes)
  require has_op("RMSNormalization") else "the opset has no RMSNormalization"
  let axis = first_axis(x, axes)
  => RMSNormalization(x, ones(x, axis), axis=axis, epsilon=item(eps))
  check x: f32[2,3,4], eps: 1e-2, axes: [-1]
}
