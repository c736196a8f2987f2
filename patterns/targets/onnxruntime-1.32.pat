# What the CPU kernels of this release and all older ones reject or compute wrongly.
# A condition on the data stands under `maybe`: it holds where the data is not known, and `pat test` sees when it does.
from onnxc.patterns.common.neighbours import is_read_only_by
from onnxc.patterns.testing.input_conditions import least_deviation, mean_dwarfs_deviation, peak

# An op without a kernel for the type runs as its function body, at just the opset that the body is written for.
illegal onnxruntime_log_sum_exp_by_its_body {
  match ReduceLogSumExp(x, **_)
  when (opset() >= 28 or (opset() == 18 and dtype(x) == f16)) and maybe(peak(x) > 700)
    => refuse("ReduceLogSumExp is expanded to an Exp that may overflow")
  check x: f16[2], opset: 18
  allow x: f32[2], opset: 18
}

illegal onnxruntime_softplus_by_its_body {
  match Softplus(x)
  when opset() == 18 and dtype(x) != f32 and maybe(peak(x) > 10) =>
    refuse("Softplus is expanded to an Exp that may overflow")
  check x: f16[2], opset: 18
  allow x: f32[2], opset: 18
}

illegal onnxruntime_mixed_rms_norm {
  match RMSNormalization(x, scale, **_)
  when dtype(x) != dtype(scale) => refuse("an RMSNormalization of two types is expanded to ill-typed nodes")
  check x: f32[2], scale: f16[2]
  allow x: f32[2], scale: f32[2]
}

illegal onnxruntime_group_norm_variance for N in GroupNormalization@18 | GroupNormalization@21 {
  match N(x, num_groups=groups, **_)
  when maybe(mean_dwarfs_deviation(x, dim(x, 0) * groups))
    => refuse("GroupNormalization takes a variance as E[x²] - E[x]², which cancels")
  check x: f32[1,2,3], scale: f32[2], bias: f32[2], groups: 2
}

illegal onnxruntime_no_epsilon {
  match MeanVarianceNormalization(x, axes=axes, **_)
  when maybe(least_deviation(x, axes) < 1e-4) => refuse("MeanVarianceNormalization adds no epsilon")
  check x: [[1.0,1.0]] | f32[1,2], axes: [1]
  allow x: [[1.0,3.0]], axes: [1]
}

illegal onnxruntime_scatter_reductions for S in ScatterElements | ScatterND {
  match S(x, reduction=how, **_)
  when dtype(x) == bool and how in ["min", "max"] => refuse("a scatter takes no least or greatest of bools")
  when dtype(x) == f16 and (how in ["add", "mul"] or (S == "ScatterND" and how != "none"))
    => refuse("a scatter lacks this reduction in float16")
  check S: "ScatterElements", x: bool[2], updates: bool[1], how: "max", indices: [0]
  check S: "ScatterND", x: f16[2], updates: f16[1], how: "max", indices: [[0]]
}

illegal onnxruntime_one_hot_of_fractions {
  match OneHot(indices, depth, values, **_)
  when is_float(indices) and maybe(any(array(indices) % 1)) => refuse("OneHot does not round its indices")
  check indices: [1.5] | f32[1], depth: 3, values: [0,1]
  allow indices: [1.0], depth: 3, values: [0,1]
}

