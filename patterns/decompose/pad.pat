from onnxc.patterns.helpers.padding import pad_by_gather, pads_of_all_axes

# Serves for `wrap` below opset 19, and below 11 for run-time pads and for data that is not floating.
adapt pad_as_gather {
  match Pad(x, pads, fill?, axes?, mode=mode)
  require known(rank(x)) else "the rank of the data is not known"
  => pad_by_gather(x, pads_of_all_axes(x, pads, axes), mode, fill)
  check x: f32[3,4] | i64["n",4], pads: [1,2,0,1] | input([0,-1,2,2]), fill: none | 7,
    mode: "constant" | "edge" | "reflect" | "wrap", target: 10
  check x: f32[2,"n"], pads: [7,4], axes: [-1] | input([1]), mode: "wrap", target: 9 | 18
  check x: f32[0,2] | bool[1,2], pads: [1,0,1,1], mode: "constant", target: 12
}
