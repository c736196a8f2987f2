# The restrictions that onnx-tensorrt's table of operators lists for TensorRT 10.15, and those in its source.
# None of this was run.
from onnxc.patterns.common.pool_windows import setting
from onnxc.patterns.targets.subgraph_shapes import differ_in_rank, reshapes_its_state
from onnxc.patterns.legalize.decompose.einsum import has_capitals
from onnxc.patterns.legalize.decompose.scatter import tuples_as_elements

family Reduce = ReduceL1 | ReduceL2 | ReduceLogSum | ReduceLogSumExp | ReduceMax | ReduceMean | ReduceMin
  | ReduceProd | ReduceSum | ReduceSumSquare

illegal tensorrt_pool_dilations for P in AveragePool | LpPool | MaxPool {
  match P(x, dilations=dilations, **rest)
  when max(dilations) > 1 => refuse("a pool cannot have dilations")
  check x: f32[1,1,4], kernel_shape: [2], dilations: [2]
  allow x: f32[1,1,4], kernel_shape: [2], dilations: [1]
}

illegal tensorrt_pool_rank for P in AveragePool | MaxPool {
  match *ys = P(x, kernel_shape=kernel, **rest)
  when len(kernel) not in [2, 3] => refuse("a pool has two or three spatial axes")
  when len(ys) > 1 => refuse("MaxPool gives no indices")
  check x: f32[1,1,2], kernel: [1], ys: 1
  check P: "MaxPool", x: f32[1,1,2,2], kernel: [1,1], ys: 2
  allow x: f32[1,1,2,2], kernel: [1,1], ys: 1
}

illegal tensorrt_pool_norm for P in LpPool | GlobalLpPool {
  match P(x, p=p, **rest)
  when p not in [1, 2] => refuse("a pool's norm is L1 or L2")
  check x: f32[1,1,2], kernel_shape: [2], p: 3
  allow x: f32[1,1,2], kernel_shape: [2], p: 2
}

illegal tensorrt_axes for R in Reduce | Squeeze | Unsqueeze {
  match R(x, axes=axes, **rest)
  when not is_const(axes) => refuse("the axes must be constant")
  check x: f32[1,2], axes: input([0])
  allow x: f32[1,2], axes: [0]
}

illegal tensorrt_cum_sum {
  match CumSum(x, axis, **rest)
  when not is_const(axis) => refuse("the axis must be constant")
  check x: f32[2], axis: input(0)
  allow x: f32[2], axis: 0
}

