# Valid nodes that onnxruntime rejects when they are loaded or run, or computes wrongly, in any release and on any provider.
from onnxc.patterns.common.pool_windows import is_dilated, setting

family Pool = MaxPool | AveragePool | LpPool

define pads_the_same(rest) {
  => setting(rest, "auto_pad") in ["SAME_UPPER", "SAME_LOWER"]
}

illegal same_padding_with_dilation for C in Conv | ConvInteger | QLinearConv | MaxPool | AveragePool | LpPool {
  match C(x, **rest)
  when pads_the_same(rest) and is_dilated(rest) => refuse("SAME padding does not go with dilations")
  check C: "Conv" | "MaxPool" | "AveragePool" | "LpPool", x: f32[1,1,5], kernel_shape: [2], dilations: [2],
    auto_pad: "SAME_UPPER", W: f32[1,1,2]
  check C: "ConvInteger" | "QLinearConv", x: u8[1,1,5], kernel_shape: [2], dilations: [2], auto_pad: "SAME_UPPER",
    w: u8[1,1,2], x_scale: 1.0, x_zero_point: u8(0), w_scale: 1.0, w_zero_point: u8(0), y_scale: 1.0,
    y_zero_point: u8(0)
}

illegal pool_windows for P in Pool {
  match P(x, kernel_shape=kernel, pads=pads?, **rest)
  when len(kernel) > 3 => refuse("a pool has at most three spatial axes")
  when pads and max(array(pads) - array(kernel * 2)) >= 0 => refuse("a pool's pads must be smaller than its kernel")
  check x: f32[1,1,2,2,2,2], kernel: [1,1,1,1], pads: none
  check x: f32[1,1,3], kernel: [2], pads: [2,0]
  allow x: f32[1,1,3], kernel: [2], pads: [1,1]
}

illegal max_pool_with_gaps {
  match MaxPool(x, kernel_shape=kernel, strides=strides, **rest)
  when pads_the_same(rest) and max(array(strides) - array(kernel)) > 1 =>
    refuse("SAME padding does not go with a stride that is longer than the kernel")
  check x: f32[1,1,6], kernel: [1], strides: [3], auto_pad: "SAME_UPPER"
  allow x: f32[1,1,6], kernel: [1], strides: [2], auto_pad: "SAME_UPPER"
}

illegal global_pool_rank for P in GlobalMaxPool | GlobalAveragePool | GlobalLpPool {
  match P(x, **rest)
  when rank(x) > 5 => refuse("a pool has at most three spatial axes")
  check x: f32[1,1,2,2,2,2]
  allow x: f32[1,1,2]
}

illegal conv_transpose_output_padding {
  match ConvTranspose(x, output_padding=extra, strides=strides?, **rest)
  when max(array(extra) - array(strides or 1)) >= 0 => refuse("output_padding must be smaller than the stride")
  check x: f32[1,1,2], W: f32[1,1,2], extra: [1], strides: [1], dilations: [2], expect: none
  allow x: f32[1,1,2], W: f32[1,1,2], extra: [1], strides: [2], dilations: [2]
}

illegal recurrent_attributes for C in RNN | GRU | LSTM {
  match C(x, layout=layout, hidden_size=size?, **rest)
  when layout => refuse("a recurrent op cannot have its batch first")
  when size == none => refuse("a recurrent op must state its hidden_size")
  check C: "RNN", x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], size: 1, layout: 1
  check C: "RNN", x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], size: none, layout: 0
  check C: "GRU", x: f32[2,1,2], W: f32[1,3,2], R: f32[1,3,1], size: 1, layout: 1
  check C: "GRU", x: f32[2,1,2], W: f32[1,3,2], R: f32[1,3,1], size: none, layout: 0
  check C: "LSTM", x: f32[2,1,2], W: f32[1,4,2], R: f32[1,4,1], size: 1, layout: 1
  check C: "LSTM", x: f32[2,1,2], W: f32[1,4,2], R: f32[1,4,1], size: none, layout: 0
  allow C: "RNN", x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], size: 1, layout: 0
}

