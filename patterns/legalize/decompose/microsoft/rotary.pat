from onnxc.patterns.common.indices import extent

adapt microsoft_rotary_embedding {
  match com.microsoft.RotaryEmbedding(x, positions, cos, sin, interleaved=interleaved?, num_heads=heads?,
    rotary_embedding_dim=width?, scale=scale?, is_packed_batching=packed?)
  require not packed else "its batch is packed"
  require scale == none or scale == 1 else "it has a scale, which onnxruntime ignores"
  require not width or width == 2 * dim(cos, 1) else "its tables are wider than what it rotates"
  let count = none if rank(x) == 4 else heads if width else dim(x, 2) // (2 * dim(cos, 1))
  # A single position is that of the first token.
  let offsets = Add(iota(extent(x, -2)), positions)
  let each = positions if rank(positions) == 2 else Expand(offsets, Concat(Shape(x, end=1), [1], axis=0))
  => RotaryEmbedding(x, cos, sin, each, interleaved=interleaved == 1, num_heads=count,
    rotary_embedding_dim=width or none)
  check x: f32[2,3,8] | f32[2,2,3,4], positions: input([2]) | within(i64[2,3], 0, 8), cos: f32[9,2], sin: f32[9,2],
    interleaved: none | 1 | 2, opset: 17 | 23
  check x: f32[2,3,12], positions: within(i64[2,3], 0, 8), cos: f32[9,2], sin: f32[9,2], heads: 2, width: 4
}
