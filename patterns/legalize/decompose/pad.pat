from onnxc.patterns.common.indices import with_rank
from onnxc.patterns.legalize.decompose.pad import pad_by_gather, pads_of_all_axes

# Serves for `wrap` below opset 19, and below 11 for run-time pads and for data that is not floating.
adapt pad_as_gather {
  match Pad(data, pads, fill?, axes?, mode=mode)
  require known(rank(data)) or not axes and is_static(len(pads)) else "the rank of the data is not known"
  let x = data if known(rank(data)) else with_rank(data, len(pads) // 2)
  => pad_by_gather(x, pads_of_all_axes(x, pads, axes), mode, fill)
  check data: f32[3,4] | i64["n",4], pads: [1,2,0,1] | input([0,-1,2,2]), fill: none | 7,
    mode: "constant" | "edge" | "reflect" | "wrap", target: 10
  check data: f32[2,"n"], pads: [7,4], axes: [-1] | input([1]), mode: "wrap", target: 9 | 18
  check data: f32[0,2] | unranked(bool[1,2]), pads: [1,0,1,1], mode: "constant", target: 12
}
