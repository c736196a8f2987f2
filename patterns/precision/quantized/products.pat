# onnxruntime's product of levels, whose result is a float.
from "chains.pat" import activation, weight
from onnxc.patterns.precision.quantized.levels import cannot_saturate, is_ordinary, windows_as_rows

rewrite integer_product {
  match MatMul(activation(x, x_scale, x_zero),
    weight(w, w_scale, w_zero, 1) | Transpose(weight(table, w_scale, w_zero, 0)))
  let steps = w if table == none else table
  require rank(steps) == 2 and size(steps) > 0 and is_ordinary(x_scale, w_scale)
  require cannot_saturate(steps, 1 if table == none else 0)
  => com.microsoft.MatMulIntegerToFloat(x, w or Transpose(table), x_scale, w_scale, x_zero)
  check x: u8[2,3,4] | u8[4] | u8[0,4], x_scale: 0.013, x_zero: u8(120), w: within(i8[4,2], -60, 60),
    table: within(i8[2,4], -60, 60), w_scale: [0.5, 0.25], w_zero: i8([0, 0])
}

rewrite integer_product_with_bias {
  match Add(com.microsoft.MatMulIntegerToFloat(x, w, x_scale, w_scale, x_zero), const bias)
  require dtype(bias) == f32 and rank(w) == 2 and rank(x_scale) == 0 and shape(bias) == [dim(w, 1)]
  => com.microsoft.MatMulIntegerToFloat(x, w, x_scale, w_scale, x_zero, bias=bias)
  check x: u8[3,4], x_scale: 0.013, x_zero: u8(120), w: within(i8[4,2], -60, 60), w_scale: [0.5, 0.25], bias: f32[2]
}

# ConvInteger, the one kernel with a wide result, is slower than float.
rewrite integer_convolution_as_product {
  match y = Conv(activation(x, x_scale, x_zero), weight(w, w_scale, w_zero, 0), const bias?, group=1,
    auto_pad="NOTSET" | "VALID", **rest)
  require size(w) > 0 and is_ordinary(x_scale, w_scale) and cannot_saturate(w, 0)
  prefer prod(shape(w)[2:]) == 1 or min(shape(w)[:2]) >= 32 else "laying out its windows would take longer"
  let last = rank(w) - 1
  let rows = windows_as_rows(Transpose(x, perm=[0, *range(2, last + 1), 1]), x_zero, shape(w)[2:], rest)
  let matrix = Reshape(Transpose(w, perm=[*range(2, last + 1), 1, 0]), [-1, dim(w, 0)])
  => Transpose(com.microsoft.MatMulIntegerToFloat(rows, matrix, x_scale, w_scale, x_zero, bias=bias),
    perm=[0, last, *range(1, last)])
  check x: u8[2,3,5,4], x_scale: 0.013, x_zero: u8(120), w: within(i8[2,3,1,1], -60, 60), w_scale: [0.5, 0.25],
    w_zero: i8([0, 0]), bias: none | f32[2], strides: [1,1] | [2,3], pads: none | [1,0,0,2]
  check x: u8[2,3,7,6], x_scale: 0.013, x_zero: u8(120), w: within(i8[2,3,3,2], -60, 60), w_scale: [0.5, 0.25],
    w_zero: i8([0, 0]), bias: f32[2], strides: [1,1] | [2,3], dilations: [1,1] | [2,3], pads: none | [1,0,2,1]
  check x: u8[2,3,9], x_scale: 0.013, x_zero: u8(120), w: within(i8[2,3,3], -60, 60), w_scale: [0.5, 0.25],
    w_zero: i8([0, 0]), strides: [2], dilations: [1] | [3], pads: [2,1]
  check x: u8[1,3,4,5,3], x_scale: 0.013, x_zero: u8(120), w: within(i8[2,3,2,3,1], -60, 60), w_scale: [0.5, 0.25],
    w_zero: i8([0, 0]), strides: [1,2,2], dilations: [2,1,1], pads: none | [1,0,1,0,2,0]
}

illegal float_op_between_pairs for Op in Add | Conv | GlobalAveragePool | MatMul | MaxPool {
  match Op(DequantizeLinear(x, **_), **_)
  => refuse("no integer kernel takes this ", Op)
  check Op: "Add" | "MatMul", x: u8[2,2], x_scale: 0.5, B: f32[2,2]
  check Op: "Conv" | "GlobalAveragePool" | "MaxPool", x: u8[1,1,2], x_scale: 0.5, W: f32[1,1,1], kernel_shape: [1],
    opset: 22
}
