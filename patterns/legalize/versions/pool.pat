from onnxc.patterns.common.pool_windows import averaging_kernel, counted_pads, floor_pads, has_newer_form,
  is_dilated, largest_in_windows, largest_with_labels, may_drop_window, rounds_up, setting, with_batch_and_channels
from "shape_math.pat" import dims, shaped_like

# From opset 22, ceil_mode drops a window that would start in the end padding. Runtimes always dropped it, but
# the older shape inference counts it. Where that can happen, the rules further down do without ceil_mode.
adapt max_pool_down {
  match MaxPool@22(x, **rest)
  require not may_drop_window(x, rest)
  => MaxPool@12(x, **rest)
  check x: f32[1,2,"n"], kernel_shape: [3], strides: [2], ceil_mode: 0 | 1, outputs: 2
}

adapt average_pool_down {
  match AveragePool@22(x, **rest)
  require not may_drop_window(x, rest)
  => AveragePool@19(x, **rest)
  check x: f32[1,2,6], kernel_shape: [3], strides: [2], ceil_mode: 0 | 1
}

adapt lp_pool_down {
  match LpPool@22(x, **rest)
  require not may_drop_window(x, rest)
  => LpPool@18(x, **rest)
  check x: f32[1,2,6], kernel_shape: [3], strides: [2], ceil_mode: 0 | 1
}

define padded(x, pads, value) {
  when any(pads) => Pad(x, with_batch_and_channels(pads), value)
  => x
}

# The mean of each window, with zeros for padding.
define window_means(x, pads, rest) {
  let kernel = setting(rest, "kernel_shape")
  let strides = setting(rest, "strides") or [1] * len(kernel)
  let dilations = setting(rest, "dilations")
  when is_static(dim(x, 1)) and dim(x, 1) > 0 =>
    Conv(x, like(x, averaging_kernel([dim(x, 1), 1, *kernel])), group=dim(x, 1), pads=pads, strides=strides,
      dilations=dilations)
  # The channels become one more spatial axis. It is padded by one, since Conv refuses an empty image.
  => Slice(
    Squeeze(
      Conv(Unsqueeze(x, axes=[1]), like(x, averaging_kernel([1, 1, 1, *kernel])),
        pads=[0, *pads[:len(kernel)], 1, *pads[len(kernel):]], strides=[1, *strides], dilations=[1, *dilations]),
      axes=[1]),
    [0], [-1], [1])
}

adapt pool_in_older_form for R in MaxPool | LpPool {
  match R(x, **rest)
  require has_newer_form(rest) and not is_dilated(rest)
  when rounds_up(rest) => R(x, pads=floor_pads(x, rest), ceil_mode=none, auto_pad=none, dilations=none, **rest)
  => R(x, ceil_mode=none, dilations=none, **rest)
  check x: f32[1,2,6,"n"] | f32[1,1,5,4], kernel_shape: [2,2], strides: [2,3], pads: none | [1,1,1,0], ceil_mode: 0 | 1,
    dilations: [1,1], opset: 22, target: 9
  check x: f32[1,1,"n"], kernel_shape: [3], strides: [2], auto_pad: "SAME_UPPER", ceil_mode: 1, opset: 22, target: 9
}

adapt average_pool_in_older_form {
  match AveragePool(x, **rest)
  require has_newer_form(rest) and not is_dilated(rest)
  let pads = floor_pads(x, rest)
  let counted = counted_pads(x, rest)
  when not rounds_up(rest) => AveragePool(x, ceil_mode=none, dilations=none, **rest)
  when counted == pads => AveragePool(x, pads=pads, ceil_mode=none, auto_pad=none, dilations=none, **rest)
  => AveragePool(padded(x, counted, 0), pads=elements(array(pads) - array(counted)), count_include_pad=0,
    ceil_mode=none, auto_pad=none, dilations=none, **rest)
  check x: f32[1,2,6,"n"] | f32[1,1,5,4], kernel_shape: [2,3], strides: [2,3], pads: none | [1,1,1,0], ceil_mode: 0 | 1,
    count_include_pad: 0 | 1, dilations: [1,1], opset: 22, target: 9
  check x: f32[1,1,5], kernel_shape: [2], strides: [2], pads: [1,1], ceil_mode: 1, count_include_pad: 1, opset: 22,
    target: 19
}

