# The provider computes on quantized tensors only in groups that it knows, most of them between DequantizeLinear and
# QuantizeLinear.
from onnxc.patterns.common.neighbours import is_input
from onnxc.patterns.legalize.decompose.index_tables import per_element
from onnxc.patterns.targets.qnn.groups import is_dynamically_quantized, is_read_between_pairs,
  is_read_in_a_dynamic_group, is_rescaled_at_once

illegal qnn_quantization for Q in DequantizeLinear | QuantizeLinear {
  match Q(x, scale, zero?, **_)
  require not is_dynamically_quantized(x)
  when not is_const(scale) or (zero != none and not is_const(zero)) => refuse(Q, " needs a constant scale")
  when size(scale) > 1 and not is_const(x) => refuse("only a weight can have several scales")
  check Q: "QuantizeLinear", x: f32[1,2], scale: input(0.5) | [0.5, 0.25], zero: none
  check Q: "DequantizeLinear", x: u8[1,2], scale: input(0.5) | [0.5, 0.25], zero: none
  allow Q: "DequantizeLinear", x: const u8[1,2], scale: 0.5, zero: none
}

# The provider leaves the quantization of inputs to the CPU, unless a DequantizeLinear follows.
illegal qnn_quantized_input_as_output {
  match y = QuantizeLinear(x, **_)
  when is_input(x) and is_output(y) => refuse("QuantizeLinear cannot lead from an input straight to an output")
  check x: f32[2], y_scale: 0.5
}

# Only an op that is quantized throughout takes a weight with several scales.
rewrite qnn_weight_in_floats {
  match y = DequantizeLinear(const w, const scale, zero?, axis=axis)
  require dtype(w) in [u8, i8, i32] and dtype(scale) == f32 and size(scale) > 1 and not is_read_between_pairs(y)
  let steps = Cast(w, to=f32)
  => Mul(steps if zero == none else Sub(steps, per_element(Cast(zero, to=f32), w, axis, 0)),
    per_element(scale, w, axis, 0))
  check w: i8[2,3], scale: [0.5, 0.25], zero: none | i8([3, -2]), axis: 0
}

# onnxruntime folds the Cast of a weight before the provider sees it.
illegal qnn_cast_of_signed_bytes {
  match Cast(x, **_)
  when dtype(x) == i8 and not is_const(x) => refuse("Cast takes i8 only from a weight")
  check x: i8[2], to: f32
  allow x: const i8[2], to: f32
}

illegal qnn_dynamic_quantization {
  match steps, _, _ = DynamicQuantizeLinear(x)
  when not is_read_in_a_dynamic_group(steps) => refuse("DynamicQuantizeLinear runs only as part of a product")
  check x: f32[2]
}

illegal qnn_integer_product for P in ConvInteger | MatMulInteger {
  match y = P(x, w, **_)
  when not (is_dynamically_quantized(x) and is_const(w) and is_rescaled_at_once(y)) =>
    refuse(P, " runs only between a DynamicQuantizeLinear and the product of the two scales")
  check x: u8[1,1,1], w: u8[1,1,1]
}

illegal qnn_packed_product {
  match com.microsoft.MatMulNBits(a, g_idx=order?, bias=bias?, K=depth, N=width, block_size=block, **_)
  when rank(a) != 3 => refuse("MatMulNBits takes three axes")
  when order != none or bias != none or depth % block => refuse("MatMulNBits takes whole blocks, and no g_idx or bias")
  when width == 1 => refuse("MatMulNBits is wrong with one column")
  check a: f32[1,16] | f32[1,1,16], B: const u8[1,1,8], scales: const f32[1], depth: 16, width: 1, block: 16
  check a: f32[1,1,16], B: const u8[2,1,8], scales: const f32[2], bias: f32[2], depth: 16, width: 2, block: 16
  allow a: f32[1,1,16], B: const u8[2,1,8], scales: const f32[2], depth: 16, width: 2, block: 16
}

adapt qnn_packed_product_of_three_axes {
  match y = com.microsoft.MatMulNBits(a, bias=bias?, K=depth, **rest)
  require (rank(a) != 3 or bias != none) and is_static(shape(y)) and size(a) > 0
  let product = Reshape(com.microsoft.MatMulNBits(Reshape(a, [1, size(a) // depth, depth]), K=depth, **rest), shape(y))
  => product if bias == none else Add(product, bias)
  check a: f32[3,16], B: const u8[2,1,8], scales: const f32[2], bias: none | const f32[2], depth: 16, N: 2,
    block_size: 16
}
