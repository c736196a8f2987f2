# Steps that work on any tensor of numbers.

private define floats(x) {
  require is_float(x) else "it needs floats"
  => x
}

private define checked_axis(x, axis) {
  require axis == int(axis) and -rank(x) <= axis < rank(x) else "there is no such axis"
  => axis % rank(x)
}

# One number, or one for each channel, shaped to broadcast along that axis.
private define along(x, numbers, axis) {
  require size(numbers) == 1 or maybe(size(numbers) == dim(x, axis)) else "it needs one number, or one for each channel"
  when size(numbers) == 1 => item(numbers)
  => Reshape(like(x, elements(numbers)), [-1] + [1] * (rank(x) - 1 - checked_axis(x, axis)))
}

define scale(x, k) {
  => Mul(floats(x), k)
}

# An Add and a Mul, since those are the forms that fold into weights.
define normalize(x, mean, std, axis=1) {
  require all(std) else "std holds a 0"
  => Mul(Add(floats(x), along(x, -array(mean), axis)), along(x, 1 / array(std), axis))
}

define sigmoid(x) {
  => Sigmoid(floats(x))
}

define softmax(x, axis=-1) {
  => Softmax(floats(x), axis=checked_axis(x, axis))
}

define argmax(x, axis=-1) {
  => ArgMax(x, axis=checked_axis(x, axis), keepdims=0)
}

define top_k(x, k, axis=-1) {
  let along_axis = checked_axis(x, axis)
  require k == int(k) and k >= 1 else "k is not a whole number above 0"
  require maybe(k <= dim(x, along_axis)) else "the axis has fewer than k elements"
  let values, indices = TopK(x, [int(k)], axis=along_axis)
  => values, indices
}

# Squares overflow float16 from 256 on. The floor keeps a zero vector zero.
define l2_normalize(x, axis=-1) {
  let wide = widened(floats(x))
  => rounded_like(Div(wide, Max(ReduceL2(wide, axes=[checked_axis(x, axis)]), 1e-12)), x)
}
