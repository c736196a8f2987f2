# For a toolchain that fuses pairs itself. A weight that no integer kernel reads should be expanded only once.
from "expanded.pat" import expanded, stored_weight
from onnxc.patterns.common.neighbours import is_read_beside

rewrite expand_weight_of_float_layer {
  match y = stored_weight(w, scale, axis)
  prefer dtype(w) != i8 or dtype(scale) != f32 or not is_read_beside(y, "DequantizeLinear")
  => expanded(w, scale, axis)
  check w: i8[3,3,2], scale: f32[3], zero: i8([0, 0, 0]), axis: 0 | 1
  check w: i16[3,2], scale: f32[3], zero: i16([0, 0, 0]), axis: 0
}
