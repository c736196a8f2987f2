# What onnx2tf turns into a custom op, which LiteRT does not run, or converts wrongly.
from onnxc.patterns.common.neighbours import comes_from_sizes, holds_only, reads_only_constants
from onnxc.patterns.common.pool_windows import is_dilated, setting

# onnx2tf folds the DequantizeLinear of a weight.
define is_weight(w) {
  => w == none or is_const(w) or reads_only_constants(w)
}

# onnx2tf makes a constant finite.
define is_tame(x) {
  => is_const(x) or is_finite(x)
}

illegal litert_convolution for C in Conv | ConvTranspose {
  match C(x, w, bias?, auto_pad=mode, **rest)
  when not (is_weight(w) and is_weight(bias)) => refuse(C, " needs constant weights")
  when mode == "SAME_LOWER" => refuse(C, " has no SAME_LOWER")
  when C == "ConvTranspose" and rank(x) != 4 and is_dilated(rest) => refuse("only a 2-D ConvTranspose can be dilated")
  when C == "ConvTranspose" and rank(x) == 5 and setting(rest, "group") > 1 =>
    refuse("a 3-D ConvTranspose has no groups")
  check x: f32[1,1,3], w: f32[1,1,2], mode: "NOTSET"
  check x: f32[1,1,3], w: const f32[1,1,2], mode: "SAME_LOWER"
  check C: "ConvTranspose", x: f32[1,1,3], w: const f32[1,1,2], mode: "NOTSET", dilations: [2]
  check C: "ConvTranspose", x: f32[1,2,1,1,1], w: const f32[2,1,1,1,1], mode: "NOTSET", group: 2
  allow x: f32[1,1,3], w: const f32[1,1,2], mode: "NOTSET"
}

illegal litert_pool for P in AveragePool | MaxPool {
  match *ys = P(x, auto_pad=mode, **rest)
  when len(ys) > 1 or is_dilated(rest) => refuse(P, " has no indices or dilations")
  when rank(x) > 4 => refuse(P, " takes at most two spatial axes")
  when mode == "SAME_LOWER" or (mode == "VALID" and setting(rest, "ceil_mode")) =>
    refuse(P, " needs its pads spelled out")
  check x: f32[1,1,3,3], kernel_shape: [2,2], dilations: [2,2], mode: "NOTSET", ys: 1
  check x: f32[1,1,3,3], kernel_shape: [2,2], mode: "SAME_LOWER", ys: 1
  check x: f32[1,1,2,2,2], kernel_shape: [2,2,2], mode: "NOTSET", ys: 1
  allow x: f32[1,1,3,3], kernel_shape: [2,2], mode: "NOTSET", ys: 1
}

illegal litert_grid_sample for G in GridSample | GridSample@16 {
  match G(x, mode=mode, padding_mode=padding, **_)
  when mode in ["cubic", "bicubic"] or padding == "reflection" =>
    refuse("GridSample is not cubic, and does not reflect")
  when mode == "nearest" and rank(x) > 4 => refuse("GridSample of a volume is only linear")
  check x: f32[1,1,2,2], grid: f32[1,2,2,2], mode: "nearest", padding: "reflection"
  check G: "GridSample", x: f32[1,1,2,2,2], grid: f32[1,1,2,2,3], mode: "nearest", padding: "zeros"
  allow x: f32[1,1,2,2], grid: f32[1,2,2,2], mode: "nearest", padding: "border"
}

illegal litert_recurrent for C in GRU | LSTM {
  match *ys = C(x, w, r, bias?, **rest)
  let options = ["activations", "clip", "input_forget", "layout"]
  when not all([each == none or is_const(each) for each in [w, r, bias]]) => refuse(C, " needs constant weights")
  when len([name for name in options if setting(rest, name)]) > 0 or setting(rest, "P") != none or
    setting(rest, "sequence_lens") != none =>
    refuse(C, " has no activations, clip, coupled gates, layout, peepholes or lengths")
  when C == "LSTM" and (setting(rest, "initial_h") == none) != (setting(rest, "initial_c") == none) =>
    refuse("an LSTM needs both of its initial states, or neither")
  check C: "GRU", x: f32[2,1,2], w: const f32[1,3,2], r: const f32[1,3,1], hidden_size: 1, clip: 1.0, ys: 1
  check C: "LSTM", x: f32[2,1,2], w: f32[1,4,2], r: f32[1,4,1], hidden_size: 1, ys: 1
  check C: "LSTM", x: f32[2,1,2], w: const f32[1,4,2], r: const f32[1,4,1], hidden_size: 1, initial_h: f32[1,1,1], ys: 1
  check C: "GRU", x: f32[2,1,2], w: const f32[1,3,2], r: const f32[1,3,1], hidden_size: 1,
    sequence_lens: input(i32([1])), ys: 1
  allow C: "LSTM", x: f32[2,1,2], w: const f32[1,4,2], r: const f32[1,4,1], hidden_size: 1, ys: 1
}

