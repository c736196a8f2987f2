# onnxruntime's optimizer quantizes a float weight whose layer stands between pairs. It gives the whole weight one scale,
# with levels that saturate. So a layer that is to stay in float gets its input from plain ops.
from onnxc.patterns.common.neighbours import is_read_in_float

rewrite dequantize_by_plain_ops {
  match y = DequantizeLinear(x, const scale, const zero, axis=_)
  require dtype(x) == u8 and dtype(scale) == f32 and rank(scale) == 0 and rank(zero) == 0 and not is_const(x)
  prefer is_read_in_float(y)
  let steps = Cast(x, to=f32)
  => Mul(steps if item(zero) == 0 else Sub(steps, item(zero)), scale)
  check x: u8[2,3], scale: 0.013, zero: u8(0) | u8(120)
}
