# What a mask means, for fusion and for decomposition. They differ only where a row is masked throughout:
#
#   the row's largest element   Add and Softmax   Attention: the standard   on CPU     on CUDA
#   -inf                        NaN               zeros                     zeros      zeros
#   the lowest finite number    a mean            a mean                    zeros      zeros
#   from there to -1e30         a mean            a mean                    a mean     zeros
#
# Versions 23 and 24 are read as the CPU's kernel reads them. Version 25 has no kernel, and runs as the standard says.
# Fusing never hands a kernel a row from the last two lines.
from onnxc.patterns.simplify.fuse.mask_bounds import has_one_fill, keeps_a_key, lift_factor, lowest, rows_reach_above,
  zeroing_threshold

# For each row of the additive mask of that version of Attention, whether it gives zeros. None if no row can.
define hides_every_key(bias, version) {
  when keeps_a_key(bias) => none
  when version < 25 => LessOrEqual(ReduceMax(bias, axes=[-1]), lowest(dtype(bias)))
  => IsInf(ReduceMax(bias, axes=[-1]), detect_positive=0)
}

# The CPU's kernel reads the lowest number as -inf. This says so in the standard's terms.
define with_lowest_as_infinity(mask) {
  => Where(LessOrEqual(mask, lowest(dtype(mask))), -inf, mask)
}

# Scales up the rows that a kernel would take for -inf, so that all kernels give the standard's result.
define with_low_rows_lifted(mask) {
  let is_high = Greater(ReduceMax(mask, axes=[-1]), zeroing_threshold(dtype(mask)))
  => Where(is_high, mask, Mul(mask, lift_factor(dtype(mask))))
}

# A mask for Attention that acts, on every provider, as this one does in Add and Softmax.
# `clears_nan` says that the model turns Softmax's NaN into zeros.
define as_attention_mask(mask, clears_nan) {
  let threshold = zeroing_threshold(dtype(mask))
  let floor = lowest(dtype(mask)) * lift_factor(dtype(mask))
  when rows_reach_above(mask, threshold) or assume("unmasked-rows") => mask
  when clears_nan and has_one_fill(mask, threshold, is_finite=false) => mask
  when has_one_fill(mask, floor / 2) => Max(mask, floor)
  when rank(mask) > 0 and (clears_nan or rows_reach_above(mask, -inf)) => with_low_rows_lifted(mask)
  when assume("unread-masked-rows") => mask
}

# How many keys an Attention has. A mask with fewer columns hides the others.
define total_keys(k, past) {
  => dim(k, -2) + (0 if past == none else dim(past, 2))
}