illegal litert_omitted_output for C in GRU | LSTM {
  match *ys = C(x, **_)
  when omits_an_output(ys) => refuse(C, " mixes its outputs up if one is left out")
}

illegal litert_prelu {
  match PRelu(x, slope)
  when not is_const(slope) or (size(slope) > 1 and (rank(x) != 4 or shape(slope)[-3:] != [size(slope), 1, 1])) =>
    refuse("PRelu needs a constant slope, for all or for each channel of an image")
  check x: f32[1,2,3], slope: const f32[2,1]
  allow x: f32[1,2,3,3], slope: const f32[2,1,1] | const f32[1]
}

# It becomes a sum of two products with the condition, so a NaN or an infinity spoils the side that is chosen.
illegal litert_broadcast_choice {
  match y = Where(condition, a, b)
  require not (same_shape(condition, y) and same_shape(a, y) and same_shape(b, y))
  when is_float(y) and not (is_tame(a) and is_tame(b)) => refuse("a Where that broadcasts lets NaN through")
  when rank(condition) == 1 and rank(y) > 1 and same_shape(a, b) =>
    refuse("Where may lay a vector of conditions along the first axis")
  check condition: bool[2,3], a: f32[2,3], b: 1.0
  check condition: bool[2], a: i32[2,2], b: i32[2,2]
  allow condition: bool[2,3], a: f32[2,3], b: f32[2,3]
  allow condition: bool[2,3], a: 0.0, b: -inf
}

family Arithmetic = Add | Sub | Mul | Div | Max | Min | Pow

define looks_transposed(a, b) {
  => rank(a) == rank(b) > 2 and not same_shape(a, b) and shape(a) == [dim(b, 0), *shape(b)[2:], dim(b, 1)]
}

illegal litert_mistaken_layout for R in Arithmetic {
  match R(a, b)
  when looks_transposed(a, b) or looks_transposed(b, a) =>
    refuse(R, " takes one operand for the other with its channels last, and does not broadcast them")
  check a: within(f32[2,1,3,1], 1, 2), b: within(f32[2,1,1,3], 1, 2)
  allow a: within(f32[2,2,3,1], 1, 2), b: within(f32[2,2,1,3], 1, 2)
}

illegal litert_broadcast_comparison for R in Equal | Greater | GreaterOrEqual | Less | LessOrEqual {
  match y = R(a, b)
  when rank(y) > 4 and not same_shape(a, b) => refuse(R, " crashes where it broadcasts over more than four axes")
  check a: f32[1,2,1,2,2], b: f32[]
  allow a: f32[2,1,2,2], b: f32[]
}

illegal litert_clip {
  match Clip(x, const low, const high)
  when item(low) > item(high) => refuse("the bounds of a Clip must be in order")
  check x: f32[3], low: 2.0, high: 1.0
  allow x: f32[3], low: 0.0, high: 1.0
}

illegal litert_several_scales {
  match QuantizeLinear(x, scale, **_)
  when maybe(size(scale) > 1) and not is_const(x) => refuse("only a weight can have several scales")
  check x: f32[1,2], scale: [0.5, 0.25]
  allow x: f32[1,2], scale: 0.5
}

illegal litert_flatten {
  match Flatten(x, axis=axis)
  when axis == rank(x) => refuse("Flatten gives a wrong shape where its axis is past the last")
  check x: f32[2,3], axis: 2
  allow x: f32[2,3], axis: 0 | 1
}

illegal litert_uneven_split {
  match Split(x, axis=axis, num_outputs=count)
  when maybe(dim(x, axis) % count != 0) => refuse("an uneven Split needs its sizes spelled out")
  check x: f32[2,5], axis: 1, count: 2, outputs: 2
  allow x: f32[2,4], axis: 1, count: 2, outputs: 2
}

