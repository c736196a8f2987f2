from onnxc.patterns.common.neighbours import is_read_beside

# Runtimes fold these ops as they load a model, but run a DequantizeLinear each time.
rewrite expand_weight_on_load {
  match y = DequantizeLinear(const w, const scale, const zero, axis=axis)
  require dtype(w) in [i8, i16] and 0 <= axis < rank(w) and shape(scale) == [dim(w, axis)] and is_filled(zero, 0)
  prefer dtype(w) != i8 or dtype(scale) != f32 or not is_read_beside(y, "DequantizeLinear")
    else "the toolchain may fuse it into an integer kernel"
  => Mul(Cast(w, to=dtype(scale)), Reshape(scale, [dim(w, axis)] + [1] * (rank(w) - axis - 1)))
  check w: i8[3,3,2], scale: f32[3], zero: i8([0, 0, 0]), axis: 0 | 1
  check w: i16[3,2], scale: f32[3], zero: i16([0, 0, 0]), axis: 0
}
