# For toolchains that know an integer tensor as quantized only between a QuantizeLinear and a DequantizeLinear.
from onnxc.patterns.common.neighbours import is_legal

family Moving = Expand | Flatten | Gather | GatherElements | MaxPool | Reshape | Slice | Squeeze | Tile | Transpose
  | Unsqueeze

# The op gives only elements that it was given, and these survive the round trip. So the model stays quantized.
rewrite move_between_pairs for R in Moving {
  match moved = R(steps, **rest)
  match DequantizeLinear(moved, const scale, const zero, axis=_)
  require dtype(steps) in [u8, i8] and dtype(scale) == f32 and size(scale) == 1 and 2**-100 < item(scale) < 2**100
  prefer not is_legal(moved)
  => DequantizeLinear(QuantizeLinear(R(DequantizeLinear(steps, scale, zero), **rest), scale, zero), scale, zero)
  check steps: u8[1,2,2], scale: 0.013, zero: u8(120), shape: [1,2,2], indices: [[[0]]], kernel_shape: [2], starts: [0],
    ends: [1], axes: [0], repeats: [1,2,1], opset: 22
}
