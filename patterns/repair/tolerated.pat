# Forms that onnxruntime runs, at least on some inputs, though the specification has no meaning for them.
# An `illegal` rule states each fault, and the `repair` after it writes what onnxruntime computes.
from "onnxc/legalize/versions/shape_math.pat" import dims, extent

illegal signal_without_parts {
  match STFT(signal, **_)
  when rank(signal) == 2 => refuse("the signal lacks its last axis, of 1 for real numbers")
  check signal: f32[1,8], frame_step: 2, frame_length: 4, expect: none
  allow signal: f32[1,8,1], frame_step: 2, frame_length: 4
}

repair real_signal {
  match STFT(signal, **rest)
  require rank(signal) == 2
  => STFT(Unsqueeze(signal, axes=[2]), **rest)
  check signal: input([[1.0, 2.0]]), frame_step: 2, frame_length: 2, expect: [[[[3, 0], [-1, 0]]]]
}

define outgrows(slope, x) {
  when rank(slope) > rank(x) => true
  => any([is_static([a, b]) and a > 1 and b == 1 for a, b in shape(slope), shape(x)[rank(x) - rank(slope):]])
}

illegal slope_beyond_input {
  match PRelu(x, slope)
  when outgrows(slope, x) => refuse("the slope ", shape(slope), " is larger than the input ", shape(x))
  check x: f32[1,3], slope: f32[2,3] | f32[1,1,3], expect: none
  allow x: f32[1,3], slope: f32[3]
}

repair broadcast_to_slope {
  match PRelu(x, slope)
  require outgrows(slope, x)
  => PRelu(Expand(x, dims(slope)), slope)
  check x: input([-4.0]) | input([[-4.0]]), slope: [[0.5, 0.25]], expect: [[-2, -1]]
}

family NewResize = Resize@13 | Resize@18 | Resize@19

define is_empty(x) {
  => x != none and size(x) == 0
}

illegal empty_beside_given for R in NewResize {
  match R(x, _, scales, sizes, **_)
  when is_empty(scales) or is_empty(sizes) => refuse("of scales and sizes, the one that is not used must be left out")
  check x: f32[1,2], scales: f32([]), sizes: [1,4]
}

repair unused_resize_input for R in NewResize {
  match R(x, roi?, scales, sizes, **rest)
  when is_empty(scales) => R(x, roi or none, none, sizes, **rest)
  when is_empty(sizes) => R(x, roi or none, scales, **rest)
  check x: input([1.0, 2.0]), scales: [], sizes: [4], expect: [1, 1, 2, 2]
  check x: input([1.0, 2.0]), scales: [2.0], sizes: [], expect: [1, 1, 2, 2]
}

illegal withdrawn_coordinates for R in NewResize {
  match R(x, coordinate_transformation_mode=coordinates, **_)
  when coordinates == "tf_half_pixel_for_nn" => refuse("opset 13 withdrew tf_half_pixel_for_nn")
  check x: f32[1,2], sizes: [1,4], coordinates: "tf_half_pixel_for_nn", expect: none
  allow x: f32[1,2], sizes: [1,4], coordinates: "asymmetric"
}

# Its coordinates are those of half_pixel, plus a half.
repair tf_half_pixel for R in NewResize {
  match R(x, _, scales?, sizes?, coordinate_transformation_mode=coordinates, mode=mode, nearest_mode=rounding, **rest)
  require coordinates == "tf_half_pixel_for_nn"
  when mode == "nearest" and rounding in ["floor", "round_prefer_floor"] =>
    R(x, none, scales or none, sizes or none, nearest_mode="round_prefer_ceil" if rounding == "floor"
      else "ceil", **rest)
  => Resize@11(x, [], scales or [], sizes or none, coordinate_transformation_mode=coordinates, mode=mode,
    nearest_mode=rounding, **rest)
  check x: input([[1.0, 2.0, 3.0, 4.0]]), sizes: [1,2], mode: "nearest", rounding: "floor",
    coordinates: "tf_half_pixel_for_nn", expect: [[2, 4]]
  check x: input([[1.0, 2.0, 3.0, 4.0]]), sizes: [1,2], mode: "linear", rounding: "floor",
    coordinates: "tf_half_pixel_for_nn", expect: [[2, 4]]
}

