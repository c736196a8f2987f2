# Nodes that cannot run as they are. An `illegal` rule states each fault, and the `repair` after it gives the one
# right reading. A repair is tried only on a node that has a fault.
from onnxc.patterns.repair.operand_shapes import axes_of_size, has_free_plane, may_have_rank, wide_axes

# A slope broadcasts against the last axis, so where that fits, the node stands as it is.
define is_by_channel(x, slope) {
  when rank(slope) != 1 or rank(x) < 3 => false
  => len(slope) > 1 and len(slope) == dim(x, 1) and (has_free_plane(x)
    or is_static(dim(x, -1)) and dim(x, -1) != len(slope))
}

illegal slope_by_channel {
  match PRelu(x, slope)
  when is_by_channel(x, slope) =>
    refuse("the slope has one entry for each channel, but broadcasts against the last axis")
  check x: f32[1,3,2,2], slope: f32[3], expect: none
  allow x: f32[1,3,2,2], slope: f32[2]
}

repair channel_slope {
  match PRelu(x, slope)
  require is_by_channel(x, slope)
  => PRelu(x, Unsqueeze(slope, axes=range(1, rank(x) - 1)))
  check x: input([[[-4.0], [-4.0]]]), slope: [0.5, 0.25] | input([0.5, 0.25]), expect: [[[-2], [-1]]]
}

illegal flat_statistics {
  match BatchNormalization@7(x, scale, spatial=0, **_)
  when rank(scale) == 1 and rank(x) > 2 => refuse("spatial=0 needs parameters for each position, but they are vectors")
  check x: f32[1,2,3], scale: f32[2], B: f32[2], mean: f32[2], var: [1.0,2.0], expect: none
}

repair spatial_statistics {
  match *ys = BatchNormalization@7(x, scale, b, mean, var, spatial=0, **rest)
  require rank(scale) == 1 and rank(x) > 2
  let dims = shape(x)[1:]
  when len(scale) == dim(x, 1) => BatchNormalization@7(x, scale, b, mean, var, spatial=1, outputs=len(ys), **rest)
  when len(scale) == prod(dims) and len(ys) == 1 =>
    BatchNormalization@7(x, *[Reshape(p, dims) for p in [scale, b, mean, var]], spatial=0, **rest)
  check x: input([[[3.0, 5.0]]]), scale: [2.0], b: [1.0], mean: [1.0], var: [4.0], ys: 1, expect: [[[3, 5]]]
  check x: input([[[3.0, 5.0]]]), scale: [2.0, 4.0], b: [1.0, 0.0], mean: [1.0, 1.0], var: [4.0, 4.0], ys: 1,
    expect: [[[3, 8]]]
}

family Quantizer = QuantizeLinear | DequantizeLinear

define misses_its_axis(x, scale, axis) {
  when rank(scale) != 1 or not is_static(len(scale)) or len(scale) == 1 => false
  when axis >= rank(x) or axis < -rank(x) => true
  => is_static(dim(x, axis)) and dim(x, axis) != len(scale)
}

illegal scales_off_their_axis for Q in Quantizer {
  match Q(x, scale, axis=axis, block_size=0, **_)
  when misses_its_axis(x, scale, axis) =>
    refuse("axis=", axis, " of ", shape(x), " does not fit ", len(scale), " scales")
  check Q: "QuantizeLinear", x: f32[2,3], scale: [0.5,1.0], axis: 1, expect: none
  check Q: "DequantizeLinear", x: i8[2,3], scale: [0.5,1.0], axis: 1, expect: none
}

define only_axis(x, scale) {
  require len(axes_of_size(x, len(scale))) == 1 else "no one axis fits the scales"
  => axes_of_size(x, len(scale))[0]
}

repair quantization_axis {
  match QuantizeLinear(x, scale, zero?, axis=axis, block_size=0, **rest)
  require misses_its_axis(x, scale, axis)
  => QuantizeLinear(x, scale, zero, axis=only_axis(x, scale), **rest)
  check x: input([[4.0], [4.0]]), scale: [0.5, 2.0], zero: i8([0, 1]), axis: 1, expect: i8([[8], [3]])
}

