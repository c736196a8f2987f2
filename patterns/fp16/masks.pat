# A mask that float16 cannot hold would keep each attention in float32, between Casts. A higher fill hides a key just as
# well. But it no longer swallows the scores, so a query that sees no key gets their Softmax, and not the mean.
private from onnxc.patterns.helpers.masks import has_only_finite_fills, rows_reach_above

private define narrow(mask) {
  let fill = -12000.0
  require dtype(mask) == f32 and has_only_finite_fills(mask, fill)
  require assume("unread-masked-rows") or assume("unmasked-rows")
  => Max(mask, fill)
}

rewrite raise_attention_fill for A in Attention@23 | Attention@24 {
  match A(q, k, v, mask, **rest)
  => A(q, k, v, narrow(mask), **rest)
  check q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], mask: [[0.0, -1e9], [0.0, 0.0]], assume: "unread-masked-rows"
}

rewrite raise_softmax_fill {
  match Softmax(Add(scores, mask), axis=-1)
  => Softmax(Add(scores, narrow(mask)), axis=-1)
  check scores: f32[2,2], mask: [[0.0, -1e9], [0.0, 0.0]], assume: "unread-masked-rows"
}