family Stashing = LayerNormalization | RMSNormalization | SimplifiedLayerNormalization

illegal undefined_stash_type for N in Stashing {
  match N(x, stash_type=0, **_)
  => refuse("stash_type=0 names no type")
  check x: f32[2,3], Scale: f32[3], scale: f32[3], expect: none
}

repair stash_type for N in Stashing {
  match N(x, scale, stash_type=0, **rest)
  => N(x, scale, stash_type=1, **rest)
  check x: f32[2,4], scale: f32[4]
}

illegal undefined_group_stash_type {
  match GroupNormalization@21(x, stash_type=0, **_)
  => refuse("stash_type=0 names no type")
  check x: f32[1,2,3], scale: f32[2], bias: f32[2], num_groups: 1, expect: none
}

repair group_stash_type {
  match GroupNormalization@21(x, scale, bias, stash_type=0, **rest)
  => GroupNormalization@21(x, scale, bias, **rest)
  check x: input([[1.0, 3.0]]), scale: [1.0, 2.0], bias: [0.0, 1.0], num_groups: 1, epsilon: 0.0, expect: [[-1, 3]]
}

illegal missing_axes {
  match MeanVarianceNormalization(x, axes=axes)
  when max(axes) >= rank(x) => refuse("axes=", axes, " go beyond ", shape(x))
  check x: f32[2,3,4], axes: [0,2,3], expect: none
  allow x: f32[2,3,4], axes: [0,2]
}

repair existing_axes {
  match MeanVarianceNormalization(x, axes=axes)
  require min(axes) < rank(x) and max(axes) >= rank(x)
  => MeanVarianceNormalization(x, axes=[axis for axis in axes if axis < rank(x)])
  check x: input([[[1.0, 5.0], [0.0, 2.0]]]), axes: [0,2,3], expect: [[[-1, 1], [-1, 1]]]
}

define is_for_one(x, table) {
  => dim(table, 0) == 1 and not (is_static(dim(x, 0)) and dim(x, 0) == 1)
}

define for_batch(x, table) {
  when is_for_one(x, table) => Expand(table, Concat(extent(x, 0), [1] * (rank(table) - 1), axis=0))
  => table
}

illegal positions_of_one_sequence {
  match RotaryEmbedding(x, cos, sin, positions?, **_)
  when is_for_one(x, cos if positions == none else positions) =>
    refuse("the ", "tables" if positions == none else "positions", " have a batch of 1, so no other batch runs")
  check x: f32[2,1,3,4], cos: f32[1,3,2], sin: f32[1,3,2], expect: none
  allow x: f32[2,1,3,4], cos: f32[2,3,2], sin: f32[2,3,2]
}

repair rotary_batch {
  match RotaryEmbedding(x, cos, sin, positions?, **rest)
  require is_for_one(x, cos if positions == none else positions)
  when positions == none => RotaryEmbedding(x, for_batch(x, cos), for_batch(x, sin), **rest)
  => RotaryEmbedding(x, cos, sin, for_batch(x, positions), **rest)
  check x: input([[[[1.0, 2.0]]], [[[3.0, 4.0]]]]), cos: [[[0.0]]], sin: [[[1.0]]], expect: [[[[-2, 1]]], [[[-4, 3]]]]
  check x: input([[[[1.0, 2.0]]], [[[3.0, 4.0]]]]), cos: [[0.0]], sin: [[1.0]], positions: [[0]],
    expect: [[[[-2, 1]]], [[[-4, 3]]]]
}
