# For toolchains that may shift a quantized tensor into another type, which only the ops that know its scale make up for.
from onnxc.patterns.targets.quantized_readers import is_read_as_numbers

rewrite steps_in_floats {
  match y = QuantizeLinear(x, const scale, const zero, axis=_, saturate=_)
  require dtype(x) == f32 and size(scale) == 1 and dtype(zero) == u8 and is_read_as_numbers(y)
  => Cast(Clip(Add(Round(Div(x, item(scale))), item(zero)), 0.0, 255.0), to=u8)
  check x: within(f32[2,3], -3, 3), scale: 0.013, zero: u8(120)
}
