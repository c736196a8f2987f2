# Steps for a sequence of tokens along axis 1. A mask is 0 at padding, which may lie on either side.
private from onnxc.patterns.steps.lengths import is_as_long

# A mask that covers a cache too is longer than the tokens, which are then its last.
private define real_tokens(x, mask) {
  require rank(x) >= 2 and rank(mask) == 2 else "it needs tokens on axis 1, and a mask of rank 2"
  require maybe(dim(mask, 1) >= dim(x, 1)) else "the mask is shorter than the tokens"
  => as_type(mask if is_as_long(mask, x) else Slice(mask, [-dim(x, 1)], [2**63 - 1], [1]), bool)
}

# One token of each sample, with its axis.
private define token_at(x, mask, is_last) {
  let place = ArgMax(Cast(real_tokens(x, mask), to=f32), axis=1, select_last_index=is_last or none)
  => GatherND(x, Expand(Unsqueeze(place, axes=[2]), [dim(x, 0), 1, 1]), batch_dims=1)
}

define first_token(x, mask=none) {
  require rank(x) >= 2 else "it needs tokens on axis 1"
  when mask == none => take(x, 0, 1)
  => Squeeze(token_at(x, mask, false), axes=[1])
}

define last_token(x, mask=none) {
  require rank(x) >= 2 else "it needs tokens on axis 1"
  when mask == none and is_static(dim(x, 1)) => take(x, [dim(x, 1) - 1], 1)
  when mask == none and opset() >= 11 => Gather(x, [-1], axis=1)
  when mask == none => Slice(x, [-1], [2**63 - 1], [1])
  => token_at(x, mask, true)
}

# Padding is replaced and not multiplied by 0, since attention may leave NaN there.
define mean_pool(x, mask) {
  require is_float(x) else "it needs floats"
  let wide = widened(x)
  let is_real = real_tokens(x, mask) if rank(x) == 2 else Unsqueeze(real_tokens(x, mask), axes=range(2, rank(x)))
  let count = ReduceSum(Cast(is_real, to=dtype(wide)), axes=[1], keepdims=0)
  => rounded_like(Div(ReduceSum(Where(is_real, wide, 0), axes=[1], keepdims=0), Max(count, 1)), x)
}
