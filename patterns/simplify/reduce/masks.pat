# Exporters build attention masks from grids of positions, even where the grid changes nothing.
from onnxc.patterns.simplify.reduce.index_grids import ramp_steps

rewrite drop_true_operand {
  match y = And(shared GreaterOrEqual(positions, const least), x)
  require known(shape(positions)) and size(least) == 1 and rank(least) <= rank(positions) and not is_const(positions)
  require ramp_steps(positions) != none and item(least) <= 0 and min(ramp_steps(positions)) >= 0
    and max(ramp_steps(positions)) > 0
  let first = min([axis for axis in range(rank(positions)) if maybe(dim(positions, axis) != 1)])
  => Expand(x, shape(y)[first - rank(positions):] if rank(x) == rank(y) else shape(y))
  check positions: Unsqueeze(Range(0, input(3), 1), [1]), least: 0, x: bool[2,1,4]
}

# The top left corner of a matrix, in the shape of `y`, whose axes `row` and `column` run along it.
define corner(x, y, row, column) {
  require row < column and size(y) == dim(y, row) * dim(y, column) else "the indices repeat or transpose the matrix"
  let sizes = [dim(y, row), dim(y, column)]
  let units = [axis for axis in range(rank(y)) if axis not in [row, column]]
  when shape(x) == sizes => Unsqueeze(x, axes=units)
  # The Reshape fails, as the indices would, if the matrix is too small.
  when opset() >= 14 => Unsqueeze(Reshape(Slice(x, [0, 0], sizes, [0, 1]), sizes, allowzero=1), axes=units)
  when nonempty(y) => Unsqueeze(Reshape(Slice(x, [0, 0], sizes, [0, 1]), sizes), axes=units)
}

define axis_with_step(steps, step) {
  let axes = [axis for axis in range(len(steps)) if steps[axis] == step]
  require len(axes) == 1
  => axes[0]
}

define counted_axis(indices) {
  let steps = ramp_steps(indices)
  require steps != none and sum([step * step for step in steps]) == 1
  => axis_with_step(steps, 1)
}

rewrite gather_matrix_in_order {
  match y = GatherND(x, shared Concat(rows, columns, axis=-1))
  require rank(x) == 2 and dim(rows, -1) == 1 and dim(columns, -1) == 1 and rank(y) > 2
  => corner(x, y, counted_axis(rows), counted_axis(columns))
  check x: f32[2,3] | f32[3,4], rows: [[[[0],[0],[0]]],[[[1],[1],[1]]]], columns: [[[[0],[1],[2]]],[[[0],[1],[2]]]],
    opset: 13 | 21
}

rewrite gather_flat_matrix_in_order {
  match y = Gather(Flatten(x, axis=2), indices, axis=0)
  let steps = ramp_steps(indices)
  require rank(x) == 2 and steps != none and len([step for step in steps if not known(step == 0) or step != 0]) == 2
  let row = axis_with_step([int(known(step == dim(x, 1)) and step == dim(x, 1)) for step in steps], 1)
  let column = axis_with_step([int(known(step == 1) and step == 1) for step in steps], 1)
  require dim(y, column) == dim(x, 1) else "a row of the result may run on into the next"
  => corner(x, y, row, column)
  check x: f32[2,3] | f32[4,3], indices: [[[0,1,2]],[[3,4,5]]], opset: 13 | 21
}

pattern raised(x, floor) {
  match Max(x, const floor)
  require is_float(x) and is_one_number(floor, x) and item(floor) == item(floor)
}

rewrite merge_floors {
  match raised(raised(x, first), second)
  => Max(x, max(item(first), item(second)))
  check x: f32[8], first: -0.5, second: 0.3 | -1.0
}

rewrite raise_choices {
  match raised(Where(condition, const a, const b), floor)
  require size(a) == 1 and size(b) == 1
  => Where(condition, Max(a, item(floor)), Max(b, item(floor)))
  check condition: bool[8], a: 0.0, b: -9.0, floor: -2.0
}

# The Expand comes last, so that the choice is made once for each element of the condition.
rewrite choose_before_expanding {
  match Where(Expand(condition, dims), const a, const b)
  require size(a) == 1 and size(b) == 1
  => Expand(Where(condition, a, b), dims)
  check condition: bool[2,1], dims: [2,3], a: 0.0, b: -9.0
}

rewrite raise_before_expanding {
  match raised(Expand(x, dims), floor)
  => Expand(Max(x, item(floor)), dims)
  check x: f32[2,1], dims: [2,3], floor: 0.0
}
