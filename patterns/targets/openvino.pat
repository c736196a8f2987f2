# The probe's samples miss these.
from onnxc.patterns.common.neighbours import keeps_type_to_an_output

illegal openvino_average_past_the_padding {
  match AveragePool(x, ceil_mode=1, count_include_pad=1, **_)
  => refuse("AveragePool counts the places that ceil_mode adds")
  check x: f32[1,1,3], kernel_shape: [2]
}

illegal openvino_uneven_split {
  match Split(x, num_outputs=count, axis=axis)
  when dim(x, axis) % count != 0 => refuse("Split needs the sizes of unequal parts")
  check x: f32[3], count: 2, axis: 0, outputs: 2
  allow x: f32[4], count: 2, axis: 0, outputs: 2
}

# In place of the probe's condition. Its samples were ties, which OpenVINO rounds after it has added the zero point.
illegal openvino_quantization {
  match y = QuantizeLinear(x, scale, zero?, block_size=block, output_dtype=type, saturate=saturate, **_)
  when not is_const(scale) or (zero != none and not is_const(zero)) or maybe(size(scale) > 1) =>
    refuse("QuantizeLinear needs one constant scale")
  when block != 0 or type != 0 or saturate != 1 => refuse("QuantizeLinear takes none of the newer attributes")
  when keeps_type_to_an_output(y, []) => refuse("QuantizeLinear rounds ties wrongly, which the output would show")
  check x: f32[1,2], scale: input(0.5) | [0.5, 0.25] | 0.5, zero: none, block: 0, type: 0, saturate: 1
  check x: f32[1,2], scale: 0.5, zero: none, block: 0, type: 3, saturate: 1
}

illegal openvino_blocks {
  match DequantizeLinear(x, scale, axis=axis, block_size=block, **_)
  require block != 0 or dtype(x) == u4
  when not (is_const(x) and is_const(scale)) or block == 0 or maybe(rank(x) != 2 or dim(x, axis) % block != 0) =>
    refuse("DequantizeLinear takes blocks and 4 bits only as whole blocks of a weight matrix")
  check x: const u8[3,2], scale: const f32[2,2], axis: 0, block: 2
  allow x: const u8[4,2], scale: const f32[2,2], axis: 0, block: 2
}

illegal openvino_packed_product {
  match com.microsoft.MatMulNBits(a, b, scales, zeros?, order?, bias?, **_)
  when not (is_const(b) and is_const(scales)) or (zeros != none and (dtype(zeros) != u8 or not is_const(zeros))) =>
    refuse("MatMulNBits was seen to work only on constant weights, with packed zero points")
  when order != none or bias != none => refuse("MatMulNBits was not seen to work with g_idx or a bias")
  check a: f32[1,16], b: u8[1,1,8], scales: const f32[1], K: 16, N: 1, block_size: 16, bits: 4
  check a: f32[1,16], b: const u8[1,1,8], scales: const f32[1], bias: f32[1], K: 16, N: 1, block_size: 16, bits: 4
  allow a: f32[1,16], b: const u8[1,1,8], scales: const f32[1], K: 16, N: 1, block_size: 16, bits: 4
}
