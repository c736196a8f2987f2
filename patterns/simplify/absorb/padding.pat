from onnxc.patterns.simplify.absorb.channel_weights import spatial_pads

pattern padded(x, pads, value, axes) {
  match Pad(x, pads=const pads, constant_value=const value?, axes=const axes?, mode="constant")
}

# A Pad's amounts, as the `pads` of a convolution or a pool.
define spatial(x, pads, axes) {
  let amounts = spatial_pads(pads, axes, len(pads) // 2 if axes == none else rank(x))
  require amounts != none else "it crops, or pads the batch or the channels"
  => amounts
}

define total(amounts, pads, mode) {
  require mode == "NOTSET" or (mode == "VALID" and pads == none) else "auto_pad sets the padding"
  => elements(array(amounts) + array(pads or 0))
}

rewrite fold_pad_into_conv {
  match Conv(padded(x, pads, value?, axes?), w, b?, pads=own?, auto_pad=mode, **rest)
  let amounts = spatial(x, pads, axes)
  require item(value or 0) == 0 else "it pads with another number than 0"
  => Conv(x, w, b, pads=total(amounts, own, mode), **rest)
  check x: f32[1,2,4,4], w: f32[3,2,3,3], pads: [0,0,1,2,0,0,0,1] | [0,0,1,-1,0,0,0,0], value: none | 1.0,
    own: none | [1,0,2,0], strides: [2,1], mode: "NOTSET"
  check x: f32[1,2,4], w: f32[3,2,3], pads: [0,0,1,0,0,2], mode: "VALID" | "SAME_UPPER"
}

# Zeros around the input add zeros around the output, which is as much less to crop.
rewrite fold_pad_into_conv_transpose {
  match ConvTranspose(padded(x, pads, value?, axes?), w, b?, pads=own, strides=strides?, output_shape=none,
    auto_pad="NOTSET", **rest)
  let amounts = spatial(x, pads, axes)
  require item(value or 0) == 0 else "it pads with another number than 0"
  let left = elements(array(own) - array(amounts) * array(strides + strides if strides else 1))
  require min(left) >= 0 else "the output would have to be padded"
  => ConvTranspose(x, w, b, pads=left, strides=strides, **rest)
  check x: f32[1,2,4], w: f32[2,3,3], b: f32[3], pads: [0,0,1,0,0,0] | [0,0,1,0,0,1], own: [2,1], strides: none | [2]
}

# A pool's pads must be smaller than its kernel. With ceil_mode, a window may start in a Pad, but not in `pads`.
rewrite fold_pad_into_average_pool {
  match AveragePool(padded(x, pads, value?, axes?), kernel_shape=kernel, pads=own?, count_include_pad=counted,
    ceil_mode=0, auto_pad=mode, **rest)
  let amounts = spatial(x, pads, axes)
  require item(value or 0) == 0 and (counted or not any(own or [])) else "the padding is not all zeros that count"
  require max(total(amounts, own, mode)) < min(kernel) else "the padding is as wide as the kernel"
  => AveragePool(x, kernel_shape=kernel, pads=total(amounts, own, mode), count_include_pad=1, **rest)
  check x: f32[1,2,5], pads: [0,0,1,0,0,1], kernel: [3], own: none | [1,0], counted: 0 | 1, mode: "NOTSET",
    opset: 22
}

# Zeros can win a maximum, which a MaxPool's own padding cannot. After a Relu they do not matter.
rewrite fold_pad_into_max_pool {
  match positive = shared Relu(source)
  match y, indices = MaxPool(padded(positive | x, pads, value?, axes?), kernel_shape=kernel, pads=own?,
    dilations=dilations?, ceil_mode=0, auto_pad=mode, **rest)
  let input = x if positive == none else positive
  let amounts = spatial(input, pads, axes)
  require indices == none and max(dilations or [1]) == 1 else "it gives indices, or its windows have gaps"
  require item(value or 0) <= (0 if positive != none else -inf) else "the padding could be the maximum"
  require max(total(amounts, own, mode)) < min(kernel) else "the padding is as wide as the kernel"
  => MaxPool(input, kernel_shape=kernel, pads=total(amounts, own, mode), **rest), none
  check x: f32[1,2,5], source: f32[1,2,5], indices: none, pads: [0,0,1,0,0,2], value: none | -inf, kernel: [3],
    strides: [2], mode: "NOTSET", opset: 22
}