illegal onnxruntime_block_weights {
  match com.microsoft.MatMulNBits(a, b, scales, zeros?, groups?, bits=bits, block_size=block, **_)
  when groups != none and bits != 4 => refuse("MatMulNBits reads g_idx only with 4 bits")
  when groups != none and zeros != none and dtype(zeros) == u8 =>
    refuse("MatMulNBits with g_idx drops uint8 zero points")
  when bits == 8 and zeros != none and is_float(zeros) => refuse("MatMulNBits takes no float zero points with 8 bits")
  when bits == 2 and block > 256 => refuse("MatMulNBits takes no block above 256 with 2 bits")
  check a: f32[1,16], b: const u8[1,1,16], scales: const f32[1], K: 16, N: 1, bits: 8, block: 16,
    groups: const within(i32[16], 0, 0), expect: none
  check a: f32[1,16], b: const u8[1,1,8], scales: const f32[1], K: 16, N: 1, bits: 4, block: 16, zeros: const u8[1],
    groups: const within(i32[16], 0, 0)
  check a: f32[1,16], b: const u8[1,1,16], scales: const f32[1], K: 16, N: 1, bits: 8, block: 16, zeros: const f32[1],
    expect: none
  check a: f32[1,16], b: const u8[1,1,128], scales: const f32[1], K: 16, N: 1, bits: 2, block: 512, expect: none
  allow a: f32[1,16], b: const u8[1,1,8], scales: const f32[1], K: 16, N: 1, bits: 4, block: 16
}

family Resizes = Resize@11 | Resize@13 | Resize@18 | Resize@19

illegal onnxruntime_crop_to_the_same_size for R in Resizes {
  match y = R(x, roi, scales?, coordinate_transformation_mode="tf_crop_and_resize", **_)
  when same_shape(x, y) or (scales and is_filled(scales, 1)) =>
    refuse("a Resize that changes no size ignores its region")
  check x: f32[1,4], roi: [0.0,0.2,1.0,0.8], scales: [1.0,1.0]
  allow x: f32[1,4], roi: [0.0,0.2,1.0,0.8], scales: [1.0,2.0]
}

illegal onnxruntime_resize_to_nothing for R in Resizes {
  match R(x, sizes=sizes, **_)
  when size(x) > 0 and 0 in elements(sizes) => refuse("Resize takes no size of 0 for an axis that has elements")
  check R: "Resize@13" | "Resize@18" | "Resize@19", x: f32[1,4], sizes: [1,0]
  check R: "Resize@11", x: f32[1,4], sizes: [1,0], roi: f32([]), scales: f32([]), expect: none
}

illegal onnxruntime_real_signal {
  match DFT@17(x, length, axis=axis, inverse=1, onesided=1)
  when dim(x, axis) <= item(length) // 2 => refuse("an inverse DFT does not mirror the last bin of a short spectrum")
  when item(length) == 1 => refuse("an inverse DFT takes a single sample from the wrong bin")
  check x: f32[1,3,2], length: 8, axis: 1
  check x: f32[1,3,2], length: 1, axis: 1
  allow x: f32[1,3,2], length: 4, axis: 1
}

illegal onnxruntime_state_after_no_step for C in RNN | GRU | LSTM {
  match C(x, layout=0, **_)
  when dim(x, 0) == 0 => refuse("the last state of an empty sequence is left unwritten")
  check C: "RNN", x: f32[0,1,2], W: f32[1,1,2], R: f32[1,1,1], hidden_size: 1, expect: none
  check C: "GRU", x: f32[0,1,2], W: f32[1,3,2], R: f32[1,3,1], hidden_size: 1, expect: none
  check C: "LSTM", x: f32[0,1,2], W: f32[1,4,2], R: f32[1,4,1], hidden_size: 1, expect: none
  allow C: "RNN", x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], hidden_size: 1
}

illegal onnxruntime_scan_of_no_step {
  match Scan@8(lengths?, *xs, num_scan_inputs=count, **_)
  when len(xs) > count and dim(xs[-1], 1) == 0 => refuse("the last state of an empty sequence is left unwritten")
  check xs: [f32[1,2], f32[1,0,2]], count: 1,
    body: graph("g (float[2] a, float[2] b) => (float[2] c) { c = Add(a, b) }")
  allow xs: [f32[1,2], f32[1,3,2]], count: 1,
    body: graph("g (float[2] a, float[2] b) => (float[2] c) { c = Add(a, b) }")
}

illegal onnxruntime_integer_sum_of_nothing for C in ConvInteger | QLinearConv {
  match C(x, **_)
  when dim(x, 1) == 0 => refuse("an integer convolution of no channels is left unwritten")
  check x: u8[1,0,2], w: u8[1,0,1], x_scale: 1.0, x_zero_point: u8(0), w_scale: 1.0, w_zero_point: u8(0), y_scale: 1.0,
    y_zero_point: u8(0)
}

