# What single nodes do not show.
from onnxc.patterns.common.neighbours import is_in_subgraph, is_read_by

# The converter knows no shapes in a subgraph, and takes such a Conv for one in one dimension.
illegal mnn_unsqueezed_image {
  match y = Unsqueeze(x, **_)
  when is_in_subgraph(y) and is_read_by(y, ["Conv"]) => refuse("in a subgraph, a Conv cannot follow an Unsqueeze")
}

# The probe's samples miss these.
illegal mnn_backward_slice {
  match Slice(x, steps=steps, **_)
  when rank(x) > 5 and maybe(any(array(steps) < 0)) => refuse("Slice cannot step backward above rank 5")
  check x: f32[2,1,1,1,1,1], starts: [1], ends: [0], axes: [0], steps: [-1]
  allow x: f32[2,1,1,1,1,1], starts: [1], ends: [0], axes: [0], steps: [1]
}

illegal mnn_omitted_output {
  match *ys = LSTM(x, **_)
  when omits_an_output(ys) => refuse("LSTM gives its outputs in the wrong places where one is omitted")
}

illegal mnn_steps_without_axes {
  match Slice(x, starts, ends, none, steps)
  => refuse("a Slice with steps needs its axes")
  check x: f32[4], starts: [0], ends: [4], steps: [2]
}

illegal mnn_resize_of_a_line {
  match Resize(x, mode=mode, **_)
  when rank(x) < 4 and mode != "nearest" => refuse("interpolating along one axis gives zeros")
  check x: f32[1,1,2], sizes: [1,1,4], mode: "linear"
  allow x: f32[1,1,2], sizes: [1,1,4], mode: "nearest"
}
