# For a toolchain without quantized tensors, the round trip through integers is done in floats.
from "onnxc/legalize/decompose/quantization.pat" import product_in_floats
from onnxc.patterns.common.neighbours import is_legal
from onnxc.patterns.legalize.decompose.index_tables import per_element

rewrite round_in_floats {
  match steps = QuantizeLinear(x, const scale, const zero, axis=axis, saturate=_)
  match y = DequantizeLinear(shared steps, scale, zero, axis=axis)
  require not is_legal(steps, y)
  require dtype(x) == f32 and dtype(scale) == f32 and dtype(zero) in [u8, i8]
  let least = 0 if dtype(zero) == u8 else -128
  let step = per_element(scale, x, axis, 0)
  let centre = per_element(f32(zero), x, axis, 0)
  let rounded = Round(Div(x, step))
  when size(zero) == 1 => Mul(Clip(rounded, least - item(zero), least + 255 - item(zero)), step)
  => Mul(Min(Max(rounded, Sub(least, centre)), Sub(least + 255, centre)), step)
  check x: within(f32[2,3], -3, 3), scale: 0.013, zero: u8(120) | i8(-3), axis: 1, without: "QuantizeLinear"
  check x: within(f32[2,2], -3, 3), scale: [0.013, 0.1], zero: i8([5, -100]), axis: 0 | 1, without: "QuantizeLinear"
}

rewrite multiply_bytes_in_floats {
  match sums = MatMulInteger(a, b, a_zero?, b_zero?)
  match Cast(sums, to=f32)
  require not is_legal(sums) and known(rank(a))
  => product_in_floats(a, b, a_zero, b_zero)
  check a: u8[2,3], b: i8[3,4], a_zero: none | u8(128), b_zero: none | i8[4], without: "MatMulInteger"
}