illegal litert_roi_align {
  match RoiAlign(x, coordinate_transformation_mode=transform, sampling_ratio=samples, mode=mode, **_)
  when transform == "half_pixel" or samples == 0 or mode == "max" =>
    refuse("RoiAlign only averages a given number of samples, and does not shift by half a pixel")
  check x: f32[1,1,4,4], rois: [[0.0, 0.0, 2.0, 2.0]], batch_indices: [0], transform: "half_pixel", samples: 0 | 2,
    mode: "avg"
  allow x: f32[1,1,4,4], rois: [[0.0, 0.0, 2.0, 2.0]], batch_indices: [0], transform: "output_half_pixel", samples: 2,
    mode: "avg"
}

illegal litert_old_roi_align {
  match RoiAlign@10(x, sampling_ratio=samples, mode=mode, **_)
  when samples == 0 or mode == "max" => refuse("RoiAlign only averages a given number of samples")
  check x: f32[1,1,4,4], rois: [[0.0, 0.0, 2.0, 2.0]], batch_indices: [0], samples: 0, mode: "avg"
  allow x: f32[1,1,4,4], rois: [[0.0, 0.0, 2.0, 2.0]], batch_indices: [0], samples: 2, mode: "avg"
}

illegal litert_gemm {
  match Gemm(a, b, c, **_)
  when not is_weight(b) => refuse("Gemm takes a bias only with a constant weight")
  when rank(c) == 2 and maybe(dim(c, 0) != 1) => refuse("Gemm takes only a row as its bias")
  check a: f32[2,2], b: f32[2,2] | const f32[2,2], c: f32[2,1]
  allow a: f32[2,2], b: const f32[2,2], c: f32[2] | f32[1,2]
}

illegal litert_elu {
  match Elu(x, alpha=alpha)
  when alpha != 1 => refuse("Elu ignores alpha")
  check x: f32[2], alpha: 2.0
  allow x: f32[2], alpha: 1.0
}

illegal litert_gelu {
  match Gelu(x, approximate="tanh")
  => refuse("Gelu ignores approximate")
  check x: f32[2]
}

illegal litert_pad {
  match Pad(x, pads, _, axes?, mode=mode)
  when mode == "wrap" => refuse("Pad does not wrap")
  when axes != none => refuse("Pad needs pads for all axes")
  check x: f32[2,3], pads: [1,1], axes: [1], mode: "constant"
  check x: f32[3], pads: [1,1], mode: "wrap"
  allow x: f32[3], pads: [1,1], mode: "edge"
}

illegal litert_reduction for R in ReduceMax | ReduceMean | ReduceMin | ReduceProd | ReduceSum {
  match R(x, axes=axes?, noop_with_empty_axes=noop, keepdims=_)
  when axes != none and not is_const(axes) => refuse(R, " needs constant axes")
  when noop and not axes => refuse(R, " must reduce an axis")
  check x: f32[2,3], axes: input([1]), noop: 0
  check x: f32[2,3], axes: none, noop: 1
  allow x: f32[2,3], axes: [1] | none, noop: 0
}

illegal litert_last_extremum for A in ArgMax | ArgMin {
  match A(x, select_last_index=1, **_)
  => refuse(A, " finds only the first of equal elements")
  check x: f32[3]
}

illegal litert_scatter for S in ScatterElements | ScatterND {
  match S(x, reduction=reduction, **_)
  when reduction != "none" and [S, reduction] != ["ScatterElements", "add"] =>
    refuse(S, " cannot reduce by ", reduction)
  check x: f32[2,1], indices: [[0]], updates: f32[1,1], reduction: "max"
  allow x: f32[2,1], indices: [[0]], updates: f32[1,1], reduction: "none"
}

illegal litert_slice_backwards {
  match Slice(x, starts, ends, axes?, steps)
  when not is_const(steps) or min(steps) < 0 => refuse("Slice steps forward")
  check x: f32[4], starts: [2], ends: [0], steps: [-1]
  allow x: f32[4], starts: [0], ends: [3], steps: [2]
}

illegal litert_concat_of_one {
  match Concat(x, axis=axis)
  => refuse("Concat needs two operands")
  check x: f32[2], axis: 0
}

illegal litert_truncating_mod {
  match Mod(a, b, fmod=1)
  => refuse("Mod has no fmod")
  check a: f32[2], b: [2.0]
}

# A dynamic dim counts as small, as it does under `computed_as`.
illegal litert_large_quotient {
  match Div(a, b)
  when is_int(a) and not is_within(a, -2**24, 2**24) and not comes_from_sizes(a) =>
    refuse("Div rounds its integers to floats")
  check a: i32[2], b: i32([3])
  allow a: f32[2], b: [3.0]
}

