# The toolkit computes in float16, and its own fusions fail on some forms.
from onnxc.patterns.common.neighbours import ends_in_softmax, keeps_type_to_an_output, reads_only_constants
from onnxc.patterns.targets.sibling_lookups import copied, other_lookups
from onnxc.patterns.targets.tied_weights import is_transpose_of

define overflows(c) {
  => is_const(c) and is_float(c) and size(c) > 0 and any((abs(array(c)) > 65504) * (abs(array(c)) < inf))
}

illegal rknn_defaults for R in LayerNormalization | Softmax {
  match y = R(x, **rest)
  when omits_a_default(y) => refuse(R, " must state every attribute")
  check x: f32[2,3], Scale: f32[3]
}

illegal rknn_layout for C in GRU | LSTM | RNN {
  match *ys = C(x, **_)
  when any([states(y, "layout") for y in ys if y != none]) => refuse(C, " cannot have the attribute layout")
  check C: "RNN", x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], hidden_size: 1, ys: 1, layout: 0
  check C: "GRU", x: f32[2,1,2], W: f32[1,3,2], R: f32[1,3,1], hidden_size: 1, ys: 1, layout: 0
  check C: "LSTM", x: f32[2,1,2], W: f32[1,4,2], R: f32[1,4,1], hidden_size: 1, ys: 1, layout: 0
  allow C: "RNN", x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], hidden_size: 1, ys: 1
}

illegal rknn_volume for R in Conv | ConvTranspose | MaxPool | AveragePool {
  match R(x, **_)
  when rank(x) > 4 => refuse(R, " takes at most two spatial axes")
  check x: f32[1,1,2,2,2], W: f32[1,1,1,1,1], kernel_shape: [1,1,1]
  allow x: f32[1,1,2,2], W: f32[1,1,1,1], kernel_shape: [1,1]
}

illegal rknn_computed_scale for Q in QuantizeLinear | DequantizeLinear {
  match Q(x, scale, zero?, **_)
  when not (is_const(scale) and is_const(zero)) => refuse(Q, " must have a constant scale and zero point")
  check Q: "QuantizeLinear", x: f32[2], scale: input(0.5)
  check Q: "DequantizeLinear", x: u8[2], scale: 0.5, zero: u8[]
  allow Q: "QuantizeLinear", x: f32[2], scale: 0.5
}

illegal rknn_zero_point for Q in QuantizeLinear | DequantizeLinear {
  match Q(x, scale, none, **_)
  => refuse(Q, " must state its zero point")
  check Q: "QuantizeLinear", x: f32[2], scale: 0.5
  check Q: "DequantizeLinear", x: i32([3,4]), scale: 0.5
}

adapt rknn_stated_zero_point for Q in QuantizeLinear | DequantizeLinear {
  match y = Q(x, const scale, none, axis=axis)
  let steps = y if Q == "QuantizeLinear" else x
  require dtype(steps) in [u8, i8, i32]
  => Q(x, scale, like(steps, array(scale) * 0), axis=axis)
  check Q: "QuantizeLinear", x: f32[2], scale: 0.5 | [0.5, 0.25], axis: 0
  check Q: "DequantizeLinear", x: i8[2] | i32([3,4]), scale: 0.5 | [0.5, 0.25], axis: 0
}

pattern quantized_rows(a, b) {
  match y = MatMul(DequantizeLinear(a, **_), DequantizeLinear(b, **_))
    | Gemm(DequantizeLinear(a, **_), DequantizeLinear(b, **_), **_)
  require size(y) > dim(y, -1)
}

illegal rknn_quantized_rows {
  match QuantizeLinear(quantized_rows(a, b) | Relu(quantized_rows(a, b)) | Clip(quantized_rows(a, b), **_), **_)
  => refuse("its optimizer never ends on a product of several rows between pairs")
  check a: u8[2,3], b: u8[3,2], x_scale: 0.5, y_scale: 0.5
}

adapt rknn_pair_apart_from_its_product {
  match x = quantized_rows(a, b) | Relu(quantized_rows(a, b)) | Clip(quantized_rows(a, b), **_)
  match QuantizeLinear(x, **rest)
  => QuantizeLinear(Max(x, x), **rest)
  check a: u8[2,3], b: u8[3,2], x_scale: 0.5, y_scale: 0.5, y_zero_point: u8(3)
}

illegal rknn_single_choice {
  match y = Where(c, a, b)
  when size(y) == 1 and not (is_const(a) and is_const(b)) => refuse("a Where of one element crashes it")
  check c: bool[1], a: f32[1,1], b: f32[]
  allow c: bool[1], a: f32[1,2], b: f32[]
}

