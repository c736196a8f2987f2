# A group shares out one side's channels, so many to each as the weights say, and divides the other side's too.
# Where the weights leave their share open, the group is still certain if the two counts have no common divisor.
from onnxc.patterns.repair.conv_group import channels, channels_transposed, fits, offsets, only_group, verdict

repair conv_group {
  match Conv(x, w, B=b?, group=g, **rest)
  let counts = channels(x, w, b)
  require not fits(g, counts) else "the group fits the channels"
  when only_group(counts) => Conv(x, w, b, group=only_group(counts), **rest)
  => refuse(verdict(g, counts))
  check x: f32[1,3,10], w: f32[6,1,3] | f32[5,"c",3] | f32[6,2,3], g: -3 | 0 | 2
  check x: f32[1,4,10], w: f32[6,2,3], b: none | f32[6], g: 1 | 4
}

repair conv_integer_group {
  match ConvInteger(x, w, group=g, **rest)
  let counts = channels(x, w)
  require not fits(g, counts) else "the group fits the channels"
  when only_group(counts) => ConvInteger(x, w, group=only_group(counts), **rest)
  => refuse(verdict(g, counts))
  check x: u8[1,4,5], w: u8[6,2,3] | u8[6,3,3], g: -4 | 1
}

repair qlinear_conv_group {
  match QLinearConv(x, w=w, B=b?, group=g, **rest)
  let counts = channels(x, w, b)
  require not fits(g, counts) else "the group fits the channels"
  when only_group(counts) => QLinearConv(x, w=w, B=b, group=only_group(counts), **rest)
  => refuse(verdict(g, counts))
  check x: u8[1,4,5], w: u8[6,2,3] | u8[6,3,3], g: -4 | 1, x_scale: 0.1, w_scale: 0.1, y_scale: 0.5,
    x_zero_point: u8(1), w_zero_point: u8(2), y_zero_point: u8(3)
}

repair deform_conv_group {
  match DeformConv(x, w, B=b?, group=g, **rest)
  let counts = channels(x, w, b)
  require not fits(g, counts) else "the group fits the channels"
  when only_group(counts) => DeformConv(x, w, B=b, group=only_group(counts), **rest)
  => refuse(verdict(g, counts))
  check x: f32[1,4,3,3], w: f32[2,2,2,2] | f32[2,3,2,2], offset: f32[1,8,2,2], g: -4 | 1
}

repair deform_conv_offset_group {
  match DeformConv(x, w, offset, offset_group=g, **rest)
  let counts = offsets(x, w, offset)
  require not fits(g, counts) else "the group fits the offsets"
  when only_group(counts) => DeformConv(x, w, offset, offset_group=only_group(counts), **rest)
  => refuse(verdict(g, counts, "offset_group"))
  check x: f32[1,4,3,3], w: f32[2,4,2,2], offset: f32[1,16,2,2] | f32[1,12,2,2], g: 0 | 1
}

# A recorded shape may be stale, so it helps to choose a group but never disproves one.
repair conv_transpose_group {
  match y = ConvTranspose(x, w, B=b?, group=g, **rest)
  let counts = channels_transposed(x, w, b, y)
  require not fits(g, channels_transposed(x, w, b)) else "the group fits the channels"
  when only_group(counts) => ConvTranspose(x, w, b, group=only_group(counts), **rest)
  => refuse(verdict(g, counts))
  check x: f32[1,4,5], w: f32[4,3,2], b: none | f32[6] | f32[7], g: -4 | 3
}
