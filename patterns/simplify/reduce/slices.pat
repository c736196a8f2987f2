from onnxc.patterns.simplify.reduce.data_movement import nonempty, slice_of_slice

rewrite merge_slices {
  match inner = Slice(x, starts=const s1, ends=const e1, axes=const a1?, steps=const t1?)
  match Slice(inner, starts=const s2, ends=const e2, axes=const a2?, steps=const t2?)
  let cut = slice_of_slice(rank(x), s1, e1, a1, t1, s2, e2, a2, t2)
  require cut != none else "they cut one axis, and count from its end"
  => Slice(x, starts=cut[0], ends=cut[1], axes=cut[2], steps=cut[3] if any(array(cut[3]) - 1) else none)
  check x: f32[7,6], s1: [1] | [-4], e1: [5], a1: none | [-1], t1: none,
    s2: [1] | [5], e2: [3] | [9223372036854775807], a2: [0], t2: none
  check x: f32[7,6], s1: [1], e1: [6], a1: [0] | [1], t1: [1] | [2], s2: [0] | [3], e2: [4] | [0], a2: [0],
    t2: [2] | [-1]
}

rewrite drop_empty_parts {
  match Concat(*parts, axis=axis)
  let kept = nonempty(parts, axis)
  require 0 < len(kept) < len(parts) else "no part is known to be empty"
  => Concat(*kept, axis=axis)
  check parts: [f32[2,3], f32[2,0], f32[2,1]] | [f32[0,3], f32[0,2]], axis: -1
}

rewrite gather_only_element {
  match Gather(x, const index, axis=axis)
  require rank(index) <= 1 and size(index) == 1 and item(index) in [0, -1] else "it is not the first or last index"
  require dim(x, axis) == 1 else "the axis has other elements"
  when rank(index) == 1 => x
  => Squeeze(x, axes=[axis % rank(x)])
  check x: f32[2,1], index: 0 | [-1], axis: 0 | -1
}

# The bound keeps a long chain of Concats from taking quadratic time.
define joined(parts, y, one_axis, other_axis) {
  require one_axis == other_axis or abs(one_axis - other_axis) == rank(y) else "the axes differ"
  prefer len(parts) <= 64 else "there are too many parts"
  => Concat(*parts, axis=one_axis)
}

rewrite merge_first_concat {
  match y = Concat(Concat(*inner, axis=first), *others, axis=second)
  => joined([*inner, *others], y, first, second)
  check inner: [f32[2,1], f32[2,1]], others: [f32[2,2]], first: 1, second: 0 | -1
}

rewrite merge_second_concat {
  match y = Concat(head, Concat(*inner, axis=first), *others, axis=second)
  => joined([head, *inner, *others], y, first, second)
  check head: f32[2,2], inner: [f32[2,1], f32[2,1]], others: [] | [f32[2,2]], first: 1, second: 0 | 1
}

rewrite rejoin_halves {
  match left, right = Split(x, axis=first, **rest)
  match y = Concat(left, right, axis=second)
  require same_shape(x, y) and first % rank(x) == second % rank(x) else "they are joined in another way"
  => x
  check x: f32[4,4], first: 0 | -1, second: 1, split: [2,2]
}

rewrite gather_keeping_axis {
  match Unsqueeze(shared Gather(x, const index, axis=axis), axes=const back)
  require rank(index) == 0 and size(back) == 1 and item(back) % rank(x) == axis % rank(x) else "another axis is added"
  => Gather(x, like(index, [item(index)]), axis=axis)
  check x: f32[2,3], index: -1, axis: 0 | -1, back: [0] | [-1]
}

# How exporters write `x[:] = rows`.
rewrite scatter_every_row {
  match counted = Unsqueeze(shared Range(0, count, 1), axes=[-1])
  match ScatterND(x, shared counted | const indices, rows)
  require same_shape(x, rows) else "not every row is written"
  when counted != none => rows
  when shape(indices) == [len(x), 1] and elements(indices) == range(len(x)) => rows
  check x: f32[3,2], rows: f32[3,2], count: 3, indices: [[0], [1], [2]] | [[1], [0], [2]]
}
