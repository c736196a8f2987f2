# Forms that the QNN provider leaves to the CPU, or that the HTP rejects or computes wrongly.
from onnxc.patterns.common.neighbours import holds_only, is_input
from onnxc.patterns.common.pool_windows import is_dilated, may_drop_window, setting
from onnxc.patterns.targets.qnn.masks import masks_a_whole_row
from "onnxc/simplify/fuse/activations.pat" import halved, one_plus_erf

family FourAxes = Abs | And | Atan | BatchNormalization | Ceil | Cos | CumSum | Elu | Exp | Floor | GatherND | Gelu
  | GridSample | HardSigmoid | HardSwish | InstanceNormalization | IsNaN | LayerNormalization | LeakyRelu | Log
  | LogSoftmax | MaxPool | Neg | Not | Or | RMSNormalization | ReduceLogSumExp | Round | ScatterElements | Selu | Sign
  | Sin | Softplus | Sqrt | Tan | Tanh | TopK | Xor
family Reduce = ReduceL2 | ReduceLogSumExp | ReduceMax | ReduceMean | ReduceMin | ReduceSum

illegal qnn_five_axes for R in FourAxes {
  match y = R(x, **_)
  when max(rank(x), rank(y)) > 4 => refuse(R, " takes at most four axes")
  check R: "Abs" | "Atan" | "Ceil" | "Cos" | "Elu" | "Exp" | "Floor" | "Gelu" | "HardSigmoid" | "HardSwish" | "IsNaN"
    | "LeakyRelu" | "Log" | "LogSoftmax" | "Neg" | "ReduceLogSumExp" | "Round" | "Selu" | "Sign" | "Sin" | "Softplus"
    | "Sqrt" | "Tan" | "Tanh", x: within(f32[1,2,1,2,2], 1, 2)
  check R: "And" | "Or" | "Xor", x: bool[1,2,1,2,2], B: bool[2]
  check R: "Not", x: bool[1,2,1,2,2]
  check R: "BatchNormalization", x: f32[1,1,1,2,2], scale: [1.0], B: [0.0], input_mean: [0.0], input_var: [1.0]
  check R: "InstanceNormalization", x: f32[1,1,1,2,2], scale: [1.0], B: [0.0]
  check R: "LayerNormalization", x: f32[1,1,1,2,2], Scale: f32[2]
  check R: "RMSNormalization", x: f32[1,1,1,2,2], scale: f32[2], opset: 23
  check R: "CumSum", x: f32[1,1,1,2,2], axis: 0
  check R: "GatherND", x: f32[1,1,1,2,2], indices: [[0]]
  check R: "GridSample", x: f32[1,1,2,2,2], grid: f32[1,1,1,1,3]
  check R: "MaxPool", x: f32[1,1,2,2,2], kernel_shape: [2,2,2]
  check R: "ScatterElements", x: f32[1,1,1,1,2], indices: [[[[[0]]]]], updates: f32[1,1,1,1,1]
  check R: "TopK", x: f32[1,1,1,2,2], K: [1], outputs: 2
  allow R: "Abs", x: f32[1,2,2,2]
}

illegal qnn_extremum for R in Max | Min {
  match y = R(*xs)
  when len(xs) != 2 or rank(y) > 4 => refuse(R, " takes two operands, of at most four axes")
  check xs: [f32[2], f32[2], f32[2]] | [f32[1,1,2,2,2], f32[2]]
  allow xs: [f32[2], f32[2]]
}

