from onnxc.patterns.legalize.decompose.bits import bits, common_bits, float_from_bits, powers_of_two, unsigned_type

define is_low_mask(x) {
  => is_const(x) and size(x) == 1 and item(x) + 1 in powers_of_two(bits(dtype(x)) - 1)
}

adapt bitwise_not {
  match BitwiseNot(x)
  when is_signed(x) => Sub(-1, x)
  => rounded_like(Sub(-1, as_type(x, i64 if bits(dtype(x)) > 32 else i32)), x)
  check x: i8[9] | i64[9] | u8[9] | u64[9], target: 11
}

adapt bitwise_and {
  match BitwiseAnd(a, b)
  when is_low_mask(b) => Mod(a, Add(b, 1))
  => rounded_like(common_bits(as_type(a, i64), as_type(b, i64), bits(dtype(a))), a)
  check a: input([-9223372036854775807, 9007199254740993, -1, 6]), b: input([[-2], [9223372036854775807]]) | 7,
    target: 8 | 9 | 17
  check a: input(u8([255, 129, 6])), b: input(u8([131])), target: 11
}

adapt bitwise_or {
  match BitwiseOr(a, b)
  => Add(Sub(a, BitwiseAnd(a, b)), b)
  check a: i16[9], b: i16[3,1], target: 11
}

adapt bitwise_xor {
  match BitwiseXor(a, b)
  let both = BitwiseAnd(a, b)
  => Add(Sub(a, both), Sub(b, both))
  check a: i32[9], b: i32[3,1], target: 11
}

define is_short(count, width) {
  => And(Greater(count, -1), Less(count, width))
}

# The older version leaves counts beyond the width undefined.
define shifted(x, n, direction) {
  let width = bits(dtype(x))
  let count = as_type(n, i64)
  let valid = Cast(is_short(count, width), to=i64)
  let moved = BitShift@11(x, rounded_like(Mul(count, valid), x), direction=direction)
  when is_const(n) and all(array(n) >= 0) and all(array(n) < width) =>
    BitShift@11(x, rounded_like(n, x), direction=direction)
  => Mul(moved, rounded_like(valid, x))
}

adapt bit_shift_down {
  match BitShift@28(x, n, direction=direction)
  let unsigned = unsigned_type(dtype(x))
  # A negative number is shifted as its complement, -1 - x, so that ones come in from the left.
  let fill = Neg(rounded_like(Less(x, 0), x))
  let flip = Add(Add(fill, fill), 1)
  let positive = as_type(Add(Mul(x, flip), fill), unsigned)
  when is_signed(x) and direction == "RIGHT" => Add(Mul(rounded_like(shifted(positive, n, direction), x), flip), fill)
  => rounded_like(shifted(as_type(x, unsigned), n, direction), x)
  check x: input(i8([-128, -5, 0, 127])), n: i8([2]) | input(i8([[-1], [0], [7], [8]])), direction: "LEFT" | "RIGHT"
  check x: input(u32([1, 4000000000])), n: input(u32([[1], [32]])), direction: "LEFT" | "RIGHT"
}

adapt bit_shift_by_arithmetic {
  match BitShift@11(x, n, direction=direction)
  let factor = Gather@1(like(x, powers_of_two(bits(dtype(x)))), as_type(n, i64))
  when direction == "LEFT" => Mul(x, factor)
  => Div(x, factor)
  check x: input(u8([1, 130, 255])), n: input(u8([[0], [1], [7]])), direction: "LEFT" | "RIGHT", target: 9
}

adapt bit_cast {
  match BitCast(x, to=to)
  require not is_float(x) or dtype(x) == dtype(to)
    else "the input is a float, and no arithmetic can read the bits of a NaN"
  when dtype(x) == dtype(to) => x
  when is_int(to) => Cast(x, to=to)
  when is_int(x) and dtype(to) in [f16, bf16, f32, f64] => float_from_bits(as_type(x, i64), dtype(to))
  check x: i32[9] | u32[9], to: 6 | 12, target: 13
  check x: input(i32([0, 1, -1082130432, 1078530011, 2139095039, 2139095040, -8388608, -1])), to: 1, target: 9
  check x: input([0, -4616189618054758400, 4614256656552045848, 9218868437227405312, -1]), to: 11, target: 11
  check x: input(u16([1, 15360, 64511, 31744, 32256])), to: 10, target: 11
}
