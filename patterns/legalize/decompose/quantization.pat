from "onnxc/legalize/versions/batch_normalization.pat" import per_channel
from onnxc.patterns.legalize.decompose.bits import bits
from onnxc.patterns.legalize.decompose.exact_products import digit_base, digits, from_digits, product_in_runs
from onnxc.patterns.legalize.decompose.index_tables import per_element
from onnxc.patterns.common.element_types import whole_numbers

define minus(x, zero, type) {
  when zero == none or (is_const(zero) and not any(array(zero))) => as_type(x, type)
  => Sub(as_type(x, type), as_type(zero, type))
}

# Rounds float32 data to the integer type of `y`.
define saturated(x, zero, y) {
  let least, most = whole_numbers(dtype(y))
  let rounded = Round(x)
  => rounded_like(Clip(rounded if zero == none else Add(rounded, as_type(zero, f32)), least, most), y)
}

adapt dequantize_from_bytes {
  match DequantizeLinear(x, scale, zero?, **rest)
  require is_int(x) and bits(dtype(x)) < 8
  let byte = i8 if is_signed(x) else u8
  => DequantizeLinear(Cast(x, to=byte), scale, none if zero == none else Cast(zero, to=byte), **rest)
  check x: i4([-8, 7]), scale: input(0.5), zero: i4(1), target: 13, expect: [-4.5, 3]
}

adapt dequantize {
  match y = DequantizeLinear(x, scale, zero?, axis=axis, block_size=block, output_dtype=_)
  let centred = minus(x, none if zero == none else per_element(zero, x, axis, block), f32)
  => rounded_like(Mul(centred, per_element(as_type(scale, f32), x, axis, block)), y)
  check x: u8[2,3], scale: 0.5, zero: none | u8[], axis: 1, block: 0, target: 9
  check x: i8[2,3,3], scale: f32[3], zero: none | i8[3], axis: 1 | -1, block: 0, target: 11
  check x: i8[2,5] | i8["n",5], scale: f32[2,2], zero: none | i8[2,2], axis: 1 | -1, block: 3, target: 13
}

adapt quantize {
  match y = QuantizeLinear(x, scale, zero?, axis=axis, block_size=block, precision=precision?, saturate=_,
    output_dtype=_)
  require is_int(y) else "the result is a narrow float"
  let type = dtype(precision) if precision else dtype(scale) if dtype(scale) in [f16, bf16] else f32
  let steps = as_type(Div(as_type(x, type), per_element(as_type(scale, type), x, axis, block)), f32)
  => saturated(steps, none if zero == none else per_element(zero, x, axis, block), y)
  check x: input([-900.0, -0.25, 0.25, 0.75, 900.0]), scale: 0.5, zero: none | u8(3) | i8(-3), axis: 1, block: 0,
    precision: none, target: 9
  check x: f32[2,3,3], scale: [0.01, 0.1, 0.2], zero: i8[3], axis: 1 | -1, block: 0, precision: none, target: 11
  check x: f32[2,5], scale: within(f32[2,2], 0.01, 0.1), zero: i16[2,2], axis: 1, block: 3, precision: none, target: 13
}

# A vector of parameters for the left matrix has one for each row.
define per_row(values) {
  when values == none or rank(values) != 1 or size(values) == 1 => values
  => Unsqueeze(values, axes=[1])
}

# Few toolchains multiply matrices of i32. Where float32 cannot hold a sum, `a` is multiplied a digit at a time.
adapt matmul_integer_in_floats {
  match MatMulInteger(a, b, a_zero?, b_zero?)
  let left = minus(a, per_row(a_zero), f32)
  let right = minus(b, b_zero, f32)
  let base = digit_base(b, b_zero, [max(rank(b) - 2, 0)])
  when base != none => from_digits([MatMul(digit, right) for digit in digits(left, base)], base)
  => product_in_runs(left, right)
  check a: within(u8[2,3], 0, 255), b: within(i8[3,4], -50, 50), a_zero: none | u8(128), b_zero: none | i8[4], target: 9
  check a: input(u8([[1], [2]])), b: input(u8([[3, 4]])), a_zero: u8([1, 4]), expect: [[0, 0], [-6, -8]], target: 9
  check a: within(u8[2,601], 0, 9), b: within(u8[601,2], 240, 255) | u8([[255, 1]] * 601), a_zero: u8(255), target: 9
  check a: within(u8[2,1,"k"], 0, 255), b: within(u8["k",3], 0, 255), a_zero: u8(7), b_zero: u8(200), target: 9
}

