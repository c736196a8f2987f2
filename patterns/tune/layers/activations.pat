# The session goes on to join a QuickGelu and its gate into SwiGLU, an op that the CPU could not run or verify.
from "../linear.pat" import biased

rewrite fuse_bias_gelu {
  match Gelu(biased(x, bias), approximate=form)
  require dtype(x) != f64 and nonempty(x)
  when form == "tanh" => com.microsoft.FastGelu(x, bias)
  => com.microsoft.BiasGelu(x, bias)
  check x: f32[2,3,8], bias: f32[8], form: "none" | "tanh"
}

rewrite fuse_quick_gelu {
  match Mul(x, Sigmoid(Mul(x, const alpha) | x))
  require dtype(x) != f64 and (alpha == none or is_one_number(alpha, x))
  => com.microsoft.QuickGelu(x, alpha=1.0 if alpha == none else item(alpha))
  check x: within(f32[4,8], -5, 5), alpha: 1.702
}
