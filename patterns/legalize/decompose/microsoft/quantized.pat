# A QLinear op is its float op between DequantizeLinear and QuantizeLinear. onnxruntime's kernels round in their own
# ways, so a result that is almost halfway between two steps may differ by one step.
from "activations.pat" import plus
from onnxc.patterns.common.pool_windows import setting
from onnxc.patterns.legalize.decompose.microsoft.quantized import dequantized_triples

define scalar(x) {
  when x == none or rank(x) == 0 => x
  => Reshape(x, i64([]))
}

define real(x, scale, zero) {
  => DequantizeLinear(x, scalar(scale), scalar(zero))
}

# Where the zero point is missing, the result takes the type of `y`.
define quantized(x, scale, zero, y) {
  => QuantizeLinear(x, scalar(scale), like(y, 0) if zero == none else scalar(zero))
}

define channels_first(x, is_last) {
  => Transpose(x, perm=[0, rank(x) - 1, *range(1, rank(x) - 1)]) if is_last else x
}

define channels_back(x, is_last) {
  => Transpose(x, perm=[0, *range(2, rank(x)), 1]) if is_last else x
}

adapt microsoft_quantize {
  match com.microsoft.QuantizeLinear(x, scale, zero?, axis=axis?)
  => QuantizeLinear(x, scale, zero, axis=axis)
  check x: f32[2,3], scale: 0.013, zero: u8(120) | i8(-3) | i16(7) | u16(900), opset: 17 | 21
  check x: f32[3,3], scale: [0.013, 0.021, 0.034], zero: i8[3], axis: none | 0 | -1
}

adapt microsoft_dequantize {
  match com.microsoft.DequantizeLinear(x, scale, zero?, axis=axis?)
  => DequantizeLinear(x, scale, zero, axis=axis)
  check x: i16[2,3], scale: 0.013, zero: none | i16(7), opset: 17 | 21
  check x: i8[3,3], scale: f32[3], zero: i8[3], axis: none | 0 | -1
}

adapt qlinear_arithmetic for Q in com.microsoft.QLinearAdd | com.microsoft.QLinearMul {
  match y = Q(a, a_scale, a_zero?, b, b_scale, b_zero?, y_scale, y_zero?)
  let left = real(a, a_scale, a_zero)
  let right = real(b, b_scale, b_zero)
  => quantized(Add(left, right) if Q == "com.microsoft.QLinearAdd" else Mul(left, right), y_scale, y_zero, y)
  check a: within(i8[2,3], -128, 127), a_scale: 0.0131, a_zero: i8(3), b: i8[3], b_scale: 0.2173,
    b_zero: i8(-2), y_scale: 0.0377, y_zero: none | i8(5)
}

adapt qlinear_sigmoid {
  match y = com.microsoft.QLinearSigmoid(x, scale, zero?, y_scale, y_zero?)
  => quantized(Sigmoid(real(x, scale, zero)), y_scale, y_zero, y)
  check x: within(u8[4,8], 0, 255), scale: 0.0313, zero: u8(128), y_scale: 0.0041, y_zero: u8(3)
}

adapt qlinear_leaky_relu {
  match y = com.microsoft.QLinearLeakyRelu(x, scale, zero?, y_scale, y_zero?, alpha=alpha)
  => quantized(LeakyRelu(real(x, scale, zero), alpha=alpha), y_scale, y_zero, y)
  check x: within(u8[4,8], 0, 255), scale: 0.0313, zero: u8(128), y_scale: 0.0219, y_zero: u8(30), alpha: 0.2
}

adapt qlinear_softmax {
  match y = com.microsoft.QLinearSoftmax(x, scale, zero?, y_scale, y_zero, axis=axis, opset=version)
  let scores = real(x, scale, zero)
  # The kernel rounds 1 / y_scale down to a whole number.
  let step = y_scale if is_const(y_scale) and item(y_scale) > 0 and 1 / item(y_scale) % 1 == 0
    else Reciprocal(Floor(Reciprocal(y_scale)))
  => quantized(Softmax(scores, axis=axis) if version >= 13 else Softmax@11(scores, axis=axis), step, y_zero, y)
  check x: within(u8[2,3,4], 0, 255), scale: 0.0131, zero: u8(128), y_scale: 0.00390625 | 0.0917, y_zero: u8(0),
    axis: 1 | -1, version: 11 | 13
}

adapt qlinear_average_pool {
  match y = com.microsoft.QLinearAveragePool(x, scale, zero?, y_scale, y_zero?, channels_last=last, **rest)
  require not (setting(rest, "ceil_mode") and setting(rest, "count_include_pad"))
    else "unlike AveragePool, it also counts the part of a window that lies beyond the padding"
  let means = AveragePool(channels_first(real(x, scale, zero), last), **rest)
  => quantized(channels_back(means, last), y_scale, y_zero, y)
  check x: within(u8[1,4,5,4], 0, 255), scale: 0.0131, zero: u8(128), y_scale: 0.0097, y_zero: u8(120), last: 0 | 1,
    kernel_shape: [3,2], strides: [2,1], pads: none | [1,0,1,1], count_include_pad: 0 | 1
}