adapt matmul_integer {
  match MatMulInteger(a, b, a_zero?, b_zero?)
  let type = i32 if opset() >= 9 else f64
  => as_type(MatMul(minus(a, per_row(a_zero), type), minus(b, b_zero, type)), i32)
  check a: unranked(u8[2,3]), b: unranked(u8[3,4]), a_zero: none | u8(128), b_zero: none | u8[4], target: 9
}

# Where the sums become floats anyway, one product in floats differs only by rounding.
define product_in_floats(a, b, a_zero, b_zero) {
  => MatMul(minus(a, per_row(a_zero), f32), minus(b, b_zero, f32))
}

adapt qlinear_matmul {
  match y = QLinearMatMul(a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero)
  require is_int(a) and is_int(b) and is_int(y) else "it has float8 data"
  let factor = Div(Mul(per_row(as_type(a_scale, f32)), as_type(b_scale, f32)), per_row(as_type(y_scale, f32)))
  let sums = Cast(MatMulInteger(a, b, a_zero, b_zero), to=f32) if has_op("MatMulInteger")
    else product_in_floats(a, b, a_zero, b_zero)
  => saturated(Mul(sums, factor), per_row(y_zero), y)
  check a: within(u8[2,3], 0, 255), a_scale: 0.013, a_zero: u8(120), b: within(u8[3,4], 0, 255), b_scale: 0.021,
    b_zero: u8(130), y_scale: 0.037, y_zero: u8(100), target: 9
}

# A toolchain may convolve by a transform, which leaves a whole number slightly off.
define whole(x) {
  => Round(x) if has_op("Round") and opset() >= 11 else x
}

adapt conv_integer {
  match ConvInteger(x, w, x_zero?, w_zero?, **rest)
  let base = digit_base(w, w_zero, range(1, rank(w))) if known(rank(w)) else none
  let type = f64 if base == none else f32
  let centred = minus(x, x_zero, type)
  let filters = minus(w, none if w_zero == none else per_element(w_zero, w, 0, 0), type)
  when base != none => from_digits([whole(Conv(digit, filters, **rest)) for digit in digits(centred, base)], base)
  => Cast(Conv(centred, filters, **rest), to=i32)
  check x: within(u8[1,2,4,4], 0, 255), w: within(u8[3,2,2,2], 0, 255), x_zero: none | u8(128), w_zero: none | u8(9),
    pads: none | [1,1,1,1], target: 9
  check x: within(u8[1,134,3,3], 0, 9), w: within(u8[2,67,3,3], 240, 255), x_zero: u8(255), group: 2, pads: [1,1,1,1],
    target: 9
  check x: input(u8([[[1, 2, 3]]])), w: unranked(u8[1,1,2]), target: 9
}

adapt qlinear_conv {
  match y = QLinearConv(x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, bias?, **rest)
  let sums = ConvInteger(x, w, x_zero, w_zero, **rest)
  let biased = sums if bias == none else Add(sums, per_channel(x, bias))
  => saturated(Mul(Cast(biased, to=f32), per_element(Div(Mul(x_scale, w_scale), y_scale), x, 1, 0)), y_zero, y)
  check x: within(u8[1,2,4,4], 0, 255), x_scale: 0.013, x_zero: u8(120), w: within(u8[3,2,2,2], 0, 255),
    w_scale: 0.021 | [0.011, 0.023, 0.031], w_zero: u8(130), y_scale: 0.073, y_zero: u8(100), bias: none | i32[3],
    target: 9
}

adapt dynamic_quantize {
  match y, _, _ = DynamicQuantizeLinear(x)
  let least = Min(ReduceMin(x, keepdims=0), 0.0)
  let span = Sub(Max(ReduceMax(x, keepdims=0), 0.0), least)
  # Data that is all zeros has scale 1.
  let is_flat = Cast(Not(Greater(span, 0.0)), to=f32) if has_op("Greater") else Sub(1.0, Sign(span))
  let scale = Add(Div(span, 255.0), is_flat)
  let zero = saturated(Div(Neg(least), scale), none, y)
  => QuantizeLinear(x, scale, zero), scale, zero
  check x: f32[3,4] | within(f32[5], 1, 2) | input([0.0, 0.0]), target: 9 | 10
}
