private from onnxc.patterns.steps.suppression import best_boxes

private define fields(x, start, stop) {
  => Slice(x, [start], [stop], [1])
}

# With one column for each box.
private define in_columns(x, has_rows) {
  when has_rows => Transpose(as_type(x, f32), perm=[0, 2, 1])
  => as_type(x, f32)
}

# There are more boxes than numbers for each, and a free dim counts boxes.
private define seems_to_have_rows(x) {
  require is_static(dim(x, 1)) or is_static(dim(x, 2)) else "neither axis has a fixed size; give rows=true or false"
  => not is_static(dim(x, 1)) or (is_static(dim(x, 2)) and dim(x, 1) > dim(x, 2))
}

define nms(x, iou=0.45, score=0.25, most=100, scores=none, objectness=none, corners=scores != none, rows=none) {
  require rank(x) == 3 and is_float(x) else "it needs floats of rank 3"
  require is_const(iou) else "a tensor of scores is given as scores=NAME"
  require 0 <= iou <= 1 and most == int(most) and most >= 1 else "iou must be from 0 to 1, and most a whole number"
  let has_rows = seems_to_have_rows(x) if rows == none else rows
  require scores != none or objectness != none or not has_rows
    else "say with objectness=true or false whether a box's fifth number scales the scores after it"
  let table = in_columns(x, has_rows)
  let first_class = 5 if objectness else 4
  require (dim(table, 1) == 4 if scores else dim(table, 1) > first_class)
    else "it needs 4 numbers for each box, and their scores after them or in scores=NAME"
  require scores == none or rank(scores) in [2, 3] else "the scores need a rank of 2 or 3"
  let listed = fields(table, first_class, dim(table, 1))
  let apart = in_columns(scores, has_rows) if rank(scores) == 3 else Unsqueeze(as_type(scores, f32), axes=[1])
  let by_class = apart if scores else Mul(listed, fields(table, 4, 5)) if objectness else listed
  require maybe(dim(by_class, 2) == dim(table, 2)) else "the scores are for another number of boxes"
  let one, other = [fields(table, 0, 2), fields(table, 2, 4)]
  let half = Mul(Abs(other), 0.5)
  let low, high = [Min(one, other), Max(one, other)] if corners else [Sub(one, half), Add(one, half)]
  => rounded_like(best_boxes(low, high, by_class, iou, score, int(most)), x)
}