adapt rknn_choice_of_two {
  match y = Where(c, a, b)
  require size(y) == 1
  let pairs = [Concat(row, row, axis=1) for row in [Reshape(each, [1, 1]) for each in [c, a, b]]]
  => Reshape(Slice(Where(*pairs), [0], [1], [1]), i64(shape(y)))
  check c: bool[1] | bool[], a: f32[1,1,1] | f32[], b: f32[]
}

illegal rknn_bytes {
  match steps = Cast(Clip(x, **_), **_)
  match Cast(steps, to=f32, **_) | Cast(steps, to=i32, **_)
  when dtype(steps) in [u8, i8] and is_float(x) and is_whole(x) => refuse("only a QuantizeLinear can give bytes")
  check x: Round(f32[2]), min: 0.0, max: 255.0, to: u8
}

illegal rknn_quantized_lookup {
  match DequantizeLinear(Gather(const table, indices, **_), **_)
  => refuse("rows that are looked up in a table of bytes lose their zero point")
  check table: u8[3,2], indices: input([1]), x_scale: 0.5
}

illegal rknn_sibling_lookup {
  match y = Gather(x, indices, **_)
  when not is_const(x) and not is_const(indices) and other_lookups(x, y) > 0 =>
    refuse("a Gather with computed indices is taken for another Gather of the same tensor")
}

adapt rknn_lookup_in_a_copy {
  match y = Gather(x, indices, axis=axis)
  require not is_const(x) and not is_const(indices)
  => Gather(copied(x, max(other_lookups(x, y), 1)), indices, axis=axis)
  check x: f32[3,2], indices: within(i64[4], 0, 1), axis: 0 | 1, target: 13
}

illegal rknn_constants_of_five_axes for R in Add | Sub | Mul | Div {
  match y = R(const c, x) | R(x, const c)
  when rank(y) == 5 and dim(y, 0) > 1 and size(c) > 1 =>
    refuse("its optimizer fails on a table of constants where there are five axes and a batch")
  check x: within(f32[2,2,2,2,2], 1, 2), c: within(f32[2,1], 1, 2)
  allow x: within(f32[1,2,2,2,2], 1, 2), c: within(f32[2,1], 1, 2)
}

illegal rknn_recurrent for C in GRU | LSTM {
  match C(x, w, r, bias?, lengths?, **_)
  when not all([each == none or is_const(each) for each in [w, r, bias]]) => refuse(C, " needs constant weights")
  when lengths != none => refuse(C, " takes no lengths")
  check C: "GRU", x: f32[2,1,2], w: f32[1,3,2], r: f32[1,3,1], hidden_size: 1
  check C: "LSTM", x: f32[2,1,2], w: const f32[1,4,2], r: const f32[1,4,1], hidden_size: 1, lengths: input(i32([1]))
  allow C: "LSTM", x: f32[2,1,2], w: const f32[1,4,2], r: const f32[1,4,1], hidden_size: 1
}

illegal rknn_product_with_zeros for P in Gemm | MatMul {
  match P(const a, b, **_)
  when is_filled(a, 0) => refuse("its folding fails on a product with a matrix of zeros")
  check a: [[0.0, 0.0]], b: f32[2,2]
  allow a: [[0.0, 1.0]], b: f32[2,2]
}

# As the first step of a recurrent layer has. A NaN in `b` still reaches the result.
adapt rknn_zeros_in_the_other_factor {
  match MatMul(const a, b)
  require is_filled(a, 0)
  => MatMul(like(a, array(a) + 1), Sub(b, b))
  check a: [[0.0, 0.0]], b: f32[2,3]
}

illegal rknn_omitted_output for C in GRU | LSTM | RNN {
  match *ys = C(x, **_)
  when omits_an_output(ys) => refuse(C, " fails if an output is left out before another")
}

illegal rknn_computed_parameter for R in ConvTranspose | PRelu {
  match R(x, parameter, **_)
  when not is_const(parameter) and not reads_only_constants(parameter) => refuse(R, " needs constant weights")
  check x: f32[1,1,2], parameter: f32[1,1,1]
  allow x: f32[1,1,2], parameter: const f32[1,1,1]
}

illegal rknn_cast_to_bytes {
  match y = Cast(x, **_)
  when dtype(y) == u8 and not is_const(x) and keeps_type_to_an_output(y, []) =>
    refuse("only a QuantizeLinear can give an output of bytes")
  check x: bool[2], to: u8
  allow x: bool[2], to: i32
}

