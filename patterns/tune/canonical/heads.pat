# Models pack their queries, keys and values into one projection in many layouts. Each gets a projection of its own
# here, so that the head splits can be absorbed. Later rules merge them again, in the layout that the kernel takes.
from onnxc.patterns.tune.canonical.packed_projections import is_packed, projected_alone

rewrite unpack_heads for A in Attention@23 | Attention@24 {
  match A(q, k, v, **rest)
  require is_packed(q) or is_packed(k) or is_packed(v)
  => A(projected_alone(q), projected_alone(k), projected_alone(v), **rest)
  check k: f32[2,2,3,2], v: f32[2,2,3,2],
    q: Gather(Transpose(Reshape(Add(MatMul(f32[2,3,5], const f32[5,12]), const f32[12]), [2,3,3,2,2]),
      perm=[2,0,3,1,4]), 1) | Reshape(Transpose(Reshape(MatMul(f32[3,2,5], const f32[5,4]), [3,4,2]), perm=[1,0,2]),
        [2,2,3,2]) | Gather(Transpose(Reshape(MatMul(f32[2,3,5], const f32[5,12]), [2,3,2,3,2]), perm=[0,2,1,3,4]), -1,
          axis=3)
}

rewrite unpack_rotated_heads {
  match RotaryEmbedding(x, **rest)
  require is_packed(x)
  => RotaryEmbedding(projected_alone(x), **rest)
  check x: Gather(Transpose(Reshape(MatMul(f32[2,3,5], const f32[5,12]), [2,3,3,2,2]), perm=[2,0,3,1,4]), 2),
    cos_cache: f32[2,3,1], sin_cache: f32[2,3,1], opset: 23
}
