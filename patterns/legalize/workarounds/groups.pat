# Other spellings for groups of nodes that a toolchain fuses wrongly. Each changes the root of its group, so a rule of
# simplify that would undo it has to emit an illegal node, and is declined.
from "onnxc/legalize/decompose/quantization.pat" import minus
from onnxc.patterns.common.element_types import whole_numbers
from onnxc.patterns.common.neighbours import is_legal
from onnxc.patterns.legalize.whole_graph.ranks import with_shape

# Toolchains see through Add(x, Neg(mean)), and through a product with a reciprocal.
adapt centre_with_an_explicit_broadcast {
  match mean = ReduceMean(x, keepdims=0, **_)
  match Sub(x, mean)
  when rank(mean) < rank(x) => Sub(x, Unsqueeze(mean, axes=[0]))
  => Add(x, Neg(mean))
  check x: f32[3,3] | unranked(f32[3,3]), axes: [-1]
}

adapt divide_with_an_explicit_broadcast {
  match root = Sqrt(Add(ReduceMean(squares, keepdims=0, **_), epsilon))
  match Div(x, root)
  when rank(root) < rank(x) => Div(x, Unsqueeze(root, axes=[0]))
  => Mul(x, Reciprocal(root))
  check x: f32[3,3] | f32[3], squares: within(f32[3,3], 0.5, 2), epsilon: 0.1, axes: [-1]
}

adapt gelu_halved_first {
  match gate = Add(Erf(scaled), 1.0)
  match Mul(Mul(x, gate), 0.5)
  => Mul(x, Mul(gate, 0.5))
  check x: f32[2,3], scaled: f32[2,3]
}

adapt bias_without_leading_axes {
  match product = MatMul(a, const b)
  match Add(product, const c)
  require 2 < rank(c) <= rank(product) and size(c) == dim(c, -1)
  => Add(product, with_shape(c, [size(c)]))
  check a: f32[2,2,3], b: f32[3,4], c: f32[1,1,4]
}

adapt bias_by_subtracting {
  match product = MatMul(a, b)
  match Add(product, const c)
  require is_float(c)
  => Sub(product, like(c, 0 - array(c)))
  check a: f32[2,3], b: f32[3,4], c: f32[1,4]
}

adapt window_apart_from_its_pad for R in Conv | AveragePool | MaxPool {
  match padded = Pad(x, margins, **_)
  match R(padded, **rest)
  let apart = R(Max(padded, padded), **rest)
  require is_float(x) and is_legal(apart)
  => apart
  check x: f32[1,1,3], margins: [0,0,1,0,0,1], W: f32[1,1,2], kernel_shape: [2]
}

define with_sizes_stated(x, sizes, y) {
  let stated = [size if known(size) and is_static(size) and size > 0 else given
    for size, given in shape(y), elements(sizes)]
  require stated != elements(sizes)
  => Reshape(x, stated)
}

adapt split_into_stated_heads {
  match x = Add(MatMul(a, w), bias)
  match y = Reshape(x, const sizes, allowzero=0)
  => with_sizes_stated(x, sizes, y)
  check a: f32[2,3,2], w: f32[2,8], bias: f32[8], sizes: [0,3,-1,4]
}

adapt reshape_with_its_sizes_stated {
  match y = Reshape(x, const sizes, allowzero=0)
  => with_sizes_stated(x, sizes, y)
  check x: f32["n",3,8], sizes: [0,0,2,4]
}

pattern quantized_bias(steps, scale) {
  match DequantizeLinear(const steps, const scale, zero?, axis=_)
  require dtype(steps) == i32 and rank(steps) == 1 and dtype(scale) == f32 and (zero == none or is_filled(zero, 0))
}

adapt layer_with_a_float_bias for R in Conv | Gemm {
  match R(x, w, quantized_bias(steps, scale), **rest)
  => R(x, w, Mul(Cast(steps, to=f32), scale), **rest)
  check R: "Conv", x: f32[1,1,3], w: f32[2,1,2], steps: i32([300, -7]), scale: 0.01
  check R: "Gemm", x: f32[1,3], w: f32[3,2], steps: i32([300, -7]), scale: 0.01
}

adapt sum_with_a_float_bias {
  match Add(x, quantized_bias(steps, scale))
  => Add(x, Mul(Cast(steps, to=f32), scale))
  check x: f32[3,2], steps: i32([300, -7]), scale: 0.01
}

adapt move_with_a_zero_point for R in Reshape | Transpose | Squeeze | Unsqueeze | Slice | MaxPool {
  match R(DequantizeLinear(steps, scale, none, **settings), **rest)
  require dtype(steps) in [i8, i16] and is_static(shape(scale))
  let zero = Expand(like(steps, 0), i64(shape(scale))) if rank(scale) else like(steps, 0)
  => R(DequantizeLinear(steps, scale, zero, **settings), **rest)
  check steps: i8[1,2,2], scale: 0.5 | [0.5, 0.25], shape: [4], axes: [0], starts: [0], ends: [1], kernel_shape: [2]
}

adapt look_up_floats {
  match DequantizeLinear(Gather(const table, indices, axis=axis), const scale, const zero?, axis=_)
  require dtype(table) in [u8, i8] and dtype(scale) == f32 and is_one_number(scale, table)
  => Gather(Mul(minus(table, zero, f32), scale), indices, axis=axis)
  check table: u8[3,2], indices: input([1,-1]), axis: 0 | 1, scale: 0.5, zero: none | u8(7)
}

# A QuantizeLinear and its reader leave this when they are written out.
adapt stay_in_floats {
  match clipped = Clip(x, const low, const high)
  match steps = Cast(clipped, to=type)
  match y = Cast(steps, to=f32) | Cast(steps, to=i32)
  require dtype(x) == f32 and is_whole(x) and is_whole(low) and is_whole(high) and is_int(steps)
  let least, most = whole_numbers(dtype(steps))
  require least <= item(low) <= item(high) <= most
  => rounded_like(clipped, y)
  check x: Round(within(f32[8], -9, 9)), low: -3.0, high: 5.0, type: i8
}
