from "attention.pat" import head_shape, heads_merged, is_by_head
from onnxc.patterns.legalize.decompose.index_tables import ready_for_heads
from "onnxc/legalize/versions/shape_math.pat" import extent

define rotated(x, cos, sin, axis) {
  let first, second = Split@13(x, axis=axis)
  => Concat(Sub(Mul(first, cos), Mul(second, sin)), Add(Mul(first, sin), Mul(second, cos)), axis=axis)
}

define angles(table, positions, axes) {
  => Unsqueeze(table if positions == none else Gather(table, positions), axes=axes)
}

adapt rotary_embedding {
  match RotaryEmbedding(x, cos, sin, positions?, interleaved=interleaved, num_heads=count?, rotary_embedding_dim=width)
  let heads = x if is_by_head(x, count) else Reshape(ready_for_heads(x), head_shape(x, count))
  let axes = [1 if is_by_head(x, count) else 2] + ([4] if interleaved else [])
  let cosines = angles(cos, positions, axes)
  let sines = angles(sin, positions, axes)
  let is_partial = width > 0 and not (known(width == dim(heads, 3)) and width == dim(heads, 3))
  let front = Slice(heads, [0], [width], [3]) if is_partial else heads
  # A -1 in these shapes would have no solution for an empty batch.
  let pairs = Reshape(front, Concat(i64([0,0,0]), Div(extent(front, 3), [2]), i64([2]), axis=0))
  let in_pairs = Reshape(rotated(pairs, cosines, sines, 4), Concat(i64([0,0,0]), extent(front, 3), axis=0))
  let turned = in_pairs if interleaved else rotated(front, cosines, sines, 3)
  let y = Concat(turned, Slice(heads, [width], [2**31 - 1], [3]), axis=3) if is_partial else turned
  => y if is_by_head(x, count) else heads_merged(y)
  check x: f32[2,2,3,4] | f32[2,3,8], cos: f32[2,3,2], sin: f32[2,3,2], interleaved: 0 | 1, count: 2, width: 0 | 4,
    target: 11
  check x: f32[2,2,"s",6] | f32[2,"s",12], cos: f32[9,2], sin: f32[9,2], positions: within(i64[2,"s"], 0, 8),
    interleaved: 0 | 1, count: 2, width: 4, target: 18
  check x: f32[0,0,0], cos: f32[0,0,0], sin: f32[0,0,0], interleaved: 0, count: 2, width: 0, target: 18
}
