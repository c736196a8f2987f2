# legalize/versions/pool.pat has the forms without ceil_mode and without dilations.
from onnxc.patterns.common.pool_windows import rounds_up, setting, with_leading_axis
from onnxc.patterns.legalize.attributes.window_padding import auto_pads, padded_spatially, per_axis
from "onnxc/legalize/versions/shape_math.pat" import dims

family Pool = MaxPool | AveragePool | LpPool

define lowest(x) {
  => like(x, -inf if is_float(x) else -128 if is_signed(x) else 0)
}

# The padding is left out of a mean by dividing by the share of the window that the input fills.
define padded_average(x, pads, rest) {
  let means = AveragePool(padded_spatially(x, pads), pads=none, ceil_mode=none, count_include_pad=0, **rest)
  let ones = Expand(like(x, 1), Concat([1, 1], Slice(dims(x), [2], [2**31 - 1]), axis=0))
  when setting(rest, "count_include_pad") => means
  => Div(means, AveragePool(padded_spatially(ones, pads), pads=none, ceil_mode=none, count_include_pad=0, **rest))
}

define padded_pool(op, x, pads, rest) {
  when op == "MaxPool" => MaxPool(padded_spatially(x, pads, lowest(x)), pads=none, ceil_mode=none, **rest)
  when op == "LpPool" => LpPool(padded_spatially(x, pads), pads=none, ceil_mode=none, **rest)
  => padded_average(x, pads, rest)
}

adapt pool_with_explicit_pads for P in Pool {
  match *ys = P(x, auto_pad=mode, **rest)
  require mode != "NOTSET"
  let pads = auto_pads(x, setting(rest, "kernel_shape"), mode, rest, clamps=P == "MaxPool")
  when is_const(pads) => P(x, pads=pads, ceil_mode=1 if rounds_up(rest) and mode == "VALID" else none, **rest)
  when len(ys) == 1 => padded_pool(P, x, pads, rest)
  check x: f32[1,2,6,7] | f32[1,2,"h","w"], kernel_shape: [2,3], strides: none | [2,3], ceil_mode: 0 | 1, ys: 1,
    mode: "SAME_UPPER" | "SAME_LOWER" | "VALID", opset: 22
}

adapt pool_without_pads for P in Pool {
  match *ys = P(x, pads=pads, auto_pad="NOTSET", **rest)
  require any(pads) and not rounds_up(rest) and len(ys) == 1
  => padded_pool(P, x, pads, rest)
  check x: f32[1,2,6,7], kernel_shape: [2,3], strides: none | [2,3], dilations: none | [2,1], pads: [1,0,1,2], ys: 1,
    opset: 22
}

adapt pool_in_two_dimensions for P in Pool {
  match *ys = P(x, kernel_shape=kernel, pads=pads?, strides=strides?, dilations=dilations?, **rest)
  require len(kernel) == 1 and len(ys) == 1
  => Squeeze(P(Unsqueeze(x, axes=[2]), kernel_shape=[1, *kernel], strides=[1, *(strides or [1])],
    dilations=[1, *dilations] if dilations else none, pads=with_leading_axis(pads) if pads else none, **rest), axes=[2])
  check x: f32[2,2,8], kernel: [3], strides: none | [2], dilations: none | [2], pads: none | [1,2], ceil_mode: 0 | 1,
    ys: 1, opset: 22
}

# Several dims as one, in a list. A Reshape cannot work out a -1 beside an empty batch.
define joint_dim(x, start, stop) {
  when is_static(shape(x)[start:stop]) => i64([prod(shape(x)[start:stop])])
  => ReduceProd(Slice(Shape(x), [start], [stop]))
}

# A window is a box, so it can be pooled along its first axis and then along the others. Each step has two axes.
adapt pool_one_axis_at_a_time for P in Pool {
  match *ys = P(x, kernel_shape=kernel, auto_pad="NOTSET", **rest)
  require len(kernel) > 2 and len(ys) == 1
  let count = len(kernel)
  let strides = per_axis(rest, "strides", count)
  let dilations = setting(rest, "dilations")
  let pads = per_axis(rest, "pads", 2 * count)
  let first = P(Reshape(x, Concat([0, 0, 0], joint_dim(x, 3, count + 2), axis=0)), kernel_shape=[kernel[0], 1],
    strides=[strides[0], 1], dilations=[dilations[0], 1] if dilations else none,
    pads=[pads[0], 0, pads[count], 0], **rest)
  let planes = Reshape(first, Concat([0], joint_dim(first, 1, 3), Slice(dims(x), [3], [2**31 - 1]), axis=0))
  let pooled = P(planes, kernel_shape=kernel[1:], strides=strides[1:], dilations=dilations[1:] if dilations else none,
    pads=pads[1:count] + pads[count + 1:], **rest)
  => Reshape(pooled, Concat(Slice(dims(first), [0], [3]), Slice(dims(pooled), [2], [2**31 - 1]), axis=0))
  check x: f32[2,2,5,4,6], kernel: [3,2,2], strides: none | [2,1,3], dilations: none | [1,2,1],
    pads: none | [1,0,1,2,1,0], ceil_mode: 0 | 1, ys: 1, opset: 22
}
