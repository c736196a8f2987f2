# pnnx recognizes the nodes that PyTorch exports. It leaves other forms unconverted, or reads them as the nearest that
# it knows. ncnn itself has only floats.
from onnxc.patterns.common.neighbours import is_input
from onnxc.patterns.common.pool_windows import is_dilated, rounds_up, setting
from onnxc.patterns.targets.ncnn.lookups import tests_signs
from onnxc.patterns.targets.ncnn.powers import is_positive

illegal ncnn_defaults for R in Pad | ReduceL2 | ReduceMax | ReduceMean | ReduceMin | Softmax
  | LayerNormalization | Split | Resize {
  match y = R(x, **rest)
  when omits_a_default(y) => refuse(R, " must state every attribute")
  check x: f32[1,2], pads: [0,0,0,1], Scale: f32[2], num_outputs: 1, sizes: [1,4]
}

define is_special_number(c) {
  => is_const(c) and size(c) == 1 and not abs(item(c)) < inf
}

illegal ncnn_special_numbers for R in Add | Sub | Mul | Div | Max | Min {
  match R(a, b)
  when is_special_number(a) or is_special_number(b) => refuse("pnnx crashes on an operand that is infinite or NaN")
  check a: f32[2], b: inf | nan
  allow a: f32[2], b: 1.0
}

illegal ncnn_power {
  match Pow(x, exponent)
  when not is_positive(x) and not (is_const(exponent) and is_filled(exponent, 2)) =>
    refuse("Pow gives NaN where its base is 0 or negative")
  check x: f32[1,2], exponent: 3.0 | 0.75
  allow x: f32[1,2], exponent: 2.0
  allow x: Add(Abs(f32[1,2]), 1.0), exponent: 0.75
}

# The sign also turns the power of the least normal number back into 0.
adapt ncnn_power_of_the_magnitude {
  match Pow(x, const exponent)
  require dtype(x) == f32 and size(exponent) == 1 and 0 < item(exponent) < inf
  let sign = Sign(x) if item(exponent) % 2 == 1 else Abs(Sign(x)) if item(exponent) % 2 == 0 else Sqrt(Sign(x))
  prefer item(exponent) not in [1, 2, 3, 4] else "products are cheaper"
  => Mul(Pow(Max(Abs(x), 2**-126), exponent), sign)
  check x: input([-2.0, 0.0, 0.5, 3.0]), exponent: 5.0 | 6.0 | 0.75
}

# Abs only clears an integer's sign bit. That serves the test for negative ids, whose table ends in NaN.
illegal ncnn_gather {
  match y = Gather(table, indices, axis=axis)
  when not (is_const(table) and rank(table) == 2 and axis == 0
    and (is_input(indices) or tests_signs(table, indices))) =>
    refuse("a Gather must look up a graph input in a constant matrix")
  when rank(indices) > 2 => refuse("a Gather flattens indices of more than two axes")
  when states(y, "axis") => refuse("a Gather must leave out its axis")
  when dim(table, 0) < 16 => refuse("pnnx tries indices that a table this short lacks")
  check table: f32[16,2], indices: input([1]), axis: none
  check table: const f32[16,2], indices: input([[[1]]]), axis: none
  check table: const f32[16,2], indices: input([1]), axis: 0
  check table: const f32[4,2], indices: input([1]), axis: none
  allow table: const f32[16,2], indices: input([1]), axis: none
}

illegal ncnn_slice {
  match Slice(x, starts, ends, axes?, steps?)
  when not (is_const(starts) and is_const(ends) and is_const(axes) and is_const(steps)) =>
    refuse("a Slice must have constant bounds")
  when steps and any(array(steps) - 1) => refuse("a Slice cannot have steps")
  when axes == none => refuse("a Slice must state its axes")
  check x: f32[4], starts: [0], ends: input([3]), axes: [0], steps: [1]
  check x: f32[4], starts: [0], ends: [3], axes: [0], steps: [2]
  check x: f32[4], starts: [0], ends: [3], axes: none, steps: none
  allow x: f32[4], starts: [0], ends: [3], axes: [0], steps: [1]
}

