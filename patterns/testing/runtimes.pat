# Inputs on which onnxruntime or onnx.reference is too inexact to say what a left side means. They excuse other values
# on the right side, but never a right side that fails. A fault that a model should be kept from belongs in the target.
# These rules see the data of each input, as if it were a constant.
from onnxc.patterns.testing.input_conditions import least_deviation, peak
from onnxc.patterns.testing.input_conditions import has_mean_half_way, may_hide_every_key

illegal reference_erf_of_doubles for F in Erf | Gelu | GeGLU {
  match F(x, **_)
  when dtype(x) == f64 => refuse("onnx.reference computes erf in float32, and onnxruntime has no float64 kernel")
}

illegal onnxruntime_large_scores for A in com.microsoft.Attention | com.microsoft.MultiHeadAttention
  | com.microsoft.GroupQueryAttention {
  match A(*xs, **_)
  let largest = peak(*[x for x in xs if x != none and is_float(x)])
  when dtype(xs[0]) == f16 and largest > 8
    => refuse("onnxruntime computes float16 attention in float32, which hides the rounding of large scores")
  when largest ** 2 > 2**24
    => refuse("onnxruntime masks with a finite number, which large scores outweigh or round away")
}

illegal onnxruntime_filtered_scores {
  match com.microsoft.Attention(x, mask_index=mask, mask_filter_value=filter?, unidirectional=causal, **_)
  when (filter == none or abs(filter) > 100) and may_hide_every_key(mask, dim(x, 0), causal)
    => refuse("onnxruntime masks with a finite number, which rounds the scores of a query that sees no key")
}

illegal onnxruntime_sigmoid_in_its_tail {
  match SwiGLU(a, b, alpha=alpha)
  when any((array(a) * alpha < -5) * (array(a) * alpha > -20) * (abs(array(a)) > 100))
    => refuse("onnxruntime's Sigmoid is off by a rounding of 1 in its tail, which a large factor shows")
}

illegal onnxruntime_scaled_bias {
  match com.microsoft.MatMulIntegerToFloat(a, b, a_scale, bias=bias, **_)
  when rank(a_scale) > 1 => refuse("onnxruntime applies a scale for each row to the bias too")
}

illegal onnxruntime_log_softmax_of_doubles for S in LogSoftmax | LogSoftmax@1 | LogSoftmax@11 {
  match S(x, **_)
  when dtype(x) == f64 and peak(x) == inf => refuse("onnxruntime's float64 LogSoftmax turns a sum of NaN into a number")
}

illegal onnxruntime_fast_gelu_of_doubles {
  match com.microsoft.FastGelu(x, **_)
  when dtype(x) == f64 => refuse("onnxruntime's float64 FastGelu has float32 coefficients")
}

illegal onnxruntime_cubic_coordinates for R in Resize | Resize@11 {
  match R(x, mode="cubic", cubic_coeff_a=steepness, **_)
  when peak(x) > 100 or abs(steepness) > 1
    => refuse("onnxruntime rounds a cubic Resize's coordinates, which shows where large elements cancel")
}

illegal onnxruntime_resize_to_the_same_size {
  match y = Resize@10(x, scales, **_) | Upsample(x, scales, **_)
  when same_shape(x, y) and not is_filled(scales, 1) => refuse("onnxruntime ignores scales that change no size")
}

illegal onnxruntime_mean_at_a_tie for P in com.microsoft.QLinearAveragePool | com.microsoft.QLinearGlobalAveragePool {
  match P(x, scale, zero?, y_scale, y_zero?, **rest)
  when has_mean_half_way(x, zero, item(scale) / item(y_scale), rest)
    => refuse("onnxruntime's own rounding errors decide a mean that lies half-way between two steps")
}

illegal onnxruntime_interpolated_integers {
  match Resize(x, mode="linear", coordinate_transformation_mode="half_pixel_symmetric", **_)
  when is_int(x) => refuse("onnxruntime cuts off interpolated integers, so its rounding errors decide whole ones")
}

illegal onnxruntime_rounded_mean {
  match MeanVarianceNormalization(x, axes=axes, **_)
  when peak(x) > 1000 * least_deviation(x, axes) => refuse("the rounding of a mean shows, as it dwarfs the deviation")
}
