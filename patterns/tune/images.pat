# Each op on a whole image is a pass over memory, or a launch.
from onnxc.patterns.simplify.absorb.channel_weights import is_per_channel, rounded, vector

# Squeeze and excitation with a residual: the 1 is added to the gate, which is small.
rewrite gate_with_residual {
  match gate = Sigmoid(z) | HardSigmoid(z, alpha=_, beta=_)
  match Add(x, Mul(x, gate))
  require dtype(x) in [f32, f16] and rank(gate) == rank(x) == 4 and shape(gate)[2:] == [1, 1]
  => Mul(x, Add(gate, 1))
  check x: f32[2,3,4,4], z: f32[2,3,1,1]
}

pattern scaled_and_shifted(x, times, plus) {
  match Add(Mul(x, const times), const plus)
  require dtype(x) in [f32, f16] and rank(x) == 4 and is_static(dim(x, 1)) and opset() >= 14
  require is_per_channel(times, 4, dim(x, 1)) and is_per_channel(plus, 4, dim(x, 1))
}

define as_norm(x, times, plus) {
  let n = dim(x, 1)
  let zeros = like(x, [0] * n)
  => BatchNormalization(x, rounded(vector(times, n), x), rounded(vector(plus, n), x), zeros, zeros, epsilon=1.0)
}
