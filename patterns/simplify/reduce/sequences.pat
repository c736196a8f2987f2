# Exporters build sequences only to take them apart again.

rewrite pick_from_list {
  match SequenceAt(shared SequenceConstruct(*items), const index)
  => items[item(index)]
  check items: [f32[2], f32[3]], index: 0 | -1
}

rewrite join_list {
  match ConcatFromSequence(SequenceConstruct(*items), axis=axis, new_axis=0)
  => Concat(*items, axis=axis)
  check items: [f32[2,1], f32[2,3]], axis: -1
}

rewrite append_to_list {
  match SequenceInsert(SequenceConstruct(*items), last)
  prefer len(items) < 64 else "a longer list would take quadratic time"
  => SequenceConstruct(*items, last)
  check items: [f32[2], f32[3]], last: f32[1]
}

rewrite start_list {
  match SequenceInsert(shared SequenceEmpty(dtype=_), first)
  => SequenceConstruct(first)
  check first: f32[2]
}

rewrite pick_from_split {
  match SequenceAt(shared SplitToSequence(x, split=const sizes?, axis=axis, keepdims=keepdims), const index)
  let i = item(index)
  let step = 1 if sizes == none else item(sizes)
  let start = sum(sizes[:i])
  when sizes == none and not keepdims => Gather(x, i, axis=axis)
  when sizes != none and rank(sizes) == 1 => Slice(x, starts=[start], ends=[start + sizes[i]], axes=[axis])
  when i >= 0 => Slice(x, starts=[i * step], ends=[(i + 1) * step], axes=[axis])
  check x: f32[2,5], sizes: none | 2 | [1,4], axis: -1, keepdims: 1, index: 0 | 1 | -1
  check x: f32[2,5], sizes: none, axis: 0, keepdims: 0, index: 1 | -2
}
