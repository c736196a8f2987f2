# A constant in one of the other formats is decoded at compile time.
from onnxc.patterns.legalize.decompose.gguf_blocks import decoded_blocks, has_short_blocks
from onnxc.patterns.legalize.versions.tensor_data import zeros

adapt dequantize_packed {
  match y = DequantizePacked(x, format=format, shape=sizes, output_dtype=_)
  require has_short_blocks(format) or 0 in sizes else "the data is no constant, and its blocks are not of 32 elements"
  when 0 in sizes => like(y, zeros(sizes))
  => rounded_like(decoded_blocks(x, format, sizes), y)
  check x: within(u8[36], 0, 255), format: "gguf:q4_0" | "gguf:iq4_nl", sizes: [2,32], target: 11
  check x: within(u8[36], 0, 255), format: "gguf:q8_1", sizes: [32], target: 11
  check x: u8[0], format: "gguf:q4_k", sizes: [0,256], target: 11
  check x: within(u8[20], 0, 255), format: "gguf:q4_1", sizes: [32], target: 11
  check x: within(u8[22], 0, 255), format: "gguf:q5_0", sizes: [32], target: 9
  check x: within(u8[24], 0, 255), format: "gguf:q5_1", sizes: [32], target: 21
  check x: within(u8[34], 0, 255), format: "gguf:q8_0", sizes: [32], target: 21
  check x: within(u8[34], 0, 255), format: "gguf:mxfp4", sizes: [64], target: 21
}
