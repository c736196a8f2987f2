# Pieces that other files share. Each uses what is known at compile time, and computes the rest.
from onnxc.patterns.legalize.versions.axis_lists import marks_at

define typed(x, type) {
  when dtype(x) == type => x
  => Cast(x, to=type)
}

define dims(x) {
  when is_static(shape(x)) => i64(shape(x))
  => Shape(x)
}

# One dim, as a list of one.
define extent(x, axis) {
  when is_static(dim(x, axis)) => i64([dim(x, axis)])
  => Gather(Shape(x), [axis])
}

# The products of the dims before an axis, and from it on, each as a list of one.
define size_before(x, axis) {
  => ReduceProd(Slice(Shape(x), [0], [axis]))
}

define size_from(x, axis) {
  => ReduceProd(Slice(Shape(x), [axis], [2**31 - 1]))
}

define size_after(x, axis) {
  when axis == -1 => i64([1])
  => size_from(x, axis + 1)
}

define shaped_like(y, x) {
  => Reshape(y, dims(x), allowzero=1)
}

# The sum of a table's rows for run-time axes. The table has a row for each axis from -count on.
define rows_for(table, axes, count) {
  => ReduceSum(Gather@1(table, Add(Reshape(axes, [-1]), count)), axes=[0], keepdims=0)
}

# 1 for each of `count` axes that the run-time `axes` name, and 0 for the others.
define named(axes, count) {
  => rows_for(marks_at(count), axes, count)
}

define unless(marks, values) {
  => Compress(values, Equal(marks, 0), axis=0)
}