adapt rknn_bytes_by_quantizing {
  match y = Cast(x, to=u8)
  require is_float(x) or is_within(x, 0, 255) else "its integers may not fit a byte"
  => QuantizeLinear(as_type(Floor(x) if is_float(x) else x, f32), f32(1), u8(0))
  check x: bool[3] | input([0.0, 0.9, 254.5, 255.0])
}

illegal rknn_tied_products {
  match MatMul(shared MatMul(x, const w), const v)
  when is_transpose_of(v, w) => refuse("a product with a weight and then with its transpose is wrong")
  check x: f32[2,1], w: [[1.0, 2.0]], v: [[1.0], [2.0]]
  allow x: f32[2,1], w: [[1.0, 2.0]], v: [[1.0], [3.0]]
}

adapt rknn_tied_products_apart {
  match inner = shared MatMul(x, const w)
  match MatMul(inner, const v)
  require is_transpose_of(v, w)
  => MatMul(Max(inner, inner), v)
  check x: f32[2,1], w: [[1.0, 2.0]], v: [[1.0], [2.0]]
}

illegal rknn_cubic_resize {
  match Resize(x, _, scales?, _, mode="cubic", **_)
  => refuse("a cubic Resize crashes it")
  check x: f32[1,1,2,2], scales: [1.0,1.0,2.0,2.0]
}

illegal rknn_mixed_power {
  match Pow(x, exponent)
  when dtype(x) != dtype(exponent) => refuse("Pow needs operands of one type")
  check x: within(f32[2], 1, 2), exponent: i32([2])
  allow x: within(f32[2], 1, 2), exponent: 2.0
}

illegal rknn_many_axes {
  match y = Mul(x, const factor) | Softmax(x, **_) | ReduceSum(x, **_) | ReduceMean(x, **_)
  when max(rank(x), rank(y)) > 5 and is_static(shape(x)) and is_static(shape(y))
    and (factor == none or size(factor) > 1) =>
    refuse("its optimizer fails on more than five axes")
  check x: f32[1,1,1,1,2,1], factor: f32[2,2]
  allow x: f32[1,1,1,2,1], factor: f32[2,2]
}

illegal rknn_packed_projections {
  match *parts = Split(x, **_)
  when len(parts) == 3 and rank(x) <= 3 => refuse("its fusion of attention fails on a Split into three")
  check x: f32[6], num_outputs: 3, parts: 3
  allow x: f32[6], num_outputs: 2, parts: 2
}

adapt rknn_projections_apart {
  match product = Gemm(x, const w, const bias)
  match *parts = Split(product | Reshape(product, sizes, allowzero=_), axis=axis, **_)
  require axis in [-1, rank(parts[0]) - 1]
  let widths = [dim(part, -1) for part in parts]
  require len(parts) == 3 and is_static(shape(parts[0])) and shape(bias) == [dim(w, 1)] == [sum(widths)]
  let matrices = Split(w, split=widths, axis=1, outputs=3)
  let biases = Split(bias, split=widths, outputs=3)
  => *[Reshape(Gemm(x, matrix, row), shape(part)) for matrix, row, part in matrices, biases, parts]
  check x: f32[4,3], w: f32[3,6], bias: f32[6], sizes: [2,2,6], axis: -1, parts: 3, num_outputs: 3
}

illegal rknn_constant_queries {
  match y = MatMul(const a, b)
  when rank(a) == 4 and ends_in_softmax(y) => refuse("the queries of an attention cannot be constant")
}

illegal rknn_huge_factor {
  match Mul(x, const factor)
  when overflows(factor) => refuse("a factor is infinite in float16, so it would turn 0 into NaN")
  check x: f32[2], factor: -1e9
  allow x: f32[2], factor: 100.0 | inf
}

# Softmax gives such a key no share all the same, and two of these masks still add up to a finite number.
define finite_mask(flags, factor) {
  require size(factor) == 1 and overflows(factor)
  => Mul(flags, like(factor, array(factor) / abs(item(factor)) * 30000))
}

repair rknn_mask_factor {
  match mask = shared Mul(flags, const factor)
  match Softmax(Add(scores, Add(bias, mask) | mask), axis=axis)
  let finite = finite_mask(flags, factor)
  => Softmax(Add(scores, finite if bias == none else Add(bias, finite)), axis=axis)
  check scores: f32[2,3], bias: f32[3], flags: input([0.0, 1.0, 0.0]), factor: -3e38, axis: -1
}

repair rknn_attention_mask_factor for A in Attention@23 | Attention@24 {
  match A(q, k, v, shared Mul(flags, const factor), **rest)
  => A(q, k, v, finite_mask(flags, factor), **rest)
  check q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], flags: input([[0.0, 1.0], [0.0, 0.0]]), factor: -3e38
}
