# A residual Add, the bias before it and the norm after it are one kernel. It gives the sum too, for the next block.
from "../linear.pat" import biased
from onnxc.patterns.simplify.fuse.broadcast_heads import stretches
from onnxc.patterns.simplify.reduce.index_grids import counts_steps

define fits(x, gamma, beta, epsilon) {
  require rank(x) in [2, 3] and dtype(x) != f64 and dtype(gamma) == dtype(x) and epsilon >= 0
  => shape(gamma) == shape(x)[-1:] and (beta == none or shape(beta) == shape(gamma))
}

pattern lookup(table, ids) {
  match Gather(const table, ids)
  require rank(table) == 2
}

# The kernel does not count a negative index from the end.
define from_front(ids, table) {
  when is_within(ids, 0, inf) or assume("nonnegative-ids") => as_type(ids, i32)
  => as_type(Mod(ids, dim(table, 0)), i32)
}

# Without position ids, the kernel counts from 0.
define positions_for(ids, places, table) {
  when counts_steps(places, ids) => none
  when rank(places) == 2 and dim(places, 1) == dim(ids, 1) and dim(places, 0) in [1, dim(ids, 0)] =>
    from_front(places, table)
}

rewrite fuse_embedding_norm {
  match tokens = lookup(words, ids)
  match marked = Add(tokens, lookup(segments, kinds))
  match total = Add(marked | tokens, lookup(positions, places))
  match LayerNormalization(total, gamma, beta, axis=-1, epsilon=epsilon)
  require rank(ids) == 2 and not is_const(ids) and shape(total) == shape(tokens) and dtype(words) in [f32, f16]
  require dim(positions, 1) == dim(words, 1) and fits(total, gamma, beta, epsilon)
  require kinds == none or (shape(kinds) == shape(ids) and dim(segments, 1) == dim(words, 1))
  require nonempty(ids)
  # The schema calls the second output optional, but a model without it does not load.
  let normal, lengths = com.microsoft.EmbedLayerNormalization(from_front(ids, words),
    none if kinds == none else from_front(kinds, segments), words, positions, segments, gamma, beta,
    position_ids=positions_for(ids, places, positions), epsilon=epsilon)
  => normal
  check words: f32[9,4], ids: within(i64[2,3], 0, 8), segments: f32[2,4], kinds: within(i64[2,3], 0, 1),
    positions: f32[5,4], places: [[0,1,2]] | [0,1,2] | within(i64[2,3], 0, 4), gamma: f32[4], beta: f32[4],
    epsilon: 1e-2, assume: "nonnegative-ids"
  check words: f32[9,4], ids: input([[0, -1, 8]]), segments: f32[2,4], kinds: input([[-2, 1, 0]]), positions: f32[5,4],
    places: input([[-1, 0, 1]]), gamma: f32[4], beta: f32[4], epsilon: 1e-2
}

# Segment ids may broadcast against the words, and the kernel would refuse that. It still gives the sum of the other two.
rewrite fuse_embedding_sum {
  match tokens = lookup(words, ids)
  match marks = lookup(segments, kinds)
  match total = Add(Add(tokens, marks), lookup(positions, places))
  match LayerNormalization(total, gamma, beta, axis=-1, epsilon=epsilon)
  require rank(ids) == 2 and not is_const(ids) and dtype(words) in [f32, f16] and not same_shape(kinds, ids)
  require dim(positions, 1) == dim(words, 1) and fits(tokens, gamma, beta, epsilon) and counts_steps(places, ids)
  require nonempty(ids)
  let normal, lengths, placed = com.microsoft.EmbedLayerNormalization(from_front(ids, words), none, words, positions,
    none, gamma, beta, epsilon=epsilon)
  => LayerNormalization(Add(placed, Gather(segments, kinds)), gamma, beta, axis=-1, epsilon=epsilon)
  check words: f32[9,4], ids: within(i64[2,3], -9, 8), segments: f32[2,4], positions: f32[5,4], places: [[0,1,2]],
    kinds: within(i64[1,3], 0, 1) | within(i64[2,1], 0, 1), gamma: f32[4], beta: f32[4], epsilon: 1e-2
}

pattern residual_sum(x, bias, skip) {
  match Add(biased(x, bias), skip) | Add(x, skip)
  require shape(skip) in [shape(x), shape(x)[-2:]]
    or (rank(x) == 3 and shape(skip)[1:] == shape(x)[1:] and stretches(dim(skip, 0), dim(x, 0)))
  require nonempty(x)
}

rewrite fuse_skip_layer_norm {
  match total = residual_sum(x, bias?, skip)
  match y = LayerNormalization(total, gamma, beta?, axis=-1, epsilon=epsilon)
  replace y, total
  require is_only_output(y) and fits(x, gamma, beta, epsilon)
  let normal, _, _, added = com.microsoft.SkipLayerNormalization(x, skip, gamma, beta, bias, epsilon=epsilon)
  => normal, added
  check x: f32[2,3,4], skip: f32[2,3,4] | f32[3,4], bias: f32[4], gamma: f32[4], beta: none | f32[4], epsilon: 1e-2
}

rewrite fuse_skip_rms_norm {
  match total = residual_sum(x, bias?, skip)
  match y = RMSNormalization(total, gamma, axis=-1, epsilon=epsilon)
  replace y, total
  require fits(x, gamma, none, epsilon)
  let normal, _, _, added = com.microsoft.SkipSimplifiedLayerNormalization(x, skip, gamma, bias, epsilon=epsilon)
  => normal, added
  check x: f32[2,3,4], skip: f32[2,3,4] | f32[1,3,4], bias: f32[4], gamma: f32[4], epsilon: 1e-2, opset: 23
}
