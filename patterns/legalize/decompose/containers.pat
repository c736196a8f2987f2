# Sequences and optionals that stay inside the graph. Each rule replaces a reader; the makers then go unused.
from "onnxc/legalize/versions/shape_math.pat" import typed
from onnxc.patterns.common.indices import extent, from_front
from onnxc.patterns.legalize.decompose.sequences import carries_sequence, joined, length_of, loop_without_lists,
  mapped_sequences, tensor_at, tensors_in

# Given sizes, the specification ignores keepdims=0 and onnxruntime does not.
pattern split_up(x, split, axis, keep) {
  match SplitToSequence(x, split?, axis=axis, keepdims=keep)
  require keep or not split or rank(split) == 1
}

# How many pieces a SplitToSequence gives, even where that is known only at run time.
define pieces(x, axis, split) {
  when not split => extent(x, axis)
  when rank(split) == 1 => extent(split, 0)
  when rank(split) == 0 => Div(Add(extent(x, axis), Sub(typed(split, i64), 1)), typed(split, i64))
}

adapt length_of_split {
  match SequenceLength(split_up(x, split?, axis, keep))
  => pieces(x, axis, split)
  check x: f32["n",5], split: none | 2 | input(i32([1,4])), axis: -1, keep: 1, target: 9
}

adapt piece_of_split {
  match SequenceAt(split_up(x, split?, axis, keep), position)
  require not split or rank(split) == 0 else "the pieces have sizes of their own"
  let index = from_front(Reshape(typed(position, i64), []), pieces(x, axis, split))
  let length = typed(split, i64) if split else i64(1)
  let start = Mul(Unsqueeze(index, axes=[0]), length)
  when not split and not keep => Gather@1(x, index, axis=axis)
  => Slice(x, start, Add(start, length), [axis])
  check x: f32[2,"n"], split: none | 2, axis: 1, keep: 1, position: 0 | input(-1), target: 9
  check x: f32[2,"n"], split: none, axis: -1, keep: 0, position: -1, target: 9
}

adapt split_and_rejoined {
  match ConcatFromSequence(split_up(x, split?, cut, keep), axis=to, new_axis=stacks)
  let others = range(cut % rank(x)) + range(cut % rank(x) + 1, rank(x))
  let place = to % rank(x)
  when stacks and not split and not keep => Transpose(x, perm=others[:place] + [cut % rank(x)] + others[place:])
  when not stacks and (split or keep) and place == cut % rank(x) => Identity(x)
  check x: f32[2,"n",4], split: none, cut: 1, keep: 0, to: 0 | -1, stacks: 1, target: 9
  check x: f32[2,"n",4], split: none | 2, cut: 1, keep: 1, to: -2, stacks: 0, target: 9
}

adapt length_of_listed {
  match SequenceLength(sequence)
  => length_of(sequence)
  check sequence: SequenceErase(SequenceInsert(SequenceConstruct(f32[2], f32[3]), f32[1]), 0) | SequenceEmpty(),
    target: 9
}

adapt element_of_listed {
  match SequenceAt(sequence, position)
  => Identity(tensor_at(sequence, position))
  check sequence: SequenceInsert(SequenceConstruct(f32[2,"n"], f32[0,1]), f32[3,2], -1)
    | SplitToSequence(f32[6,2], [1,2,3]), position: -1 | input(i32(-3)) | input(1), target: 9
}

adapt concat_of_listed {
  match ConcatFromSequence(sequence, axis=axis, new_axis=stacks)
  => joined(tensors_in(sequence), axis, stacks)
  check sequence: SequenceConstruct(f32[2,"n"], f32[2,"n"]) | SplitToSequence(f32[4,"n"], 2), axis: 0 | -1,
    stacks: 0 | 1, target: 9
}

adapt map_over_listed {
  match SequenceMap(sequence, *more, body=body)
  => *mapped_sequences([sequence, *more], body)
  check sequence: SequenceConstruct(f32[2], f32[3]), more: [f32[]], target: 11,
    body: graph("g (float[n] a, float b) => (float[n] c) { c = Add(a, b) }")
}

# Before opset 13 a Loop cannot carry a sequence.
adapt loop_that_appends {
  match *ys = Loop(trips?, going?, *xs, body=body)
  require carries_sequence(body)
  => *loop_without_lists([trips, going, *xs], body, ys)
  check trips: input(3), going: true, xs: [SequenceEmpty(), f32[2]], ys: 2, opset: 13, target: 11,
    body: graph("g (int64 i, bool go, seq(float[2]) s, float[2] x) => (bool on, seq(float[2]) t, float[2] y) {",
      "on = Identity(go)  y = Add(x, x)  z = Neg(y)  t = SequenceInsert(s, z) }")
}

adapt element_of_optional {
  match OptionalGetElement(Optional(x, type=_))
  => Identity(x)
  check x: f32[2], target: 14
}

adapt presence_of_optional {
  match OptionalHasElement(Optional(x?, type=_))
  => x != none
  check x: f32[2], target: 14
}