illegal ncnn_split {
  match Split(x, split=sizes?, **rest)
  when sizes == none or not is_const(sizes) => refuse("a Split must state its sizes")
  check x: f32[4], sizes: input([1,3]), outputs: 2
  allow x: f32[4], sizes: [1,3], outputs: 2
}

illegal ncnn_reduction for R in ReduceL2 | ReduceMax | ReduceMean | ReduceMin {
  match R(x, axes=axes?, **rest)
  when not axes or not is_const(axes) => refuse(R, " must state its axes")
  when R in ["ReduceMax", "ReduceMin"] and len(axes) > 1 => refuse(R, " takes one axis")
  check x: f32[2,3], axes: none
  check R: "ReduceMax" | "ReduceMin", x: f32[2,3], axes: [0,1]
  allow x: f32[2,3], axes: [1]
}

illegal ncnn_weights for R in Conv | ConvTranspose | Gemm | InstanceNormalization | LayerNormalization {
  match R(x, w, bias?, **rest)
  when not (is_const(w) and is_const(bias)) => refuse(R, " must have constant weights")
  when R == "InstanceNormalization" and rank(x) != 4 => refuse("InstanceNormalization needs four axes")
  when R == "LayerNormalization" and setting(rest, "axis") % rank(x) < rank(x) - 1 =>
    refuse("LayerNormalization takes only the last axis")
  when R == "Gemm" and setting(rest, "transA") => refuse("Gemm cannot transpose A")
  when R in ["Conv", "ConvTranspose"] and (setting(rest, "auto_pad") != "NOTSET" or setting(rest, "output_shape")) =>
    refuse(R, " must state its pads")
  check R: "Conv" | "ConvTranspose", x: f32[1,1,2], w: f32[1,1,1]
  check R: "Conv" | "ConvTranspose", x: f32[1,1,2], w: const f32[1,1,1], bias: [0.5], auto_pad: "VALID"
  check R: "InstanceNormalization", x: f32[1,1,2], w: [2.0], bias: [0.5]
  check R: "LayerNormalization", x: f32[1,1,2], w: const f32[1,2], bias: const f32[1,2], axis: 1
  check R: "Gemm", x: f32[2,1], w: const f32[2,1], bias: [0.5], transA: 1
}

illegal ncnn_bias {
  match Add(shared MatMul(x, const w), const bias)
  when rank(bias) > 1 and size(bias) == dim(bias, -1) => refuse("the bias of a MatMul must be a vector")
  check x: f32[1,2], w: f32[2,3], bias: f32[1,3]
  allow x: f32[1,2], w: f32[2,3], bias: f32[3]
}

illegal ncnn_transposed_pads {
  match y = ConvTranspose(x, **rest)
  when is_padded_unevenly(y) => refuse("ConvTranspose must have the same pads at both ends")
  check x: f32[1,1,4], W: f32[1,1,3], pads: [0,1]
  allow x: f32[1,1,4], W: f32[1,1,3], pads: [1,1]
}

illegal ncnn_pool for P in MaxPool | AveragePool {
  match *ys = P(x, auto_pad=mode, **rest)
  when len(ys) > 1 or is_dilated(rest) => refuse(P, " has neither indices nor dilations")
  when mode != "NOTSET" or is_padded_unevenly(ys[0]) => refuse(P, " must state the same pads for both ends")
  when rounds_up(rest) and (P == "AveragePool" or is_padded(ys[0])) => refuse(P, " cannot have ceil_mode here")
  check x: f32[1,1,5], kernel_shape: [2], mode: "NOTSET", ys: 1, dilations: [2]
  check x: f32[1,1,5], kernel_shape: [2], mode: "VALID", ys: 1
  check x: f32[1,1,5], kernel_shape: [2], mode: "NOTSET", ys: 1, ceil_mode: 1, strides: [2], pads: [1,1]
  allow x: f32[1,1,5], kernel_shape: [2], mode: "NOTSET", ys: 1
}

