# Nodes that onnxruntime's CUDA provider takes, and then fails on or computes wrongly. The CPU never gets them.
# They come from its source, and none was seen on a GPU.
from onnxc.patterns.common.pool_windows import setting

illegal cuda_attention for A in Attention@23 | Attention@24 {
  match _, _, _, scores = A(q, qk_matmul_output_mode=mode, softmax_precision=precision?, scale=scale?, softcap=cap,
    **rest)
  when scores != none and mode != 0 => refuse("Attention gives its scores only as the bare product")
  when precision == 11 => refuse("Attention has no Softmax in f64")
  when (scale != none and scale <= 0) or cap < 0 => refuse("Attention needs a positive scale and soft cap")
  check q: f32[1,1,2,2], K: f32[1,1,2,2], V: f32[1,1,2,2], mode: 3, cap: 0.0
  check q: f32[1,1,2,2], K: f32[1,1,2,2], V: f32[1,1,2,2], mode: 0, cap: 0.0, precision: 11
  check q: f32[1,1,2,2], K: f32[1,1,2,2], V: f32[1,1,2,2], mode: 0, cap: -1.0
  allow q: f32[1,1,2,2], K: f32[1,1,2,2], V: f32[1,1,2,2], mode: 0, cap: 0.0
}

illegal cuda_scatter_nd {
  match ScatterND(x, reduction=reduction, **rest)
  when reduction != "none" and dtype(x) not in [f32, f16] => refuse("ScatterND reduces only f32 and f16")
  check x: i32[2], indices: [[0]], updates: i32[1], reduction: "add"
  allow x: f32[2], indices: [[0]], updates: f32[1], reduction: "add"
}

# The kernel has chosen its arithmetic by the size of an element, so that i32 was added as f32.
illegal cuda_scatter_elements {
  match ScatterElements(x, reduction=reduction, **rest)
  when reduction != "none" and dtype(x) not in [f16, f32, f64] =>
    refuse("ScatterElements reduces only f16, f32 and f64")
  check x: i32[2], indices: [0], updates: i32[1], reduction: "add"
  allow x: f32[2], indices: [0], updates: f32[1], reduction: "add"
}

illegal cuda_training {
  match BatchNormalization(x, training_mode=trains, **rest)
  when trains => refuse("BatchNormalization cannot train")
  check x: f32[2,1], scale: f32[1], B: f32[1], input_mean: f32[1], input_var: [1.0], trains: 1, outputs: 3
  allow x: f32[2,1], scale: f32[1], B: f32[1], input_mean: f32[1], input_var: [1.0], trains: 0
}

illegal cuda_statistics for B in BatchNormalization@7 | BatchNormalization@9 {
  match *ys = B(x, **rest)
  when len(ys) > 1 => refuse("BatchNormalization cannot train")
  check B: f32[1], x: f32[2,1], scale: f32[1], mean: f32[1], var: [1.0], ys: 5, expect: none
  allow B: f32[1], x: f32[2,1], scale: f32[1], mean: f32[1], var: [1.0], ys: 1
}

illegal cuda_zero_points {
  match MatMulInteger(a, b, a_zero?, b_zero?)
  when any([maybe(size(zero) != 1) for zero in [a_zero, b_zero] if zero != none]) =>
    refuse("MatMulInteger takes one zero point for each operand")
  check a: u8[2,2], b: u8[2,2], b_zero: u8([1,2])
  allow a: u8[2,2], b: u8[2,2], b_zero: u8(1)
}

# The CPU interpolates channels-last images too, so it cannot be what rules them out.
illegal cuda_channels_last for R in Resize | Resize@10 | Resize@11 | Upsample@7 | Upsample@9 {
  match y = R(x, mode=mode, **rest)
  require mode != "nearest" and maybe(rank(x) == 4)
  when maybe(dim(x, 1) != dim(y, 1)) and maybe(dim(x, 3) == dim(y, 3)) =>
    refuse("a ", mode, " ", R, " takes the last two axes as its height and width")
  check x: f32[1,2,2,2], roi: f32([]), scales: [1.0,2.0,2.0,1.0], mode: "linear"
  allow x: f32[1,2,2,2], roi: f32([]), scales: [1.0,1.0,2.0,2.0], mode: "linear"
}

define channels_first(entries) {
  when entries => Gather(entries, [0, 3, 1, 2])
  => none
}

# Older versions step up to these first.
adapt resize_channels_first for R in Resize@13 | Resize@18 | Resize@19 {
  match y = R(x, _, scales?, sizes?, coordinate_transformation_mode=coordinates, **rest)
  require rank(x) == 4 and dim(x, 3) == dim(y, 3) and maybe(dim(x, 1) != dim(y, 1))
  require coordinates != "tf_crop_and_resize" and setting(rest, "axes") == none
  let resized = R(Transpose(x, perm=[0,3,1,2]), none, channels_first(scales), channels_first(sizes),
    coordinate_transformation_mode=coordinates, **rest)
  => Transpose(resized, perm=[0,2,3,1])
  check x: f32["n","h",4,3], scales: [1.0,2.0,1.5,1.0], mode: "linear", coordinates: "half_pixel" | "align_corners"
  check x: f32[1,2,4,3], sizes: [1,5,3,3], mode: "linear", coordinates: "asymmetric"
}

# What the queries must be multiplied by, for the default scale to have the effect of this one.
define over_default(scale, q, heads) {
  => scale * sqrt(dim(q, 2) // heads)
}

# The fault is in a float16 kernel that a T4 takes. Float32 is held to the same, so that it can be narrowed later.
illegal cuda_cross_attention_scale {
  match com.microsoft.MultiHeadAttention(q, k, key_padding_mask=none, attention_bias=none, past_key=none,
    unidirectional=0, num_heads=heads, scale=scale, **_)
  require scale != 0 and maybe(rank(k) != 4) and maybe(dim(k, 1) <= 128)
  when maybe(abs(over_default(scale, q, heads) - 1) > 1e-3) =>
    refuse("with no mask and at most 128 keys, MultiHeadAttention may ignore its scale")
  check q: f32[1,2,4], k: f32[1,2,4], value: f32[1,2,4], heads: 1, scale: 1.0
  allow q: f32[1,2,4], k: f32[1,2,4], value: f32[1,2,4], heads: 1, scale: 0.5
}

adapt scale_the_queries {
  match com.microsoft.MultiHeadAttention(q, k, v, bias?, num_heads=heads, scale=scale, **rest)
  require scale != 0 and rank(q) == 3 and is_static(dim(q, 2)) and (bias == none or is_static(size(bias)))
  let factor = over_default(scale, q, heads)
  let shift = none if bias == none else Mul(bias, [factor] * dim(q, 2) + [1.0] * (size(bias) - dim(q, 2)))
  => com.microsoft.MultiHeadAttention(Mul(q, factor), k, v, shift, num_heads=heads, **rest)
  check q: f32[2,2,8], k: f32[2,3,8], v: f32[2,3,4], bias: none | f32[20], heads: 2, scale: 0.3
}
