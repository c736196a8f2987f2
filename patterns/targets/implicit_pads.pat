# Most toolchains work out a ConvTranspose's pads wrongly in some corner that the probe's samples miss.

illegal conv_transpose_with_implicit_pads {
  match ConvTranspose(x, auto_pad=mode, output_shape=sizes?, **_)
  when (mode != "NOTSET" or sizes != none) and is_static(shape(x)[2:]) =>
    refuse("a ConvTranspose needs its pads spelled out")
  check x: f32[1,1,4], W: f32[1,1,3], mode: "SAME_UPPER"
  allow x: f32[1,1,4], W: f32[1,1,3], mode: "NOTSET"
}
