# The plugin ops of mmdeploy and mmcv.

# The modes are numbered as in PyTorch.
define sampled(x, grid, mode, padding, corners) {
  require mode in [0, 1, 2] and padding in [0, 1, 2]
  => GridSample(x, grid, mode=["linear", "nearest", "cubic"][mode],
    padding_mode=["zeros", "border", "reflection"][padding], align_corners=corners)
}

adapt mmlab_grid_sampler {
  match leftover.mmlab.grid_sampler(x, grid, interpolation_mode=mode, padding_mode=padding, align_corners=corners)
  => sampled(x, grid, mode, padding, corners)
  check x: input([[[[1.0, 3.0]]]]), grid: [[[[0.25, 0.0], [2.0, 0.0]]]], mode: 0, padding: 0, corners: 0,
    expect: [[[[2.5, 0]]]]
}

# mmdeploy writes each axis's padding twice in a row.
define on_both_sides(padding) {
  require len(padding) == 2 or padding == [padding[0], padding[0], padding[-1], padding[-1]]
  => i64([padding[0], padding[-1]] * 2)
}

adapt mmlab_deform_conv {
  match leftover.mmlab.MMCVDeformConv2d(x, offset, w, stride=strides, padding=padding, dilation=dilations,
    groups=groups, deform_groups=offset_groups, im2col_step=_)
  => DeformConv(x, w, offset, strides=strides, pads=on_both_sides(padding), dilations=dilations, group=groups,
    offset_group=offset_groups)
  check x: input([[[[1.0, 3.0]]]]), offset: [[[[0.0, 0.0, 0.0, 0.0]], [[0.0, 0.5, 0.0, 0.0]]]], w: [[[[2.0]]]],
    strides: [1,1], padding: [0,1] | [0,0,1,1], dilations: [1,1], groups: 1, offset_groups: 1,
    expect: [[[[0, 4, 6, 0]]]]
}

adapt mmlab_modulated_deform_conv {
  match leftover.mmlab.MMCVModulatedDeformConv2d(x, offset, mask, w, b?, stride=strides, padding=padding,
    dilation=dilations, groups=groups, deform_groups=offset_groups)
  => DeformConv(x, w, offset, b, mask, strides=strides, pads=on_both_sides(padding), dilations=dilations, group=groups,
    offset_group=offset_groups)
  check x: input([[[[1.0, 3.0]]]]), offset: [[[[0.0, 0.0]], [[0.5, 0.0]]]], mask: [[[[1.0, 0.5]]]], w: [[[[2.0]]]],
    b: [1.0], strides: [1,1], padding: [0,0], dilations: [1,1], groups: 1, offset_groups: 1, expect: [[[[5, 4]]]]
}

# Each row of `rois` is an index into the batch, and then a box.
adapt mmlab_roi_align {
  match leftover.mmlab.MMCVRoiAlign(x, rois, mode=mode, aligned=aligned, output_height=height, output_width=width,
    spatial_scale=scale, sampling_ratio=ratio)
  require mode == "avg" else "RoiAlign takes the maximum of other values"
  => RoiAlign(x, Slice(rois, [1], [5], [1]), Cast(Gather(rois, 0, axis=1), to=i64), output_height=height,
    output_width=width, spatial_scale=scale, sampling_ratio=ratio,
    coordinate_transformation_mode="half_pixel" if aligned else "output_half_pixel")
  check x: input([[[[0.0, 0.0]]], [[[1.0, 3.0]]]]), rois: [[1.0, 0.0, 0.0, 2.0, 1.0]], mode: "avg", aligned: 1,
    height: 1, width: 2, scale: 1.0, ratio: 1, expect: [[[[1, 3]]]]
}

adapt mmlab_instance_norm for N in leftover.mmlab.MMCVInstanceNormalization | leftover.mmlab.TRTInstanceNormalization {
  match N(x, scale, bias, epsilon=epsilon)
  => InstanceNormalization(x, scale, bias, epsilon=epsilon)
  check x: input([[[1.0, 3.0]]]), scale: [2.0], bias: [1.0], epsilon: 3.0, expect: [[[0, 2]]]
}

adapt mmlab_scatter {
  match leftover.mmlab.ScatterND(x, indices, updates)
  => ScatterND(x, as_type(indices, i64), updates)
  check x: input([1.0, 2.0]), indices: i32([[1]]), updates: [7.0], expect: [1, 7]
}
