# What a mask means, for fusion and for decomposition. They differ only where a row is masked throughout:
#
#   the row's largest element   Add and Softmax   Attention: the standard   on CPU     on CUDA
#   -inf                        NaN               zeros                     zeros      zeros
#   the lowest finite number    a mean            a mean                    zeros      zeros
#   from there to -1e30         a mean            a mean                    a mean     zeros
#
# Decomposing follows the CPU. Fusing never hands a kernel a row from the last two lines.
from onnxc.patterns.helpers.masks import has_one_fill, lift_factor, lowest, rows_reach_above, zeroing_threshold

# For each row of Attention's additive mask, whether it gives zeros.
define hides_every_key(bias) {
  => LessOrEqual(ReduceMax(bias, axes=[-1]), lowest(dtype(bias)))
}

# A mask for Attention that acts, on every provider, as this one does in Add and Softmax.
# `clears_nan` says that the model turns Softmax's NaN into zeros.
define as_attention_mask(mask, clears_nan) {
  let threshold = zeroing_threshold(dtype(mask))
  let floor = lowest(dtype(mask)) * lift_factor(dtype(mask))
  when rows_reach_above(mask, threshold) or assume("unmasked-rows") => mask
  when clears_nan and has_one_fill(mask, threshold, is_finite=false) => mask
  when has_one_fill(mask, floor / 2) => Max(mask, floor)
  when rank(mask) > 0 and (clears_nan or rows_reach_above(mask, -inf)) =>
    Where(Greater(ReduceMax(mask, axes=[-1]), threshold), mask, Mul(mask, lift_factor(dtype(mask))))
}
