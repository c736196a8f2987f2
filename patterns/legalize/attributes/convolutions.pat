from onnxc.patterns.common.pool_windows import setting, with_leading_axis
from onnxc.patterns.legalize.attributes.window_padding import auto_pads, padded_spatially, per_axis, symmetric_part,
  transposed_pads
from "onnxc/legalize/versions/batch_normalization.pat" import per_channel

define kernel_of(w, rest) {
  require setting(rest, "kernel_shape") or is_static(shape(w)[2:]) else "the size of its kernel is not known"
  => setting(rest, "kernel_shape") or shape(w)[2:]
}

define biased(y, bias) {
  => y if bias == none else Add(y, per_channel(y, bias))
}

adapt conv_with_explicit_pads {
  match Conv(x, w, auto_pad=mode, **rest)
  require mode != "NOTSET"
  let pads = auto_pads(x, kernel_of(w, rest), mode, rest)
  when is_const(pads) => Conv(x, w, pads=pads, **rest)
  => Conv(padded_spatially(x, pads), w, pads=none, **rest)
  check x: f32[1,2,6,7] | f32[1,2,"h","w"], w: f32[3,2,2,3], B: f32[3], strides: none | [2,3],
    mode: "SAME_UPPER" | "SAME_LOWER" | "VALID"
  check x: input([[[1.0, 2.0, 4.0, 8.0]]]), w: [[[1.0, 10.0]]], dilations: [3], mode: "SAME_UPPER",
    expect: [[[40, 81, 2, 4]]]
}

adapt conv_integer_with_explicit_pads {
  match ConvInteger(x, w, x_zero?, auto_pad=mode, **rest)
  require mode != "NOTSET"
  let pads = auto_pads(x, kernel_of(w, rest), mode, rest)
  when is_const(pads) => ConvInteger(x, w, x_zero, pads=pads, **rest)
  => ConvInteger(padded_spatially(x, pads, x_zero), w, x_zero, pads=none, **rest)
  check x: u8[1,2,6,7] | u8[1,2,"h","w"], w: u8[3,2,2,3], x_zero: none | u8(3), strides: [2,3], mode: "SAME_LOWER"
}

adapt qlinear_conv_with_explicit_pads {
  match QLinearConv(x, x_scale, x_zero, w, auto_pad=mode, **rest)
  require mode != "NOTSET"
  let pads = auto_pads(x, kernel_of(w, rest), mode, rest)
  when is_const(pads) => QLinearConv(x, x_scale, x_zero, w, pads=pads, **rest)
  => QLinearConv(padded_spatially(x, pads, x_zero), x_scale, x_zero, w, pads=none, **rest)
  check x: u8[1,2,6,7] | u8[1,2,"h","w"], x_scale: 0.13, x_zero: u8(3), w: u8[3,2,2,3], w_scale: 0.21,
    w_zero_point: u8(4), y_scale: 0.073, y_zero_point: u8(100), strides: [2,3], mode: "SAME_UPPER"
}

adapt conv_with_kernel_shape for C in Conv | ConvTranspose {
  match C(x, w, kernel_shape=none, **rest)
  require is_static(shape(w)[2:])
  => C(x, w, kernel_shape=shape(w)[2:], **rest)
  check x: f32[1,2,4,5], w: f32[2,2,2,3]
}

adapt conv_with_symmetric_pads {
  match Conv(x, w, pads=pads, auto_pad="NOTSET", **rest)
  let even = symmetric_part(pads)
  require even != pads
  => Conv(padded_spatially(x, elements(array(pads) - array(even))), w, pads=even, **rest)
  check x: f32[1,2,4,5], w: f32[3,2,2,3], pads: [0,1,2,1] | [3,2,1,0], strides: [2,1]
}

adapt conv_without_pads {
  match Conv(x, w, pads=pads, auto_pad="NOTSET", **rest)
  require any(pads)
  => Conv(padded_spatially(x, pads), w, **rest)
  check x: f32[1,2,4,5], w: f32[3,2,2,3], pads: [1,2,1,2], dilations: [2,1]
}

adapt conv_transpose_with_explicit_pads {
  match ConvTranspose(x, w, auto_pad=mode, output_shape=sizes?, **rest)
  require mode != "NOTSET" or sizes
  let pads, extra = transposed_pads(x, kernel_of(w, rest), mode, sizes, rest)
  => ConvTranspose(x, w, pads=pads, output_padding=extra if any(extra) else none, **rest)
  check x: f32[1,2,3,4], w: f32[2,3,3,4], strides: [2,3], dilations: none | [2,1], output_padding: none | [1,0],
    mode: "SAME_UPPER" | "SAME_LOWER" | "VALID"
  check x: f32[1,2,3,4], w: f32[2,3,3,4], strides: [2,3], sizes: [6,10] | [8,15], mode: "NOTSET" | "SAME_UPPER"
}

# The pads crop the whole result, and the output padding adds places that only the bias reaches.
adapt conv_transpose_without_pads {
  match ConvTranspose(x, w, bias?, pads=given?, output_padding=extra?, auto_pad="NOTSET", output_shape=none, **rest)
  require any(given or []) or any(extra or [])
  let count = rank(w) - 2
  let pads = given or [0] * 2 * count
  let ends = array(extra or [0] * count) - array(pads[count:])
  let whole = ConvTranspose(x, w, none if max(ends) > 0 else bias, **rest)
  let added = [0] * count + elements(ends * (ends > 0))
  let grown = biased(padded_spatially(whole, added), bias) if any(added) else whole
  when not any(pads[:count]) and min(ends) >= 0 => grown
  => Slice(grown, pads[:count], elements(ends * (ends < 0) + (ends >= 0) * (2**31 - 1)), range(2, 2 + count))
  check x: f32[1,2,3,4], w: f32[2,3,3,4], bias: none | f32[3], strides: [2,3], given: none | [1,0,2,1],
    extra: none | [1,2]
}

# The one spatial axis becomes the width.
adapt conv_in_two_dimensions for C in Conv | ConvTranspose {
  match C(x, w, **rest)
  require rank(w) == 3 and not setting(rest, "output_shape") and not setting(rest, "output_padding")
  let pads = setting(rest, "pads")
  => Squeeze(C(Unsqueeze(x, axes=[2]), Unsqueeze(w, axes=[2]), kernel_shape=[1, *kernel_of(w, rest)],
    strides=[1, *per_axis(rest, "strides", 1)], dilations=[1, *per_axis(rest, "dilations", 1)],
    pads=with_leading_axis(pads) if pads else none, **rest), axes=[2])
  check x: f32[2,2,7], w: f32[2,2,3], B: f32[2], strides: none | [2], dilations: none | [2], pads: none | [1,2]
  check x: f32[2,2,7], w: f32[2,1,3], group: 2, strides: [2], auto_pad: "SAME_LOWER"
}
