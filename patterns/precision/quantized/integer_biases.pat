# onnxruntime fuses a product with a float bias into a float Gemm, which then expands its weight on each run.
from "chains.pat" import activation, weight
from onnxc.patterns.precision.quantized.levels import is_ordinary

rewrite bias_in_levels {
  match product = MatMul(activation(x, x_scale, x_zero),
    weight(w, w_scale, w_zero, 1) | Transpose(weight(table, w_scale, w_zero, 0)))
  match Add(product, const bias)
  let steps = [item(x_scale) * each for each in elements(w_scale)]
  require dtype(bias) == f32 and rank(w if table == none else table) == 2 and shape(bias) == shape(w_scale)
    and size(bias) > 0
  require is_ordinary(x_scale, w_scale) and all([abs(b) < 2**30 * step for b, step in elements(bias), steps])
  require approximates(1 / 255)
  => Add(product, DequantizeLinear(i32([floor(b / step + 0.5) for b, step in elements(bias), steps]), f32(steps),
    axis=0))
  check x: u8[3,4], x_scale: 0.013, x_zero: u8(120), w: i8[4,2], table: i8[2,4], w_scale: [0.05, 0.025],
    w_zero: i8([0, 0]), bias: f32[2], measured: true
}
