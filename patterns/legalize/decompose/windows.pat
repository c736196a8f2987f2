# Convolutions and pools in other ops. They take explicit pads, which the rules under legalize/attributes/ provide.
from onnxc.patterns.common.pool_windows import setting
from onnxc.patterns.legalize.attributes.window_padding import mirrored_filters, spread_out
from "onnxc/legalize/attributes/convolutions.pat" import kernel_of

adapt conv_transpose_by_conv {
  match ConvTranspose(x, w, bias?, group=groups, auto_pad="NOTSET", output_shape=none, **rest)
  require is_static(shape(w)) else "the shape of its weights is not fixed"
  let kernel = kernel_of(w, rest)
  => Conv(spread_out(x, kernel, rest), mirrored_filters(w, groups), bias, group=groups, kernel_shape=kernel,
    dilations=setting(rest, "dilations"))
  check x: f32[2,4,3,4], w: f32[4,3,3,2], groups: 1 | 2, strides: [2,3], dilations: none | [2,1],
    pads: none | [3,0,1,2], output_padding: none | [1,2]
  check x: f32[1,2,"n"], w: f32[2,3,3], bias: f32[3], groups: 1, strides: none | [2]
}
