# Inputs on which onnxruntime or onnx.reference is too inexact to say what a left side means. They excuse other values
# on the right side, but never a right side that fails. A fault that a model should be kept from belongs in the target.
# These rules see the data of each input, as if it were a constant.
from onnxc.patterns.testing.input_conditions import least_deviation, peak
from onnxc.patterns.testing.input_conditions import has_mean_half_way, may_hide_every_key

illegal reference_erf_of_doubles for F in Erf | Gelu | GeGLU {
  match F(x, **_)
  when dtype(x) == f64 => refuse("onnx.reference computes erf in float32, and onnxruntime has no float64 kernel")
  check x: f64[2], B: f64[2]
  allow x: f32[2], B: f32[2]
}

illegal onnxruntime_large_scores for A in com.microsoft.Attention | com.microsoft.MultiHeadAttention
  | com.microsoft.GroupQueryAttention {
  match A(*xs, **_)
  let largest = peak(*[x for x in xs if x != none and is_float(x)])
  when dtype(xs[0]) == f16 and largest > 8
    => refuse("onnxruntime computes float16 attention in float32, which hides the rounding of large scores")
  when largest**2 > 2**24
    => refuse("onnxruntime masks with a finite number, which large scores outweigh or round away")
  check A: "com.microsoft.Attention", xs: [f32([[[1e4]]]), f32([[1,1,1]]), f32([1,1,1])], num_heads: 1
  check A: "com.microsoft.MultiHeadAttention", xs: [f16([[[9]]]), f16([[[9]]]), f16([[[9]]])], num_heads: 1
  check A: "com.microsoft.GroupQueryAttention",
    xs: [f16([[[9] * 8]]), f16([[[9] * 8]]), f16([[[9] * 8]]), none, none, i32([0]), i32(1)], num_heads: 1,
    kv_num_heads: 1, outputs: 3
}

illegal onnxruntime_filtered_scores {
  match com.microsoft.Attention(x, mask_index=mask, mask_filter_value=filter?, unidirectional=causal, **_)
  when (filter == none or abs(filter) > 100) and may_hide_every_key(mask, dim(x, 0), causal)
    => refuse("onnxruntime masks with a finite number, which rounds the scores of a query that sees no key")
  check x: f32[1,2,4], weights: f32[4,12], bias: f32[12], num_heads: 1, mask: i32([[0,0]]), causal: 0
  allow x: f32[1,2,4], weights: f32[4,12], bias: f32[12], num_heads: 1, mask: i32([[1,1]]), causal: 0
}

illegal onnxruntime_sigmoid_in_its_tail {
  match SwiGLU(a, b, alpha=alpha)
  when any((array(a) * alpha < -5) * (array(a) * alpha > -20) * (abs(array(a)) > 100))
    => refuse("onnxruntime's Sigmoid is off by a rounding of 1 in its tail, which a large factor shows")
  check a: [1000.0], b: [1.0], alpha: -0.01
  allow a: [1000.0], b: [1.0], alpha: 1.0
}

illegal onnxruntime_scaled_bias {
  match com.microsoft.MatMulIntegerToFloat(a, b, a_scale, bias=bias, **_)
  when rank(a_scale) > 1 => refuse("onnxruntime applies a scale for each row to the bias too")
  check a: u8[2,2], b: u8[2,2], a_scale: f32[2,1], b_scale: f32[1], bias: f32[2]
  allow a: u8[2,2], b: u8[2,2], a_scale: f32[1], b_scale: f32[1], bias: f32[2]
}

illegal onnxruntime_log_softmax_of_doubles for S in LogSoftmax | LogSoftmax@1 | LogSoftmax@11 {
  match S(x, **_)
  when dtype(x) == f64 and peak(x) == inf => refuse("onnxruntime's float64 LogSoftmax turns a sum of NaN into a number")
  check S: "LogSoftmax" | "LogSoftmax@11", x: f64([[1,inf]])
  check S: "LogSoftmax@1", x: f64([[1,inf]]), opset: 10, expect: none
  allow x: f64([[1,2]])
}

illegal onnxruntime_fast_gelu_of_doubles {
  match com.microsoft.FastGelu(x, **_)
  when dtype(x) == f64 => refuse("onnxruntime's float64 FastGelu has float32 coefficients")
  check x: f64[2]
  allow x: f32[2]
}

illegal onnxruntime_cubic_coordinates for R in Resize | Resize@11 {
  match R(x, mode="cubic", cubic_coeff_a=steepness, **_)
  when peak(x) > 100 or abs(steepness) > 1
    => refuse("onnxruntime rounds a cubic Resize's coordinates, which shows where large elements cancel")
  check x: [[1.0,2.0]], roi: f32([]), scales: [1.0,2.0], steepness: -2.0
  check x: [[1.0,1000.0]], roi: f32([]), scales: [1.0,2.0], steepness: -0.75
  allow x: [[1.0,2.0]], roi: f32([]), scales: [1.0,2.0], steepness: -0.75
}

illegal onnxruntime_resize_to_the_same_size {
  match y = Resize@10(x, scales, **_) | Upsample(x, scales, **_)
  when same_shape(x, y) and not is_filled(scales, 1) => refuse("onnxruntime ignores scales that change no size")
  check x: f32[1,2], scales: [1.0,1.2]
  allow x: f32[1,2], scales: [1.0,2.0]
}

illegal onnxruntime_mean_at_a_tie for P in com.microsoft.QLinearAveragePool | com.microsoft.QLinearGlobalAveragePool {
  match P(x, scale, zero?, y_scale, y_zero?, **rest)
  when has_mean_half_way(x, zero, item(scale) / item(y_scale), rest)
    => refuse("onnxruntime's own rounding errors decide a mean that lies half-way between two steps")
  check x: u8([[[1,2]]]), scale: 1.0, zero: u8(0), y_scale: 1.0, y_zero: u8(0), kernel_shape: [2]
  allow x: u8([[[1,3]]]), scale: 1.0, zero: u8(0), y_scale: 1.0, y_zero: u8(0), kernel_shape: [2]
}

illegal onnxruntime_interpolated_integers {
  match Resize(x, mode="linear", coordinate_transformation_mode="half_pixel_symmetric", **_)
  when is_int(x) => refuse("onnxruntime cuts off interpolated integers, so its rounding errors decide whole ones")
  check x: i32[1,2], sizes: [1,4]
  allow x: f32[1,2], sizes: [1,4]
}

illegal onnxruntime_rounded_mean {
  match MeanVarianceNormalization(x, axes=axes, **_)
  when peak(x) > 1000 * least_deviation(x, axes) => refuse("the rounding of a mean shows, as it dwarfs the deviation")
  check x: [[5000.0,5001.0]], axes: [1]
  allow x: [[1.0,3.0]], axes: [1]
}