illegal tensorrt_deform_conv {
  match DeformConv(x, pads=pads?, **rest)
  when maybe(rank(x) > 4) => refuse("DeformConv has at most two spatial axes")
  when pads and pads[:len(pads) // 2] != pads[len(pads) // 2:] => refuse("DeformConv's pads must be symmetric")
  check x: f32[1,1,2,2,2], W: f32[1,1,1,1,1], offset: f32[1,3,2,2,2], expect: none
  check x: f32[1,1,2,2], W: f32[1,1,1,1], offset: f32[1,2,3,2], pads: [1,0,0,0]
  allow x: f32[1,1,2,2], W: f32[1,1,1,1], offset: f32[1,2,2,2]
}

illegal tensorrt_zero_point for Q in QuantizeLinear | DequantizeLinear {
  match Q(x, scale, zero, **rest)
  when maybe(any(array(zero))) => refuse("the zero point must be 0")
  check Q: "QuantizeLinear", x: f32[2], scale: 0.5, zero: i8(1)
  check Q: "DequantizeLinear", x: i8[2], scale: 0.5, zero: i8(1)
}

illegal tensorrt_scales for Q in QuantizeLinear | DequantizeLinear {
  match Q(x, scale, axis=axis, block_size=block, **rest)
  when is_const(scale) and not all(array(scale) > 0) => refuse("the scales must be positive")
  when block and dim(x, axis) % block != 0 => refuse("the blocks must be whole")
  check Q: "QuantizeLinear", x: f32[3], scale: -0.5, axis: 0, block: 0
  check Q: "DequantizeLinear", x: i8[3], scale: [0.5,1.0], axis: 0, block: 2
}

illegal tensorrt_unsigned {
  match y = QuantizeLinear(x, **rest)
  when dtype(y) == u8 => refuse("u8 is only for a model's inputs and outputs")
  check x: f32[2], y_scale: 0.5, y_zero_point: u8(0)
  allow x: f32[2], y_scale: 0.5, y_zero_point: i8(0)
}

illegal tensorrt_through_bytes {
  match Cast(Cast(x, to=u8, **_), **_)
  when dtype(x) in [f16, bf16, f32, i32, i64, bool] => refuse("u8 is only for a model's inputs and outputs")
  check x: within(f32[2], 0, 7), to: f32
  allow x: within(i8[2], 0, 7), to: f32
}

adapt tensorrt_wrap_to_a_byte {
  match Cast(Cast(x, to=u8, **_), to=type, **_)
  require dtype(x) in [f16, bf16, f32, i32, i64, bool]
  let whole = x if is_int(x) else Cast(x, to=i32)
  => as_type(whole if is_within(x, 0, 255) else Mod(whole, 256), type)
  check x: within(f32[6], 0, 255) | input([-1, 3, 300]) | bool[2], type: f32 | i32
}

illegal tensorrt_dropout for D in Dropout | Dropout@7 | Dropout@10 {
  match D(x, **rest)
  let trains = setting(rest, "training_mode")
  when trains != none and maybe(item(trains)) => refuse("Dropout cannot train")
  check D: "Dropout", x: f32[2], ratio: 0.5, training_mode: true
  allow x: f32[2]
}

illegal tensorrt_training {
  match BatchNormalization(x, training_mode=trains, **rest)
  when trains => refuse("BatchNormalization cannot train")
  check x: f32[2,1], scale: f32[1], B: f32[1], input_mean: f32[1], input_var: [1.0], trains: 1, outputs: 3
  allow x: f32[2,1], scale: f32[1], B: f32[1], input_mean: f32[1], input_var: [1.0], trains: 0
}

illegal tensorrt_statistics {
  match *ys = BatchNormalization@9(x, **rest)
  when len(ys) > 1 => refuse("BatchNormalization gives no statistics")
  check x: f32[2,1], scale: f32[1], B: f32[1], mean: f32[1], var: [1.0], ys: 5, expect: none
  allow x: f32[2,1], scale: f32[1], B: f32[1], mean: f32[1], var: [1.0], ys: 1
}

illegal tensorrt_einsum {
  match Einsum(*xs, equation=equation)
  when has_capitals(equation) => refuse("Einsum's labels must be small letters")
  check xs: [f32[2,3]], equation: "iJ->Ji"
  allow xs: [f32[2,3]], equation: "ij->ji"
}

illegal tensorrt_if {
  match If(condition, then_branch=yes, else_branch=no)
  when differ_in_rank(yes, no) => refuse("the branches must give results of one rank")
  check condition: input(true), yes: graph("g () => (float[1] a) { a = Constant<value_floats=[1.0]>() }"),
    no: graph("g () => (float b) { b = Constant<value_float=2.0>() }")
  allow condition: input(true), yes: graph("g () => (float[1] a) { a = Constant<value_floats=[1.0]>() }"),
    no: graph("g () => (float[1] b) { b = Constant<value_floats=[2.0]>() }")
}

illegal tensorrt_loop {
  match Loop(_, _, *initial, body=body)
  when reshapes_its_state(body, initial) => refuse("a value that a Loop carries must keep its shape")
  check initial: [f32[1]], _: 1, body: graph("g (int64 i, bool c, float[1] a) => (bool d, float[2] b) {",
    "d = Identity(c) b = Concat<axis=0>(a, a) }"), expect: none
}

illegal tensorrt_eye_like {
  match EyeLike(x, **rest)
  when maybe(not is_static(shape(x))) => refuse("EyeLike needs a static shape")
  check x: f32["n",2]
  allow x: f32[2,2]
}

illegal tensorrt_grid_sample for G in GridSample | GridSample@16 {
  match G(x, mode=mode, **rest)
  when maybe(rank(x) != 4) => refuse("GridSample needs four axes")
  when mode in ["linear", "cubic"] => refuse("GridSample samples the nearest pixel for the mode ", mode, " of opset 20")
  check G: "GridSample", x: f32[1,1,2,2,2], grid: f32[1,2,2,2,3], mode: "nearest"
  check G: "GridSample", x: f32[1,1,2,2], grid: f32[1,2,2,2], mode: "linear"
  allow x: f32[1,1,2,2], grid: f32[1,2,2,2], mode: "nearest"
}

illegal tensorrt_hardmax {
  match Hardmax(x, axis=axis)
  when maybe(not is_static(dim(x, axis))) => refuse("Hardmax needs a static size along its axis")
  check x: f32["n",2], axis: 0
  allow x: f32["n",2], axis: 1
}

illegal tensorrt_flattening_hardmax for H in Hardmax@1 | Hardmax@11 {
  match H(x, axis=axis)
  when maybe(not is_static(shape(x)[axis:])) => refuse("Hardmax needs static sizes from its axis on")
  check x: f32["n",2], axis: 0
  allow x: f32["n",2], axis: 1
}

illegal tensorrt_layer_normalization {
  match *ys = LayerNormalization(x, **rest)
  when len(ys) > 1 => refuse("LayerNormalization gives no statistics")
  check x: f32[2,3], Scale: f32[3], ys: 3
  allow x: f32[2,3], Scale: f32[3], ys: 1
}

illegal tensorrt_activations for C in RNN | GRU | LSTM {
  match C(x, direction="bidirectional", activations=names, **rest)
  when names[:len(names) // 2] != names[len(names) // 2:] => refuse("both directions need the same activations")
  check C: "RNN", x: f32[2,1,2], hidden_size: 1, W: f32[2,1,2], R: f32[2,1,1], names: ["Tanh", "Relu"]
  check C: "GRU", x: f32[2,1,2], hidden_size: 1, W: f32[2,3,2], R: f32[2,3,1], names: ["Tanh", "Tanh", "Relu", "Tanh"]
  check C: "LSTM", x: f32[2,1,2], hidden_size: 1, W: f32[2,4,2], R: f32[2,4,1], names: ["Tanh"] * 3 + ["Relu"] * 3
}

illegal tensorrt_batch_first for C in RNN | GRU | LSTM {
  match C(x, layout=layout, **rest)
  when layout => refuse("a recurrent op steps along its first axis, whatever its layout")
  check C: "RNN", x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], hidden_size: 1, layout: 1
  check C: "GRU", x: f32[2,1,2], W: f32[1,3,2], R: f32[1,3,1], hidden_size: 1, layout: 1
  check C: "LSTM", x: f32[2,1,2], W: f32[1,4,2], R: f32[1,4,1], hidden_size: 1, layout: 1
  allow C: "RNN", x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], hidden_size: 1, layout: 0
}

