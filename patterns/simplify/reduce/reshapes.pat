# Reshape, Flatten, Squeeze and Unsqueeze keep the elements in order, so only the last shape of a chain matters.
from onnxc.patterns.simplify.reduce.data_movement import constant_target, unit_axes, unsqueezed_twice

family Reshaping = Reshape | Flatten | Squeeze | Unsqueeze

pattern reshaped(x) {
  match Reshape(x, target, **rest) | Flatten(x, **rest) | Squeeze(x, axes=axes?) | Unsqueeze(x, axes=axes)
}

rewrite cancel_reshapes for R in Reshaping {
  match y = R(shared reshaped(x), **outer)
  require same_shape(x, y) else "the shape changes"
  => x
  check x: f32[1,6] | f32[6], target: [6,1], axes: [0], shape: [1,6]
}

rewrite merge_unsqueezes {
  match y = Unsqueeze(Unsqueeze(x, axes=const first), axes=const second)
  => Unsqueeze(x, axes=unsqueezed_twice(elements(first), elements(second), rank(y)))
  check x: f32[2,3], first: [0] | [-1,1], second: [0] | [-2] | [3,1]
}

rewrite merge_reshapes for R in Reshaping {
  match y = R(reshaped(x), **outer)
  let added = unit_axes(x, y)
  let removed = unit_axes(y, x)
  let dims = constant_target(x, y)
  when added => Unsqueeze(x, axes=added)
  when removed => Squeeze(x, axes=removed)
  when dims != none => Reshape(x, dims)
  check x: f32[1,"n",2], target: [1,2,-1], axes: [0], shape: [-1,2]
}

# Unless `allowzero` is set, a 0 in the target would copy a dim of the inner result.
rewrite skip_inner_reshape {
  match Reshape(reshaped(x), dims, allowzero=allowzero)
  when allowzero => Reshape(x, dims, allowzero=1)
  when 0 not in dims => Reshape(x, dims)
  check x: f32[1,6], target: [2,3], axes: [0], dims: input([3,2]) | [-1,2] | [0,-1], allowzero: 0 | 1
}

# Some toolchains work out a -1 before they know the sizes, and get a negative one.
rewrite state_every_size {
  match y = Reshape(x, const sizes, **_)
  require -1 in elements(sizes) and is_static(shape(y)) and 0 not in shape(y)
  => Reshape(x, shape(y))
  check x: f32[2,6], sizes: [-1] | [0,-1,2] | [3,-1]
}