illegal onnxruntime_norm_of_no_positions {
  match InstanceNormalization(x, **_)
  when 0 in shape(x)[2:] => refuse("InstanceNormalization reads the first element of a channel that has none")
  check x: f32[1,1,0], scale: f32[1], B: f32[1]
  allow x: f32[1,1,2], scale: f32[1], B: f32[1]
}

# The rest are faults of its optimizer.
illegal onnxruntime_centring_without_keepdims {
  match mean = shared ReduceMean(x, keepdims=0, **_)
  match Sub(x, mean)
  when is_float(x) and maybe(rank(mean) > 0) => refuse("a mean without keepdims is taken for that of a LayerNorm")
  check x: f32[3,3], axes: [-1]
  allow x: f32[3], axes: [-1]
}

illegal onnxruntime_deviation_without_keepdims {
  match mean = shared ReduceMean(squares, keepdims=0, **_)
  match Div(x, shared Sqrt(shared Add(mean, epsilon)))
  when maybe(rank(mean) > 0) => refuse("a mean without keepdims is taken for that of a LayerNorm")
  check x: f32[3,3], squares: within(f32[3,3], 1, 2), epsilon: 0.1, axes: [-1]
  allow x: f32[3], squares: within(f32[3], 1, 2), epsilon: 0.1, axes: [-1]
}

pattern dequantized(steps, scale) {
  match DequantizeLinear(steps, const scale, **_)
}

# An integer kernel adds the bias to the products as it is.
define has_its_own_scale(b, b_scale, x_scale, w_scale) {
  require is_const(b) and dtype(b) == i32 and rank(b) == 1 and dtype(b_scale) == f32
  require size(x_scale) == 1 and size(w_scale) in [1, size(b)]
  => any(abs(item(x_scale) * array(elements(w_scale)) - array(b_scale)) > 1e-6 * abs(array(b_scale)))
}

illegal onnxruntime_gemm_bias_scale {
  match Gemm(dequantized(a, a_scale), dequantized(w, w_scale), dequantized(b, b_scale), **_)
    | Add(MatMul(dequantized(a, a_scale), dequantized(w, w_scale)), dequantized(b, b_scale))
  when has_its_own_scale(b, b_scale, a_scale, w_scale) => refuse("a quantized product ignores the scale of its bias")
  check a: u8[1,2], a_scale: 0.5, w: i8[2,2], w_scale: 0.5, b: i32([3,4]), b_scale: 0.5
  allow a: u8[1,2], a_scale: 0.5, w: i8[2,2], w_scale: 0.5, b: i32([3,4]), b_scale: 0.25
}

family Moving = MaxPool | Reshape | Slice | Squeeze | Transpose | Unsqueeze

pattern signed_levels(steps, scale, zero) {
  match shared DequantizeLinear(steps, const scale, const zero, axis=_)
  require opset() >= 21 and dtype(steps) == i8 and size(scale) == 1 and not is_const(steps)
}

# It adds a pair behind such an op, then makes that pair unsigned but for its output_dtype.
illegal onnxruntime_moved_signed_levels for R in Moving {
  match y = R(signed_levels(steps, scale, zero), **_)
  when not (used(y) and is_read_only_by(y, "QuantizeLinear")) =>
    refuse("a model does not load if ", R, " follows int8 levels alone")
  check steps: i8[1,2,2], scale: 0.5, zero: i8(3), shape: [4], axes: [0], starts: [0], ends: [1], kernel_shape: [2],
    opset: 22
}

adapt move_signed_levels for R in Moving {
  match R(signed_levels(steps, scale, zero), **rest)
  require item(scale) > 0
  => DequantizeLinear(R(steps, **rest), scale, zero)
  check steps: i8[1,2,2], scale: 0.5, zero: i8(3), shape: [4], axes: [0], starts: [0], ends: [1], kernel_shape: [2],
    opset: 22
}