illegal lrn_attributes {
  match LRN(x, size=size, alpha=alpha, beta=beta, bias=_)
  when size % 2 == 0 or alpha <= 0 or beta <= 0 => refuse("LRN needs an odd size, and a positive alpha and beta")
  when rank(x) != 4 => refuse("LRN needs four axes")
  check x: f32[1,3,2,2], size: 2, alpha: 0.1, beta: 0.5
  check x: f32[1,3,2], size: 3, alpha: 0.1, beta: 0.5
  allow x: f32[1,3,2,2], size: 3, alpha: 0.1, beta: 0.5
}

define keeps(x, y, axes) {
  => dim(x, axes[0]) == dim(y, axes[0]) and dim(x, axes[1]) == dim(y, axes[1])
}

illegal resize_attributes for R in Resize | Resize@10 | Resize@11 {
  match y = R(x, mode=mode, **rest)
  let antialias = setting(rest, "antialias")
  let excludes = setting(rest, "exclude_outside")
  when mode == "nearest" and antialias => refuse("a nearest Resize cannot have antialias")
  when excludes and not (mode == "cubic" or antialias) => refuse("exclude_outside needs a cubic or antialiased Resize")
  when mode != "nearest" and rank(x) not in ([2, 4] if mode == "cubic" else [2, 3, 4, 5]) =>
    refuse("a ", mode, " Resize cannot have ", rank(x), " axes")
  when mode != "nearest" and rank(x) > 3 and not (keeps(x, y, [0, 1]) or rank(x) == 4 and keeps(x, y, [0, 3])) =>
    refuse("a ", mode, " Resize must leave the batch and the channels as they are")
  check R: "Resize", x: f32[2,2], scales: [1.0,2.0], mode: "nearest", antialias: 1, expect: none
  check R: "Resize", x: f32[2,2], scales: [1.0,2.0], mode: "nearest", exclude_outside: 1
  check R: "Resize", x: f32[2], scales: [2.0], mode: "linear", roi: f32([])
  check x: f32[2,2,2,2], roi: f32([]), scales: [2.0,1.0,1.0,1.0], mode: "linear", expect: none
}

illegal grid_sample_rank for G in GridSample | GridSample@16 {
  match G(x, mode=mode, **rest)
  when rank(x) != 4 and (rank(x) != 5 or mode == "cubic") =>
    refuse("a ", mode, " GridSample cannot have ", rank(x), " axes")
  check G: "GridSample", x: f32[1,1,2], grid: f32[1,2,1], mode: "nearest"
  check G: "GridSample@16", x: f32[1,1,2], grid: f32[1,2,1], mode: "nearest", expect: none
}

illegal deform_conv_rank {
  match DeformConv(x, **rest)
  when rank(x) != 4 => refuse("DeformConv needs four axes")
  check x: f32[1,1,2], W: f32[1,1,1], offset: f32[1,1,2], expect: none
  allow x: f32[1,1,2,2], W: f32[1,1,1,1], offset: f32[1,2,2,2]
}

family Attend = Attention@23 | Attention@24

illegal attention_mask_rows for A in Attend {
  match A(q, k, v, mask, **rest)
  when rank(mask) < 2 or (dim(mask, -2) == 1 and maybe(dim(q, -2) != 1)) =>
    refuse("an Attention's mask must have a row for each query")
  check q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], mask: f32[2] | f32[1,2]
  allow q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], mask: f32[2,2]
}

adapt mask_for_each_query for A in Attend {
  match A(q, k, v, mask, **rest)
  require rank(mask) == 1 or (dim(mask, -2) == 1 and maybe(dim(q, -2) != 1))
  => A(q, k, v, Expand(mask, [dim(q, -2), 1]), **rest)
  check q: f32[1,1,2,2], k: input([[[[1.0, 0.0], [0.0, 1.0]]]]), v: input([[[[1.0, 2.0], [3.0, 4.0]]]]),
    mask: input([[false, true]]), expect: [[[[3, 4], [3, 4]]]]
}