adapt qnn_binary_of_matrices for R in And | Max | Min | Or | Xor {
  match y = R(a, b)
  require rank(y) > 4 and is_static(shape(y)) and size(y) > 0
  let flat = [size(y) // dim(y, -1), dim(y, -1)]
  => Reshape(R(*[Reshape(each if same_shape(each, y) else Expand(each, shape(y)), flat) for each in [a, b]]), shape(y))
  check R: "Max" | "Min", a: f32[1,2,1,2,3], b: f32[2,2,1] | f32[1,2,1,2,3]
  check R: "And" | "Or" | "Xor", a: bool[1,2,1,2,3], b: bool[2,2,1]
}

illegal qnn_reduction for R in Reduce {
  match R(x, axes=axes?, noop_with_empty_axes=noop, keepdims=_)
  when axes != none and not is_const(axes) => refuse(R, " needs constant axes")
  when noop and not axes => refuse(R, " must reduce an axis")
  check x: f32[2,3], axes: input([1]), noop: 0
  check x: f32[2,3], axes: none, noop: 1
  allow x: f32[2,3], axes: [1] | none, noop: 0
}

illegal qnn_last_extremum for A in ArgMax | ArgMin {
  match A(x, select_last_index=1, **_)
  => refuse(A, " finds only the first of equal elements")
  check x: f32[3]
}

illegal qnn_cum_sum {
  match CumSum(x, axis, exclusive=exclusive, reverse=reverse)
  when exclusive or reverse or not is_const(axis) => refuse("CumSum is inclusive, and runs forward on a constant axis")
  check x: f32[3], axis: 0, exclusive: 1, reverse: 0 | 1
  allow x: f32[3], axis: 0, exclusive: 0, reverse: 0
}

illegal qnn_clip {
  match Clip(x, low?, high?)
  when (low != none and not is_const(low)) or (high != none and not is_const(high)) =>
    refuse("Clip needs constant bounds")
  when low != none and high != none and item(low) > item(high) => refuse("the bounds of a Clip must be in order")
  check x: f32[3], low: 2.0 | input(0.0), high: 1.0
  allow x: f32[3], low: 0.0, high: 1.0 | none
}

illegal qnn_gemm {
  match Gemm(a, b, c?, alpha=alpha, beta=beta, **_)
  when alpha != 1 or (c != none and beta != 1) => refuse("Gemm has no factors")
  check a: f32[2,2], b: f32[2,2], c: f32[2], alpha: 2.0, beta: 1.0
  allow a: f32[2,2], b: f32[2,2], c: f32[2], alpha: 1.0, beta: 1.0
}

illegal qnn_dilation for R in AveragePool | ConvTranspose | MaxPool {
  match R(x, **rest)
  when is_dilated(rest) => refuse(R, " cannot be dilated")
  check x: f32[1,1,5,5], W: f32[1,1,2,2], kernel_shape: [2,2], dilations: [2,2]
  allow x: f32[1,1,5,5], W: f32[1,1,2,2], kernel_shape: [2,2]
}

illegal qnn_dilated_strides {
  match Conv(x, **rest)
  when is_dilated(rest) and max(setting(rest, "strides") or [1]) > 1 => refuse("a dilated Conv cannot have strides")
  check x: f32[1,1,5,5], W: f32[1,1,2,2], dilations: [2,1], strides: [1,2] | [2,2]
  allow x: f32[1,1,5,5], W: f32[1,1,2,2], dilations: [2,2], strides: none | [1,1]
}

illegal qnn_single_channel {
  match y = Conv(x, w, strides=strides, **_)
  when dim(x, 1) == dim(y, 1) == 1 and max(strides) > 2 => refuse("a Conv of one channel is wrong with strides above 2")
  check x: f32[1,1,7], w: f32[1,1,3], strides: [3]
  allow x: f32[1,1,7], w: f32[1,1,3], strides: [2]
}

illegal qnn_dropped_window {
  match MaxPool(x, **rest)
  when may_drop_window(x, rest) => refuse("MaxPool fails where ceil_mode gives a window that starts past the end")
  check x: f32[1,1,2,2], kernel_shape: [1,1], strides: [2,2], ceil_mode: 1
  allow x: f32[1,1,4,4], kernel_shape: [3,3], strides: [2,2], ceil_mode: 1
}

illegal qnn_one_padded_window {
  match y = Conv(x, w, **_)
  when shape(x)[2:] == shape(w)[2:] and prod(shape(y)[2:]) == 1 and is_padded(y) =>
    refuse("a Conv with one window, on an input of its kernel's size, ignores its pads")
  check x: f32[1,2,3], w: f32[2,2,3], pads: [1,1], strides: [3]
  allow x: f32[1,2,3], w: f32[2,2,3], pads: [1,1], strides: [1]
}

# A Pad alone would be fused into the Conv again.
adapt qnn_cut_out_the_window {
  match y = Conv(x, w, bias?, pads=pads, auto_pad="NOTSET", group=groups, strides=strides, kernel_shape=_)
  let kernel = shape(w)[2:]
  require shape(x)[2:] == kernel and prod(shape(y)[2:]) == 1
  let padded = Pad(x, [0, 0, *pads[:len(kernel)]] + [0] * rank(x))
  => Conv(Slice(padded, [0] * len(kernel), kernel, range(2, rank(x))), w, bias, group=groups)
  check x: f32[1,2,3,2], w: f32[2,2,3,2], bias: none | f32[2], pads: [1,0,1,1], groups: 1, strides: [3,2]
}

illegal qnn_max_pool_indices {
  match *ys = MaxPool(x, **_)
  when len(ys) > 1 => refuse("MaxPool gives no indices")
  check x: f32[1,1,3,3], kernel_shape: [2,2], ys: 2
}

illegal qnn_average_pool {
  match y = AveragePool(x, kernel_shape=kernel, pads=pads?, ceil_mode=rounds_up, count_include_pad=counts, **_)
  when rounds_up => refuse("AveragePool is wrong with ceil_mode")
  when pads and max(2 * array(pads) - array(kernel * 2)) > 0 =>
    refuse("AveragePool crashes on pads above half a window")
  when is_padded(y) and any([size % 2 == 0 for size in kernel]) =>
    refuse("a padded AveragePool with an even window is wrong, or crashes")
  when is_padded(y) and counts and dim(x, 1) == 1 =>
    refuse("an AveragePool that counts its pads gives 0 on one channel")
  check x: f32[1,1,4,4], kernel: [2,2], pads: [1,1,1,1], rounds_up: 0, counts: 0
  check x: f32[1,1,4,4], kernel: [3,3], pads: [2,2,2,2], rounds_up: 0 | 1, counts: 0
  check x: f32[1,1,4,4], kernel: [3,3], pads: [1,1,1,1], rounds_up: 0, counts: 1
  allow x: f32[1,2,4,4], kernel: [3,3], pads: [1,1,1,1], rounds_up: 0, counts: 0 | 1
}

illegal qnn_pad {
  match Pad(x, pads, value?, axes?, mode=mode)
  when not is_const(pads) or (value != none and not is_const(value)) or axes != none =>
    refuse("Pad needs constant pads for all axes, and a constant value")
  when mode in ["edge", "wrap"] or (mode == "reflect" and min(pads) < 0) => refuse("Pad fills or reflects, and no more")
  check x: f32[2,3], pads: [0,1,0,1], mode: "edge" | "wrap"
  check x: f32[2,3], pads: input([0,1,0,1]), mode: "constant"
  allow x: f32[2,3], pads: [0,1,0,1], mode: "constant" | "reflect"
}

define only_ends_rows(pads) {
  => pads[len(pads) // 2 - 1] == 0 and pads[-1] > 0
}

define ends_another_axis(pads) {
  => max([0, *pads[len(pads) // 2:-1]]) > 0
}

illegal qnn_pad_at_the_ends {
  match Pad(x, const pads, _?, mode="constant")
  when only_ends_rows(pads) and ends_another_axis(pads) =>
    refuse("Pad is wrong where it fills only the end of the last axis, and the end of another")
  check x: f32[2,3], pads: [0,0,1,1] | [1,0,2,1]
  allow x: f32[2,3], pads: [0,1,1,1] | [0,0,0,1] | [1,0,0,1]
}

illegal qnn_pads_at_the_ends {
  match Pad(shared Pad(x, const first, _?, mode="constant"), const second, _?, mode="constant")
  when only_ends_rows(first) and ends_another_axis(second) =>
    refuse("Pad is wrong behind one that fills only the end of the last axis")
  check x: f32[2,3], first: [0,0,0,1], second: [0,0,1,0]
  allow x: f32[2,3], first: [0,0,1,0], second: [0,0,0,1]
}

illegal qnn_one_class {
  match LogSoftmax(x, axis=axis)
  when dim(x, axis) == 1 => refuse("LogSoftmax is wrong along an axis of 1")
  check x: f32[2,1,3], axis: 1
  allow x: f32[2,1,3], axis: 2
}

illegal qnn_cubic_resize {
  match Resize(x, _, scales?, _, mode="cubic", **_)
  => refuse("a cubic Resize is wrong in many forms")
  check x: f32[1,1,2,2], scales: [1.0,1.0,2.0,2.0]
}

illegal qnn_grid_sample {
  match GridSample(x, mode=mode, **_)
  when mode == "cubic" => refuse("GridSample has no cubic mode")
  when mode == "nearest" => refuse("GridSample rounds a tie away from the even position")
  check x: f32[1,1,2,2], grid: f32[1,2,2,2], mode: "cubic" | "nearest"
  allow x: f32[1,1,2,2], grid: f32[1,2,2,2], mode: "linear"
}

illegal qnn_roi_align {
  match RoiAlign(x, mode="max", **_)
  => refuse("RoiAlign only averages")
  check x: f32[1,1,4,4], rois: [[0.0, 0.0, 2.0, 2.0]], batch_indices: [0]
}

illegal qnn_norm for N in LayerNormalization | RMSNormalization {
  match *ys = N(x, axis=axis, **_)
  when len(ys) > 1 or axis % rank(x) != rank(x) - 1 => refuse(N, " works on the last axis, and has one output")
  check x: f32[2,3], Scale: f32[2,3], scale: f32[2,3], axis: 0, ys: 1, opset: 23
  allow x: f32[2,3], Scale: f32[3], scale: f32[3], axis: 1, ys: 1, opset: 23
}

illegal qnn_lp_norm {
  match LpNormalization(x, p=1, **_)
  => refuse("LpNormalization has only p=2")
  check x: f32[2,3]
}

illegal qnn_batch_norm {
  match BatchNormalization(x, scale, bias, mean, variance, training_mode=trains, **_)
  when trains or not all([is_const(each) for each in [scale, bias, mean, variance]]) =>
    refuse("BatchNormalization needs constant statistics")
  check x: f32[1,2,3], scale: f32[2], bias: [0.0, 0.0], mean: [0.0, 0.0], variance: [1.0, 1.0], trains: 0
  allow x: f32[1,2,3], scale: [1.0, 2.0], bias: [0.0, 0.0], mean: [0.0, 0.0], variance: [1.0, 1.0], trains: 0
}

illegal qnn_recurrent for C in GRU | LSTM {
  match C(x, sequence_lens=lengths?, **rest)
  let options = ["activations", "clip", "input_forget", "layout"]
  when lengths != none or len([name for name in options if setting(rest, name)]) > 0 =>
    refuse(C, " has no activations, clip, coupled gates, layout or lengths")
  check C: "GRU", x: f32[2,1,2], W: f32[1,3,2], R: f32[1,3,1], hidden_size: 1, clip: 1.0
  check C: "LSTM", x: f32[2,1,2], W: f32[1,4,2], R: f32[1,4,1], hidden_size: 1, lengths: input(i32([1]))
  allow C: "LSTM", x: f32[2,1,2], W: f32[1,4,2], R: f32[1,4,1], hidden_size: 1
}

illegal qnn_attention {
  match *ys = Attention@23(q, k, v, mask?, softmax_precision=precision?, **_)
  when mask != none and dtype(mask) == bool => refuse("Attention takes no bool mask")
  when precision != none => refuse("Attention has no softmax_precision")
  when mask != none and is_const(mask) and masks_a_whole_row(mask) =>
    refuse("Attention does not give 0 for a row without keys")
  check q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], mask: [[0.0, 0.0], [-inf, -inf]], ys: 1
  check q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], mask: input([[true, false], [true, true]]), ys: 1
  check q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], mask: none, precision: 1, ys: 1
  allow q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], mask: f32[2,2], ys: 1
}

illegal qnn_guard {
  match IsNaN(Softmax(x, **_))
  => refuse("the HTP keeps infinities finite, so a Softmax never gives NaN")
  check x: f32[2,3]
}

illegal qnn_gather {
  match y = Gather(x, indices, axis=axis)
  when rank(y) > 4 and rank(indices) > 1 => refuse("Gather fails on indices that give it five axes")
  check x: f32[2,3,4], indices: [[[0, 1]]], axis: 2
  allow x: f32[2,3,4], indices: [[0, 1]], axis: 2
}

illegal qnn_gather_nd {
  match GatherND(x, indices, batch_dims=batch)
  when batch => refuse("GatherND has no batch_dims")
  when 1 in shape(x)[1:dim(indices, -1)] => refuse("GatherND is wrong where it indexes an axis of 1")
  check x: f32[2,1,3], indices: [[0, 0], [1, 0]], batch: 0
  check x: f32[2,2,3], indices: [[0], [1]], batch: 1
  allow x: f32[2,2,3], indices: [[0, 0], [1, 0]], batch: 0
}

illegal qnn_scatter for S in ScatterElements | ScatterND {
  match S(x, reduction=reduction, **_)
  when reduction in ["max", "min"] or (S == "ScatterElements" and reduction != "none") =>
    refuse(S, " cannot reduce by ", reduction)
  check x: f32[2,1], indices: [[0]], updates: f32[1,1], reduction: "max"
  allow x: f32[2,1], indices: [[0]], updates: f32[1,1], reduction: "none"
}

illegal qnn_slice {
  match Slice(x, starts, ends, axes?, steps?)
  when not all([each == none or is_const(each) for each in [starts, ends, axes, steps]]) =>
    refuse("Slice needs constant bounds")
  check x: f32[3], starts: input([1]), ends: [3]
  allow x: f32[3], starts: [1], ends: [3]
}

illegal qnn_computed_sizes for R in Expand | Reshape | Tile | TopK {
  match R(x, sizes, **_)
  when not is_const(sizes) => refuse(R, " needs constant sizes")
  check x: f32[1], sizes: input([1])
  allow x: f32[1], sizes: [1]
}

# The HTP merges a chain of Casts into one, and drops the truncation.
illegal qnn_cast {
  match y = Cast(x, **_)
  when is_float(x) and is_int(y) and not is_whole(x) => refuse("a Cast to integers may not truncate")
  when is_int(x) and dtype(y) == bool and not is_within(x, 0, 2**31 - 1) =>
    refuse("a Cast takes negative integers for false")
  when dtype(x) == u8 and dtype(y) != i32 => refuse("a Cast takes u8 for bool, unless it gives i32")
  when dtype(y) == i64 and dtype(x) not in [i32, i64] => refuse("an i64 can be cast only from i32")
  check x: f32[2], to: i32
  check x: i32[2], to: bool
  check x: u8[2], to: f32
  check x: bool[2], to: i64
  allow x: i32[2], to: f32 | i64
}

adapt qnn_cast_through_i32 {
  match y = Cast(x, to=to, saturate=_)
  require (dtype(x) == u8 and dtype(y) != i32) or (dtype(y) == i64 and dtype(x) not in [i32, i64])
  require is_within(x, -2**30, 2**30) or is_within(y, -2**30, 2**30) or assume("small-integers")
    else "i32 may not hold its integers without --input-range or --assume=small-integers"
  => Cast(Cast(x, to=i32), to=to)
  check x: u8[3], to: f32 | i64
}

# onnxruntime moves a Transpose down past it, such as the one that follows each Conv on the HTP.
illegal qnn_search_of_many_axes for A in ArgMax | ArgMin {
  match A(x, **_)
  when rank(x) > 2 => refuse("an i64 output cannot come from a Transpose, which may move behind ", A)
  check x: f32[2,3,4]
  allow x: f32[2,3]
}

# A branch with a Conv or another If failed, so only the plainest ops are trusted there.
illegal qnn_if {
  match If(condition, then_branch=yes, else_branch=no)
  let simple = ["Abs", "Add", "Constant", "Div", "Gather", "Identity", "Mul", "Neg", "Relu", "Reshape", "Sub"]
  when not (holds_only(yes, simple) and holds_only(no, simple)) => refuse("only some ops can stand in a branch")
  check condition: input(true), yes: graph("g () => (float[1] a) { c = Constant<value_floats=[1.0]>() a = Erf(c) }"),
    no: graph("g () => (float[1] b) { b = Constant<value_floats=[2.0]>() }")
  allow condition: input(true), yes: graph("g () => (float[1] a) { c = Constant<value_floats=[1.0]>() a = Neg(c) }"),
    no: graph("g () => (float[1] b) { b = Constant<value_floats=[2.0]>() }")
}

illegal qnn_transpose_of_i64 {
  match y = Transpose(x, **_)
  when dtype(x) == i64 and (is_input(x) or is_output(y)) => refuse("Transpose cannot read or give the model's own i64")
  check x: i64[2,3]
  allow x: i32[2,3]
}

# There is no Erf, and the model may be too old for the standard Gelu.
rewrite qnn_gelu {
  match gate = one_plus_erf(x)
  match halved(Mul(x, gate)) | Mul(halved(x), gate) | Mul(x, halved(gate))
  require dtype(x) == f32
  => com.microsoft.Gelu(x)
  check x: f32[2,3], root: 1.4142135, inverse: 0.70710678
}