adapt qlinear_global_average_pool {
  match y = com.microsoft.QLinearGlobalAveragePool(x, scale, zero, y_scale, y_zero, channels_last=last)
  => quantized(channels_back(GlobalAveragePool(channels_first(real(x, scale, zero), last)), last), y_scale, y_zero, y)
  check x: within(u8[2,4,5,3], 0, 255), scale: 0.0131, zero: u8(128), y_scale: 0.0097, y_zero: u8(120), last: 0 | 1
}

adapt qlinear_reduce_mean {
  match y = com.microsoft.QLinearReduceMean(x, scale, zero?, y_scale, y_zero?, axes=axes, keepdims=keep)
  => quantized(ReduceMean(real(x, scale, zero), axes=axes, keepdims=keep), y_scale, y_zero, y)
  check x: input(u8([[1, 5], [9, 13]])), scale: 0.5, zero: u8(1), y_scale: 0.25, y_zero: u8(2), axes: [1], keep: 0,
    expect: [6, 22]
}

adapt qlinear_concat {
  match y = com.microsoft.QLinearConcat(y_scale, y_zero, *triples, axis=axis)
  => quantized(Concat(*dequantized_triples(triples), axis=axis), y_scale, y_zero, y)
  check y_scale: 0.0219, y_zero: u8(9), axis: 0 | -1,
    triples: [within(u8[2,3], 0, 255), f32(0.0131), u8(3), within(u8[2,3], 0, 255), f32(0.0219), u8(9)]
}

adapt qlinear_where {
  match y = com.microsoft.QLinearWhere(choice, a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero)
  => quantized(Where(choice, real(a, a_scale, a_zero), real(b, b_scale, b_zero)), y_scale, y_zero, y)
  check choice: bool[2,3], a: within(u8[2,3], 0, 255), a_scale: 0.0131, a_zero: u8(3), b: u8[3], b_scale: 0.2173,
    b_zero: u8(2), y_scale: 0.0377, y_zero: u8(50)
}

adapt microsoft_qlinear_conv {
  match com.microsoft.QLinearConv(x, channels_last=last, **rest)
  => channels_back(QLinearConv(channels_first(x, last), **rest), last)
  check x: within(u8[1,3,3,3], 0, 255), x_scale: 0.013, x_zero_point: u8(120), w: within(u8[4,3,2,2], 0, 255),
    w_scale: 0.021, w_zero_point: u8(130), y_scale: 0.073, y_zero_point: u8(100), last: 0 | 1
}

adapt qgemm {
  match y = com.microsoft.QGemm(a, a_scale, a_zero, b, b_scale, b_zero, c?, y_scale?, y_zero?, alpha=alpha,
    transA=flip_a, transB=flip_b)
  let sums = MatMulInteger(Transpose(a, perm=[1,0]) if flip_a else a, Transpose(b, perm=[1,0]) if flip_b else b,
    a_zero, b_zero)
  let product = Mul(Cast(plus(sums, c), to=f32), Mul(Mul(a_scale, b_scale), alpha))
  => product if y_scale == none else quantized(product, y_scale, y_zero, y)
  check a: within(u8[3,3], 0, 255), a_scale: 0.0131, a_zero: u8(120), b: within(i8[3,3], -60, 60), b_scale: f32[3],
    b_zero: i8[3], c: none | i32[3], alpha: 0.5, flip_a: 0 | 1, flip_b: 0 | 1
  check a: within(u8[2,3], 0, 255), a_scale: 0.0131, a_zero: u8(120), b: within(u8[3,4], 0, 255), b_scale: 0.0219,
    b_zero: u8(130), c: i32[4], y_scale: 0.0377, y_zero: u8(100), alpha: 1.0, flip_a: 0, flip_b: 0
}

define integer_product(a, b, a_scale, b_scale, a_zero, b_zero, bias) {
  require bias == none or rank(b) <= 2 or size(b_scale) == 1 else "onnxruntime would scale its bias too"
  let sums = Cast(MatMulInteger(a, b, a_zero, b_zero), to=f32)
  => rounded_like(plus(Mul(sums, Mul(as_type(a_scale, f32), as_type(b_scale, f32))), bias), b_scale)
}

adapt matmul_integer_to_float {
  match com.microsoft.MatMulIntegerToFloat(a, b, a_scale, b_scale, a_zero?, b_zero?, bias?)
  => integer_product(a, b, a_scale, b_scale, a_zero, b_zero, bias)
  check a: within(u8[2,2,3], 0, 255), b: within(i8[3,4], -60, 60), a_scale: [0.013], b_scale: [0.021] | f32[4],
    a_zero: none | u8([120]), bias: none | f32[4]
  check a: u8[2,3], b: u8[3,4], a_scale: 0.013, b_scale: f32[4], a_zero: u8(3), b_zero: u8[4]
}

adapt dynamic_quantize_matmul {
  match com.microsoft.DynamicQuantizeMatMul(a, b, b_scale, b_zero?, bias?)
  let steps, a_scale, a_zero = DynamicQuantizeLinear(a)
  => integer_product(steps, b, a_scale, b_scale, a_zero, b_zero, bias)
  check a: f32[2,2,3], b: within(i8[3,4], -60, 60), b_scale: f32[4], b_zero: none | i8[4], bias: none | f32[4]
}