illegal tensorrt_lstm {
  match LSTM(x, input_forget=coupled, **rest)
  when coupled => refuse("LSTM cannot have input_forget")
  check x: f32[2,1,2], W: f32[1,4,2], R: f32[1,4,1], hidden_size: 1, coupled: 1
  allow x: f32[2,1,2], W: f32[1,4,2], R: f32[1,4,1], hidden_size: 1, coupled: 0
}

illegal tensorrt_one_hot {
  match OneHot(indices, depth, **rest)
  when not is_const(depth) => refuse("the depth must be constant")
  check indices: [1], depth: input(3), values: [0,1]
  allow indices: [1], depth: 3, values: [0,1]
}

illegal tensorrt_resize for R in Resize | Resize@10 | Resize@11 {
  match R(x, mode=mode, **rest)
  let coordinates = setting(rest, "coordinate_transformation_mode")
  when mode == "cubic" or setting(rest, "antialias") => refuse("Resize is nearest or linear, without antialias")
  when coordinates in ["half_pixel_symmetric", "tf_crop_and_resize"] => refuse("Resize cannot use ", coordinates)
  when coordinates == "tf_half_pixel_for_nn" and setting(rest, "nearest_mode") != "round_prefer_floor" =>
    refuse("tf_half_pixel_for_nn goes only with round_prefer_floor")
  when setting(rest, "keep_aspect_ratio_policy") not in [none, "stretch"] =>
    refuse("Resize cannot keep the aspect ratio")
  when setting(rest, "axes") and not is_const(setting(rest, "scales")) =>
    refuse("scales that are computed must be given for all axes")
  check R: "Resize", x: f32[2,2], scales: [1.0,2.0], roi: f32([]), mode: "cubic"
  check R: "Resize", x: f32[2,2], scales: [1.0,2.0], roi: f32([]), mode: "nearest",
    coordinate_transformation_mode: "half_pixel_symmetric"
  check R: "Resize@11", x: f32[2,2], scales: [1.0,2.0], roi: f32([]), mode: "nearest",
    coordinate_transformation_mode: "tf_half_pixel_for_nn", nearest_mode: "floor"
  check R: "Resize", x: f32[2,2], scales: none, roi: f32([]), mode: "nearest", sizes: [4,4],
    keep_aspect_ratio_policy: "not_larger"
  check R: "Resize", x: f32[2,2], scales: input([2.0]), roi: f32([]), mode: "nearest", axes: [1]
  allow x: f32[2,2], scales: [1.0,2.0], roi: f32([]), mode: "nearest"
}

