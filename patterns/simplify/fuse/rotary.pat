from onnxc.patterns.simplify.fuse.producers import has_equal_halves
from onnxc.patterns.simplify.fuse.broadcast_heads import are_namesakes, stretches, with_batch_of, with_length_of

pattern last_axis_from(x, start, end) {
  match Slice(x, starts=const start, ends=const end, axes=[-1], steps=const steps?)
  require steps == none or is_filled(steps, 1)
}

# The two halves of the last axis, swapped, with the new first one negated.
pattern rotated(x) {
  match low, high = Split(x, axis=-1, **rest)
  match Concat(Neg(high), low, axis=-1)
  require dim(low, -1) == dim(high, -1) and dim(x, -1) == 2 * dim(low, -1)
}

pattern rotated_by_slices(x) {
  match Concat(Neg(last_axis_from(x, middle, end)), last_axis_from(x, start, cut), axis=-1)
  let half = dim(x, -1) / 2
  require item(start) == 0 and item(cut) in [half, -half] and item(middle) in [half, -half] and item(end) >= 2 * half
}

# One half of a table, as [batch, sequence, half]. The op does not broadcast it.
define cache(table, x) {
  require 2 <= rank(table) <= 4 and dim(table, -1) == dim(x, 3) and stretches(dim(table, -2), dim(x, 2))
    else "a table does not match the positions"
  require rank(table) == 2 or dim(table, -3) == 1 else "a table differs between heads"
  require has_equal_halves(table) else "the halves of a table are not known to be equal"
  require rank(table) < 4 or stretches(dim(table, 0), dim(x, 0)) else "a table widens the batch"
  let half = Slice(table, starts=[0], ends=[dim(x, 3) // 2], axes=[-1])
  let rows = Squeeze(half, axes=[1]) if rank(table) == 4 else half if rank(table) == 3 else Unsqueeze(half, axes=[0])
  when shape(rows)[:2] == [dim(x, 0), dim(x, 2)] => rows
  when dim(rows, 1) == dim(x, 2) => Expand(rows, Concat(Shape(x, end=1), i64([1, 1]), axis=0))
  => Expand(rows, Concat(Shape(x, end=1), Shape(x, start=2, end=3), i64([1]), axis=0))
}

rewrite fuse_rotary_embedding {
  match Add(Mul(x, cos), Mul(rotated(x) | rotated_by_slices(x), sin))
  require has_op("RotaryEmbedding") else "the target has no RotaryEmbedding"
  require rank(x) == 4 and is_static(dim(x, 3)) and x else "the input is not split into heads of known size"
  require rank(cos) >= 2 and rank(sin) >= 2 else "a table does not match the positions"
  let batches = [table for table in [cos, sin] if are_namesakes(dim(table, 0), dim(x, 0))]
  let lengths = [table for table in [cos, sin] if are_namesakes(dim(table, -2), dim(x, 2))]
  let full = with_length_of(with_batch_of(x, batches), 2, lengths)
  => RotaryEmbedding(full, cache(cos, full), cache(sin, full))
  check x: f32[1,3,2,4] | f32[2,3,2,4], split: [2,2], start: [0], cut: [2], middle: [2] | [-2], end: [99],
    cos: [[0.1,0.2,0.1,0.2], [0.3,0.4,0.3,0.4]], sin: [[[[0.5,0.6,0.5,0.6], [0.7,0.8,0.7,0.8]]]]
}

rewrite rotate_part_of_each_head {
  match front, back = Split(x, axis=-1, split=sizes?, num_outputs=_)
  match Concat(RotaryEmbedding(front, cos, sin, positions?, interleaved=interleaved), back, axis=-1)
  require rank(x) == 4 and is_static(dim(x, 3)) and is_static(dim(front, 3)) and dim(x, 3) % 2 == 0
  => RotaryEmbedding(x, cos, sin, positions, interleaved=interleaved, rotary_embedding_dim=dim(front, 3))
  check x: f32[2,2,3,6], sizes: [4,2], cos: f32[2,3,2], sin: f32[2,3,2], interleaved: 0 | 1, opset: 23
}

# The Transpose then stands next to the Attention, which absorbs it.
rewrite rotate_before_splitting {
  match RotaryEmbedding(Transpose(x, perm=[0,2,1,3]), cos, sin, positions?, num_heads=_, **rest)
  require is_static(shape(x)[2:]) and 0 not in shape(x)[2:]
  let turned = RotaryEmbedding(Reshape(x, [0, 0, prod(shape(x)[2:])]), cos, sin, positions, num_heads=dim(x, 2), **rest)
  => Transpose(Reshape(turned, [0, 0, *shape(x)[2:]]), perm=[0,2,1,3])
  check x: f32[2,3,2,4], cos: f32[2,3,2], sin: f32[2,3,2], interleaved: 0 | 1, opset: 23
}

# A table is made by doubling its angles, so its first half can be computed from them alone.
rewrite halve_angles for F in Cos | Sin {
  match table = F(shared Concat(angles, angles, axis=-1))
  match last_axis_from(Unsqueeze(table, axes=const axes) | table, start, end)
  require item(start) == 0 and item(end) == dim(angles, -1) and (axes == none or elements(axes) in [[0], [1]])
  require rank(angles) > 1
  => F(angles) if axes == none else Unsqueeze(F(angles), axes=axes)
  check angles: f32[2,3,4], axes: [1], start: [0], end: [4]
}
