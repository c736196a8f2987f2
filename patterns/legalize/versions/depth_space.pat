from "shape_math.pat" import extent

# The channels, laid out in a table of that shape, and read by columns.
define channels_transposed(x, table) {
  let channels = Range(0, Squeeze(extent(x, 1), axes=[0]), 1)
  => Gather@1(x, Reshape(Transpose(Reshape(channels, table), perm=[1,0]), [-1]), axis=1)
}

adapt depth_to_space_crd {
  match DepthToSpace@11(x, blocksize=b, mode="CRD")
  => DepthToSpace@1(channels_transposed(x, [-1, b * b]), blocksize=b)
  check x: f32[2,12,"h",3], b: 2
}

adapt space_to_depth_crd {
  match SpaceToDepth@28(x, blocksize=b, mode="CRD")
  => channels_transposed(SpaceToDepth@13(x, blocksize=b), [b * b, -1])
  check x: f32[2,3,4,2] | f32[1,"c",2,4], b: 2
}
