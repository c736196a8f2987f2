# Ops that keep some elements and drop or replace the others.
from "generators.pat" import diagonals
from onnxc.patterns.common.indices import numbered
from onnxc.patterns.legalize.decompose.nonzero_unique import coordinates_of_true, true_positions, unique
from onnxc.patterns.legalize.decompose.non_max_suppression import suppress

define masked(condition, a, b) {
  => Add(Mul(Cast(condition, to=dtype(a)), a), Mul(Cast(Not(condition), to=dtype(a)), b))
}

# Multiplying by the mask would turn an unselected Inf or NaN into a NaN, so floats are gathered.
adapt where_without_select {
  match Where(condition, a, b)
  let both = Concat(Reshape(a, [-1]), Reshape(b, [-1]), axis=0)
  when dtype(a) == bool => Or(And(condition, a), And(Not(condition), b))
  when dtype(a) in [i32, i64] => masked(condition, a, b)
  => take(both, masked(condition, numbered(a), Add(numbered(b), Size(a))))
  check condition: bool[2,3], a: f32["n"] | f32[] | unranked(f32[2,1]), b: f32[4,1,1] | input([1e39,0.0,-1e39]),
    target: 7
  check condition: bool[2,3], a: i64[3], b: i64[2,1], target: 8
  check condition: bool[2,3], a: bool[3], b: bool[2,1], target: 8
}

adapt trilu {
  match Trilu(x, k?, upper=upper)
  let outside = Less(diagonals(x), k or 0) if upper else Greater(diagonals(x), k or 0)
  when dtype(x) == bool => And(x, Not(outside))
  => Where(outside, "" if dtype(x) == string else 0, x)
  check x: f32[2,3,4] | i64["n","m"] | bool[3,3] | f32[0,3], k: none | -1 | input(2), upper: 0 | 1, target: 13
  check x: f32["n",4] | unranked(f32[2,3,4]), k: input(1), upper: 0, target: 9
}

adapt compress_as_gather {
  match Compress(x, condition, axis=axis?)
  require maybe(rank(condition) == 1) else "its condition is not a vector"
  when axis == none => take(Reshape(x, [-1]), true_positions(condition))
  => take(x, true_positions(condition), axis)
  check x: f32[3,4], condition: input(bool([0,1,1])) | input(bool([0,0])) | bool([1,0,1]), axis: none | -1, target: 8
}

adapt non_zero_by_searching {
  match NonZero(x)
  require rank(x) > 0 else "the rank is 0, where runtimes disagree, or is not known"
  require dtype(x) != string else "strings cannot be compared at this opset"
  => coordinates_of_true(Cast(x, to=bool))
  check x: bool[3,"n"] | within(i32[2,3,2], -1, 1) | input([0.0,0.0]) | f32[0,2], target: 8
}

adapt unique_by_comparing {
  match Unique(x, axis=axis?, sorted=ascending)
  require dtype(x) != string else "strings cannot be compared at this opset"
  => *unique(x, axis, ascending)
  check x: within(i64[6,2], 0, 1) | input([[2.5,1.0],[0.5,3.0],[2.5,1.0]]) | within(i8["n",2,2], -1, 0),
    axis: none | 0 | -1, ascending: 0 | 1, outputs: 4, target: 9
}

adapt non_max_suppression {
  match NonMaxSuppression(boxes, scores, most?, overlap?, least?, center_point_box=centered)
  => suppress(boxes, scores, most or i64(0), overlap or f32(0), least or none, centered)
  check boxes: within(f32[2,9,4], 0, 1), scores: f32[2,"c",9], most: input([4]), overlap: 0.2,
    least: none | input([0.0]), centered: 0 | 1, target: 9
  check boxes: within(f32[1,5,4], 0, 1), scores: f32[1,2,5], most: none | 9, centered: 0, target: 7
}