# The index that MaxPool gives for each element. Column order runs through the spatial axes backwards.
define flat_indices(x, by_columns) {
  let count = Cast(Range(0, ReduceProd(dims(x), keepdims=0), 1), to=f64)
  let perm = [0, 1, *range(rank(x) - 1, 1, -1)]
  when by_columns => Transpose(Reshape(count, Gather@1(dims(x), perm), allowzero=1), perm=perm)
  => shaped_like(count, x)
}

adapt max_pool_by_slices {
  match y, places = MaxPool(x, **rest)
  require is_dilated(rest) or (used(places) and opset() < 8)
  let pads = floor_pads(x, rest)
  let indices = padded(flat_indices(x, setting(rest, "storage_order")), pads, -1)
  let values, found = largest_with_labels(padded(x, pads, -inf), indices, rest)
  when used(places) => values, Cast(found, to=i64)
  => largest_in_windows(padded(x, pads, -inf), rest)
  check x: f32[1,2,7,8], kernel_shape: [2,3], dilations: [3,2], strides: none | [2,3], pads: none | [1,0,1,2],
    ceil_mode: 0 | 1, places: none, opset: 22, target: 9
  check x: within(f32[2,2,4,5], 0, 1) | input([[[[1.0] * 5] * 4]]), kernel_shape: [2,2], dilations: [2,2],
    pads: [1,0,1,1], storage_order: 0 | 1, opset: 22, target: 9
  check x: f32[1,2,5], kernel_shape: [2], opset: 8, target: 7
}

adapt average_pool_dilated {
  match AveragePool(x, **rest)
  require is_dilated(rest)
  let pads = floor_pads(x, rest)
  let counted = counted_pads(x, rest)
  let ones = Expand(like(x, 1), Concat([1, 1], Slice(dims(x), [2], [2**31 - 1]), axis=0))
  let share = window_means(padded(ones, counted, 1), elements(array(pads) - array(counted)), rest)
  when counted == pads => window_means(x, pads, rest)
  => Div(window_means(x, pads, rest), share)
  check x: f32[2,2,7,8] | f32[1,"c",8,7], kernel_shape: [2,3], dilations: [3,2], strides: [2,3], pads: none | [1,0,1,2],
    ceil_mode: 0 | 1, count_include_pad: 0 | 1, opset: 22, target: 11
}

adapt lp_pool_dilated {
  match LpPool(x, p=p, **rest)
  require is_dilated(rest)
  let means = window_means(Pow(Abs(x), like(x, p)), floor_pads(x, rest), rest)
  => Pow(Mul(means, prod(setting(rest, "kernel_shape"))), like(x, 1 / p))
  check x: f32[1,2,8], kernel_shape: [2], dilations: [3], strides: [2], pads: none | [1,0], ceil_mode: 0 | 1, p: 3,
    opset: 22, target: 11
}

adapt lp_pool_real_power {
  match LpPool@1(x, p=p, **rest)
  when p == int(p) => LpPool@2(x, p=int(p), **rest)
  => Pow(LpPool@2(Pow(Abs(x), like(x, p)), p=1, **rest), like(x, 1 / p))
  check x: input([[[3.0, 4.0]]]), p: 2.0, kernel_shape: [2], expect: [[[5]]]
  check x: input([[[9.0, -4.0]]]), p: 0.5, kernel_shape: [2], expect: [[[25]]]
}

adapt global_lp_pool_real_power {
  match GlobalLpPool@1(x, p=p)
  when p == int(p) => GlobalLpPool@2(x, p=int(p))
  => Pow(GlobalLpPool@2(Pow(Abs(x), like(x, p)), p=1), like(x, 1 / p))
  check x: input([[[3.0, 4.0]]]), p: 2.0, expect: [[[5]]]
  check x: input([[[9.0, -4.0]]]), p: 0.5, expect: [[[25]]]
}
