# Forms that onnxruntime runs faster on a CPU.
from "onnxc/legalize/decompose/resize.pat" import resampled
from "images.pat" import as_norm, scaled_and_shifted
from onnxc.patterns.common.pool_windows import setting
from onnxc.patterns.simplify.fuse.finite_scores import has_finite_scores

# The session would fuse the Add and the norm into SkipLayerNormalization, whose CPU kernel takes ten times as long.
rewrite keep_residual_from_norm {
  match total = Add(x, skip)
  match y = LayerNormalization(total, gamma, beta?, axis=-1, epsilon=epsilon)
  replace y, total
  require dtype(x) == f32 and rank(x) == 3 and rank(skip) > 1 and is_only_output(y)
  let added = Sum(x, skip)
  => LayerNormalization(added, gamma, beta, epsilon=epsilon), added
  check x: f32[2,3,4], skip: f32[2,3,4] | f32[3,4], gamma: f32[4], beta: none | f32[4], epsilon: 1e-2
}

# onnxruntime keeps its blocked layout across a BatchNormalization, but not across a Mul and an Add.
rewrite keep_layout_across_scale {
  match scaled_and_shifted(x, times, plus)
  => as_norm(x, times, plus)
  check x: f32[2,3,4,4], times: 0.5 | f32[3,1,1], plus: f32[1] | f32[1,3,1,1]
}

# A reduction walks down each column alone, where a product streams through the rows.
rewrite reduce_rows_by_product for R in ReduceMean | ReduceSum {
  match R(x, axes=const axes, keepdims=keeps, noop_with_empty_axes=_)
  let rows = dim(x, -2)
  require dtype(x) == f32 and rank(x) > 2 and elements(axes) in [[-2], [rank(x) - 2]]
  require is_static(shape(x)[-2:]) and 1 < rows <= 4096 and dim(x, -1) > 1
  let row = MatMul(like(x, [[1 / rows if R == "ReduceMean" else 1] * rows]), x)
  => row if keeps else Squeeze(row, axes=[-2])
  check x: f32[2,3,4], axes: [1] | [-2], keeps: 0 | 1
}

# The kernel works out sixteen taps for each element. One axis after the other takes eight, and whole rows at a time.
rewrite resize_cubically_by_axis {
  match y = Resize(x, roi?, scales?, sizes?, axes=named?, keep_aspect_ratio_policy="stretch", mode="cubic", antialias=0,
    coordinate_transformation_mode=coordinates, **rest)
  require dtype(x) == f32 and rank(x) == 4 and coordinates != "tf_crop_and_resize" and nonempty(x)
  require -1 <= setting(rest, "cubic_coeff_a") <= 0 and not same_shape(x, y)
  prefer maybe(size(y) > 4096) else "it is too small to pay for more nodes"
  => resampled(x, y, scales, sizes, roi, named, "stretch", "cubic", coordinates, rest)
  check x: f32[1,4,9,7], sizes: [1,4,40,33], coordinates: "half_pixel" | "align_corners"
}

# With no mask, this kernel works in blocks that stay in the cache. It pays once the scores of one head do not.
rewrite long_attention_in_blocks for A in Attention@23 | Attention@24 {
  match y = A(q, k, v, q_num_heads=heads, kv_num_heads=heads, scale=scale?)
  require dtype(q) == f32 and rank(q) == 3 and is_static([dim(q, 1), dim(k, 1)]) and dim(q, 1) * dim(k, 1) > 0
  prefer dim(q, 1) * dim(k, 1) >= 2**20
  require is_only_output(y) and (scale == none or scale > 0) and has_finite_scores([q, k], v)
  => com.microsoft.MultiHeadAttention(q, k, v, num_heads=heads, scale=scale)
  check q: f32[1,1024,4], k: f32[1,1024,4], v: f32[1,1024,4], heads: 2, scale: none | 0.3, assume: "finite-scores"
}
