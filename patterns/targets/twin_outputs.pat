# For a converter that drops an Identity, and then has one tensor for two outputs.
from onnxc.patterns.common.neighbours import is_given_elsewhere

illegal twin_output {
  match y = Identity(x)
  when is_output(y) and is_given_elsewhere(x, y) => refuse("two outputs of the model cannot be one tensor")
}

# Converters also see through a product with 1, and through two negations.
adapt compute_copy {
  match y = Identity(x)
  require is_output(y) and not is_const(x)
  => Or(x, x) if dtype(x) == bool else Max(x, x)
  check x: f32[2,3] | i32[3] | bool[2], target: 13
}
