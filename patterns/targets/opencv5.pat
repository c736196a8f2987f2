# What single nodes do not show.
from onnxc.patterns.simplify.absorb.channel_weights import is_per_channel
from onnxc.patterns.legalize.whole_graph.ranks import with_shape

# It fuses the two into a Gemm, whatever the rank of the addend.
illegal opencv_bias_of_many_axes {
  match Add(shared MatMul(a, const b), const c)
  when rank(c) > 2 => refuse("the bias of a MatMul has at most two axes")
  check a: f32[1,2,2], b: f32[2,2], c: f32[1,1,2]
  allow a: f32[1,2,2], b: f32[2,2], c: f32[2]
}

adapt opencv_plainer_bias {
  match product = shared MatMul(a, const b)
  match Add(product, const c)
  require rank(c) > 2
  when size(c) == dim(c, -1) and rank(c) <= rank(product) => Add(product, with_shape(c, [size(c)]))
  when is_float(c) => Sub(product, like(c, 0 - array(c)))
  check a: f32[2,2,3], b: f32[3,4], c: f32[1,1,4] | f32[1,2,4]
}

# Behind a Conv the channels are in blocks, which these kernels take only for images.
illegal opencv_norm_of_no_image for R in InstanceNormalization | GroupNormalization {
  match R(x, **_)
  when rank(x) != 4 => refuse(R, " needs two spatial axes")
  check x: f32[1,1,2], scale: f32[1], B: f32[1], bias: f32[1], num_groups: 1
  allow x: f32[1,1,2,2], scale: f32[1], B: f32[1], bias: f32[1], num_groups: 1
}

illegal opencv_slopes_along_another_axis {
  match PRelu(x, slope)
  when size(slope) > 1 and not is_per_channel(slope, rank(x), dim(x, 1)) =>
    refuse("PRelu has its slopes along the channels")
  check x: f32[1,2,3], slope: f32[3]
  allow x: f32[1,2,3], slope: f32[2,1]
}

illegal opencv_dims_copied_from_blocks {
  match Reshape(x, const sizes, allowzero=0)
  when rank(x) > 2 and len(sizes) > 3 and elements(sizes)[1] == 0 =>
    refuse("behind a Conv, a 0 cannot copy the channels")
  check x: f32[1,2,4], sizes: [0,0,2,2]
  allow x: f32[1,2,4], sizes: [0,2,2,2]
}
