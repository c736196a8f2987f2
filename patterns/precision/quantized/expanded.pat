# onnxruntime folds these ops as it loads a model, but runs a DequantizeLinear each time.
pattern stored_weight(w, scale, axis) {
  match DequantizeLinear(const w, const scale, const zero, axis=axis)
  require dtype(w) in [i8, i16] and 0 <= axis < rank(w) and shape(scale) == [dim(w, axis)] and is_filled(zero, 0)
}

define expanded(w, scale, axis) {
  => Mul(Cast(w, to=dtype(scale)), Reshape(scale, [dim(w, axis)] + [1] * (rank(w) - axis - 1)))
}

rewrite expand_weight_on_load {
  match stored_weight(w, scale, axis)
  => expanded(w, scale, axis)
  check w: i8[3,3,2], scale: f32[3], zero: i8([0, 0, 0]), axis: 0 | 1
}