illegal ncnn_pad {
  match Pad(x, pads, value?, mode=mode)
  when not (is_const(pads) and is_const(value)) or min(pads) < 0 => refuse("a Pad must be constant, and cannot crop")
  when value != none and is_special_number(value) => refuse("a Pad cannot fill with an infinity or a NaN")
  when rank(x) < 3 or any(pads[0::rank(x)]) or (mode != "constant" and any(pads[1::rank(x)])) =>
    refuse("a Pad must keep to the spatial axes")
  check x: f32[1,1,2], pads: [0,0,-1,0,0,0], value: 0.0, mode: "constant"
  check x: f32[1,1,2], pads: [1,0,0,0,0,0], value: 0.0, mode: "constant"
  check x: f32[1,1,2], pads: [0,0,1,0,0,1], value: -inf, mode: "constant"
  allow x: f32[1,1,2], pads: [0,0,1,0,0,1], value: 0.0, mode: "constant"
}

illegal ncnn_resize {
  match y = Resize(x, mode=mode, coordinate_transformation_mode=coordinates, nearest_mode=rounding, **rest)
  when rank(x) != 4 or shape(x)[:2] != shape(y)[:2] => refuse("a Resize must keep to two spatial axes")
  when mode == "cubic" or (mode == "nearest" and [coordinates, rounding] != ["asymmetric", "floor"])
    or (mode == "linear" and coordinates not in ["half_pixel", "align_corners"]) =>
    refuse("a ", mode, " Resize cannot have ", coordinates, " coordinates")
  when rounding != "floor" => refuse("pnnx knows a Resize only by the nearest_mode that PyTorch writes")
  check x: f32[1,1,2,2], sizes: [1,1,4,4], mode: "linear", coordinates: "half_pixel", rounding: "round_prefer_floor"
  check x: f32[1,1,2,2], sizes: [1,2,2,2], mode: "nearest", coordinates: "asymmetric", rounding: "floor"
  check x: f32[1,1,2,2], sizes: [1,1,4,4], mode: "cubic", coordinates: "asymmetric", rounding: "floor"
  allow x: f32[1,1,2,2], sizes: [1,1,4,4], mode: "nearest", coordinates: "asymmetric", rounding: "floor"
}

illegal ncnn_depth_to_space {
  match DepthToSpace(x, mode="DCR", **rest)
  => refuse("DepthToSpace has only the mode CRD")
  check x: f32[1,4,1,1], blocksize: 2
}

illegal ncnn_gemm {
  match Gemm(a, b, c?, alpha=alpha, beta=beta, transB=flip, **_)
  when alpha != 1 or (c != none and beta != 1) => refuse("a Gemm with a factor gives a result of another shape")
  when c == none and not flip => refuse("a Gemm without a bias must transpose B")
  check a: f32[1,2], b: f32[2,2], c: none, alpha: 1.0, beta: 1.0, flip: 0
  check a: f32[1,2], b: f32[2,2], c: f32[2], alpha: 1.0 | 0.5, beta: 0.5, flip: 0
  allow a: f32[1,2], b: f32[2,2], c: f32[2], alpha: 1.0, beta: 1.0, flip: 0
}

illegal ncnn_concat_of_one_number {
  match Concat(*parts, axis=_)
  when any([is_const(part) and size(part) == 1 for part in parts]) =>
    refuse("pnnx takes a constant of one element for a number, which a Concat cannot read")
  check parts: [f32[1,2], const f32[1,1]], _: 1
  allow parts: [f32[1,2], const f32[1,2]], _: 1
}

illegal ncnn_grid_sample for R in GridSample | GridSample@16 {
  match R(x, grid, mode=mode, padding_mode=padding, align_corners=corners)
  when rank(x) != 4 or dim(x, 0) != 1 or [mode, padding, corners] != ["nearest", "border", 1]
    or is_input(grid) or is_const(grid) => refuse("GridSample is known to work only as a lookup")
  check x: f32[1,1,2,2], grid: f32[1,1,1,2], mode: "nearest", padding: "zeros", corners: 0
}

illegal ncnn_uncomputed_output {
  match y = Identity(x)
  when is_output(y) and (is_input(x) or is_const(x)) => refuse("an output cannot be an input or a constant")
  check x: f32[1,2] | const f32[1,2]
}

illegal ncnn_constant_output {
  match y = Constant(**_)
  when is_output(y) => refuse("a constant cannot be an output of the model")
  check value_floats: [1.0, 2.0]
}
