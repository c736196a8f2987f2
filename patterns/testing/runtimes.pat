# Nodes that onnxruntime's CPU provider or onnx.reference gets wrong. `pat test` does not judge a rule on inputs that
# give either side such a node. These rules see the data of each input, as if it were a constant.
from onnxc.patterns.helpers.preconditions import has_nan, peak

illegal reference_erf_of_doubles for F in Erf | Gelu | GeGLU {
  match F(x, **_)
  when dtype(x) == f64 => refuse("onnx.reference computes erf in float32, and onnxruntime has no float64 kernel")
}

illegal onnxruntime_one_hot_of_fractions {
  match OneHot(indices, depth, values, **_)
  when is_float(indices) and any(array(indices) % 1) => refuse("onnxruntime does not round OneHot's indices")
}

illegal onnxruntime_half_attention {
  match com.microsoft.Attention(x, w, **_)
  when dtype(x) == f16 and peak(x) * peak(w) > 16
    => refuse("onnxruntime computes float16 attention in float32, which hides the rounding of large scores")
}