illegal tensorrt_stft {
  match STFT(signal, step, window?, **rest)
  when not is_const(step) or not is_const(window) => refuse("the step and the window must be constant")
  when maybe(rank(signal) == 3 and dim(signal, 2) != 1) => refuse("the signal must be real")
  check signal: f32[1,8,1], step: input(2), window: const f32[4], onesided: 0
  check signal: f32[1,8,2], step: 2, window: const f32[4], onesided: 0
  allow signal: f32[1,8,1], step: 2, window: const f32[4], onesided: 0
}

illegal tensorrt_scatter {
  match ScatterND(x, reduction=reduction, **rest)
  when reduction != "none" => refuse("ScatterND has no reduction")
  check x: f32[2], indices: [[0]], updates: f32[1], reduction: "add"
  allow x: f32[2], indices: [[0]], updates: f32[1], reduction: "none"
}

adapt tensorrt_reduce_elements {
  match ScatterND(x, indices, updates, reduction=reduction)
  require reduction != "none" and known(rank(x)) and is_static(dim(indices, -1))
  => tuples_as_elements(x, indices, updates, dim(indices, -1), reduction)
  check x: f32[3,"n",2], indices: input([[1,0],[-2,0],[0,-1],[1,0]]), updates: f32[4,2], reduction: "add" | "min"
}

illegal tensorrt_tensor_scatter {
  match TensorScatter(cache, axis=axis, **rest)
  when maybe(rank(cache) != 4) or axis != -2 => refuse("TensorScatter needs four axes, and an axis of -2")
  check cache: f32[1,3,2], update: f32[1,1,2], axis: -2
  allow cache: f32[1,1,3,2], update: f32[1,1,1,2], axis: -2
}

illegal tensorrt_top_k {
  match TopK(x, k, sorted=is_sorted, **rest)
  when not is_sorted => refuse("TopK must sort")
  when item(k) >= 3840 => refuse("K must be below 3840")
  check x: f32[3840], k: [2], is_sorted: 0
  check x: f32[3840], k: [3840], is_sorted: 1
  allow x: f32[3840], k: [2], is_sorted: 1
}

adapt tensorrt_cast_by_dequantizing {
  match Cast(x, to=type, **_)
  require dtype(x) == i8 and not is_const(x)
  => as_type(DequantizeLinear(x, f32(1.0)), type)
  check x: i8[2,3], type: f32 | i32
}
