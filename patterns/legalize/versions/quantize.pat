from "shape_math.pat" import dims, typed

define scalar(x) {
  when x == none or rank(x) == 0 => x
  => Reshape(x, [])
}

adapt quantize_per_tensor for R in QuantizeLinear | DequantizeLinear {
  match R@13(x, scale, zero?, axis=_)
  require size(scale) == 1
  => R@10(x, scalar(scale), scalar(zero))
  check x: f32[2,3] | u8[2,3], scale: 0.1 | [0.1], zero: none
  check x: f32[2,3] | i8[2,3], scale: [0.1], zero: i8([3])
}

adapt quantize_type_by_zero_point {
  match QuantizeLinear@21(x, scale, zero?, output_dtype=type, block_size=0, **rest)
  => QuantizeLinear@19(x, scale, zero or (Expand(like(type, 0), dims(scale)) if type else none), **rest)
  check x: f32[2,3], scale: 0.1 | [0.1, 0.2, 0.3], type: i8 | u8
}

adapt quantize_in_working_type {
  match QuantizeLinear@23(x, scale, precision=p, **rest)
  let type = dtype(p or scale)
  => QuantizeLinear@21(typed(x, type), typed(scale, type), **rest)
  check x: input(f16([1.0, 2.5, 300.0])), scale: f32(0.5) | f16(0.5), p: f32, expect: [2, 5, 255]
}

adapt dequantize_in_output_type {
  match DequantizeLinear@23(x, scale, output_dtype=type, **rest)
  => DequantizeLinear@21(x, typed(scale, dtype(type or scale)), **rest)
  check x: input(i8([1, -6])), scale: f16(0.5), type: f32, expect: f32([0.5, -3])
}
