# The standard lets a norm's scale and bias broadcast, which older kernels do not.

illegal layer_norm_with_broadcast_scale {
  match LayerNormalization(x, scale, bias?, axis=axis, **_)
  let needed = shape(x)[axis:]
  when is_static(needed) and is_static(shape(scale)) and shape(scale) != needed =>
    refuse("a norm's scale cannot broadcast")
  when bias != none and is_static(needed) and is_static(shape(bias)) and shape(bias) != needed
    => refuse("a norm's bias cannot broadcast")
  check x: f32[2,3], scale: f32[1], axis: -1
  check x: f32[2,3], scale: f32[3], axis: -1, bias: f32[1]
  allow x: f32[2,3], scale: f32[3], axis: -1
}
