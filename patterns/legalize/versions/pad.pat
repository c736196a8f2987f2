from onnxc.patterns.legalize.decompose.pad import pads_of_all_axes

adapt pad_renamed_up {
  match Pad@1(x, paddings=pads, **rest)
  => Pad@2(x, pads=pads, **rest)
  check x: input([[1.0, 2.0]]), pads: [0,1,0,0], value: 5.0, expect: [[5.0, 1.0, 2.0]]
}

adapt pad_inputs_up {
  match Pad@2(x, pads=pads, mode=mode, value=fill)
  when mode != "constant" or fill == 0 => Pad@11(x, pads, mode=mode)
  => Pad@11(x, pads, like(x, fill), mode=mode)
  check x: f32[3,4] | f64[3,4], pads: [0,1,2,-1], mode: "constant" | "edge", fill: 0.0 | 1.2
}

adapt pad_attributes_down {
  match Pad@11(x, pads, fill?, mode=mode)
  require is_const(pads)
  when mode != "constant" or not fill => Pad@2(x, pads=pads, mode=mode)
  # The attribute is a float32, which a float64 need not fit.
  when dtype(x) != f64 or item(fill) - item(f32(fill)) == 0 => Pad@2(x, pads=pads, mode=mode, value=item(fill))
  check x: f32[3,4] | f64[3,4], pads: [0,1,2,-1], mode: "constant" | "reflect", fill: none | 0.5 | 0.1
}

adapt pad_axes_down {
  match Pad@18(x, pads, fill?, axes, mode=mode)
  => Pad@13(x, pads_of_all_axes(x, pads, axes), fill, mode=mode)
  check x: f32[2,"n",4] | unranked(f32[2,3,4]), pads: [1,0,2,1] | input([0,1,-1,2]), fill: 1.5,
    axes: [2,0] | [-1,1] | input(i32([-1,0])), mode: "constant" | "edge"
}