repair dequantization_axis {
  match DequantizeLinear(x, scale, zero?, axis=axis, block_size=0, **rest)
  require misses_its_axis(x, scale, axis)
  => DequantizeLinear(x, scale, zero, axis=only_axis(x, scale), **rest)
  check x: input(i8([8, 3])), scale: [0.5, 2.0], zero: i8([0, 1]), axis: 1, expect: [4, 4]
}

illegal floored_floats for M in Mod@10 | Mod@13 {
  match M(a, b, fmod=0)
  when is_float(a) => refuse("Mod takes floats only with fmod=1 before opset 28")
  check a: f32[2], b: f32[2], expect: none
  allow a: i32[2], b: i32([2,3])
}

# The result has the divisor's sign, as it has for integers.
repair floored_mod for M in Mod@10 | Mod@13 {
  match M(a, b, fmod=0)
  require is_float(a)
  => Mod@28(a, b, fmod=0)
  check a: input([-1.0, 1.0]), b: [0.75], expect: [0.5, 0.25]
}

family MatrixGemm = Gemm@7 | Gemm@9 | Gemm@11 | Gemm@13

illegal gemm_of_tensors for G in MatrixGemm {
  match G(a, b, **_)
  when rank(a) > 2 or rank(b) > 2 => refuse("Gemm takes matrices, not ", shape(a), " and ", shape(b))
  check a: f32[2,3,1], b: f32[3,2], C: f32[2], expect: none
  allow a: f32[2,3], b: f32[3,2], C: f32[2]
}

define rows_of(x) {
  when rank(x) == 2 => x
  => Flatten(x, axis=1)
}

# A fully connected layer flattens all axes but the batch. Caffe keeps its weights under two axes of 1.
repair flattened_gemm for G in MatrixGemm {
  match y = G(a, b, c?, transA=0, transB=transposed, **rest)
  require (rank(a) > 2 or rank(b) > 2) and may_have_rank(y, 2)
  let width = prod(shape(a)[1:])
  when rank(b) == 2 and width == dim(b, 1 if transposed else 0) => G(rows_of(a), b, c, transB=transposed, **rest)
  when transposed and prod(shape(b)[1:]) == width => G(rows_of(a), rows_of(b), c, transB=1, **rest)
  when prod(shape(b)[:-2]) == 1 and width == dim(b, -1 if transposed else -2) =>
    G(rows_of(a), Flatten(b, axis=rank(b) - 1), c, transB=transposed, **rest)
  check a: input([[[1.0], [2.0]]]), c: [0.0, 1.0], transposed: 1, expect: [[5, 12]],
    b: [[1.0, 2.0], [3.0, 4.0]] | [[[1.0], [2.0]], [[3.0], [4.0]]] | [[[[1.0, 2.0], [3.0, 4.0]]]]
}

illegal squeeze_of_a_wide_axis {
  match Squeeze(x, axes=const axes)
  when wide_axes(x, axes) => refuse("axes ", wide_axes(x, axes), " of ", shape(x), " are not of size 1")
  check x: f32[1,2], axes: [1], expect: none
  allow x: f32[1,2], axes: [0]
}

# PyTorch leaves such an axis as it is.
repair needless_squeeze {
  match y = Squeeze(x, axes=const axes)
  let others = [axis for axis in elements(axes) if axis not in wide_axes(x, axes)]
  require wide_axes(x, axes) and may_have_rank(y, rank(x) - len(others))
  when others => Squeeze(x, axes=others)
  => x
  check x: input([[1.0, 2.0]]), axes: [1], expect: [[1, 2]]
  check x: input([[1.0, 2.0]]), axes: [0,-1], expect: [1, 2]
}

family Extremum = ReduceMax | ReduceMin

# The extremum of no elements is that of the wider type, so it is clipped to the narrow one.
repair extremum_of_narrow_type for R in Extremum {
  match R(x, **rest)
  require dtype(x) in [i16, u16] or dtype(x) == bool and opset() < 20
  let found = R(Cast(x, to=f32), **rest)
  when dtype(x) == bool => Greater(found, 0)
  => Cast(Clip(found, -32768 if is_signed(x) else 0, 32767 if is_signed(x) else 65535), to=dtype(x))
  check x: bool[2,3] | i16[2,3] | u16[2,3], axes: [1], keepdims: 0, opset: 16
}