illegal litert_suppression {
  match NonMaxSuppression(boxes, scores, center_point_box=centred, **_)
  when centred or dim(boxes, 0) != 1 => refuse("NonMaxSuppression takes the corners of one batch of boxes")
  check boxes: f32[1,2,4], scores: f32[1,1,2], max_output_boxes_per_class: [2], centred: 1
  allow boxes: f32[1,2,4], scores: f32[1,1,2], max_output_boxes_per_class: [2], centred: 0
}

illegal litert_cast_of_steps {
  match steps = QuantizeLinear(x, **_)
  match Cast(steps | Reshape(steps, _, allowzero=_), **_)
  when dtype(steps) == u8 => refuse("a Cast of a quantized tensor does not give its integers")
  check x: f32[2], y_scale: 0.5, to: f32
}

illegal litert_steps_of_a_cast {
  match DequantizeLinear(Cast(x, **_), **_)
  => refuse("a Cast gives no quantized tensor")
  check x: within(i32[2], 0, 9), x_scale: 0.5, to: u8
}

illegal litert_quantized_convolution {
  match QLinearConv(x, w=w, group=groups, **_)
  when rank(x) != 4 or groups not in [1, dim(x, 1)] => refuse("QLinearConv takes images, in one group or depthwise")
  check x: u8[1,1,4], x_scale: 0.1, x_zero_point: u8(0), w: const u8[1,1,2], w_scale: 0.1, w_zero_point: u8(0),
    y_scale: 0.1, y_zero_point: u8(0), groups: 1
  allow x: u8[1,1,4,4], x_scale: 0.1, x_zero_point: u8(0), w: const u8[1,1,2,2], w_scale: 0.1, w_zero_point: u8(0),
    y_scale: 0.1, y_zero_point: u8(0), groups: 1
}

illegal litert_quantized_product {
  match QLinearMatMul(a, b=b, **_)
  when rank(a) != 2 or rank(b) != 2 or not is_const(b) => refuse("QLinearMatMul takes a matrix and a constant one")
  check a: u8[2,3], a_scale: 0.1, a_zero_point: u8(0), b: u8[3,2], b_scale: 0.1, b_zero_point: u8(0), y_scale: 0.1,
    y_zero_point: u8(0)
  allow a: u8[2,3], a_scale: 0.1, a_zero_point: u8(0), b: const u8[3,2], b_scale: 0.1, b_zero_point: u8(0),
    y_scale: 0.1, y_zero_point: u8(0)
}

adapt litert_quantized_product_of_rows {
  match y = QLinearMatMul(a, a_scale, a_zero, const b, **rest)
  require rank(a) > 2 and rank(b) == 2 and size(a_scale) == 1 and is_static(shape(y)) and size(a) * size(y) > 0
  => Reshape(QLinearMatMul(Reshape(a, [size(a) // dim(a, -1), dim(a, -1)]), a_scale, a_zero, b, **rest), shape(y))
  check a: u8[2,3,4], a_scale: 0.02, a_zero: u8(100), b: u8[4,2], b_scale: 0.01, b_zero_point: u8(120), y_scale: 0.05,
    y_zero_point: u8(128)
}

illegal litert_if {
  match If(condition, then_branch=yes, else_branch=no)
  let simple = ["Abs", "Add", "And", "Cast", "Concat", "Constant", "ConstantOfShape", "Conv", "Div", "Equal", "Gather",
    "Greater", "GreaterOrEqual", "Identity", "If", "LSTM", "Less", "LessOrEqual", "Max", "Min", "Mul", "Neg", "Not",
    "Or", "Pad", "Pow", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum", "Relu", "Reshape", "Shape", "Sigmoid",
    "Size", "Slice", "Sqrt", "Squeeze", "Sub", "Tanh", "Transpose", "Unsqueeze", "Xor"]
  when not (holds_only(yes, simple) and holds_only(no, simple)) => refuse("only some ops can stand in a branch")
  check condition: input(true), yes: graph("g () => (float[1] a) { c = Constant<value_floats=[1.0]>() a = Erf(c) }"),
    no: graph("g () => (float[1] b) { b = Constant<value_floats=[2.0]>() }")
  allow condition: input(true), yes: graph("g () => (float[1] a) { c = Constant<value_floats=[1.0]>() a = Neg(c) }"),
    no: graph("g () => (float[1] b) { b = Constant<value_floats=[2.0]>() }")
}
